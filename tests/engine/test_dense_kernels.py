"""Flushing small traces to zero."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import tidbd
from learner_cases import VARIANTS, get_state


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_decaying_trace_reaches_zero_instead_of_subnormal(dtype):
    learner = tidbd.TD(1, alpha=0.1, lam=0.9, gamma=1, dtype=dtype)
    phis = np.eye(10_001, 1)
    learner.learn(phis[:-1], np.ones(10_000), phis[1:])
    assert learner.state["z"][0] == 0
    assert_allclose(learner.weights, [1], rtol=1e-5)


@pytest.mark.parametrize("name", [name for name in VARIANTS if not VARIANTS[name].is_regressor])
def test_every_trace_is_flushed_regardless_of_batch_size(name):
    reference = VARIANTS[name].create(1, lam=0.8, gamma=1, dtype="float32")
    chunked = VARIANTS[name].create(1, lam=0.8, gamma=1, dtype="float32")
    phis = np.arange(301)[:, None] < 5
    rewards = np.ones(300)
    reference.learn(phis[:-1], rewards, phis[1:])
    for t in range(0, 300, 10):
        chunked.learn(phis[t : t + 10], rewards[:10], phis[t + 1 : t + 11])
    assert_equal(get_state(chunked), get_state(reference))
    assert not any(reference.state[trace].any() for trace in reference.traces)
