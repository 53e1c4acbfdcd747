"""Learners and sweeps on threads and process pools."""

import json
import multiprocessing
import pickle
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from numpy.testing import assert_equal

from learner_cases import LIBRARY, train_and_get_state
from subprocesses import PYTHON_PATH, run_command

# Importing loky registers two more.
START_METHODS = [name for name in multiprocessing.get_all_start_methods() if "loky" not in name]


def create_executor(start_method):
    if start_method == "thread":
        return ThreadPoolExecutor(4)
    return ProcessPoolExecutor(2, multiprocessing.get_context(start_method))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start_method", ["thread", *START_METHODS])
def test_threads_and_processes_match_serial_run(start_method):
    learners = [factory.create_trained() for factory in LIBRARY.values()]
    expected = [train_and_get_state(pickle.loads(pickle.dumps(learner))) for learner in learners]
    with create_executor(start_method) as executor:
        assert_equal(list(executor.map(train_and_get_state, learners)), expected)


# TD's grid takes the sweep above the step count at which it starts processes.
UNGUARDED_SCRIPT = """
import json, os, sys, threading, time
from pathlib import Path

import numpy as np
import tidbd

with open("executions.txt", "a") as file:
    print(os.getpid(), file=file)

class ScriptLearner(tidbd.Learner):
    @staticmethod
    def rule(s, phi, phi_next, delta, gamma, decay):
        s.w += s.alpha * delta * phi

class StatefulProblem(tidbd.Problem):
    n_features = 1
    gamma = 0.5
    lam = 0
    count = 0

    def transitions(self, rng):
        while True:
            self.count += 1
            if self.count == 1000:  # only in a whole run: the caller also samples the first steps
                Path(f"{os.getpid()}.pid").touch()
            yield [1], self.count % 7 + rng.normal(), [1]

def run_sweep(workers):
    grids = {ScriptLearner: {"alpha": [0.01, 0.1]}, tidbd.TD: {"alpha": np.linspace(0.01, 1, 50)}}
    return tidbd.sweep(grids, StatefulProblem(), 1000, seeds=4, workers=workers).table

main_module = sys.modules["__main__"]
observed_main_modules = set()

def poll_main_module():
    while True:
        observed_main_modules.add(sys.modules["__main__"])
        time.sleep(0.0005)

threading.Thread(target=poll_main_module, daemon=True).start()
parallel_table = run_sweep(workers=2)
worker_pids = [int(path.stem) for path in Path().glob("*.pid")]
print(json.dumps({
    "matches_serial": parallel_table == run_sweep(workers=1),
    "pid": os.getpid(),
    "worker_pids": worker_pids,
    "execution_count": len(Path("executions.txt").read_text().split()),
    "main_module_unchanged": observed_main_modules == {main_module},
}))
"""


@pytest.fixture(scope="module")
def script_report(tmp_path_factory):
    directory = tmp_path_factory.mktemp("script")
    (directory / "script.py").write_text(UNGUARDED_SCRIPT)
    return json.loads(
        run_command(sys.executable, "script.py", cwd=directory, PYTHONPATH=PYTHON_PATH)
    )


def test_script_without_main_guard_sweeps_own_learner_on_processes(script_report):
    assert script_report["matches_serial"]
    assert script_report["worker_pids"]
    assert script_report["pid"] not in script_report["worker_pids"]
    assert script_report["execution_count"] == 1


def test_sweep_on_processes_does_not_replace_main_module(script_report):
    assert script_report["main_module_unchanged"]
