"""Realised returns, error accumulation and confidence intervals."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_equal
from pytest import approx
from scipy import stats

import tidbd
from tidbd.metrics import mean_interval


def test_returns_match_hand_calculation():
    assert tidbd.returns([0, 0, 1], 0.5).tolist() == [0.25, 0.5, 1]
    flags = {"terminated": [0, 1, 0, 0], "truncated": [0, 0, 0, 1]}
    assert_equal(tidbd.returns([1, 2, 4, 8], [0.5, 1, 0.1, 0.1], **flags), [2, 2, np.nan, np.nan])
    assert np.isnan(tidbd.returns(np.ones(30), 0.5, np.zeros(30))).sum() == 9  # 2^-10 < 0.001


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 90), st.sampled_from([0, 0.5, 0.9, 1]))
def test_error_uses_realised_returns_for_any_batch_size(seed, batch_size, gamma):
    rng = np.random.default_rng(seed)
    phis = rng.normal(size=(401, 2))
    rewards = rng.normal(size=400)
    terminated, truncated = rng.random((2, 400)) < 0.02
    problem = tidbd.Recorded(phis, rewards, None, terminated, truncated)
    problem.get_batch_size = lambda: batch_size
    history = tidbd.run(tidbd.TD(2, alpha=0.01, lam=0.5, gamma=gamma), problem)
    reference = tidbd.TD(2, alpha=0.01, lam=0.5, gamma=gamma)
    predictions = reference.learn(phis[:-1], rewards, phis[1:], terminated, truncated)
    errors = predictions - tidbd.returns(rewards, gamma, terminated, truncated)
    assert history.error == approx(np.nanmean(errors**2))
    assert np.isfinite(history.errors).all()


@pytest.mark.parametrize("sample_count", [2, 3, 4, 10, 100])
def test_mean_interval_matches_student_t(sample_count):
    samples = np.arange(sample_count) ** 2
    _, half_width = mean_interval(samples)
    expected = stats.t.ppf(0.975, sample_count - 1) * stats.sem(samples)
    assert half_width == approx(expected, rel=2e-3)
