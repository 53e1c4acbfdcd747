"""Collapsible solutions to the exercises."""

from docutils import nodes
from sphinx.application import Sphinx

OPENING_HTML = '<details class="solution"><summary>Solution</summary>'
CLOSING_HTML = "</details>"


def collapse_solutions(app: Sphinx, doctree: nodes.document) -> None:
    """Handle ``doctree-read``: replace each section titled "Solution" with a ``<details>``.

    The enclosing section gets the class ``exercise``.
    """
    for section in list(doctree.findall(nodes.section)):
        title, *body = section.children
        if title.astext() != "Solution":
            continue
        section.parent["classes"].append("exercise")
        opening_tag = nodes.raw(text=OPENING_HTML, format="html")
        closing_tag = nodes.raw(text=CLOSING_HTML, format="html")
        section.replace_self(nodes.container("", opening_tag, *body, closing_tag))
