"""Creates learners and input for the contract's checks, and compares their states."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np
from numpy.testing import assert_equal
from numpy.typing import ArrayLike

from tidbd._typing import RealArray, Settings
from tidbd.base import Learner, Regressor
from tidbd.sparse import Sparse

N_FEATURES = 6  # in the checks' streams, by default

#: Positional arguments of ``learn`` or ``update``, whose number depends on the learner's class.
type Arguments = list[Any]


class LearnerFactory:
    """Creates learners of one class, and input for them, for regressors and TD learners alike."""

    def __init__(self, cls: type[Learner], **settings: object) -> None:
        self.cls = cls
        self.is_regressor = issubclass(cls, Regressor)
        self.settings: Settings = {} if self.is_regressor else {"lam": 0.8, "gamma": 0.9}
        self.settings |= settings
        alpha = inspect.signature(cls).parameters.get("alpha")
        if alpha is None or alpha.default is alpha.empty:
            self.settings.setdefault("alpha", 0.05)

    def create(self, n_features: int = N_FEATURES, **overrides: object) -> Learner:
        """Return a new learner."""
        settings: Settings = self.settings | overrides
        return self.cls(n_features, **settings)

    def create_stream(
        self, steps: int = 60, n_features: int = N_FEATURES, density: float = 0.7
    ) -> Arguments:
        """Return the arguments of ``learn``, with both kinds of episode end."""
        rng = np.random.default_rng(0)
        shape = (steps + 1, n_features)
        features = rng.uniform(-1, 1, shape) * (rng.random(shape) < density)
        phis = features[:-1].copy()
        rewards = phis[:, 0] + rng.normal(0, 0.3, steps)
        if self.is_regressor:
            return [phis, rewards]
        step_indices = np.arange(steps)
        return [phis, rewards, features[1:], step_indices % 97 == 16, step_indices == 40]

    def create_trained(self) -> Learner:
        """Return a learner that has taken 25 steps."""
        learner = self.create()
        learner.learn(*self.create_stream(25))
        return learner


def get_state(learner: Learner) -> dict[str, ArrayLike]:
    return {**learner.get_arrays(), "steps": learner.steps}


def select_rows(stream: Arguments, rows: int | slice) -> Arguments:
    return [field[rows] for field in stream]


def convert_to_sparse(stream: Arguments) -> Arguments:
    """Return the same stream with sparse features: some rows empty, and each in reverse order."""

    def convert_matrix(matrix: RealArray) -> Sparse:
        rows = [Sparse(np.flatnonzero(row)[::-1], row[row != 0][::-1]) for row in matrix]
        return Sparse.stack(rows)

    return [convert_matrix(field) if field.ndim == 2 else field for field in stream]


def assert_true(condition: object, message: str) -> None:
    """Assert ``condition``. Unlike an ``assert`` statement, this also runs under ``python -O``."""
    if not condition:
        raise AssertionError(message)


@contextmanager
def assert_rejected(pattern: str, learner: Learner | None = None) -> Iterator[None]:
    """Assert that the block raises an error that matches ``pattern``, and changes no state."""
    state_before = None if learner is None else get_state(learner)
    try:
        yield
    except (ValueError, TypeError) as error:
        assert_true(re.search(pattern, str(error)), f"the error should name {pattern}: {error}")
    else:
        raise AssertionError(f"an invalid {pattern} was accepted")
    if learner is not None:
        assert_equal(get_state(learner), state_before, "a rejected call changed the learner")


class _SimulatedInterrupt(KeyboardInterrupt):
    """Distinguishes a check's own interrupt from a user's."""


def interrupt_after(line_count: int, function: Callable[..., object], arguments: Arguments) -> bool:
    """Interrupt a call after ``line_count`` lines, and return False if it ends sooner."""
    remaining_lines = iter(range(line_count))

    def trace_line(frame: FrameType, event: str, argument: object) -> Callable[..., Any] | None:
        if frame.f_globals.get("__name__", "").partition(".")[0] in ("numpy", "numba"):
            return None
        if event == "line" and next(remaining_lines, None) is None:
            raise _SimulatedInterrupt
        return trace_line

    previous_trace = sys.gettrace()
    sys.settrace(trace_line)
    try:
        function(*arguments)
    except _SimulatedInterrupt:
        return True
    finally:
        sys.settrace(previous_trace)
    return False
