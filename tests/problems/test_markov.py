"""``MarkovRewardProcess``: its exact solutions and its validation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx

import tidbd
from tidbd import MarkovRewardProcess


def make_random_process(seed, n_features=None):
    """Return a process of five states, the last terminal. By default its features are one-hot."""
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet(np.ones(5), 5) * [[1], [1], [1], [1], [0]]
    features = None if n_features is None else rng.normal(size=(5, n_features))
    rewards = rng.normal(size=(5, 5))
    return MarkovRewardProcess(probabilities, rewards, features, [0.7, 0.3, 0, 0, 0], 0.9)


@given(st.integers(0, 1000), st.floats(0, 1))
def test_tabular_fixed_point_equals_true_values(seed, lam):
    process = make_random_process(seed)
    assert_allclose(process.fixed_point(lam), process.values()[:4], atol=1e-9)


def test_occupancy_and_values_match_sampled_stream():
    process = make_random_process(0)
    batch = process.sample(400_000)
    assert_allclose(batch.phis.mean(axis=0), process.occupancy()[:4], atol=0.005)
    returns = tidbd.returns(batch.rewards, 0.9, batch.terminated)
    assert np.nanmean(returns - batch.values) == approx(0, abs=0.02)


@pytest.mark.parametrize("lam", [0, 0.7])
def test_td_converges_to_fixed_point(lam):
    process = make_random_process(0, n_features=2)
    history = tidbd.run(tidbd.TD(2, alpha=2e-4, lam=lam, gamma=0.9), process, 2_000_000)
    mean_weights = history.weights[history.steps > 500_000].mean(axis=0)
    assert_allclose(mean_weights, process.fixed_point(lam), atol=0.02)


def test_reassigned_features_are_validated():
    walk = tidbd.RandomWalk()
    walk.features = np.ones((21, 3))
    with pytest.raises(ValueError, match="features must have shape"):
        walk.sample(1)


def test_absorbing_state_terminates_episode():
    assert MarkovRewardProcess([[0, 1], [0, 1]], [1, 0]).sample(3).terminated.all()


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda: MarkovRewardProcess([[0.5, 0.4], [0, 0]], [1, 0]), r"transitions\[0\] is 0.9"),
        (lambda: MarkovRewardProcess([[2, -1], [0, 0]], [1, 0]), "not a probability"),
        (lambda: MarkovRewardProcess([[0, 1], [0, 0]], [0, 1]), "on arrival"),
        (lambda: MarkovRewardProcess([[0, 1], [0, 0]], [1, 0], start=1), "terminal"),
        (lambda: MarkovRewardProcess([[0, 1], [0, 0]], [1, 0], [[1]]), "features"),
        (lambda: MarkovRewardProcess([[1]], [1]).values(), "gamma below 1"),
    ],
)
def test_invalid_process_raises(invalid_call, message):
    with pytest.raises(ValueError, match=message):
        invalid_call()
