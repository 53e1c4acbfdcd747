"""Tables that the forecasting tests share."""

import numpy as np
import pandas as pd


def make_table(row_count=300, seed=0):
    """Return ISO timestamps, a target y that lags column x, a constant and a categorical column."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=row_count)
    y = pd.Series(x).shift(fill_value=0).ewm(alpha=0.2).mean()
    when = pd.date_range("2024-03-01", periods=row_count, freq="min").astype(str)
    mode = rng.choice(["up", "down", "idle"], row_count)
    return pd.DataFrame({"when": when, "y": y, "x": x, "flat": 7, "mode": mode})


def make_irregular_table(seed):
    """Return that table with missing values, irregular intervals and a trial column ``run``."""
    rng = np.random.default_rng(seed)
    table = make_table(seed=seed)
    intervals = rng.choice([0, 59, 60, 61, 120, 900], 300, p=[0.02, 0.2, 0.5, 0.2, 0.06, 0.02])
    table["when"] = pd.to_datetime(intervals.cumsum(), unit="s")
    for name in ("y", "x", "mode"):
        table[name] = table[name].mask(rng.random(300) < 0.1)
    return table.assign(run=(rng.random(300) < 0.01).cumsum())
