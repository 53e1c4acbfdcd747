"""The polynomial ``exp`` that replaces libm's in compiled rules."""

import math

import numpy as np
import pytest
from numpy.testing import assert_equal

from tidbd.jit.fast_exp import create_fast_exp


@pytest.mark.parametrize("float_type", [np.float64, np.float32])
def test_fast_exp_is_within_two_ulp_and_handles_special_values(float_type):
    fast_exp = create_fast_exp(float_type)
    limits = np.finfo(float_type)
    low = math.log(limits.tiny) + 1
    high = math.log(limits.max) - 1
    for x in np.linspace(low, high, 20_001, dtype=float_type):
        assert abs(fast_exp(x) / math.exp(x) - 1) <= 2 * limits.eps
    results = [fast_exp(float_type(x)) for x in (0, -1e4, -np.inf, 1e4, np.inf, np.nan)]
    assert_equal(results, [1, 0, 0, np.inf, np.inf, np.nan])
