"""Translation to JavaScript. ``tests/browser/test_explorers.py`` executes the result."""

from math import sqrt

from tidbd.book.explorer.translation import translate_functions

OFFSET = 12.375


def add_offset(x):
    return sqrt(x) + OFFSET


def double_result(x):
    """A docstring that a page does not need."""
    return 2 * add_offset(x)


def test_translation_includes_transitive_dependencies_and_omits_docstrings():
    code = translate_functions(double_result)
    assert "12.375" in code
    assert "Math.sqrt" in code
    assert "docstring" not in code
