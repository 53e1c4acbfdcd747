"""Memory limits and memory-mapped input, in a new interpreter that a failure may crash."""

import re
import sys

import numpy as np
import pytest

from subprocesses import run_python

CONSTRUCT_UNDER_LIMIT = """
import resource
import tidbd

resource.setrlimit(resource.RLIMIT_AS, (4 * 2**30, 4 * 2**30))
try:
    tidbd.AutoTD(10**8, lam=0.9, gamma=0.9)
except ValueError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_learner_larger_than_memory_limit_raises_with_required_size():
    message = run_python(CONSTRUCT_UNDER_LIMIT, OPENBLAS_NUM_THREADS="1")
    assert re.match(r"n_features=100,000,000 needs [\d.]+ GiB", message)


WRITE_TO_MEMORY_MAP = """
import os
import numpy as np
import tidbd

class ScalingLearner(tidbd.Regressor):
    compiled = True

    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        for i in range(len(phi)):
            phi[i] *= 0.5

try:
    ScalingLearner(2, alpha=0.1).learn(np.load(os.environ["PHIS_PATH"], mmap_mode="r"), [1, 1, 1])
except TypeError as error:
    print(error)
"""


def test_compiled_rule_that_writes_to_read_only_memory_map_raises(tmp_path):
    np.save(tmp_path / "phis.npy", np.ones((3, 2)))
    assert "read-only" in run_python(WRITE_TO_MEMORY_MAP, PHIS_PATH=str(tmp_path / "phis.npy"))
