"""Doty-Humphrey's sfc32, a pseudorandom generator with the same output in Python and JavaScript.

numba compiles the three functions, and pscript translates them. Every intermediate result is masked
to the bits on which Python's integers and JavaScript's agree.
"""

from math import cos, log, pi, sqrt

import numpy as np

from tidbd._typing import FloatArray, IntArray
from tidbd.jit.compile import compile_generator


def next_uniform(state: IntArray) -> float:
    """Advance ``state``, four 32-bit words, and return a uniform sample from (0, 1)."""
    a = state[0]
    b = state[1]
    c = state[2]
    counter = state[3]
    bits: int = (a + b + counter) & 0xFFFFFFFF
    state[0] = b ^ ((b >> 9) & 0x7FFFFF)
    state[1] = (c + (c << 3)) & 0xFFFFFFFF
    state[2] = (((c << 21) | ((c >> 11) & 0x1FFFFF)) + bits) & 0xFFFFFFFF
    state[3] = (counter + 1) & 0xFFFFFFFF
    return ((bits & 0x3FFFFFFF) + 0.5) / 0x40000000


def fill_uniform(state: IntArray, out: FloatArray) -> None:
    """Fill the 1-D array ``out`` with uniform samples, advancing ``state``."""
    for i in range(len(out)):
        out[i] = next_uniform(state)


def fill_normal(state: IntArray, out: FloatArray) -> None:
    """Fill the 1-D array ``out`` with standard normal samples (Box–Muller), advancing ``state``."""
    for i in range(len(out)):
        radius = sqrt(-2.0 * log(next_uniform(state)))
        out[i] = radius * cos(2.0 * pi * next_uniform(state))


class Sfc32Generator:
    """The methods of ``numpy.random.Generator`` that a ``GeneratedProblem`` calls, on sfc32.

    Parameters
    ----------
    seed
        A non-negative integer that determines ``state``, of shape ``(4,)``.
    """

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self.state = np.random.default_rng(seed).integers(2**31, size=4)

    def spawn(self, count: int) -> list[Sfc32Generator]:
        """Return ``count`` new generators with distinct seeds."""
        return [Sfc32Generator(count * self.seed + index) for index in range(count)]

    def random(self, out: FloatArray) -> None:
        """Fill the contiguous array ``out`` with uniform samples from (0, 1)."""
        compile_generator(fill_uniform)(self.state, out.reshape(-1))

    def standard_normal(self, out: FloatArray) -> None:
        """Fill the contiguous array ``out`` with standard normal samples."""
        compile_generator(fill_normal)(self.state, out.reshape(-1))
