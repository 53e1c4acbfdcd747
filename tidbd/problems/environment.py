"""A Gymnasium environment under a fixed policy, as a problem."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Protocol, SupportsFloat, TypeIs

import numpy as np

from tidbd import validation
from tidbd.problems.base import Problem, Transition, copy_features
from tidbd.sparse import FeaturesLike, Sparse

_LEGACY_HINT = (
    "the old Gym interface does not distinguish a time limit from termination, so port the "
    "environment to Gymnasium's"
)


class GymnasiumEnv[Observation, Action](Protocol):
    """The methods of ``gymnasium.Env`` that ``Environment`` calls."""

    def reset(self, *, seed: int | None = None) -> tuple[Observation, object]: ...

    def step(self, action: Action, /) -> tuple[Observation, SupportsFloat, bool, bool, object]: ...

    def close(self) -> None: ...


def is_environment(value: object) -> TypeIs[GymnasiumEnv[Any, Any]]:
    """Return whether ``value`` is an instance with the methods ``reset`` and ``step``."""
    return all(callable(getattr(type(value), name, None)) for name in ("reset", "step"))


class Environment[Observation, Action](Problem):
    """The problem of predicting a fixed policy's return in a Gymnasium environment.

    A truncated episode's last step bootstraps from the state that it reached, and a terminated
    one's does not. In both cases the environment is then reset, and no transition links the two
    episodes. Control and off-policy learning are out of scope.

    Parameters
    ----------
    env
        What ``gymnasium.make`` returns, or a function that creates one. Each run seeds it and its
        action space, and resets it. An instance is never copied, so a sweep runs it in this
        process. With a function, each run has its own environment, and runs can be parallel.
    policy
        ``policy(observation, rng)`` gives the action. It should draw any random numbers from
        ``rng`` or from ``env.action_space.sample()``, which the seed determines.
    features
        ``features(observation)`` gives a vector, a ``Sparse`` or a SciPy sparse row. It may be a
        ``TileCoder``.
    n_features
        Their length. It is needed only for ``Sparse`` features of your own.
    gamma
        The discount for ``sweep`` to use where a grid gives none.

    Raises
    ------
    TypeError
        If ``env`` is not a single environment with Gymnasium's interface, or ``n_features`` is
        needed and not given.
    """

    def __init__(
        self,
        env: GymnasiumEnv[Observation, Action] | Callable[[], GymnasiumEnv[Observation, Action]],
        policy: Callable[[Observation, np.random.Generator], Action],
        features: Callable[[Observation], FeaturesLike],
        n_features: int | None = None,
        gamma: float | None = None,
    ) -> None:
        if not _is_factory(env):
            _check_environment(env)
        self.env = env
        self.policy = policy
        self.features = features
        if n_features is None:
            n_features = self._infer_n_features()
        self.n_features = validation.check_int("n_features", n_features, validation.MAX_FEATURES)
        self.gamma = None if gamma is None else validation.check_unit_interval("gamma", gamma)

    def _infer_n_features(self) -> int:
        n_features: int | None = getattr(self.features, "n_features", None)
        if n_features is not None:
            return n_features
        with self._open_environment() as env:
            phi = self.features(_reset(env, seed=0))
        if hasattr(phi, "tocsr") and hasattr(phi, "shape"):
            return phi.shape[-1]
        if isinstance(phi, Sparse) or validation.get_ndim(phi) == 0:
            raise TypeError(
                f"features returned {phi!r:.60}: return a vector, or Sparse and set n_features"
            )
        return np.asarray(phi).shape[-1]

    @contextmanager
    def _open_environment(self) -> Iterator[GymnasiumEnv[Observation, Action]]:
        """Yield the caller's environment, or a new one that is closed afterwards."""
        if not _is_factory(self.env):
            yield self.env
            return
        env = self.env()
        _check_environment(env)
        with closing(env):
            yield env

    def transitions(self, rng: np.random.Generator) -> Iterator[Transition]:
        # Legacy NumPy seeding, which some environments use, takes at most 32 bits.
        reset_seed, action_seed = rng.integers(2**31, size=2).tolist()
        with self._open_environment() as env:
            _seed_action_spaces(env, action_seed)
            observation = _reset(env, reset_seed)
            while True:
                yield from self._run_episode(env, observation, rng)
                observation = _reset(env)

    def _run_episode(
        self,
        env: GymnasiumEnv[Observation, Action],
        observation: Observation,
        rng: np.random.Generator,
    ) -> Iterator[Transition]:
        phi = copy_features(self.features(observation), self.n_features)
        episode_ended = False
        while not episode_ended:
            result = env.step(self.policy(observation, rng))
            if len(result) != 5:
                raise TypeError(
                    f"env.step returned {len(result)} values, expected observation, reward, "
                    f"terminated, truncated and info: {_LEGACY_HINT}"
                )
            observation, reward, terminated, truncated, _ = result
            phi_next = copy_features(self.features(observation), self.n_features)
            yield Transition(
                phi, _check_reward(reward), phi_next, bool(terminated), bool(truncated)
            )
            phi = phi_next
            episode_ended = terminated or truncated


def _is_factory[Env](env: Env | Callable[[], Env]) -> TypeIs[Callable[[], Env]]:
    return isinstance(env, type) or (callable(env) and not hasattr(env, "step"))


def _check_environment(env: object) -> None:
    if not hasattr(env, "step") or hasattr(env, "num_envs"):
        raise TypeError(
            f"env must be one environment from gymnasium.make, or a function that returns one, "
            f"got {env!r:.60}"
        )


def _reset[Observation, Action](
    env: GymnasiumEnv[Observation, Action], seed: int | None = None
) -> Observation:
    result = env.reset() if seed is None else env.reset(seed=seed)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict | None)):
        raise TypeError(
            f"env.reset returned {result!r:.60}, expected observation and info: {_LEGACY_HINT}"
        )
    return result[0]


def _seed_action_spaces(env: object, seed: int) -> None:
    """Seed the action space of ``env`` and of each environment that it wraps."""
    while env is not None:
        if hasattr(env, "action_space") and hasattr(env.action_space, "seed"):
            env.action_space.seed(seed)
        env = getattr(env, "__dict__", {}).get("env")


def _check_reward(reward: SupportsFloat) -> float:
    if isinstance(reward, float | int):
        return float(reward)
    array = validation.check_array("the reward", reward)
    if array.size != 1:
        raise ValueError(f"the reward must be one number, got shape {array.shape}")
    return float(array.item())
