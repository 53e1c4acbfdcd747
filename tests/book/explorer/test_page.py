"""The JSON specification that a page receives."""

import json

import numpy as np
import pytest

import tidbd
from tidbd.book.explorer import catalogue
from tidbd.book.explorer.description import Control, Experiment, Explorer
from tidbd.book.explorer.page import serialize_explorer


def load_spec(problem, learner, steps=2):
    experiment = Experiment({"TD": learner}, problem, steps, [])
    return json.loads(serialize_explorer(Explorer("", "", lambda: experiment, {}, {"": {}})))


def scaled_td(s, phi, phi_next, delta, gamma, decay):
    s.w[0] += 0.40625 * delta * phi[0]


def create_td():
    return tidbd.TD(1, alpha=0.1, lam=1, gamma=1)


def test_two_controls_that_set_one_entry_raise():
    def create_experiment(a, b):
        learner = tidbd.TD(1, alpha=a * b, lam=1, gamma=1)
        return Experiment({"TD": learner}, tidbd.ThreeState(), 10, [])

    controls = dict.fromkeys("ab", Control("factor", [0.1, 0.2]))
    explorer = Explorer("product", "", create_experiment, controls, {"": {"a": 0.1, "b": 0.1}})
    with pytest.raises(ValueError, match="controls a and b both set"):
        serialize_explorer(explorer)


def test_spec_contains_the_learners_own_rule():
    class ScaledTD(tidbd.Learner):
        rule = staticmethod(scaled_td)

    assert "0.40625" not in load_spec(tidbd.ThreeState(), create_td())["code"]
    spec = load_spec(tidbd.ThreeState(), ScaledTD(1, alpha=0.1, lam=1, gamma=1))
    assert "0.40625" in spec["code"]


def test_spec_contains_untrained_learners():
    spec = json.loads(serialize_explorer(catalogue.three_states))
    assert [learner["state"]["w"] for learner in spec["experiment"]["learners"]] == [[0], [0]]


@pytest.mark.parametrize(
    "problem, expected", [(tidbd.ThreeState(), True), (tidbd.RandomWalk(1), False)], ids=repr
)
def test_spec_says_whether_the_problem_is_deterministic(problem, expected):
    assert load_spec(problem, create_td())["experiment"]["problem"]["deterministic"] is expected


@pytest.mark.parametrize(
    "fields, message",
    [
        ({"gamma": [0.9, 0.8]}, "one gamma"),
        ({"truncated": [True, False]}, "no truncated transition"),
        ({"phis_next": np.zeros((2, 1))}, "equal to phis_next"),
    ],
)
def test_unsupported_recording_raises(fields, message):
    arrays = {"phis": np.ones((2, 1)), "rewards": np.ones(2), "phis_next": np.ones((2, 1))}
    with pytest.raises(ValueError, match=message):
        load_spec(tidbd.Recorded(**arrays | fields), create_td())
