"""The standard Markov reward processes."""

import numpy as np
from numpy.testing import assert_allclose
from pytest import approx

import tidbd


def test_three_state_repeats_two_step_episode():
    batch = tidbd.ThreeState().sample(4)
    assert batch.phis.ravel().tolist() == [1, 0, 1, 0]
    assert batch.rewards.tolist() == batch.terminated.tolist() == [0, 1, 0, 1]
    assert batch.values.tolist() == [1] * 4


def test_random_walk_has_known_values_start_state_and_episode_length():
    walk = tidbd.RandomWalk()
    assert_allclose(walk.values()[1:-1], np.arange(-9, 10) / 10, atol=1e-12)
    assert walk.sample(1).phis.argmax() == 9
    assert walk.sample(200_000).terminated.mean() == approx(1 / 100, rel=0.05)
