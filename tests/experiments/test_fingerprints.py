"""``resume`` repeats a run if anything that its result depends on has changed."""

import functools
import itertools
import operator
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import tidbd
from sensor_tables import make_table
from tidbd import TD, sweep
from training_spy import spy_on_training

STEPS = 200
LATE_STEP = 150  # after the start of the stream, which a fingerprint samples

LEARNER_SOURCE = """
RATE = 1.0
NESTED_RATE = 1.0
squash = np.tanh
config = SimpleNamespace(rate=1.0)
scale = functools.partial(operator.mul, 1.0)

class Config:
    rate = 1.0

class SlottedConfig:
    __slots__ = ("rate",)

    def __init__(self, rate):
        self.rate = rate

slotted = SlottedConfig(1.0)
rates = pd.Series([1.0])

def transform(delta):
    return delta

class UserLearner(tidbd.Learner):
    arrays = {"gain": 1.0}

    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        rate = RATE * Config.rate * config.rate * sum(NESTED_RATE * x for x in phi)
        rate *= slotted.rate * rates.iat[0]
        s.w += s.alpha * s.gain * rate * scale(squash(transform(delta)))

    def get_initial_values(self):
        return super().get_initial_values() | {"w": 0.0}
"""
PROBLEM_SOURCE = """
class UserProblem(tidbd.Problem):
    n_features = 1
    gamma = 0
    lam = 0
    offset = 1.0

    def __init__(self, jump):
        self.jump = jump

    def get_reward(self, t):
        return (t > LATE_STEP) * (self.jump + self.offset)

    def transitions(self, rng):
        for t in itertools.count():
            yield [1], self.get_reward(t) + (t > LATE_STEP), [1]

problem = UserProblem(jump=1.0)
"""
NOTEBOOK_SOURCE = LEARNER_SOURCE + PROBLEM_SOURCE


def sweep_notebook(source, resume=None):
    """Execute the definitions in a new namespace, as a rerun notebook would, and sweep them."""
    namespace = {
        "__name__": "__main__",
        "functools": functools,
        "itertools": itertools,
        "operator": operator,
        "np": np,
        "pd": pd,
        "tidbd": tidbd,
        "SimpleNamespace": SimpleNamespace,
        "LATE_STEP": LATE_STEP,
    }
    exec(source, namespace)
    grids = {namespace["UserLearner"]: {"alpha": 0.1}}
    return sweep(grids, namespace["problem"], STEPS, seeds=1, resume=resume)


@pytest.fixture(scope="module")
def earlier():
    return sweep_notebook(NOTEBOOK_SOURCE)


def test_identical_redefinition_is_not_run_again(earlier):
    with spy_on_training() as spy:
        assert sweep_notebook("\n\n" + NOTEBOOK_SOURCE, resume=earlier).table == earlier.table
    assert spy.step_count == 0


SOURCE_EDITS = {
    "rule": ("s.w += ", "s.w += 0.5 * "),
    "global": ("\nRATE = 1.0", "\nRATE = 0.5"),
    "global in nested scope": ("NESTED_RATE = 1.0", "NESTED_RATE = 0.5"),
    "helper": ("return delta", "return delta / 2"),
    "ufunc": ("np.tanh", "np.sign"),
    "partial": ("mul, 1.0", "mul, 0.5"),
    "instance attribute": ("(rate=1.0)", "(rate=0.5)"),
    "class attribute": ("    rate = 1.0", "    rate = 0.5"),
    "slot": ("SlottedConfig(1.0)", "SlottedConfig(0.5)"),
    "pandas object": ("Series([1.0])", "Series([0.5])"),
    "declared initial value": ('"gain": 1.0', '"gain": 0.5'),
    "overridden method": ('"w": 0.0', '"w": 0.5'),
    "transitions": ("+ (t > LATE_STEP)", "- (t > LATE_STEP)"),
    "problem's method": ("self.jump + self.offset", "self.jump - self.offset"),
    "problem's argument": ("jump=1.0", "jump=2.0"),
    "problem's class attribute": ("offset = 1.0", "offset = 2.0"),
}


@pytest.mark.parametrize("name", SOURCE_EDITS)
def test_edited_definition_is_run_again(earlier, name):
    source = NOTEBOOK_SOURCE.replace(*SOURCE_EDITS[name])
    expected = sweep_notebook(source).best().error
    assert expected != earlier.best().error
    with pytest.warns(UserWarning, match="some runs on UserProblem are repeated"):
        assert sweep_notebook(source, resume=earlier).best().error == expected


def get_errors(results):
    return results.best().error, results.best().curves.tolist()


def make_recording(last_reward):
    return tidbd.Recorded(np.ones((STEPS + 1, 1)), [*np.ones(STEPS - 1), last_reward], gamma=0)


@pytest.mark.filterwarnings("ignore:some runs on .* are repeated")
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"steps": STEPS + 1}),
        ({}, {"skip": 10}),
        ({}, {"windows": 7}),
        ({}, {"learners": {TD: {"alpha": 0.02, "lam": 0}}}),
        ({}, {"learners": {TD: {"alpha": 0.01, "lam": 0, "weights": 1}}}),
        ({}, {"learners": {TD: {"alpha": 0.01, "lam": 0, "dtype": "float32"}}}),
        ({}, {"problems": tidbd.SignFlipping(period=LATE_STEP + 10)}),
        ({"problems": make_recording(1)}, {"problems": make_recording(2)}),
    ],
    ids=["steps", "skip", "windows", "alpha", "weights", "dtype", "period", "recorded reward"],
)
def test_changed_argument_is_run_again(before, after):
    arguments = {
        "learners": {TD: {"alpha": 0.01, "lam": 0}},
        "problems": tidbd.SignFlipping(period=LATE_STEP),
        "steps": STEPS,
        "seeds": 1,
    }
    earlier = sweep(**arguments | before)
    expected = get_errors(sweep(**arguments | after))
    assert expected != get_errors(earlier)
    assert get_errors(sweep(**arguments | after, resume=earlier)) == expected


def create_cart_pole_problem(env):
    return tidbd.Environment(env, lambda _, rng: rng.integers(2), np.array, gamma=0.5)


PROBLEM_FACTORIES = {
    "Markov reward process": lambda: tidbd.RandomWalk(5),
    "recording": lambda: make_recording(1),
    "sensor log": lambda: tidbd.SensorLog(make_table(), "y", 3),
    "environment": lambda: create_cart_pole_problem(gym.make("CartPole-v1")),
    "environment factory": lambda: create_cart_pole_problem(lambda: gym.make("CartPole-v1")),
}


@pytest.mark.parametrize("name", PROBLEM_FACTORIES)
def test_reused_or_reconstructed_problem_is_not_run_again(name):
    grids = {TD: {"alpha": 0.01, "lam": 0}}
    problem = PROBLEM_FACTORIES[name]()
    earlier = sweep(grids, problem, STEPS, seeds=1)
    for same_problem in (problem, PROBLEM_FACTORIES[name]()):
        with spy_on_training() as spy:
            assert sweep(grids, same_problem, STEPS, seeds=1, resume=earlier).table == earlier.table
        assert spy.step_count == 0
