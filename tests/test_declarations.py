"""Validation and inheritance of the class attributes that define a learner."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import tidbd
from learner_cases import create_user_learner, get_state


def assign_trace(s, phi, phi_next, delta, gamma, decay):
    s.z = phi


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"arrays": "h"}, "tuple of names"),
        ({"arrays": ("w",)}, "declares 'w', which is reserved"),
        ({"scalars": ("reward",)}, "declares 'reward', which is reserved"),
        ({"arrays": [("v", 1.0)]}, "dict from names to initial values"),
        ({"traces": {"z": 1.0}}, "traces .* cannot have initial values"),
        ({"matrices": ("z",)}, "declares 'z', which is reserved or duplicated"),
        ({"matrices": ("P",), "sparse": True}, "matrices, so it cannot set sparse"),
        ({"defaults": ("theta",)}, "must be a dict"),
        ({"rule": lambda self, s, phi, phi_next, delta, gamma, decay: None}, "static method"),
    ],
)
def test_invalid_declaration_raises(attributes, message):
    with pytest.raises(TypeError, match=message):
        create_user_learner(assign_trace, **attributes)


def test_new_rule_does_not_inherit_compiled_or_sparse():
    cls = type("UserLearner", (tidbd.TIDBD,), {"rule": staticmethod(assign_trace)})
    assert not cls.compiled
    assert not cls.sparse


@pytest.mark.parametrize(
    ("declaration", "value", "expected"),
    [
        ("arrays", 1.0, np.ones(5)),
        ("arrays", range(5), np.arange(5)),
        ("arrays", lambda s: s.scale * s.alpha, np.full(5, 0.2)),
        ("matrices", 3, 3 * np.eye(5)),
        ("matrices", np.tri(5), np.tri(5)),
        ("matrices", lambda s: s.scale * np.eye(len(s.w)), 2 * np.eye(5)),
    ],
)
def test_state_starts_at_declared_value(declaration, value, expected):
    attributes = {declaration: {"v": value}, "defaults": {"scale": 2.0}}
    assert_equal(create_user_learner(assign_trace, **attributes).state["v"], expected)


@pytest.mark.parametrize(
    "attributes",
    [
        {"arrays": {"v": [1, 2]}},
        {"arrays": {"v": np.nan}},
        {"scalars": {"v": "one"}},
        {"matrices": {"v": np.ones(5)}},
    ],
)
def test_invalid_initial_value_raises_with_its_name(attributes):
    with pytest.raises((TypeError, ValueError), match="initial value of v"):
        create_user_learner(assign_trace, **attributes)


def write_inputs_to_weights(s, phi, phi_next, delta, gamma, decay):
    s.w[0] = s.reward
    s.w[1] = s.total[0]
    for _ in range(s.k):
        s.w[2] += s.v[2]


@pytest.mark.parametrize("compiled", [False, True])
def test_rule_reads_reward_initial_values_and_integer_setting(compiled):
    learner = create_user_learner(
        write_inputs_to_weights,
        arrays={"v": 1.0},
        scalars={"total": 4.0},
        defaults={"k": 3},
        compiled=compiled,
    )
    phi = np.ones(5)
    learner.learn([phi], [7], [phi])
    assert learner.weights[:3].tolist() == [7, 4, 3]
    for reward in (8.0, 9.0):
        learner.update(phi, reward, phi)
        assert learner.weights[0] == reward


def test_rule_reads_reward_without_declaring_it():
    def copy_reward(s, phi, phi_next, delta, gamma, decay):
        s.w = s.reward

    learner = create_user_learner(copy_reward)
    learner.update(np.ones(5), 7, np.ones(5))
    assert learner.weights.tolist() == [7] * 5


def increment_k_times(s, phi, phi_next, delta, gamma, decay):
    for _ in range(s.k):
        s.w[0] += 1.0


def create_repeating_learner(default, **settings):
    namespace = {"rule": staticmethod(increment_k_times), "defaults": {"k": default}}
    return type("RepeatingLearner", (tidbd.Regressor,), namespace)(1, alpha=1, **settings)


def test_float_setting_used_as_integer_raises_with_remedy():
    with pytest.raises(TypeError, match="(?s)integer.*default"):
        create_repeating_learner(None, k=5).update([1], 0)


@pytest.mark.parametrize(
    ("settings", "expected"), [({}, 3), ({"k": np.int64(5)}, 5), ({"k": 5.0}, 5)]
)
def test_integer_setting_is_int_in_rule_and_after_copy(settings, expected):
    learner = copy.deepcopy(create_repeating_learner(3, **settings))
    learner.update([1], 0)
    assert learner.weights[0] == expected
    assert type(learner.settings["k"]) is int


def test_fractional_value_of_setting_with_integer_default_is_not_truncated():
    def copy_setting(s, phi, phi_next, delta, gamma, decay):
        s.w = s.rate

    namespace = {"rule": staticmethod(copy_setting), "defaults": {"rate": 1}}
    learner = type("RateLearner", (tidbd.Regressor,), namespace)(1, alpha=1, rate=0.25)
    learner.update([1], 0)
    assert learner.weights[0] == 0.25


def update_rls_with_numpy(s, phi, phi_next, delta, gamma, decay):
    gain = s.P @ phi / (1 + phi @ s.P @ phi)
    s.w += gain * delta
    s.P = s.P - np.outer(gain, phi @ s.P)


def update_rls_with_loops(s, phi, phi_next, delta, gamma, decay):
    denominator = 1.0
    for i in range(len(phi)):
        s.direction[i] = 0.0
        for j in range(len(phi)):
            s.direction[i] += s.P[i, j] * phi[j]
        denominator += phi[i] * s.direction[i]
    for i in range(len(phi)):
        s.w[i] += s.direction[i] * delta / denominator
        for j in range(len(phi)):
            s.P[i, j] -= s.direction[i] * s.direction[j] / denominator


@pytest.fixture(params=[False, True], ids=["interpreted", "compiled"])
def rls_class(request):
    class RecursiveLeastSquares(tidbd.Regressor):
        rule = staticmethod(update_rls_with_loops if request.param else update_rls_with_numpy)
        arrays = ("direction",)
        matrices = {"P": lambda s: 1 / s.ridge}
        defaults = {"ridge": 0.5}
        compiled = request.param

    return RecursiveLeastSquares


def make_regression_data():
    rng = np.random.default_rng(0)
    return rng.normal(size=(40, 3)), rng.normal(size=40)


def test_recursive_least_squares_matches_ridge_regression(rls_class):
    phis, targets = make_regression_data()
    initial_weights = np.array([1.0, -2.0, 3.0])
    learner = rls_class(3, alpha=1, ridge=2, weights=initial_weights)
    learner.learn(phis, targets)
    precision = phis.T @ phis + 2 * np.eye(3)
    expected = np.linalg.solve(precision, phis.T @ targets + 2 * initial_weights)
    assert_allclose(learner.weights, expected)
    assert_allclose(learner.state["P"], np.linalg.inv(precision))


def test_recursive_least_squares_resumes_from_checkpoint(rls_class, tmp_path):
    phis, targets = make_regression_data()
    reference = rls_class(3, alpha=1)
    reference.learn(phis[:15], targets[:15])
    reference.save(tmp_path / "rls.npz")
    reference.learn(phis[15:], targets[15:])
    learner = tidbd.load(tmp_path / "rls.npz")
    for phi, target in zip(phis[15:], targets[15:], strict=True):
        learner.update(phi, target)
    assert_equal(get_state(learner), get_state(reference))


def test_recursive_least_squares_satisfies_contract(rls_class):
    tidbd.contract.check(rls_class)
