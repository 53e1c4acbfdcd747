"""The check that each number passed to ``tidbd.book.prose.stated`` occurs in the prose."""

import ast
import json
import re

from IPython.core.inputtransformer2 import TransformerManager
from sphinx.application import Sphinx
from sphinx.util import logging

logger = logging.getLogger(__name__)


def check_stated_numbers(app: Sphinx, docname: str, source: list[str]) -> None:
    """Handle ``source-read``: warn of each stated number missing from notebook ``source[0]``."""
    if not str(app.env.doc2path(docname)).endswith(".ipynb"):
        return
    cells = json.loads(source[0])["cells"]

    def join_cells(cell_type: str) -> str:
        return "\n".join(
            "".join(cell["source"]) for cell in cells if cell["cell_type"] == cell_type
        )

    for text in find_missing_numbers(join_cells("code"), join_cells("markdown")):
        logger.warning("stated(%r, ...) checks a number not in the prose", text, location=docname)


def find_missing_numbers(code: str, prose: str) -> list[str]:
    """Find the numbers that the code asserts with ``stated`` and the prose does not contain.

    Parameters
    ----------
    code
        The source of a notebook's code cells. It may contain IPython magics.
    prose
        The source of its Markdown cells. A match inside a longer number does not count.

    Returns
    -------
    list of str
        The first argument of each such call.

    Raises
    ------
    SyntaxError
        If ``code`` does not parse.
    """
    normalized_prose = " ".join(prose.split())
    return [
        text
        for text in _find_stated_literals(code)
        if not re.search(rf"(?<![\d.]){re.escape(text)}(?![.,]?\d)", normalized_prose)
    ]


def _find_stated_literals(code: str) -> list[str]:
    """Return the first argument of each call of ``stated`` in which it is a literal."""
    tree = ast.parse(TransformerManager().transform_cell(code))
    return [
        str(node.args[0].value)
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and ast.unparse(node.func).split(".")[-1] == "stated"
        and isinstance(node.args[0], ast.Constant)
    ]
