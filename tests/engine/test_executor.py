"""A batch stops at a step boundary, on divergence and on Ctrl-C."""

import _thread
import itertools
import pickle
import signal
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_equal

import tidbd
from learner_cases import LIBRARY, create_user_learner, get_state
from tidbd import TD


@pytest.fixture
def sigint_handler():
    """Install Python's default handler, since a background process starts with SIGINT ignored."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.usefixtures("sigint_handler")
@pytest.mark.parametrize("name", LIBRARY)
def test_keyboard_interrupt_stops_run_at_step_boundary(name):
    factory = LIBRARY[name]
    problem = tidbd.SignFlipping(6, 2)
    settings = {"alpha": 0.001}
    if "theta" in factory.create().settings:
        settings["theta"] = 1e-6
    learner = factory.create(**settings)
    reference = factory.create(**settings)

    def interrupt_after_first_batch():
        while learner.steps <= problem.get_batch_size():
            time.sleep(0.01)
        _thread.interrupt_main()

    threading.Thread(target=interrupt_after_first_batch, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        tidbd.run(learner, problem, 10**9)
    assert learner.steps > 0
    tidbd.run(reference, problem, learner.steps)
    tidbd.run(learner, problem, 10)
    tidbd.run(reference, problem, 10)
    assert_equal(get_state(learner), get_state(reference))


def test_run_learn_and_update_report_same_divergence_step():
    problem = tidbd.SignFlipping()
    batch = problem.sample(5000)
    stream = (batch.phis, batch.rewards, batch.phis_next)
    run_learner = TD(20, alpha=1, lam=0, gamma=0)
    batch_learner = TD(20, alpha=1, lam=0, gamma=0)
    update_learner = TD(20, alpha=1, lam=0, gamma=0)
    with pytest.raises(tidbd.DivergenceError, match="lower alpha") as run_error:
        tidbd.run(run_learner, problem, 5000)
    with pytest.raises(tidbd.DivergenceError, match="lower alpha") as batch_error:
        batch_learner.learn(*stream)
    with pytest.raises(tidbd.DivergenceError, match="lower alpha") as update_error:
        for transition in zip(*stream, strict=True):
            update_learner.update(*transition)
    step = run_error.value.step
    assert batch_error.value.step == update_error.value.step == step
    assert run_learner.steps == update_learner.steps == step - 1
    assert batch_learner.steps == 0
    assert_equal(get_state(run_learner), get_state(update_learner))
    history = pickle.loads(pickle.dumps(run_error.value)).history
    assert history.steps[-1] == step - 1
    assert np.isfinite(history.weights).all()


def test_overflow_on_last_step_raises_and_rolls_back():
    learner = TD(1, alpha=1, lam=0, gamma=0)
    with pytest.raises(tidbd.DivergenceError, match="step 2"):
        learner.learn([[0], [1e200]], [0, 1e200], [[0], [0]])
    assert learner.weights == 0


def test_divergence_that_does_not_recur_on_replay_raises():
    call_numbers = itertools.count(1)

    def overflow_once(s, phi, phi_next, delta, gamma, decay):
        s.w += np.inf if next(call_numbers) == 40 else 0.001

    learner = create_user_learner(overflow_once)
    phis = np.ones((70, 5))
    with pytest.raises(tidbd.DivergenceError):
        learner.learn(phis, np.ones(70), phis)
    assert learner.steps == 0
    assert not learner.weights.any()


def overflow_scalar(s, phi, phi_next, delta, gamma, decay):
    s.total[0] = 1e200 * (s.total[0] + 1.0)


@pytest.mark.parametrize("compiled", [False, True])
def test_scalar_overflow_raises_divergence_error(compiled):
    learner = create_user_learner(overflow_scalar, scalars=("total",), compiled=compiled)
    phis = np.ones((5, 5))
    with pytest.raises(tidbd.DivergenceError, match="step 2"):
        learner.learn(phis, np.ones(5), phis)
    learner.update(phis[0], 1.0, phis[0])
    with pytest.raises(tidbd.DivergenceError, match="step 2"):
        learner.update(phis[0], 1.0, phis[0])
    assert learner.export_rule_state()["total"] == [1e200]


def test_matrix_overflow_raises_divergence_error_and_rolls_back():
    def overflow_matrix(s, phi, phi_next, delta, gamma, decay):
        s.P[4, 4] *= 1e200

    learner = create_user_learner(overflow_matrix, matrices={"P": 1})
    phis = np.ones((5, 5))
    with pytest.raises(tidbd.DivergenceError, match="step 2"):
        learner.learn(phis, np.ones(5), phis)
    assert_equal(learner.state["P"], np.eye(5))
