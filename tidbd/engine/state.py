"""The buffers that hold everything a learner has learned."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from tidbd._typing import FloatArray
from tidbd.engine.active_set import ActiveSet
from tidbd.engine.layout import Layout
from tidbd.engine.memory import allocate_aligned


class State:
    """A learner's arrays, scalars and step count. The buffers are only ever written in place.

    Attributes
    ----------
    arrays
        A row for each of ``layout.array_names``. Columns from ``n_features`` on are padding.
    scalars
        An entry for each of ``layout.buffer_names``, and then the matrices.
    step_counter
        Shape ``(1,)``. The kernels increment it, so that no interrupt can separate a step from its
        count.
    active_set
        The order of the columns after sparse input. With ``None`` they are in feature order.
    """

    def __init__(self, layout: Layout, n_features: int) -> None:
        self.layout = layout
        self.n_features = n_features
        self.dtype = np.dtype(layout.dtype)
        self.arrays = allocate_aligned(len(layout.array_names), n_features, self.dtype)
        self.scalars: FloatArray = np.zeros(layout.count_buffer_entries(n_features), self.dtype)
        self.active_set: ActiveSet | None = None
        self.step_counter = np.zeros(1, np.int64)

    @property
    def step_count(self) -> int:
        """The number of steps that have been learned."""
        return self.step_counter.item()

    @step_count.setter
    def step_count(self, value: int) -> None:
        self.step_counter[0] = value

    @property
    def active_count(self) -> int:
        """The number of leading columns that the rule runs over."""
        return self.n_features if self.active_set is None else self.active_set.active_count

    def get_scalar(self, name: str) -> float:
        """Return a scalar or a setting."""
        return float(self.scalars[self.layout.buffer_names.index(name)])

    def get_view(self, name: str) -> FloatArray:
        """Return a writable view of an array, in column order, or of a scalar or a matrix."""
        layout = self.layout
        n_features = self.n_features
        if name in layout.array_names:
            return self.arrays[layout.array_names.index(name), :n_features]
        if name in layout.matrix_names:
            matrices = self.scalars[len(layout.buffer_names) :].reshape(-1, n_features, n_features)
            return matrices[layout.matrix_names.index(name)]
        index = layout.buffer_names.index(name)
        return self.scalars[index : index + 1]

    def get_array(self, name: str) -> FloatArray:
        """Return a copy of one array or matrix, in feature order."""
        values = self.get_view(name)
        if self.active_set is None:
            return values.copy()
        if name == "alpha":
            values = self.active_set.apply_pending_divisors(values)
        return values[self.active_set.column_indices]

    def set_values(self, values: Mapping[str, ArrayLike]) -> None:
        """Assign to the views of ``get_view``, by name."""
        for name, value in values.items():
            self.get_view(name)[...] = value

    def enable_active_set(self) -> None:
        """Prepare for sparse input. After any dense step, every feature starts as active."""
        active_count = self.n_features if self.step_count else 0
        self.active_set = ActiveSet.create_identity(self.n_features, active_count)

    def disable_active_set(self) -> None:
        """Prepare for dense input, by restoring feature order."""
        self.set_values({name: self.get_array(name) for name in self.layout.array_names})
        self.active_set = None
