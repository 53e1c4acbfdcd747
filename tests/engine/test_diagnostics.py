"""The error for a rule that numba cannot compile names its cause."""

import numpy as np
import pytest

from learner_cases import create_user_learner


def read_undeclared_array(s, phi, phi_next, delta, gamma, decay):
    s.w[0] += s.h[0]


def increment_scalar(s, phi, phi_next, delta, gamma, decay):
    s.t += 1


def update_whole_array(s, phi, phi_next, delta, gamma, decay):
    s.w += phi


def assign_setting(s, phi, phi_next, delta, gamma, decay):
    s.lam = 0.5


def call_unsupported_function(s, phi, phi_next, delta, gamma, decay):
    s.w[0] = np.einsum("i,i", phi, phi)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (read_undeclared_array, r"reads s\.h, which does not exist: declare it"),
        (increment_scalar, r"assign to s\.t\[0\]"),
        (update_whole_array, r"s\.w as a whole, in NumPy style.*compiled = False"),
        (assign_setting, r"s\.lam, which is read-only"),
        (call_unsupported_function, "einsum.*compiled = False"),
    ],
)
def test_compile_error_names_cause(rule, message):
    learner = create_user_learner(rule, scalars=("t",), compiled=True)
    with pytest.raises(TypeError, match=message):
        learner.update(np.ones(5), 1, np.ones(5))
