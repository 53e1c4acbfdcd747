"""``Problem``: batching and validation of a user's simulator."""

import numpy as np
import pytest
from numpy.testing import assert_equal
from scipy import sparse

import tidbd
from tidbd import Problem, Sparse, Transition


class Simulator(Problem):
    n_features = 2

    def __init__(self, rows):
        self.rows = rows

    def transitions(self, rng):
        yield from self.rows


def test_simulator_may_reuse_feature_buffer():
    def iter_transitions():
        phi = np.zeros(2)
        for t in range(3):
            phi[:] = t
            yield Transition(phi, t, None, terminated=True, value=t)

    batch = Simulator(iter_transitions()).sample(3)
    assert batch.phis[:, 0].tolist() == batch.values.tolist() == [0, 1, 2]


def test_batch_longer_than_requested_size_raises():
    problem = Simulator([])
    problem.batches = lambda *_: [tidbd.Batch(np.ones((5, 2)), np.ones(5), np.ones((5, 2)))]
    with pytest.raises(ValueError, match="number of rows"):
        problem.sample(4)


def test_simulator_may_yield_sparse_features():
    batch = Simulator([(Sparse([1]), 1, Sparse([0, 1], [2, 3]))] * 2).sample(2)
    assert batch.phis_next.toarray(2).tolist() == [[2, 3]] * 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([([1, 0], 1, [0, 1])] * 2, "yielded 2 transitions, expected steps=3"),
        ([([1, 0], np.nan, [0, 1])] * 3, r"Simulator.*rewards\[0\] is nan"),
        ([([1], 1, [0])] * 3, "shape"),
        ([([1, 0], 1)] * 3, "a transition must be"),
    ],
)
def test_invalid_simulator_output_raises(rows, message):
    with pytest.raises((TypeError, ValueError), match=message):
        tidbd.run(tidbd.TD(2, alpha=0.1, lam=0, gamma=0), Simulator(rows), 3)


def test_oversized_sample_raises():
    with pytest.raises(ValueError, match="steps"):
        tidbd.ThreeState().sample(10**12)


def test_sample_concatenates_short_batches_from_reused_buffer():
    class ShortBatches(Problem):
        n_features = 1

        def batches(self, rng, size, gamma):
            buffer = np.arange(7.0)
            while True:
                yield tidbd.Batch(buffer[:, None], buffer, buffer[:, None])
                buffer += 7

    batch = ShortBatches().sample(100)
    assert batch.rewards.tolist() == batch.phis[:, 0].tolist() == list(range(100))


@pytest.mark.parametrize("batch_size", [1, 3, 100])
@pytest.mark.parametrize("values", [[2, None, 4, None], [None, 2, None, 4]])
def test_only_transitions_with_true_value_are_scored(values, batch_size):
    problem = Simulator([Transition([0, 0], 100, [0, 0], value=value) for value in values])
    problem.get_batch_size = lambda: batch_size
    history = tidbd.run(tidbd.TD(2, alpha=0.1, lam=0, gamma=0), problem, 4)
    assert history.error == (2**2 + 4**2) / 2
    assert_equal(problem.sample(4).values, np.array(values, float))


def test_simulator_may_yield_scipy_rows_and_reuse_reward_array():
    def iter_transitions():
        reward = np.zeros(1)
        for t in range(3):
            reward[0] = t
            yield sparse.csr_array([[t, 0]]), reward, sparse.coo_array([0, t])

    batch = Simulator(iter_transitions()).sample(3)
    assert batch.rewards.tolist() == [0, 1, 2]
    assert batch.phis.toarray(2).tolist() == [[0, 0], [1, 0], [2, 0]]
    assert batch.phis_next.toarray(2).tolist() == [[0, 0], [0, 1], [0, 2]]
