"""AutoTD on many random Markov chains with badly scaled features."""

import numpy as np
import pytest

import tidbd


def has_error_burst(seed, gamma, lam, dtype):
    rng = np.random.default_rng(seed)
    probabilities = rng.random((6, 6)) ** 8 + 1e-3
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    features = np.exp(2 * rng.normal(size=(6, 3)))
    problem = tidbd.MarkovRewardProcess(probabilities, rng.normal(size=6), features, gamma=gamma)
    learner = tidbd.AutoTD(3, lam=lam, gamma=gamma, dtype=dtype)
    max_error = tidbd.run(learner, problem, 20_000, windows=4).errors.max()
    return max_error > 4 * np.max(problem.values() ** 2) + 4 / (1 - gamma * lam)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize(
    ("gamma", "lam", "max_burst_count"),
    [(0.5, 0, 0), (0.9, 0.5, 1), (0.999, 0, 0), (0.999, 0.9, 2), (0.999, 1, 8)],
)
def test_auto_td_never_diverges_and_rarely_has_error_bursts(gamma, lam, max_burst_count, dtype):
    """With γλ near 1, one in ten has a burst of error, as true online TD(λ) does at a fixed α."""
    burst_count = sum(has_error_burst(seed, gamma, lam, dtype) for seed in range(40))
    assert burst_count <= max_burst_count
