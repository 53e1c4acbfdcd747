"""Conversion and validation of a learner's input."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from learner_cases import LIBRARY
from streams import densify_stream, make_sparse_stream
from tidbd import TD, Sparse


@pytest.mark.parametrize("matrix_class", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_scipy_matrices_match_dense_arrays(matrix_class):
    stream = densify_stream(make_sparse_stream(LIBRARY["TD"], 0, 40), 40)
    phis, rewards, phis_next, *flags = stream
    learner = TD(40, alpha=0.1, lam=0.5, gamma=0.9)
    reference = TD(40, alpha=0.1, lam=0.5, gamma=0.9)
    predictions = learner.learn(matrix_class(phis), rewards, matrix_class(phis_next), *flags)
    assert_allclose(predictions, reference.learn(*stream), atol=1e-10)
    assert_allclose(learner.predict(matrix_class(phis)), reference.predict(phis), atol=1e-10)


@pytest.mark.parametrize(
    ("phi", "message"),
    [
        (Sparse([0, -1]), r"phi.indices\[1\] is -1"),
        (Sparse([3]), "outside 0 to 2"),
        (Sparse([0], [np.nan]), "nan"),
        (Sparse([[0], [1]]), "1 row"),
        (sparse.csr_array((1, 4)), "4 columns"),
        ([1, 0, 0], "both"),
    ],
)
def test_invalid_sparse_features_raise_and_preserve_state(phi, message):
    learner = TD(3, alpha=1, lam=0, gamma=0)
    with pytest.raises((TypeError, ValueError), match=message):
        learner.update(phi, 1, Sparse([0]))
    assert learner.steps == 0
    assert not learner.weights.any()


@pytest.mark.parametrize(
    "dtypes", [("Float64", "Float64"), (float, bool), ("Int64", "boolean"), ("float32", "Int8")]
)
def test_frame_with_nullable_or_mixed_dtypes_is_accepted(dtypes):
    frame = pd.DataFrame({"x": [2, 0], "flag": [0, 1]})
    frame = frame.astype(dict(zip(frame, dtypes, strict=True)))
    learner = TD(2, alpha=1, lam=0, gamma=0)
    learner.learn(frame, pd.Series([10, 30], dtype="Float64"), frame)
    assert learner.weights.tolist() == [20, 30]
    assert learner.predict(frame.iloc[1]) == 30


@pytest.mark.parametrize("column", [pd.array([1, None], "Float64"), [1.0, "2"]])
def test_frame_with_missing_value_or_text_raises_with_its_index(column):
    frame = pd.DataFrame({"x": column, "flag": [False, True]})
    with pytest.raises((TypeError, ValueError), match=r"phis\[1, 0\]"):
        TD(2, alpha=1, lam=0, gamma=0).learn(frame, [1, 1], np.ones((2, 2)))


def test_three_dimensional_scipy_array_raises():
    phis = sparse.coo_array(np.ones((2, 2, 3)))
    learner = TD(3, alpha=0.1, lam=0, gamma=0)
    with pytest.raises(ValueError, match=r"phis.*\(2, 2, 3\)"):
        learner.learn(phis, np.ones(4), phis)
    with pytest.raises(ValueError, match=r"phi.*\(2, 2, 3\)"):
        learner.predict(phis)
