"""The closed-form error of LMS on the sign-flipping task."""

import numpy as np
import pytest

import tidbd
from tidbd.book import style
from tidbd.book.sign_flipping import draw_map, exact_error


def test_exact_error_matches_simulation():
    learner = tidbd.TD(20, alpha=[0.1] * 5 + [0.01] * 15, lam=0, gamma=0)
    history = tidbd.run(learner, tidbd.SignFlipping(), 200_000)
    _, error = exact_error(0.1, 0.01)
    assert history.error == pytest.approx(error, rel=0.03)


def test_exact_error_is_infinite_above_the_stability_limit():
    alphas = np.array([0.0909, 0.091])  # a shared step size is stable below 2 / (20 + 2)
    _, errors = exact_error(alphas, alphas)
    assert np.isinf(errors).tolist() == [False, True]


def test_map_labels_its_contours():
    _, ax = style.figure()
    draw_map(ax)
    assert {"1.5", "2", "2.5", "3", "diverges"} <= {text.get_text() for text in ax.texts}
