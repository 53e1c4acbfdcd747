"""Slicing a ``Batch``."""

import numpy as np

from tidbd import Batch, Sparse


def test_iter_chunks_yields_every_row_once():
    rows = Sparse(np.arange(6)[:, None])
    batch = Batch(rows[:-1], np.arange(5), rows[1:])
    chunks = list(batch.iter_chunks(2))
    assert [chunk.rewards.tolist() for chunk in chunks] == [[0, 1], [2, 3], [4]]
    assert [chunk.phis_next.indices.tolist() for chunk in chunks] == [[1, 2], [3, 4], [5]]
    assert [chunk.terminated for chunk in chunks] == [None] * 3
