"""Every learner passes the contract's checks, and each check detects a learner that violates it."""

import pytest

from contract_violations import VIOLATING_CLASSES, NegatedDelta
from learner_cases import ALL_CASES, LIBRARY, make_factory
from tidbd import contract


@pytest.mark.parametrize(
    ("check", "factory"),
    [
        pytest.param(check, factory, id=f"{check.__name__}-{name}")
        for name, factory in ALL_CASES.items()
        for check in contract.get_checks(factory)
    ],
)
def test_learner_passes_check(check, factory):
    check(factory)


def test_only_episode_checks_are_omitted_for_regressors():
    assert list(contract.get_checks(LIBRARY["TD"])) == list(contract.CHECKS)
    assert set(contract.CHECKS) - set(contract.get_checks(LIBRARY["IDBD"])) == {
        contract.check_credits_terminal_reward,
        contract.check_episodes_are_independent,
    }


@pytest.mark.parametrize("check", contract.CHECKS)
def test_violation_is_reported_under_name_of_check(check):
    factory = make_factory(VIOLATING_CLASSES[check])
    with pytest.raises(AssertionError, match=check.__name__):
        contract.check(factory.cls, **factory.settings)


def test_divergence_during_check_is_reported_as_violation():
    with pytest.raises(AssertionError, match="check_bootstraps_on_truncation"):
        contract.check(NegatedDelta, theta=0.01)
