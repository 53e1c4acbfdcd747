"""Expanding and validating the grids that ``sweep`` takes."""

import numpy as np
import pytest

import tidbd
from tidbd import IDBD, TD, sweep

GRIDS = {
    TD: {"alpha": [0.003, 0.03, 3]},
    "Adaptive": (IDBD, {"alpha": 0.05, "theta": [1e-4, 1e-3]}),
}


def test_best_setting_at_grid_edge_is_reported():
    results = sweep(GRIDS, tidbd.SignFlipping(), 2000, seeds=4)
    assert results.best(TD).edges == ()
    assert results.best("Adaptive").edges == ("theta",)
    assert "edge of the grid in theta" in str(results)


@pytest.mark.parametrize(
    ("learners", "problem", "message"),
    [
        ([TD], tidbd.SignFlipping(), "learners must be"),
        ({TD: {"alpha": [0.1, -1]}}, tidbd.SignFlipping(), "alpha"),
        ({TD: {"alpha": []}}, tidbd.SignFlipping(), "size of TD's grid"),
        ({TD: {"alpha": 0.1}, IDBD: []}, tidbd.SignFlipping(), "IDBD's list of grids is empty"),
        ({TD: {"alpha": 0.1, "gamma": [0, 0.5]}}, tidbd.SignFlipping(), "varies gamma"),
        (GRIDS, tidbd.RandomWalk(), "needs lam"),
        (GRIDS, tidbd.ThreeState(), "one step ahead"),
    ],
)
def test_invalid_grid_raises(learners, problem, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sweep(learners, problem, 10)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("name", "value"), [("dtype", "float32"), ("weights", 0.5)])
def test_grids_with_different_keys_are_printed(name, value, order):
    grids = [{"alpha": 1e-5, name: value}, {"alpha": 0.02}][::order]
    results = sweep({TD: grids}, tidbd.SignFlipping(), 200, seeds=2)
    assert "alpha=0.02" in str(results)
    assert f"{name}={value}" in str(results.outcomes[::order][0])


def test_flat_weights_are_one_setting_and_nested_weights_are_several():
    problem = tidbd.SignFlipping(3, 1)
    for weights, expected in ([1, 2, 3], [[1, 2, 3]]), (np.eye(2, 3), [[1, 0, 0], [0, 1, 0]]):
        results = sweep({TD: {"alpha": 0.01, "weights": weights}}, problem, 10, seeds=1)
        assert [outcome.settings["weights"] for outcome in results.outcomes] == expected
