"""The colour and dash pattern of each algorithm."""

import itertools

from tidbd import line_styles


def test_every_style_has_unique_dash_pattern():
    fallback_styles = itertools.islice(line_styles.iter_fallback_styles(), 20)
    styles = [*line_styles.STYLES.values(), *fallback_styles]
    assert len({dashes for _, dashes in styles}) == len(styles)


def test_find_style_accepts_aliases_and_returns_none_for_unknown_name():
    for alias in ("TIDBDStar", "TIDBD*(λ)", "TIDBD* previous"):
        assert line_styles.find_style(alias) == line_styles.STYLES["TIDBD*"]
    assert line_styles.find_style("LMS") == line_styles.STYLES["TD"]
    assert line_styles.find_style("Adam") is None
