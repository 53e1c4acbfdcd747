"""The three-state closed forms, against the learners that they describe."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tidbd
from tidbd.closed_forms import rising_step_size, stall_weight, take_off_step


def draw_powers_of_ten(min_exponent, max_exponent):
    return st.floats(min_exponent, max_exponent).map(lambda exponent: 10**exponent)


def run_three_state(cls, steps, **learner_settings):
    learner = cls(1, lam=1.0, gamma=1.0, **learner_settings)
    return tidbd.run(learner, tidbd.ThreeState(), int(steps))


@settings(max_examples=15)
@given(
    draw_powers_of_ten(-9, -7),
    draw_powers_of_ten(-1, 0),
    st.sampled_from(["previous", "current", "exact"]),
)
def test_weight_rises_within_two_percent_of_take_off_step(alpha, theta, meta_trace):
    steps = 1.02 * take_off_step(alpha, theta)
    history = run_three_state(
        tidbd.TIDBDStar, steps, alpha=alpha, theta=theta, meta_trace=meta_trace
    )
    assert history.weights[history.steps < 0.96 * steps].max() < 0.1
    assert history.weights[-1, 0] > 0.5


@settings(max_examples=15)
@given(draw_powers_of_ten(-9, -7), draw_powers_of_ten(-1, 0))
def test_step_size_matches_rising_step_size(alpha, theta):
    steps = 0.9 * take_off_step(alpha, theta)
    history = run_three_state(tidbd.TIDBDStar, steps, alpha=alpha, theta=theta)
    expected = rising_step_size(history.steps, alpha, theta)
    np.testing.assert_allclose(history.step_sizes[:, 0], expected, rtol=0.03)


@settings(max_examples=15)
@given(draw_powers_of_ten(-7, -6), draw_powers_of_ten(-1, 1))
def test_tidbd_step_size_vanishes_at_stall_weight(alpha, theta):
    expected = stall_weight(alpha, theta)
    history = run_three_state(tidbd.TIDBD, 8 * expected / alpha, alpha=alpha, theta=theta)
    assert history.weights[-1, 0] == pytest.approx(expected, rel=0.01)
    assert history.step_sizes[-1, 0] < alpha / 1000


def test_rising_step_size_is_nan_from_take_off_step():
    steps = take_off_step(1e-6, 1.0) * np.array([1, 1.5, 2, 4])
    assert np.isnan(rising_step_size(steps, 1e-6, 1.0)).all()


@pytest.mark.parametrize("formula", [take_off_step, stall_weight])
@pytest.mark.parametrize("invalid_value", [0, -1, np.nan, np.inf])
def test_invalid_alpha_or_theta_raises_with_its_name(formula, invalid_value):
    with pytest.raises(ValueError, match=r"alpha\[1\]"):
        formula([1e-6, invalid_value], 1.0)
    with pytest.raises(ValueError, match="theta"):
        formula(1e-6, invalid_value)


def test_negative_step_raises():
    with pytest.raises(ValueError, match="step is -1"):
        rising_step_size(-1, 1e-6, 1.0)
