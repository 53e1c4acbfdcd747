"""The contract's checks under ``python -O``, which removes ``assert`` statements."""

import json

import pytest

from subprocesses import PYTHON_PATH, run_python
from tidbd import contract

RUN_CHECKS = """
import json
import tidbd
from contract_violations import VIOLATING_CLASSES
from learner_cases import make_factory

class EmptyRule(tidbd.Learner):
    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        pass

def detects_violation(check, argument):
    try:
        check(argument)
    except AssertionError:
        return True
    return False

print(json.dumps({
    "debug": __debug__,
    "rejects_empty_rule": detects_violation(tidbd.contract.check, EmptyRule),
    "rejects_td": detects_violation(tidbd.contract.check, tidbd.TD),
    "detected": {
        check.__name__: detects_violation(check, make_factory(cls))
        for check, cls in VIOLATING_CLASSES.items()
    },
}))
"""


@pytest.fixture(scope="module")
def report():
    report = json.loads(run_python(RUN_CHECKS, PYTHONOPTIMIZE="1", PYTHONPATH=PYTHON_PATH))
    assert not report["debug"]
    return report


def test_empty_rule_fails_contract_and_td_passes(report):
    assert report["rejects_empty_rule"]
    assert not report["rejects_td"]


def test_every_check_detects_its_violation(report):
    assert report["detected"] == {check.__name__: True for check in contract.CHECKS}
