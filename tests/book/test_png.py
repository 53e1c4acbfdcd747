"""PNG encoding."""

import base64
import io

from matplotlib.figure import Figure
from PIL import Image

from tidbd.book.png import encode_png


def test_png_has_a_palette_and_twice_its_display_width():
    fig = Figure(figsize=(2, 1))
    fig.add_axes((0, 0, 1, 1)).set(xticks=[], yticks=[])
    png = encode_png(fig)
    image = Image.open(io.BytesIO(base64.b64decode(png.data)))
    assert (image.format, image.mode) == ("PNG", "P")
    assert png.width == 208  # 2 inches plus 0.04 of padding on each side, at 100 pixels per inch
    assert image.width == 416
