"""The weather problem that the explorer embeds."""

import numpy as np
import pandas as pd

from tidbd.book.weather import WEATHER, weather_problem


def test_value_plus_anchor_is_the_discounted_mean_of_future_temperatures():
    problem, anchor = weather_problem()
    weather = pd.read_csv(WEATHER)
    temperatures = weather.loc[weather["time_hour"] >= "2013-04-04", "temp"]
    assert problem.length == 1440
    np.testing.assert_array_equal(problem.batch.phis[1:], problem.batch.phis_next[:-1])
    kernel = (1 - problem.gamma) * problem.gamma ** np.arange(100)
    expected = np.correlate(temperatures[1:1540], kernel)
    np.testing.assert_allclose(problem.batch.values + anchor, expected, atol=0.01)
