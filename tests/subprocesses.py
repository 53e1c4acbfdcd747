"""Running a command or a new interpreter from an integration test."""

import os
import subprocess
import sys
from pathlib import Path

TIMEOUT_SECONDS = 600
TESTS_DIRECTORY = Path(__file__).parent
#: A ``PYTHONPATH`` for this checkout's package and test helpers, from any working directory.
PYTHON_PATH = os.pathsep.join([str(TESTS_DIRECTORY.parent), str(TESTS_DIRECTORY)])


def run_command(*command, cwd=None, **environment):
    """Return the standard output of a command that must succeed."""
    excluded = ("PYTHONPATH", "MPLBACKEND")
    inherited = {name: value for name, value in os.environ.items() if name not in excluded}
    process = subprocess.run(
        command,
        cwd=cwd,
        env=inherited | {"PYTHONUTF8": "1"} | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT_SECONDS,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def run_python(code, **environment):
    """Run source code in a new interpreter, and return its stripped standard output."""
    return run_command(sys.executable, "-c", code, **environment).strip()
