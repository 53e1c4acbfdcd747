"""The standard plots draw the numbers that the results hold."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import tidbd
from tidbd import line_styles, plot


@pytest.fixture(autouse=True)
def headless_backend():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def results():
    learners = {
        tidbd.TD: {"alpha": [0.01, 0.03, 5.0], "lam": 0.0},
        "Adaptive": (tidbd.IDBD, {"alpha": [0.01, 0.05], "theta": [0.0, 0.001, 0.01, 10.0]}),
        "Unstable": (tidbd.TD, {"alpha": 5.0, "lam": 0.0}),
    }
    return tidbd.sweep(learners, tidbd.SignFlipping(), 2000, seeds=8, windows=10, progress=False)


def run_three_state(cls=tidbd.TIDBDStar, **settings):
    learner = cls(1, alpha=1e-6, theta=1.0, lam=1.0, gamma=1.0, **settings)
    return tidbd.run(learner, tidbd.ThreeState(), 100_000)


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_learning_curve_shows_mean_and_t_interval_of_reporting_seeds(results):
    ax = plot.learning_curves(results)
    curves = results.best("TD").curves[4:]
    assert_allclose(ax.lines[0].get_xydata().T, [range(200, 2001, 200), curves.mean(0)])
    vertices = ax.collections[0].get_paths()[0].vertices
    band = vertices[vertices[:, 0] == 1000, 1]
    expected = stats.t.interval(0.95, 3, curves[:, 4].mean(), stats.sem(curves[:, 4]))
    assert_allclose([band.min(), band.max()], expected, rtol=1e-2)
    assert get_legend_labels(ax) == ["TD", "Adaptive", "Unstable (no stable setting)"]


def test_diverged_curve_is_labelled_and_excluded_from_y_limit(results):
    growing = tidbd.sweep({tidbd.TD: {"alpha": 0.2}}, tidbd.SignFlipping(), 2000, 2, progress=False)
    curves = {
        "stable": results.best("TD"),
        "unstable": results.select("Unstable")[0],
        "growing": growing.outcomes[0],
    }
    ax = plot.learning_curves(curves)
    assert get_legend_labels(ax)[1] == "unstable (8 of 8 diverged)"
    assert ax.get_ylim()[1] < 1e8 < ax.lines[2].get_ydata().max()


def test_sensitivity_tunes_other_settings_and_marks_divergence(results):
    ax = plot.sensitivity(results, "theta")
    td_line, adaptive_line, divergence_markers = ax.lines[:3]
    table = pd.DataFrame(results.table).query("learner == 'Adaptive' and theta < 10")
    means = table.groupby(["role", "theta", "alpha"]).error.mean()
    expected = means["report"][means["tune"].groupby("theta").idxmin()]
    assert_allclose(adaptive_line.get_ydata(), [*expected, np.nan])
    assert list(divergence_markers.get_xdata()) == [10.0]
    assert list(td_line.get_ydata()) == [results.best("TD").error] * 2
    assert ax.get_xscale() == "symlog"
    assert ax.get_xlim()[0] < 0 < 10 < ax.get_xlim()[1]
    assert get_legend_labels(ax) == ["TD", "Adaptive", "Unstable (no stable setting)", "diverged"]


def test_step_size_axis_includes_peak_and_excludes_underflow():
    histories = [
        run_three_state(),
        run_three_state(meta_trace="current"),
        run_three_state(tidbd.TIDBD),
    ]
    ax = plot.step_sizes(histories)
    labels = get_legend_labels(ax)
    assert labels == ["TIDBD*", "TIDBD* current", "TIDBD"]
    expected_colors = [color for color, _ in map(line_styles.find_style, labels)]
    assert [line.get_color() for line in ax.lines] == expected_colors
    assert ax.lines[0].get_ydata().max() == histories[0].step_sizes.max() < ax.get_ylim()[1]
    assert ax.get_yscale() == "log"
    assert ax.get_ylim()[0] > 1e-16


def test_step_sizes_are_grouped_or_summarised():
    history = tidbd.run(tidbd.IDBD(20, alpha=0.05, theta=0.01), tidbd.SignFlipping(), 500)
    ax = plot.step_sizes(history, {"relevant": range(5), "irrelevant": range(5, 20)})
    assert get_legend_labels(ax) == ["relevant", "irrelevant"]
    assert_array_equal([line.get_ydata() for line in ax.lines], history.step_sizes.T)
    (median_line,) = plot.step_sizes(history, [*range(20)] * 2).lines
    assert_allclose(median_line.get_ydata(), np.median(history.step_sizes, axis=1))


def test_curves_added_to_one_axes_get_distinct_colors():
    history = run_three_state()
    _, ax = plt.subplots()
    for name in ["one", "another", "TD", "LMS"]:
        assert plot.learning_curves({name: history}, ax=ax) is ax
    assert len({line.get_color() for line in ax.lines}) == 4


@pytest.mark.parametrize(
    "draw_plot",
    [
        pytest.param(plot.learning_curves, id="learning_curves"),
        pytest.param(lambda results: plot.sensitivity(results, "alpha"), id="sensitivity"),
        pytest.param(lambda results: plot.step_sizes(run_three_state()), id="step_sizes"),
    ],
)
def test_plot_saves_as_single_column_vector_pdf_and_preserves_rcparams(
    results, draw_plot, tmp_path
):
    rc_params = dict(plt.rcParams)
    figure = draw_plot(results).figure
    figure.savefig(tmp_path / "plot.pdf")
    assert dict(plt.rcParams) == rc_params
    pdf = (tmp_path / "plot.pdf").read_bytes()
    assert re.search(rb"MediaBox \[ 0 0 244\.8 ", pdf)
    assert b"/Subtype /Image" not in pdf
    bounding_box = figure.get_tightbbox()
    assert bounding_box.x0 >= 0
    assert bounding_box.x1 <= 3.4
    assert bounding_box.y1 <= figure.get_figheight()


def test_invalid_plot_arguments_raise(results):
    with pytest.raises(ValueError, match="no grid varies 'eta'.*alpha.*theta"):
        plot.sensitivity(results, "eta")
    with pytest.raises(ValueError, match="Unknown"):
        plot.learning_curves(results, learners=["Unknown"])
    with pytest.raises(TypeError, match="expected a History"):
        plot.step_sizes(results)
    with pytest.raises(TypeError, match="tidbd.sweep"):
        plot.sensitivity(run_three_state(), "alpha")


def test_learners_are_selected_by_label_or_class(results):
    ax = plot.learning_curves(results, learners=["Adaptive", tidbd.TD])
    assert get_legend_labels(ax) == ["Adaptive", "TD"]
