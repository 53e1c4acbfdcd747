"""Selecting the best ``Outcome`` of a ``Sweep``, and printing and summarising it."""

import math

import numpy as np
import pandas as pd
import pytest

import tidbd
from tidbd import TD, Outcome, Sweep, sweep


def make_outcome(tuning_errors, reporting_errors):
    errors = np.array([*tuning_errors, *reporting_errors])
    return Outcome(
        learner="learner",
        problem="problem",
        settings={},
        varied=(),
        edges=(),
        seeds=(0, 1, 2, 3),
        errors=errors,
        diverged_at=np.isinf(errors).astype(int),
        steps=np.empty(0),
        curves=np.empty(0),
    )


def test_best_is_selected_on_tuning_seeds_and_scored_on_reporting_seeds():
    outcomes = (
        make_outcome([2, 2], [0, 0]),
        make_outcome([1, 1], [8, 10]),
        make_outcome([0, 0], [0, math.inf]),
    )
    assert Sweep(outcomes).best().error == 9


@pytest.mark.parametrize(
    ("seeds", "expected"),
    [
        (1, "Seeds: 1, which both tuned and scored."),
        (2, "Seeds: 1 tuned, and 1 scored."),
        (5, "Seeds: 2 tuned, and 3 scored."),
    ],
)
def test_printout_gives_seed_counts(seeds, expected):
    results = sweep({TD: {"alpha": [0.01, 0.02]}}, tidbd.SignFlipping(), 50, seeds)
    assert str(results).splitlines()[-1] == expected


def test_printout_gives_seed_counts_by_problem_if_they_differ():
    recorded = tidbd.Recorded(np.ones((51, 1)), np.ones(50), gamma=0)
    problems = {"flip": tidbd.SignFlipping(), "log": recorded}
    results = sweep({TD: {"alpha": 0.01, "lam": 0}}, problems, 50, seeds=4)
    assert str(results).splitlines()[-2:] == [
        "Seeds (flip): 2 tuned, and 2 scored.",
        "Seeds (log): 1, which both tuned and scored.",
    ]


def test_summary_has_row_for_each_learner_with_its_best_setting():
    grids = {TD: {"alpha": [0.003, 0.03, 3]}, "unstable": (TD, {"alpha": 3})}
    results = sweep(grids, tidbd.SignFlipping(), 500, seeds=5)
    summary = pd.DataFrame(results.summary).set_index("learner")
    best = results.best("TD")
    assert summary.index.tolist() == ["TD", "unstable"]
    assert summary.loc["TD"].to_dict() == {
        "problem": "SignFlipping",
        "alpha": 0.03,
        "error": best.error,
        "interval": best.interval,
        "edges": "",
        "tuning_seeds": 2,
        "scoring_seeds": 3,
        "diverged": 5,
        "runs": 15,
    }
    assert summary.error["unstable"] == math.inf
    assert summary.alpha.dtype == float


def test_setting_with_name_of_column_is_prefixed():
    class SeededTD(TD):
        defaults = {"seed": 0}
        compiled = False

    results = sweep({SeededTD: {"alpha": 0.01, "seed": 42}}, tidbd.SignFlipping(), 10, seeds=2)
    assert [(row["seed"], row["setting_seed"]) for row in results.table] == [(0, 42), (1, 42)]
