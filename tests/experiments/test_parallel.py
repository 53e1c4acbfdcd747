"""The number of workers that a sweep starts."""

import sys

import loky
import numpy as np
import pytest

import tidbd
from cpu_limits import record_pool_sizes, simulate_cpus
from learner_cases import NumpyTIDBD


@pytest.mark.parametrize(("quota", "expected"), [(1, []), (3, [3]), (None, [16])])
def test_default_worker_count_respects_cpu_quota(monkeypatch, quota, expected):
    simulate_cpus(monkeypatch, 16, quota)
    pool_sizes = record_pool_sizes(monkeypatch)
    tidbd.sweep({tidbd.TD: {"alpha": 0.01}}, tidbd.SignFlipping(), 10, seeds=20)
    assert pool_sizes == expected


@pytest.mark.parametrize("workers", [None, 64])
def test_process_count_on_windows_is_at_most_61(monkeypatch, workers):
    def reject_pool(max_workers, **options):
        raise NotImplementedError(f"max_workers={max_workers}")

    problem = tidbd.Recorded(np.ones((5001, 1)), np.ones(5000), gamma=0)
    grids = {NumpyTIDBD: {"alpha": np.linspace(0.01, 0.1, 64), "theta": 0, "lam": 0}}
    tidbd.run(NumpyTIDBD(1, alpha=0.1, theta=0, lam=0, gamma=0), problem, 1)  # compile the kernels
    simulate_cpus(monkeypatch, 64)
    monkeypatch.setattr(loky, "ProcessPoolExecutor", reject_pool)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(NotImplementedError, match="max_workers=61"):
        tidbd.sweep(grids, problem, workers=workers)
