"""Fixtures for the tests of ``tidbd.book``."""

import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def restore_pyplot_state():
    """Undo the changes that ``style.figure`` makes to ``rcParams``, and close every figure."""
    with plt.rc_context():
        yield
    plt.close("all")
