"""The stream that an explorer's learners receive."""

import numpy as np

import tidbd
from tidbd.book.explorer.stream import ExplorerStream


def test_stream_ignores_the_seed_and_scales_only_features():
    unscaled = ExplorerStream(tidbd.SignFlipping()).sample(50, seed=0)
    scaled = ExplorerStream(tidbd.SignFlipping(), feature_scale=4).sample(50, seed=1)
    np.testing.assert_array_equal(scaled.phis, 4 * unscaled.phis)
    np.testing.assert_array_equal(scaled.phis_next, 4 * unscaled.phis_next)
    np.testing.assert_array_equal(scaled.rewards, unscaled.rewards)
