"""Constructing ``Sparse`` vectors, and what they mean to a learner."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tidbd import TD, Sparse


def test_integer_array_is_dense_and_empty_sparse_row_is_zero():
    learner = TD(3, alpha=1, lam=0, gamma=0)
    learner.update(np.array([0, 1, 2]), 1, np.array([0, 0, 0]))
    assert learner.update(Sparse([]), 5, Sparse([])) == 5
    assert learner.weights.tolist() == [0, 1, 2]
    assert learner.predict(Sparse([2, 2])) == 4
    assert learner.predict(Sparse([])) == 0


def test_from_csr_and_stack_build_rows_of_unequal_length():
    expected = [[0, 0, 5], [0, 0, 0], [7, 6, 0]]
    assert Sparse.from_csr([0, 1, 1, 3], [2, 1, 0], [5, 6, 7]).toarray(3).tolist() == expected
    rows = [Sparse([2], [5]), Sparse([]), Sparse([1, 0], [6, 7])]
    assert Sparse.stack(rows).toarray(3).tolist() == expected


@pytest.mark.parametrize(
    ("create_sparse", "message"),
    [
        (lambda: Sparse([0.5]), "integers"),
        (lambda: Sparse([0], [1, 2]), "shape"),
        (lambda: Sparse.from_csr([0, 5], [0]), r"non-decreasing from 0 to len\(indices\)=1"),
    ],
)
def test_invalid_sparse_arguments_raise(create_sparse, message):
    with pytest.raises((TypeError, ValueError), match=message):
        create_sparse()


def test_vectors_created_from_one_buffer_are_independent():
    buffer = np.zeros(1, np.int64)
    vectors = []
    for state in range(3):
        buffer[0] = state
        vectors.append(Sparse(buffer))
    learner = TD(3, alpha=1, lam=0, gamma=0)
    learner.learn(vectors, [10, 20, 30], vectors)
    assert learner.weights.tolist() == [10, 20, 30]


def test_constructors_copy_every_argument():
    starts = np.array([0, 2])
    indices = np.array([0, 2])
    values = np.array([5.0, 7.0])
    vector = Sparse(indices, values)
    rows = Sparse.from_csr(starts, indices, values)
    for array in (starts, indices, values):
        array.fill(1)
    assert vector.toarray(3).tolist() == [5, 0, 7]
    assert rows.toarray(3).tolist() == [[5, 0, 7]]


@pytest.mark.parametrize("indices", [[[5], [0]], [[0], [-1]], [4]])
def test_toarray_rejects_index_out_of_bounds(indices):
    with pytest.raises(ValueError, match="outside 0 to 3"):
        Sparse(indices).toarray(4)


def test_stack_concatenates_groups_of_rows():
    rows = Sparse.stack([Sparse([[0], [1]]), Sparse([[2], [3]])])
    assert_array_equal(rows.toarray(4), np.eye(4), strict=True)


def test_integer_index_out_of_range_raises():
    with pytest.raises(IndexError):
        Sparse([[0], [1]])[2]


@st.composite
def draw_sparse_and_dense(draw):
    """Return a vector or up to 3 rows with 5 features, and the same as a dense matrix."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    shape = (*draw(st.sampled_from([(), (0,), (1,), (3,)])), draw(st.integers(0, 4)))
    indices = rng.integers(5, size=shape)
    has_values = draw(st.booleans())
    values = rng.integers(-3, 4, size=shape) if has_values else np.ones(shape)
    dense = (np.eye(5)[indices] * values[..., None]).sum(axis=-2)
    return Sparse(indices, values if has_values else None), np.atleast_2d(dense)


@given(st.lists(draw_sparse_and_dense(), min_size=1, max_size=4), st.integers(-9, 9))
def test_stacking_indexing_and_slicing_match_dense(pairs, start):
    sparse_parts, dense_parts = zip(*pairs, strict=True)
    rows = Sparse.stack(sparse_parts)
    expected = np.vstack(dense_parts)
    assert_array_equal(rows.toarray(5), expected, strict=True)
    assert_array_equal(rows[start:].toarray(5), expected[start:], strict=True)
    assert [row.toarray(5).tolist() for row in rows] == expected.tolist()
    for index in range(-len(expected), len(expected)):
        assert_array_equal(rows[index].toarray(5), expected[index], strict=True)
