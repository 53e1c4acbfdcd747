"""Hashes that show whether two runs, or two copies of a problem, are the same."""

import contextlib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tidbd.batch import Batch
from tidbd.code_digest import compute_code_digest
from tidbd.problems.base import Problem
from tidbd.sparse import Sparse

PROBE_STEPS = 128


@dataclass(frozen=True)
class StreamProbe:
    """The start of one stream of a problem, and its hash."""

    steps: int
    seed: int
    gamma: float
    checksum: int

    def matches_problem(self, problem: Problem) -> bool:
        """Return whether ``problem`` generates the same transitions."""
        return probe_stream(problem, self.steps, self.seed, self.gamma) == self


@contextlib.contextmanager
def restore_attributes(problem: Problem) -> Iterator[None]:
    """Undo the block's assignments to attributes of ``problem``, so that each run starts alike."""
    attributes = dict(vars(problem))
    try:
        yield
    finally:
        if not problem.compiled:  # threads share a compiled problem, and it assigns nothing
            vars(problem).clear()
            vars(problem).update(attributes)


def probe_stream(problem: Problem, steps: int, seed: int, gamma: float) -> StreamProbe:
    """Generate, validate and hash the first ``steps`` transitions for ``seed``."""
    checksum = 0
    with restore_attributes(problem):
        for batch in problem.iter_batches(steps, seed, problem.get_batch_size(), gamma):
            checksum = _update_checksum(batch, checksum)
    return StreamProbe(steps, seed, gamma, checksum)


@np.errstate(over="ignore")
def _update_checksum(batch: Batch, checksum: int) -> int:
    for field in batch:
        if isinstance(field, Sparse):
            checksum = zlib.crc32(np.diff(field.indptr).tobytes(), checksum)
            checksum = zlib.crc32(field.indices.tobytes(), checksum)
            field = field.values
        if field is not None:
            # In float32, since the machines of a cluster may differ in the last bits of a float64.
            checksum = zlib.crc32(field.astype(np.float32, order="C").data, checksum)
    return checksum


def compute_problem_digest(problem: Problem, steps: int, gamma: float) -> str:
    """Hash a problem's code and attributes, and all of a finite stream or the start of another."""
    probe_steps = min(steps, PROBE_STEPS) if problem.length is None else steps
    checksum = probe_stream(problem, probe_steps, seed=0, gamma=gamma).checksum
    # After the probe, an environment is in the same state whatever it did before.
    return compute_code_digest(checksum, problem)
