"""Which states ``run`` records in its ``History``."""

import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_equal
from pytest import approx

import tidbd
from learner_cases import get_state
from tidbd import TD, TIDBD, Recorded, Sparse


def record_every_state(learner, batch):
    """Return the state before the first update and after each one, as arrays by name."""
    states = [get_state(learner)]
    for row in batch.iter_chunks(1):
        learner.update(row.phis[0], row.rewards[0], row.phis_next[0], row.terminated[0])
        states.append(get_state(learner))
    return {name: np.array([state[name] for state in states]) for name in states[0]}


@settings(max_examples=20)
@given(st.integers(1, 600), st.integers(1, 50), st.integers(1, 100), st.sampled_from([1, 4, 300]))
def test_records_are_exact_states_and_include_extrema(steps, records, batch_size, n_features):
    def create_learner():
        return TIDBD(n_features, alpha=0.1 / n_features, theta=0.01, lam=0, gamma=0)

    problem = tidbd.SignFlipping(n_features, 1)
    history = tidbd.run(create_learner(), problem, steps, record="h", records=records)
    problem.get_batch_size = lambda: batch_size
    rebatched = tidbd.run(create_learner(), problem, steps, record="h", records=records)
    assert_equal(rebatched.steps, history.steps)
    assert history.steps[0] == 0
    assert history.steps[-1] == steps
    intervals = np.diff(history.steps)
    assert 0 < intervals.min() <= intervals.max() <= math.ceil(steps / records)
    expected = record_every_state(create_learner(), problem.sample(steps))
    axis = None if n_features > 256 else 0  # above 256 features, only the overall extrema are kept
    for name in ("w", "alpha", "h"):
        assert_equal(history[name], expected[name][history.steps])
        assert_equal(history[name].max(axis), expected[name].max(axis))
        assert_equal(history[name].min(axis), expected[name].min(axis))


def test_sparse_input_is_recorded_at_even_intervals():
    def run_td(phis, records):
        problem = Recorded(phis, rewards, n_features=50)
        problem.get_batch_size = lambda: 37
        return tidbd.run(TD(50, alpha=0.1, lam=0.5, gamma=0.5), problem, records=records)

    rng = np.random.default_rng(0)
    phis = Sparse(rng.integers(50, size=(206, 3)))
    rewards = rng.normal(size=205)
    sparse_history = run_td(phis, records=21)
    dense_history = run_td(phis.toarray(50), records=205)
    assert sparse_history.steps.tolist() == [*range(0, 205, 10), 205]
    assert_allclose(sparse_history.weights, dense_history.weights[sparse_history.steps], atol=1e-10)
    assert sparse_history.error == approx(dense_history.error)
