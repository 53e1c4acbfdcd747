"""Eviction of features from the active set."""

import numpy as np
import pytest

from tidbd import TD, Sparse


@pytest.mark.parametrize(("dtype", "threshold"), [("float64", 1e-12), ("float32", 1e-6)])
def test_feature_is_evicted_at_documented_trace_threshold(dtype, threshold, tmp_path):
    learner = TD(10**6, alpha=0.1, lam=0.9, gamma=1, dtype=dtype)
    rows = Sparse(np.arange(1001)[:, None])
    learner.learn(rows[:-1], np.ones(1000), rows[1:])
    z = learner.state["z"]
    assert threshold * 0.9**10 < z[z > 0].min() < threshold / 0.9
    learner.save(tmp_path / "learner.npz")
    with np.load(tmp_path / "learner.npz") as archive:
        active_count = archive["packing/totals"][0]
    assert active_count == np.count_nonzero(z) + 1  # the last phi_next has no trace yet
