"""Simulates a container's CPU quota on a large host, and records the pools that are created."""

import builtins
import io
import os
from concurrent.futures import ThreadPoolExecutor

import loky

CPU_MAX_PATH = "/sys/fs/cgroup/cpu.max"


def simulate_cpus(monkeypatch, visible_count, quota=None):
    """Make ``visible_count`` CPUs visible, with a cgroup v2 quota of ``quota`` CPUs or none."""
    content = f"{'max' if quota is None else quota * 100_000} 100000\n"
    open_file = builtins.open
    path_exists = os.path.exists

    def open_or_simulate(path, *args, **kwargs):
        return io.StringIO(content) if path == CPU_MAX_PATH else open_file(path, *args, **kwargs)

    monkeypatch.setattr(builtins, "open", open_or_simulate)
    monkeypatch.setattr(os.path, "exists", lambda path: path == CPU_MAX_PATH or path_exists(path))
    monkeypatch.setattr(os, "cpu_count", lambda: visible_count)
    monkeypatch.setattr(os, "process_cpu_count", lambda: visible_count)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(visible_count)), raising=False)
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)


def record_pool_sizes(monkeypatch):
    """Return a list that receives each pool's requested size. Every pool gets one thread."""
    pool_sizes = []
    initialize_thread_pool = ThreadPoolExecutor.__init__

    def record_size(pool, max_workers=None, *args, **kwargs):
        pool_sizes.append(max_workers)
        initialize_thread_pool(pool, 1)

    class FakeProcessPool(ThreadPoolExecutor):
        def shutdown(self, wait=True, kill_workers=False):
            super().shutdown(wait)

    monkeypatch.setattr(ThreadPoolExecutor, "__init__", record_size)
    monkeypatch.setattr(loky, "ProcessPoolExecutor", FakeProcessPool)
    return pool_sizes
