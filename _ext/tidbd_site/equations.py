"""Preparation of display and inline equations for MathJax."""

import re

from docutils import nodes
from sphinx.application import Sphinx

PUNCTUATION_PATTERN = re.compile(r"[.,;:?!)]+")


def format_equations(app: Sphinx, doctree: nodes.document) -> None:
    """Handle ``doctree-read``: pass equations on as written, with their punctuation attached."""
    for block in doctree.findall(nodes.math_block):
        block["nowrap"] = True  # Sphinx's own wrapper forbids \tag in a multi-line equation
        block[0] = nodes.Text(rf"\[{block.astext()}\]")
    for inline_math in list(doctree.findall(nodes.math)):
        _attach_punctuation(inline_math)


def _attach_punctuation(inline_math: nodes.math) -> None:
    """Prevent a line break between ``inline_math`` and the punctuation that follows it."""
    parent = inline_math.parent
    index = parent.index(inline_math)
    if index + 1 == len(parent):
        return
    next_node = parent[index + 1]
    if not isinstance(next_node, nodes.Text):
        return
    punctuation = PUNCTUATION_PATTERN.match(next_node)
    if punctuation is None:
        return
    nowrap_node = nodes.inline(
        "", "", inline_math, nodes.Text(punctuation[0]), classes=["text-nowrap"]
    )
    parent[index] = nowrap_node
    parent[index + 1] = nodes.Text(next_node[punctuation.end() :])
