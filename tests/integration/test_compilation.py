"""When numba compiles, and what it caches on disk."""

import json
import sys

import pytest
from numpy.testing import assert_allclose

from subprocesses import PYTHON_PATH, run_python

COUNT_COMPILATIONS = """
import json, sys
from numba.core import event

with event.install_recorder("numba:compile") as recorder:
    import tidbd
    counts = [len(recorder.buffer)]
    for lam in (0.9, 1):
        learner = tidbd.TIDBD(1, alpha=0.1, theta=lam, lam=lam, gamma=1)
        tidbd.run(learner, tidbd.ThreeState(), 10)
        counts.append(len(recorder.buffer))
optional_packages = {"matplotlib", "pandas", "gymnasium", "IPython", "scipy.sparse"}
print(json.dumps({
    "compiled_on_import": counts[0] > 0,
    "compiled_on_first_run": counts[1] > counts[0],
    "compiled_on_second_run": counts[2] > counts[1],
    "steps": learner.steps,
    "optional_imports": sorted(optional_packages & sys.modules.keys()),
}))
"""
COLD_CACHE_REPORT = {
    "compiled_on_import": False,
    "compiled_on_first_run": True,
    "compiled_on_second_run": False,
    "steps": 10,
    "optional_imports": [],
}


def test_first_run_compiles_once_and_next_process_uses_cache(tmp_path):
    report = json.loads(run_python(COUNT_COMPILATIONS, NUMBA_CACHE_DIR=str(tmp_path)))
    assert report == COLD_CACHE_REPORT
    report = json.loads(run_python(COUNT_COMPILATIONS, NUMBA_CACHE_DIR=str(tmp_path)))
    assert report == COLD_CACHE_REPORT | {"compiled_on_first_run": False}


def test_library_runs_without_writable_cache_directory():
    # File permissions do not apply to root, so make numba's check of each directory fail.
    deny_cache_access = """
from numba.core import caching

def raise_permission_error(self):
    raise PermissionError

caching._CacheLocator.ensure_cache_path = raise_permission_error
"""
    assert json.loads(run_python(deny_cache_access + COUNT_COMPILATIONS)) == COLD_CACHE_REPORT


TRAIN_WRAPPING_AND_BUILT_IN_RULES = """
import functools
import tidbd

def define_wrapping_class():
    @functools.wraps(tidbd.rules.true_online_td)
    def set_weight(s, phi, phi_next, delta, gamma, decay):
        s.w[0] = 42.0

    class Wrapping(tidbd.TrueOnlineTD):
        rule = staticmethod(set_weight)
        compiled = True

    return Wrapping

for cls in (define_wrapping_class(), tidbd.TrueOnlineTD, define_wrapping_class()):
    learner = cls(1, alpha=0.5, lam=0, gamma=0)
    learner.learn([[1]], [1], [[0]])
    print(learner.weights[0])
"""


def test_rule_with_metadata_of_built_in_rule_does_not_share_its_cache_entry(tmp_path):
    """A user's rule is compiled both before and after the built-in rule enters the disk cache."""
    output = run_python(TRAIN_WRAPPING_AND_BUILT_IN_RULES, NUMBA_CACHE_DIR=str(tmp_path))
    assert output.split() == ["42.0", "0.5", "42.0"]


# The tile coder has the smallest kernel, so it is the quickest to compile.
ENCODE_POINT = """
import tidbd
from numba.core import event

with event.install_recorder("numba:compile") as recorder:
    indices = tidbd.TileCoder(0, 1, tiles=2, tilings=1)([0.75]).indices
print(*indices, "compiled" if recorder.buffer else "cached")
"""


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_empty_cache_file_is_replaced(tmp_path, pattern):
    assert run_python(ENCODE_POINT, NUMBA_CACHE_DIR=str(tmp_path)) == "1 compiled"
    for path in tmp_path.rglob(pattern):
        path.write_bytes(b"")
    assert run_python(ENCODE_POINT, NUMBA_CACHE_DIR=str(tmp_path)) == "1 compiled"
    assert run_python(ENCODE_POINT, NUMBA_CACHE_DIR=str(tmp_path)) == "1 cached"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no RLIMIT_FSIZE")
def test_library_runs_when_cache_files_cannot_grow(tmp_path):
    """As under a disk quota, a file can be created but a write to it raises ``OSError``."""
    limit_file_size = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    output = run_python(
        limit_file_size + ENCODE_POINT, NUMBA_CACHE_DIR=str(tmp_path), PYTHONDONTWRITEBYTECODE="1"
    )
    assert output == "1 compiled"


TRAIN_EVERY_LEARNER = """
import json
import numpy as np
import tidbd
from learner_cases import LIBRARY, USER_DEFINED

coder = tidbd.TileCoder(0, 1, tiles=2, tilings=2)
rows = coder(np.linspace(0, 1, 21)[:, None])
problems = [tidbd.SignFlipping(6, 2), tidbd.Recorded(rows, np.ones(20), n_features=6)]
results = []
for factory in (LIBRARY | USER_DEFINED).values():
    for problem in problems:
        learner = factory.create()
        tidbd.run(learner, problem, 20)
        results.append(learner.weights.tolist())
print(json.dumps(results))
"""


def test_results_without_jit_match_compiled_results():
    weights = run_python(TRAIN_EVERY_LEARNER, PYTHONPATH=PYTHON_PATH, NUMBA_DISABLE_JIT="1")
    expected = run_python(TRAIN_EVERY_LEARNER, PYTHONPATH=PYTHON_PATH)
    assert_allclose(json.loads(weights), json.loads(expected), rtol=1e-8)
