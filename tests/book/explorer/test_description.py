"""The data model of an explorer."""

import tidbd
from tidbd.book.explorer import description
from tidbd.book.explorer.description import Control, Experiment, register_explorer


def test_registration_completes_presets_and_controls(monkeypatch):
    monkeypatch.setattr(description, "EXPLORERS", {})

    @register_explorer(
        {"first": {"a": 1, "b": 2}, "second": {"a": 1.5}},
        a=Control("A", [1, 2]),
        b=Control("B", [2]),
    )
    def two_words(a, b):
        """Alt text on
        two lines."""

    assert {"two-words": two_words} == description.EXPLORERS
    assert two_words.alt == "Alt text on two lines."
    assert two_words.defaults == {"a": 1, "b": 2}
    assert two_words.presets["second"] == {"a": 1.5, "b": 2}
    assert two_words.controls["a"].values == [1, 1.5, 2]


def test_line_is_dashed_only_among_several_learners():
    learner = tidbd.TD(1, alpha=0.1, lam=0, gamma=1)
    name = "TD (remark)"
    single = Experiment({name: learner}, tidbd.ThreeState(), 1, [])
    pair = Experiment({name: learner, "LMS": learner}, tidbd.ThreeState(), 1, [])
    assert single.get_line_options(name) == {"color": "#6b6b6b", "dashes": (), "label": name}
    assert pair.get_line_options(name)["dashes"] == (1, 1.4)
