"""Types that several layers share, and the protocols that define an update rule."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

type FloatArray = NDArray[np.floating]
type IntArray = NDArray[np.integer]
type BoolArray = NDArray[np.bool]
#: An array whose dtype is bool, integer or floating, as checked at run time.
type RealArray = np.ndarray
type FloatType = type[np.floating]

#: A learner's keyword arguments by name. The learner's class determines the type of each.
type Settings = dict[str, Any]


#: A number, an array, or a function that computes either from the initial ``s``. ``None`` is 0.
type InitialValue = ArrayLike | Callable[[RuleState], ArrayLike] | None
#: The names of part of a learner's state, or a mapping from each to its initial value.
type Declaration = Sequence[str] | Mapping[str, InitialValue]


class StateLog(NamedTuple):
    """``buffer[t, j]`` receives the array ``array_names[j]`` after step t of dense input."""

    array_names: Sequence[str]
    buffer: FloatArray


class RuleState(Protocol):
    """A rule's argument ``s``. Arrays have shape ``(n_features,)``, and scalars shape ``(1,)``."""

    w: FloatArray
    alpha: FloatArray
    lam: float
    gamma: float
    reward: float
    traces: Sequence[FloatArray]

    # The scalars that every learner has. ``engine.layout.SHARED_SCALARS`` defines each.
    prediction: FloatArray
    step_size_divisor: FloatArray
    v_old: FloatArray
    v_delta: FloatArray
    gamma_old: FloatArray
    episode_in_progress: FloatArray

    def __getattr__(self, name: str) -> Any:  # noqa: ANN401
        """Return an array, a scalar, a matrix or a setting that the learner's class declares."""

    def __setattr__(self, name: str, value: object) -> None:
        """Replace the values of an array. Only a rule that is not compiled may do this."""


class Rule(Protocol):
    """An update rule, which changes ``s`` in place. ``tidbd.rules`` describes the arguments."""

    __name__: str

    def __hash__(self) -> int: ...

    def __call__(
        self,
        s: RuleState,
        phi: FloatArray,
        phi_next: FloatArray,
        delta: float,
        gamma: float,
        decay: float,
        /,
    ) -> None: ...
