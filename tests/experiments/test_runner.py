"""``run``."""

import tracemalloc

import pytest
from numpy.testing import assert_allclose, assert_equal
from pytest import approx

import tidbd
from learner_cases import ALL_CASES, get_state
from tidbd import IDBD, TD, Recorded


@pytest.mark.parametrize("name", ALL_CASES)
def test_run_matches_learn_on_sample_of_same_seed(name):
    factory = ALL_CASES[name]
    problem = tidbd.SignFlipping(6, 2)
    learner = factory.create(alpha=0.01)
    history = tidbd.run(learner, problem, 200, seed=5)
    reference = factory.create(alpha=0.01)
    batch = problem.sample(200, seed=5)
    next_features = [] if factory.is_regressor else [batch.phis_next]
    errors = (reference.learn(batch.phis, batch.rewards, *next_features) - batch.values) ** 2
    assert_equal(get_state(learner), get_state(reference))
    assert history.error == approx(errors.mean())
    assert_allclose(history.errors, errors.reshape(-1, 2).mean(axis=1))
    assert history.error_steps.tolist() == list(range(2, 201, 2))
    assert history.learner == repr(learner)


def test_run_requests_batches_of_problem_batch_size():
    """Other tests override ``get_batch_size``, and would pass vacuously if ``run`` ignored it."""
    requested_sizes = []

    class SmallBatches(tidbd.SignFlipping):
        def get_batch_size(self):
            return 7

        def batches(self, rng, size, gamma):
            requested_sizes.append(size)
            return super().batches(rng, size, gamma)

    tidbd.run(IDBD(20, alpha=0.05, theta=0.001), SmallBatches(), 100)
    assert requested_sizes == [7]


def test_memory_does_not_grow_with_step_count():
    def measure_peak_memory(steps):
        tracemalloc.start()
        try:
            tidbd.run(IDBD(20, alpha=0.05, theta=0.001), tidbd.SignFlipping(), steps)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        return peak

    assert measure_peak_memory(100_000) * 1.2 > measure_peak_memory(1_000_000)


def test_true_values_use_learner_discount():
    history = tidbd.run(TD(1, alpha=1e-300, lam=0, gamma=0.5), tidbd.ThreeState(), 10)
    assert history.error == approx((0.5**2 + 1) / 2)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"steps": None}, "has no length"),
        ({"steps": 10**15}, "steps"),
        ({"steps": 2.5}, "steps"),
        ({"seed": -1}, "seed"),
        ({"record": ["q"]}, "record"),
        ({"problem": tidbd.RandomWalk()}, "19"),
        ({"problem": tidbd.ThreeState}, "instance"),
        ({"problem": Recorded([[1]] * 3, [1, 1])}, "between 1 and 2"),
    ],
)
def test_invalid_run_arguments_raise_before_learning(overrides, message):
    learner = TD(1, alpha=0.1, lam=0, gamma=0)
    with pytest.raises((TypeError, ValueError), match=message):
        tidbd.run(learner, **{"problem": tidbd.ThreeState(), "steps": 10} | overrides)
    assert learner.steps == 0
