"""Transition streams that several test modules pass to ``learn``."""

import numpy as np

import tidbd
from tidbd import Sparse
from tidbd.problems.synthetic import Sensors


def make_walk_stream():
    """Return 200 transitions of a random walk with 5 features."""
    batch = tidbd.RandomWalk(5).sample(200)
    return batch.phis, batch.rewards, batch.phis_next, batch.terminated


def make_sparse_stream(factory, seed, n_features, steps=150, scale=1.0):
    """Return rows whose indices are unsorted and may repeat, and whose values have either sign."""
    rng = np.random.default_rng(seed)
    indices = rng.integers(n_features, size=(steps + 1, 3))
    rows = Sparse(indices, scale * rng.uniform(-1, 1, (steps + 1, 3)))
    rewards = rng.normal(size=steps)
    if factory.is_regressor:
        return [rows[:-1], rewards]
    terminated, truncated = rng.random((2, steps)) < 0.03
    return [rows[:-1], rewards, rows[1:], terminated, truncated]


def densify_stream(stream, n_features):
    return [field.toarray(n_features) if isinstance(field, Sparse) else field for field in stream]


def get_transition(stream, t):
    """Return row ``t`` of a dense or sparse stream, as the arguments of ``update``."""
    return [field[t : t + 1] if isinstance(field, Sparse) else field[t] for field in stream]


def sample_sensors(steps=4000):
    """Return the ``steps + 1`` consecutive feature vectors, the rewards and the true values."""
    batch = Sensors(3, offset=1).sample(steps)
    return np.vstack([batch.phis, batch.phis_next[-1]]), batch.rewards, batch.values
