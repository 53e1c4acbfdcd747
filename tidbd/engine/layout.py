"""The memory layout of a learner's state: a row for each array, and a buffer for the rest."""

from typing import NamedTuple

import numpy as np

#: The scalars that every learner has, at the start of its scalar buffer.
SHARED_SCALARS = (
    "prediction",  # w·φ before the latest update
    # The factor by which the latest update divided all step sizes. A rule that sets it lets the
    # sparse kernels apply the same factor to inactive features, when they next become active.
    "step_size_divisor",
    "v_old",  # w·φ′ before the latest update
    "v_delta",  # the change that the latest update made to that prediction
    "gamma_old",  # the previous transition's discount, or 0 at the start of an episode
    "episode_in_progress",  # 0 at the start of an episode, and otherwise 1
)
PREDICTION_INDEX = SHARED_SCALARS.index("prediction")
DIVISOR_INDEX = SHARED_SCALARS.index("step_size_divisor")

WEIGHT_ROW = 0
ALPHA_ROW = 1
FIRST_TRACE_ROW = 2


class Layout(NamedTuple):
    """The name and position of every attribute of a rule's ``s``."""

    array_names: tuple[str, ...]  # the rows: w, alpha, the traces, then the others
    scalar_names: tuple[str, ...]  # the start of the scalar buffer, which the rule may write to
    setting_names: tuple[str, ...]  # next in the scalar buffer
    matrix_names: tuple[str, ...]  # last in the scalar buffer, with n_features² entries each
    integer_setting_names: tuple[str, ...]  # those of setting_names that the rule reads as ints
    compile_time_constants: tuple[tuple[str, int | str], ...]
    trace_count: int
    dtype: str

    @property
    def buffer_names(self) -> tuple[str, ...]:
        """The names of the scalar buffer's entries, up to the matrices."""
        return self.scalar_names + self.setting_names

    @property
    def trace_names(self) -> tuple[str, ...]:
        """The names of the arrays that are cleared at the end of an episode."""
        return self.array_names[FIRST_TRACE_ROW : FIRST_TRACE_ROW + self.trace_count]

    def count_buffer_entries(self, n_features: int) -> int:
        """Return the length of the scalar buffer."""
        return len(self.buffer_names) + len(self.matrix_names) * n_features**2

    def count_bytes(self, n_features: int) -> int:
        """Return the size of the state."""
        entry_count = len(self.array_names) * n_features + self.count_buffer_entries(n_features)
        return entry_count * np.dtype(self.dtype).itemsize
