"""Sparse input gives the results of the equivalent dense input."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_equal

from learner_cases import ALL_CASES, LIBRARY, get_state
from streams import densify_stream, get_transition, make_sparse_stream


def assert_states_close(learner, reference):
    state = get_state(learner)
    for key, expected in get_state(reference).items():
        assert_allclose(state[key], expected, rtol=1e-7, atol=1e-8, err_msg=key)


@pytest.mark.parametrize("name", LIBRARY)
@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(1, 300), st.sampled_from([0, 0.3, 1]))
def test_alternating_sparse_and_dense_batches_match_dense(name, seed, n_features, lam):
    factory = LIBRARY[name]
    overrides = {} if factory.is_regressor else {"lam": lam}
    learner = factory.create(n_features, **overrides)
    reference = factory.create(n_features, **overrides)
    for batch_index in range(4):
        sparse_stream = make_sparse_stream(factory, seed + batch_index, n_features)
        dense_stream = densify_stream(sparse_stream, n_features)
        predictions = learner.learn(*(dense_stream if batch_index == 1 else sparse_stream))
        assert_allclose(predictions, reference.learn(*dense_stream), atol=1e-7)
    assert_states_close(learner, reference)
    expected = reference.predict(dense_stream[0])
    assert_allclose(learner.predict(sparse_stream[0]), expected, atol=1e-7)


@pytest.mark.parametrize("name", ["Autostep", "AutoTIDBD", "SwiftTD"])
def test_active_bound_affects_inactive_features_as_with_dense_input(name):
    factory = LIBRARY[name]
    stream = make_sparse_stream(factory, 0, 200, scale=3)
    learner = factory.create(200, alpha=1)
    reference = factory.create(200, alpha=1)
    learner.learn(*stream)
    reference.learn(*densify_stream(stream, 200))
    assert reference.step_sizes.min() < 0.5
    assert_states_close(learner, reference)


@pytest.mark.parametrize("name", ALL_CASES)
def test_sparse_updates_match_one_batch(name):
    factory = ALL_CASES[name]
    stream = make_sparse_stream(factory, 0, 100)
    reference = factory.create(100)
    reference.learn(*stream)
    learner = factory.create(100)
    for t in range(150):
        learner.update(*get_transition(stream, t))
    assert_equal(get_state(learner), get_state(reference))
