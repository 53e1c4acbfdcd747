"""A batch of transitions."""

import mmap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tidbd._typing import BoolArray, RealArray
from tidbd.sparse import Features, Sparse


class Batch(NamedTuple):
    """T consecutive transitions, one a row. ``learner.learn(*batch[:6])`` learns from them.

    Parameters
    ----------
    phis, rewards, phis_next
        Shapes ``(T, n_features)``, ``(T,)`` and ``(T, n_features)``. Features may be ``Sparse``.
    terminated, truncated
        Shape ``(T,)``: which transitions end an episode. By default, none does.
    gamma
        Shape ``(T,)``: a discount for each transition. By default, the learner's.
    values
        Shape ``(T,)``: the true values of the states in ``phis``, for scoring. NaN excludes a row.
    """

    phis: Features
    rewards: RealArray
    phis_next: Features
    terminated: BoolArray | None = None
    truncated: BoolArray | None = None
    gamma: RealArray | None = None
    values: RealArray | None = None

    def cut(self, first: int, last: int) -> Batch:
        """Return the rows from index ``first`` up to, and not including, ``last``."""
        if first == 0 and last >= len(self.rewards):
            return self
        return Batch._make(None if field is None else field[first:last] for field in self)

    def copy(self) -> Batch:
        """Return a deep copy of a validated batch."""
        return Batch._make(None if field is None else field.copy() for field in self)

    def iter_chunks(self, size: int) -> Iterator[Batch]:
        """Yield the same rows, at most ``size`` at a time."""
        for start in range(0, len(self.rewards), size):
            yield self.cut(start, start + size)


def copy_unless_mapped[Array: (RealArray, Sparse, Features)](array: Array) -> Array:
    """Return a copy to keep, or ``array`` itself if it is memory-mapped and may exceed memory."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return array if isinstance(owner, mmap.mmap) else array.copy()


def concatenate_batches(batches: Sequence[Batch], gamma: float) -> Batch:
    """Join validated batches. ``gamma`` is the discount of those that have none, if others do."""
    defaults = {"gamma": gamma, "values": np.nan}
    fields: list[Features | None] = []
    for name, parts in zip(Batch._fields, zip(*batches, strict=True), strict=True):
        if all(part is None for part in parts):
            fields.append(None)
        elif isinstance(parts[0], Sparse):
            fields.append(Sparse.stack(parts))
        else:
            filled_parts = [
                np.full(len(batch.rewards), defaults[name]) if part is None else part
                for batch, part in zip(batches, parts, strict=True)
            ]
            fields.append(np.concatenate(filled_parts))
    return Batch._make(fields)
