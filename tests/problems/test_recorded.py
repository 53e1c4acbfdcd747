"""``Recorded``."""

import contextlib
import pickle

import numpy as np
import pytest
from numpy.testing import assert_equal

from tidbd import Recorded


@pytest.mark.parametrize(
    ("rewards", "message"), [([1, 1], "without phis_next"), ([np.nan], r"rewards\[0\]")]
)
def test_invalid_recording_raises(rewards, message):
    with pytest.raises(ValueError, match=message):
        Recorded([[1], [1]], rewards)


@pytest.mark.parametrize("has_phis_next", [False, True])
def test_later_changes_to_arguments_have_no_effect(has_phis_next):
    arguments = {
        "phis": np.ones((2 if has_phis_next else 3, 1)),
        "rewards": np.ones(2),
        "terminated": np.ones(2, bool),
        "truncated": np.ones(2, bool),
        "gamma": np.ones(2),
        "values": np.ones(2),
    }
    if has_phis_next:
        arguments["phis_next"] = np.ones((2, 1))
    problem = Recorded(**arguments)
    for array in arguments.values():
        array.fill(0)
    for field in problem.sample(2):
        assert field.all()


def test_returned_batches_cannot_change_recording():
    problem = Recorded(np.ones((3, 1)), np.ones(2))
    for batch in (problem.sample(2), problem.batch):
        with contextlib.suppress(ValueError):  # a read-only view
            batch.rewards[:] = 5
    assert_equal(problem.sample(2).rewards, [1, 1])


def test_memory_mapped_array_is_not_copied(tmp_path):
    np.save(tmp_path / "phis.npy", np.ones((3, 1)))
    phis = np.load(tmp_path / "phis.npy", mmap_mode="r")
    assert np.shares_memory(Recorded(phis, [1, 1]).batch.phis, phis)


def test_consecutive_rows_are_pickled_once():
    phis = np.ones((101, 100))
    assert len(pickle.dumps(Recorded(phis, np.ones(100)))) < 1.1 * phis.nbytes
