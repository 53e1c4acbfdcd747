"""Command-line options and the Hypothesis profile that all tests share."""

from pathlib import Path

import pytest
from hypothesis import settings

# No deadline, since an example may include numba's compilation.
settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if a test is skipped")
    parser.addoption("--site", type=Path, help="test this built site instead of _build/html")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        reporter.write_line("\n--no-skips: a test was skipped", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
