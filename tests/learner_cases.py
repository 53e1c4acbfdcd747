"""Factories for every exported learner and variant, and for two user-defined learners."""

from math import exp

import numpy as np

import tidbd
from tidbd.contract import LearnerFactory


# The stored checkpoints depend on the names, declarations and rules of these two classes.
class NumpyTIDBD(tidbd.Learner):
    traces = ("z",)
    arrays = ("h", "beta")
    defaults = {"theta": None}

    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        s.beta += s.theta * delta * phi * s.h
        s.alpha = np.exp(s.beta)
        s.z = decay * s.z + phi
        s.w += s.alpha * delta * s.z
        s.h = s.h * np.maximum(1 - s.alpha * phi * s.z, 0) + s.alpha * delta * s.z


def compute_annealing_factor(step_count):
    return exp(-step_count / 1e4)


class LoopedTD(tidbd.Learner):
    traces = ("z",)
    scalars = ("count",)
    compiled = True

    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        s.count[0] += 1.0
        for i in range(len(phi)):
            s.z[i] = decay * s.z[i] + phi[i]
            s.w[i] += s.alpha[i] * compute_annealing_factor(s.count[0]) * delta * s.z[i]


def make_factory(cls, **settings):
    """Return a factory for ``cls``, with a stable ``theta`` if the class has no default for it."""
    if "theta" in cls.defaults and cls.defaults["theta"] is None:
        settings.setdefault("theta", 0.01)
    return LearnerFactory(cls, **settings)


CLASSES = [
    cls
    for cls in (getattr(tidbd, name) for name in tidbd.__all__)
    if isinstance(cls, type) and issubclass(cls, tidbd.Learner) and cls.rule
]
LIBRARY = {cls.__name__: make_factory(cls) for cls in CLASSES}
VARIANTS = LIBRARY | {
    "TIDBD-ordinary": make_factory(tidbd.TIDBD, gradient="ordinary"),
    "TIDBDStar-current": make_factory(tidbd.TIDBDStar, meta_trace="current"),
    "TIDBDStar-exact": make_factory(tidbd.TIDBDStar, meta_trace="exact"),
}
FLOAT32 = {f"{cls.__name__}-float32": make_factory(cls, dtype="float32") for cls in CLASSES}
USER_DEFINED = {cls.__name__: make_factory(cls) for cls in (NumpyTIDBD, LoopedTD)}
ALL_CASES = VARIANTS | FLOAT32 | USER_DEFINED


def get_state(learner):
    """Return the learner's arrays and step count, by name."""
    return learner.state | {"w": learner.weights, "alpha": learner.step_sizes, "t": learner.steps}


def train_and_get_state(learner):
    """A job for process pools, whose workers can import this module but not a test module."""
    tidbd.run(learner, tidbd.SignFlipping(6, 2), 300)
    return get_state(learner)


def create_user_learner(rule, /, **attributes):
    """Define a subclass of ``Learner`` with this rule and a trace z, and return an instance."""
    namespace = {"rule": staticmethod(rule), "traces": ("z",)} | attributes
    cls = type("UserLearner", (tidbd.Learner,), namespace)
    return cls(5, alpha=0.1, lam=0.9, gamma=1)


def create_auto_td_subclass(**constants):
    """Return a subclass of ``AutoTD`` in which the given constants replace the defaults."""

    class ModifiedAutoTD(tidbd.AutoTD):
        def get_rule_constants(self):
            return super().get_rule_constants() | constants

    return ModifiedAutoTD
