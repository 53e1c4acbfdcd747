"""Figures with sliders. Each is defined once, in ``catalogue``, and rendered in three formats."""

from tidbd.book.explorer.notebook import explore

__all__ = ["explore"]
