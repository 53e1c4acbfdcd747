"""Compiling a rule: its results, and the errors for a rule that cannot be compiled safely."""

import re

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

import tidbd
from learner_cases import FLOAT32, VARIANTS, create_user_learner, get_state
from streams import get_transition, make_walk_stream
from tidbd.contract import LearnerFactory
from tidbd.engine.step_compiler import compile_step


@pytest.mark.parametrize("name", VARIANTS)
def test_compiled_rule_matches_interpreted_rule(name):
    factory = VARIANTS[name]
    interpreted_class = type("Interpreted", (factory.cls,), {"compiled": False})
    reference = LearnerFactory(interpreted_class, **factory.settings).create_trained()
    state = get_state(factory.create_trained())
    for key, expected in get_state(reference).items():
        assert_allclose(state[key], expected, rtol=1e-9, atol=1e-14, err_msg=key)


def get_step_ir(learner):
    layout = learner._engine.state.layout  # noqa: SLF001
    callback = compile_step(learner.rule, layout)
    # The public inspect_llvm() is empty for a step from the disk cache, and recompiling is slow.
    return str(callback._library._get_module_for_linking())  # noqa: SLF001


@pytest.mark.parametrize("name", FLOAT32)
def test_float32_step_has_no_double_arithmetic(name):
    arithmetic_pattern = r"(?m)^.* = (?:f(?:add|sub|mul|div|cmp|pext)|(?:tail )?call) .*$"
    instructions = re.findall(arithmetic_pattern, get_step_ir(FLOAT32[name].create()))
    assert any(re.search(r"fmul .*\bfloat\b", line) for line in instructions)
    assert [line for line in instructions if re.search(r"\bdouble\b", line)] == []


def index_out_of_bounds(s, phi, phi_next, delta, gamma, decay):
    for i in range(len(phi) + 1):
        s.w[i] += delta


def rebind_array(s, phi, phi_next, delta, gamma, decay):
    s.z = phi


@pytest.mark.parametrize(
    ("rule", "error_type", "message"),
    [
        (index_out_of_bounds, IndexError, "out of bounds"),
        (rebind_array, TypeError, "cannot compile"),
    ],
)
def test_invalid_compiled_rule_raises_and_preserves_state(rule, error_type, message):
    learner = create_user_learner(rule, compiled=True)
    stream = make_walk_stream()
    with pytest.raises(error_type, match=message):
        learner.learn(*stream)
    with pytest.raises(error_type, match=message):
        learner.update(*get_transition(stream, 0))
    assert learner.steps == 0
    assert not learner.weights.any()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_exception_in_compiled_rule_raises_divergence_error_and_rolls_back():
    def raise_on_third_step(s, phi, phi_next, delta, gamma, decay):
        s.w[0] += 1.0
        if s.w[0] == 3:
            raise ValueError

    learner = create_user_learner(raise_on_third_step, compiled=True)
    with pytest.raises(tidbd.DivergenceError, match="step 3"):
        learner.learn(*make_walk_stream())
    assert not learner.weights.any()


def halve_phi(s, phi, phi_next, delta, gamma, decay):
    for i in range(len(phi)):
        phi[i] *= 0.5


def clear_phi_next_on_negative_delta(s, phi, phi_next, delta, gamma, decay):
    if delta < 0:
        phi_next[:] = 0.0


@pytest.mark.parametrize("rule", [halve_phi, clear_phi_next_on_negative_delta])
def test_compiled_rule_that_writes_to_features_raises(rule):
    phis = np.ones((3, 5))
    with pytest.raises(TypeError, match="phi or phi_next, which are read-only"):
        create_user_learner(rule, compiled=True).learn(phis, -np.ones(3), phis)
    assert (phis == 1).all()


def test_new_learner_uses_redefined_numba_helper():
    def add_scaled_delta(s, phi, phi_next, delta, gamma, decay):
        s.w[0] += scale_delta(delta)

    scale_delta = numba.njit(lambda delta: delta)
    first = create_user_learner(add_scaled_delta, compiled=True)
    first.update(np.ones(5), 1, np.ones(5))
    scale_delta = numba.njit(lambda delta: delta / 4)
    second = create_user_learner(add_scaled_delta, compiled=True)
    second.update(np.ones(5), 1, np.ones(5))
    assert [first.weights[0], second.weights[0]] == [1, 0.25]
