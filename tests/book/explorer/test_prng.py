"""The pseudorandom generator that the kernel and the page share."""

import numpy as np
import pytest

from tidbd.book.explorer.prng import Sfc32Generator

SAMPLE_COUNT = 100_000


def test_uniform_samples_are_uniform_and_uncorrelated():
    samples = np.empty(SAMPLE_COUNT)
    Sfc32Generator(0).random(out=samples)
    bin_counts, _ = np.histogram(samples, 10, (0, 1))
    assert bin_counts == pytest.approx(10_000, abs=400)
    assert abs(np.corrcoef(samples[1:], samples[:-1])[0, 1]) < 0.015


def test_normal_samples_have_standard_moments():
    samples = np.empty(SAMPLE_COUNT)
    Sfc32Generator(1).standard_normal(out=samples)
    moments = [samples.mean(), samples.var(), np.mean(samples**4) / 3]
    assert moments == pytest.approx([0, 1, 1], abs=0.04)
