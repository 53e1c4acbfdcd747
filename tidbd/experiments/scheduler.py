"""Decides where each job of a sweep runs, and runs it there.

A job runs in a worker process only if the worker has the same code and generates the same stream.
Otherwise it runs in this process, on the caller's own problem, exactly as ``run`` would.
"""

import functools
import inspect
import itertools
import pickle
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import NamedTuple

from tidbd.base import Learner
from tidbd.code_digest import compute_code_digest
from tidbd.errors import warn_caller
from tidbd.experiments import parallel
from tidbd.experiments.fingerprints import PROBE_STEPS, StreamProbe, probe_stream
from tidbd.experiments.jobs import Job, JobResults, run_job
from tidbd.problems.base import Problem

#: This many interpreted steps take about as long as starting worker processes.
MIN_STEPS_FOR_PROCESSES = 200_000
_MISMATCH_REASON = (
    "a worker's copy of it or of a learner differs, as after a change to an imported module"
)


class _WorkerInput(NamedTuple):
    """Pickles of the learners' classes and of a problem, and what to verify their copies with."""

    classes_payload: bytes
    problem_payload: bytes
    code_digest: str
    probe: StreamProbe


class Scheduler:
    """Runs the jobs of one sweep.

    Parameters
    ----------
    classes, problems
        The learners' classes and the problems, by label.
    on_results
        Receives the results of each job, as it finishes. It may receive some twice.
    warn_if_local
        Whether the caller asked for workers, and so should be told if they cannot be used.
    """

    def __init__(
        self,
        classes: Mapping[str, type[Learner]],
        problems: Mapping[str, Problem],
        on_results: Callable[[JobResults], None],
        warn_if_local: bool,
    ) -> None:
        self._classes = classes
        self._problems = problems
        self._on_results = on_results
        self._warn_if_local = warn_if_local
        self._local_jobs: list[Job] = []
        self._local_reasons: dict[str, str] = {}

    def run_jobs(self, jobs: list[Job], worker_count: int, executor: Executor | None) -> None:
        """Run every job, on ``executor`` or on up to ``worker_count`` threads or processes."""
        worker_count = min(worker_count, len(jobs))
        if isinstance(executor, ThreadPoolExecutor):
            self._run_on_threads(jobs, executor)
        elif executor is not None:
            self._run_on_processes(jobs, executor, cancel_pending=True)
        elif worker_count > 1 and self._is_compiled():  # compiled code releases the GIL
            with parallel.open_thread_pool(worker_count) as pool:
                self._run_on_threads(jobs, pool)
        elif worker_count > 1 and _should_start_processes(jobs):
            with parallel.open_process_pool(worker_count) as pool:
                self._run_on_processes(jobs, pool, cancel_pending=False)
        else:
            self._local_jobs = jobs

        if self._warn_if_local:
            for label, reason in self._local_reasons.items():
                warn_caller(f"{label} runs in this process alone, since {reason}")
        for job in self._local_jobs:
            problem = self._problems[job.problem_label]
            self._on_results(run_job(threading.Event(), self._classes, problem, job))

    def _is_compiled(self) -> bool:
        are_learners_compiled = all(cls.compiled for cls in self._classes.values())
        return are_learners_compiled and all(
            problem.compiled for problem in self._problems.values()
        )

    def _run_locally(self, job: Job, reason: str) -> None:
        self._local_jobs.append(job)
        self._local_reasons.setdefault(job.problem_label, reason)

    def _run_on_threads(self, jobs: list[Job], executor: Executor) -> None:
        stop_event = threading.Event()
        calls = []
        for job in jobs:
            problem = self._problems[job.problem_label]
            if problem.compiled:
                calls.append(functools.partial(run_job, stop_event, self._classes, problem, job))
            else:
                self._run_locally(job, "threads can share only a compiled problem")
        try:
            parallel.run_calls(
                executor, calls, lambda _, results: self._on_results(results), cancel_pending=True
            )
        finally:
            stop_event.set()

    def _run_on_processes(self, jobs: list[Job], executor: Executor, cancel_pending: bool) -> None:
        submitted_jobs = []
        calls = []
        for label, group in itertools.groupby(jobs, key=lambda job: job.problem_label):
            problem_jobs = list(group)
            try:
                worker_input = self._create_worker_input(
                    self._problems[label], problem_jobs[0], executor
                )
            except pickle.PicklingError as error:
                for job in problem_jobs:
                    self._run_locally(job, f"it or a learner cannot be sent to a worker: {error}")
            else:
                submitted_jobs += problem_jobs
                calls += [
                    functools.partial(_run_job_on_copy, *worker_input, job) for job in problem_jobs
                ]

        def handle_result(index: int, results: JobResults | None) -> None:
            if results is None:
                self._run_locally(submitted_jobs[index], _MISMATCH_REASON)
            else:
                self._on_results(results)

        parallel.run_calls(executor, calls, handle_result, cancel_pending)

    def _create_worker_input(self, problem: Problem, job: Job, executor: Executor) -> _WorkerInput:
        probe = probe_stream(problem, min(job.steps, PROBE_STEPS), job.seed, job.gamma)
        return _WorkerInput(
            parallel.pickle_for_worker(self._classes),
            parallel.share_payload(executor, parallel.pickle_for_worker(problem)),
            _compute_shared_code_digest(self._classes, problem),
            probe,
        )


def _compute_shared_code_digest(classes: Mapping[str, type[Learner]], problem: Problem) -> str:
    """Hash the code that pickle may send by name, which a worker imports without later changes."""
    functions = [value for value in vars(problem).values() if inspect.isroutine(value)]
    return compute_code_digest(dict(classes), type(problem), functions)


def _should_start_processes(jobs: list[Job]) -> bool:
    total_steps = sum(job.total_steps for job in jobs)
    return total_steps >= MIN_STEPS_FOR_PROCESSES and parallel.can_start_processes()


# A worker unpickles the classes once, and so compiles a user's rule once.
_unpickle_classes = functools.lru_cache(maxsize=8)(pickle.loads)


def _run_job_on_copy(
    classes_payload: bytes, problem_payload: bytes, code_digest: str, probe: StreamProbe, job: Job
) -> JobResults | None:
    """Run a job in a worker. Return ``None`` if its copies differ from the originals."""
    classes = _unpickle_classes(classes_payload)
    problem = pickle.loads(problem_payload)
    if _compute_shared_code_digest(classes, problem) != code_digest or not probe.matches_problem(
        problem
    ):
        return None
    return run_job(threading.Event(), classes, problem, job)
