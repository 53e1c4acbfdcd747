"""``TileCoder``."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidbd
from tidbd import TileCoder

COORDINATES = st.floats(-1e300, 1e300)
BOUNDS = st.floats(-1e38, 1e38).filter(lambda bound: abs(bound) != 2**63)  # not like infinity
DIMENSIONS = st.tuples(BOUNDS, BOUNDS, COORDINATES, st.integers(1, 9))


def test_indices_match_hand_calculation():
    # Two tilings of 3 × 3. The second is offset by half a tile in each dimension.
    coder = TileCoder([0, 0], [2, 20], tiles=2, tilings=2)
    assert coder.n_features == 18
    assert coder([0.6, 12]).indices.tolist() == [0 * 3 + 1, 9 + 1 * 3 + 1]
    assert coder([0, 0]).indices.tolist() == [0, 9]
    assert coder([2, 20]).indices.tolist() == [8, 17]


def test_tiling_offsets_are_asymmetric():
    coder = TileCoder([0, 0], [1, 1], tiles=1, tilings=4)  # offsets (0, 0) (¼, ¾) (½, ½) (¾, ¼)
    assert (coder([0.3, 0.3]).indices % 4).tolist() == [0, 1, 0, 2]


@settings(max_examples=100)
@given(st.lists(DIMENSIONS, min_size=1, max_size=4))
def test_each_tiling_activates_exactly_one_tile(dimensions):
    first_bound, second_bound, x, tiles = np.array(dimensions).T
    low = np.minimum(first_bound, second_bound)
    high = np.maximum(first_bound, second_bound)
    coder = TileCoder(low, high, tiles, tilings=5)
    for point in (x, low, high):
        assert (coder(point).indices // (coder.n_features // 5)).tolist() == [0, 1, 2, 3, 4]
    assert coder(x).indices.tolist() == coder(np.clip(x, low, high)).indices.tolist()


@settings(max_examples=100)
@given(st.floats(0, 1), st.floats(0, 1))
def test_shared_tile_count_decreases_linearly_with_distance(x, y):
    coder = TileCoder(0, 1, tiles=4, tilings=16)
    shared_count = (coder(x).indices == coder(y).indices).sum()
    assert abs(shared_count - 16 * max(0, 1 - 4 * abs(x - y))) <= 1


def test_constant_dimension_is_ignored():
    coder = TileCoder([0, 5], [1, 5])
    reference = TileCoder([0], [1])
    assert coder.n_features == reference.n_features
    assert coder([0.4, 99]).indices.tolist() == reference([0.4]).indices.tolist()


@pytest.mark.parametrize("convert", [np.asfortranarray, np.float32, np.int64, np.ndarray.tolist])
def test_batch_encoding_matches_single_points(convert):
    coder = TileCoder([0, 0], [9, 9])
    points = np.arange(10.0).reshape(5, 2)
    expected = [coder(point).toarray(coder.n_features) for point in points]
    np.testing.assert_array_equal(coder(convert(points)).toarray(coder.n_features), expected)


def test_learner_fits_sine_from_tile_features():
    coder = TileCoder(0, 6)
    x = np.random.default_rng(0).uniform(0, 6, (5000, 1))
    learner = tidbd.Autostep(coder.n_features)
    learner.learn(coder(x), np.sin(x[:, 0]))
    assert abs(learner.predict(coder(x)) - np.sin(x[:, 0])).mean() < 0.04


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda: TileCoder([0, 0], [1]), "high must have shape"),
        (lambda: TileCoder([0, 2], [1, 1]), r"high\[1\] is 1.0, which is below low"),
        (lambda: TileCoder([0, -np.inf], [1, 1]), r"low\[1\] is -inf"),
        (lambda: TileCoder(0, 1, tiles=0), "tiles must be between"),
        (lambda: TileCoder(0, 1, tilings=0), "tilings must be between"),
        (lambda: TileCoder([0] * 24, [1] * 24), "exceeds the maximum.*reduce tiles"),
        (lambda: TileCoder([0, 0], [1, 1])([1, 1, 1]), r"shape \(2,\) or \(T, 2\)"),
        (lambda: TileCoder([0, 0], [1, 1])([[0, 0], [np.nan, 0]]), r"x\[1, 0\] is nan"),
    ],
)
def test_invalid_tile_coder_input_raises(invalid_call, message):
    with pytest.raises(ValueError, match=message):
        invalid_call()


@pytest.mark.parametrize("limit", [3.4e38, np.finfo(np.float32).max, np.finfo(np.float64).max / 4])
def test_bound_that_stands_for_infinity_raises(limit):
    with pytest.raises(ValueError, match=r"low\[1\].*infinity"):
        TileCoder([0, -limit], [1, limit])
    with pytest.raises(ValueError, match=r"high\[1\].*infinity"):
        TileCoder([0, 0], [1, limit])


def test_row_of_encoded_points_equals_encoding_of_that_point():
    coder = TileCoder([0, 0], [1, 1])
    points = [[0.1, 0.9], [0.7, 0.2]]
    for index, point in enumerate(points):
        row = coder(points)[index].toarray(coder.n_features)
        assert row.tolist() == coder(point).toarray(coder.n_features).tolist()
