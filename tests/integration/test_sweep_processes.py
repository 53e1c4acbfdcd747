"""A sweep on worker processes: what reaches a worker, and what survives a failure."""

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import sys
import threading

import gymnasium as gym
import loky
import numba
import numpy as np
import pytest

import importable_cases
import tidbd
from learner_cases import LoopedTD
from sensor_tables import make_table
from subprocesses import PYTHON_PATH
from tidbd import TD, sweep
from training_spy import spy_on_training

GRIDS = {TD: {"alpha": [0.01, 0.1], "lam": 0}}
TIMEOUT_SECONDS = 60


@pytest.fixture(scope="module")
def executor():
    with loky.ProcessPoolExecutor(1) as executor:
        yield executor


def sweep_table(problem, **options):
    return sweep(GRIDS, problem, 300, seeds=2, progress=False, **options).table


def create_pendulum_problem(env):
    return tidbd.Environment(env, lambda x, rng: rng.uniform(-2, 2, 1), lambda x: x[:2], gamma=0.5)


def test_modified_environment_instance_runs_locally_with_warning(executor):
    class RebuiltEnv(gym.Wrapper, gym.utils.EzPickle):
        def __init__(self):
            gym.utils.EzPickle.__init__(self)
            super().__init__(gym.make("Pendulum-v1"))

    env = RebuiltEnv()
    env.unwrapped.g = 1.0
    problem = create_pendulum_problem(env)
    with pytest.warns(UserWarning, match="give a function that creates the environment"):
        table = sweep_table(problem, executor=executor)
    assert table[0]["error"] == tidbd.run(TD(2, alpha=0.01, lam=0, gamma=0.5), problem, 300).error


@pytest.mark.filterwarnings("error:.*runs in this process alone")
def test_environment_factory_runs_in_worker(executor, tmp_path):
    def create_env():
        (tmp_path / str(os.getpid())).touch()
        return gym.make("Pendulum-v1", g=1.0)

    problem = create_pendulum_problem(create_env)
    assert sweep_table(problem, executor=executor) == sweep_table(problem, workers=1)
    assert len(list(tmp_path.iterdir())) == 2


def create_reward_problem(get_reward):
    """Return a problem whose class is local, so that it is sent to a worker by value."""

    class RewardProblem(tidbd.Problem):
        n_features = 1
        gamma = 0

        def transitions(self, rng):
            while True:
                yield [1], get_reward() + rng.normal(), [1]

    return RewardProblem()


def test_problem_that_cannot_be_pickled_runs_locally_with_warning(executor):
    lock = threading.Lock()
    problem = create_reward_problem(lambda: lock.locked())
    with pytest.warns(UserWarning, match="cannot be sent to a worker"):
        assert sweep_table(problem, executor=executor) == sweep_table(problem, workers=1)


def test_problem_that_reads_modified_module_runs_locally_with_warning(executor, monkeypatch):
    monkeypatch.setattr(np, "reward_offset", 10, raising=False)
    problem = create_reward_problem(lambda: getattr(np, "reward_offset", 0))
    with pytest.warns(UserWarning, match="a worker's copy of it .* differs"):
        assert sweep_table(problem, executor=executor) == sweep_table(problem, workers=1)


def define_local_learner():
    @dataclasses.dataclass
    class Config:
        rate: float = 0.5

    config = Config()
    halve = numba.njit(lambda x: x / 2)

    class LocalLearner(tidbd.Learner):
        arrays = {"gain": lambda s: s.alpha}

        @staticmethod
        def rule(s, phi, phi_next, delta, gamma, decay):
            s.w += config.rate * s.gain * halve(delta) * phi

    return LocalLearner


def create_mountain_car_problem():
    coder = tidbd.TileCoder([-1.2, -0.07], [0.6, 0.07])
    return tidbd.Environment(lambda: gym.make("MountainCar-v0"), lambda *_: 2, coder, gamma=0.5)


@pytest.mark.filterwarnings("error:.*runs in this process alone")
@pytest.mark.parametrize(
    ("get_class", "create_problem"),
    [
        pytest.param(lambda: TD, tidbd.RandomWalk, id="built-in"),
        pytest.param(lambda: LoopedTD, importable_cases.LateRewardProblem, id="by reference"),
        pytest.param(define_local_learner, lambda: create_reward_problem(int), id="by value"),
        pytest.param(lambda: TD, lambda: tidbd.SensorLog(make_table(400), "y", 3), id="sensor log"),
        pytest.param(lambda: TD, create_mountain_car_problem, id="tile coder"),
    ],
)
def test_unmodified_classes_are_trained_only_in_worker(executor, get_class, create_problem):
    arguments = ({get_class(): {"alpha": 0.01, "lam": 0}}, create_problem(), 300, 2)
    expected = sweep(*arguments, workers=1).table
    with spy_on_training() as spy:
        assert sweep(*arguments, executor=executor).table == expected
    assert spy.step_count == 0


@pytest.mark.filterwarnings("ignore:.*runs in this process alone")
@pytest.mark.parametrize("name", ["RATE", "LATE_REWARD"])
def test_modified_constant_of_imported_module_takes_effect(executor, monkeypatch, name):
    monkeypatch.setattr(importable_cases, name, 5.0)
    grids = {importable_cases.ScaledLMS: {"alpha": 0.1}}
    problem = importable_cases.LateRewardProblem()
    expected = sweep(grids, problem, 300, seeds=2, workers=1).table
    assert sweep(grids, problem, 300, seeds=2, executor=executor).table == expected


# In a worker, the first four jobs finish. Every later one blocks, and the fifth may then fail.
FAILING_SCRIPT = """
import itertools, json, os, signal, sys, time
from pathlib import Path

import numpy as np
import tidbd

signal.signal(signal.SIGINT, signal.default_int_handler)
FAILURE = sys.argv[1]
MAIN_PID = os.getpid()

def claim_job_index():
    for index in itertools.count():
        try:
            Path(f"{index}.job").touch(exist_ok=False)
            return index
        except FileExistsError:
            pass

def fail_after_four_jobs():
    index = claim_job_index()
    if index < 4:
        return
    if index == 4:
        while not Path("5.job").exists():  # the other worker has returned its last result
            time.sleep(0.01)
        time.sleep(0.2)
        if FAILURE == "error":
            raise ZeroDivisionError
        if FAILURE == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        os.kill(MAIN_PID, signal.SIGINT)
    time.sleep(3600)

class FailingProblem(tidbd.Problem):
    n_features = 1
    gamma = 0
    lam = 0

    def transitions(self, rng):
        for t in itertools.count():
            if t == 900 and os.getpid() != MAIN_PID:
                fail_after_four_jobs()
            yield [1], rng.normal(), [1]

def run_sweep(**options):
    grids = {tidbd.TD: {"alpha": np.linspace(0.01, 1, 20)}}
    return tidbd.sweep(grids, FailingProblem(), 1000, seeds=10, progress=False, **options)

try:
    run_sweep(workers=2)
except BaseException as error:
    resumed = run_sweep(workers=1, resume=error.results)
    print(json.dumps({
        "error": type(error).__name__,
        "finished_runs": len(error.results.table),
        "matches_serial": resumed.table == run_sweep(workers=1).table,
    }))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and process groups")
@pytest.mark.parametrize(
    ("failure", "error_name"),
    [
        ("interrupt", "KeyboardInterrupt"),
        ("error", "ZeroDivisionError"),
        ("kill", "TerminatedWorkerError"),
    ],
)
def test_failed_sweep_stops_workers_and_keeps_finished_runs(tmp_path, failure, error_name):
    """The blocked jobs never return, so the script exits only if it does not wait for them."""
    (tmp_path / "script.py").write_text(FAILING_SCRIPT)
    with subprocess.Popen(
        [sys.executable, "script.py", failure],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": PYTHON_PATH},
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert json.loads(output) == {"error": error_name, "finished_runs": 80, "matches_serial": True}
    assert len(list(tmp_path.glob("*.job"))) <= 7  # of 10, since a failed job frees its worker
