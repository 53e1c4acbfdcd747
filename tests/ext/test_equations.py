"""Preparation of equations for MathJax."""

from docutils import nodes

from tidbd_site.equations import format_equations


def test_punctuation_is_attached_to_the_preceding_inline_math():
    paragraph = nodes.paragraph(
        "", "", nodes.math(text="x"), nodes.Text("), and "), nodes.math(text="y")
    )
    format_equations(None, paragraph)
    assert [child.astext() for child in paragraph] == ["x),", " and ", "y"]
    assert paragraph[0]["classes"] == ["text-nowrap"]
