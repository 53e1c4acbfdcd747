"""Running a user's rule as plain Python."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tidbd
from learner_cases import create_user_learner
from streams import get_transition, make_walk_stream


def test_assigning_array_does_not_modify_its_previous_value():
    def rule(s, phi, phi_next, delta, gamma, decay):
        previous_z = s.z
        s.z = decay * s.z + phi
        s.beta = s.beta + s.theta * delta * previous_z * s.h
        s.alpha = np.exp(s.beta)
        s.w += s.alpha * delta * s.z
        s.h = s.h * np.maximum(1 - s.alpha * phi * s.z, 0) + s.alpha * delta * s.z

    learner = create_user_learner(rule, arrays=("h", "beta"), defaults={"theta": 0.1})
    reference = tidbd.TIDBDStar(5, alpha=0.1, theta=0.1, lam=0.9, gamma=1)
    stream = make_walk_stream()
    assert_allclose(learner.learn(*stream), reference.learn(*stream), atol=1e-12)


def read_undeclared_array(s, phi, phi_next, delta, gamma, decay):
    s.w += s.h


def set_undeclared_array(s, phi, phi_next, delta, gamma, decay):
    s.h = phi


def return_weights(s, phi, phi_next, delta, gamma, decay):
    return s.w + delta * phi


def modify_phi(s, phi, phi_next, delta, gamma, decay):
    s.w += 1
    phi *= 2


@pytest.mark.parametrize(
    ("rule", "error_type", "message"),
    [
        (read_undeclared_array, AttributeError, "reads s.h"),
        (set_undeclared_array, AttributeError, "sets s.h"),
        (return_weights, TypeError, "must return None"),
        (modify_phi, TypeError, "read-only"),
    ],
)
def test_invalid_interpreted_rule_raises_and_preserves_state(rule, error_type, message):
    learner = create_user_learner(rule, compiled=False)
    stream = make_walk_stream()
    with pytest.raises(error_type, match=message):
        learner.learn(*stream)
    with pytest.raises(error_type, match=message):
        learner.update(*get_transition(stream, 0))
    assert learner.steps == 0
    assert not learner.weights.any()
