"""Copying a function with other globals."""

from math import exp

import pytest

from tidbd.jit.compile import copy_function_with_globals


def compute_growth(x):
    return exp(x)


def test_copy_uses_replaced_global_and_original_does_not():
    function_copy = copy_function_with_globals(compute_growth, {"exp": abs})
    assert function_copy(-2) == 2
    assert compute_growth(0) == 1


def test_replacing_unused_global_raises():
    with pytest.raises(NameError, match="compute_growth.*'log'"):
        copy_function_with_globals(compute_growth, {"log": abs})
