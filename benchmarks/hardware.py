"""The machine that the benchmarks run on."""

import datetime
import os
import platform
from pathlib import Path

import numba
import numpy as np

from timing import time_call


def describe_machine() -> str:
    """Return a sentence with the date, the processor and the software versions."""
    cpuinfo_path = Path("/proc/cpuinfo")
    if cpuinfo_path.exists():
        cpuinfo = cpuinfo_path.read_text()
    else:
        cpuinfo = f"model name: {platform.processor()}"
    model_line = cpuinfo.partition("model name")[2].partition("\n")[0]
    processor = model_line.strip("\t :") or platform.machine()
    if "avx512f" in cpuinfo:
        processor += " with AVX-512"
    return (
        f"Measured on {datetime.date.today()} on {os.cpu_count()} cores of an {processor}, under "
        f"{platform.system()}, Python {platform.python_version()}, NumPy {np.__version__} and "
        f"numba {numba.__version__}."
    )


def measure_memory_bandwidth() -> float:
    """Return the bytes per second that one core reads from a 512 MiB array."""
    array = np.ones(2**27, np.float32)
    return array.nbytes / time_call(array.max)
