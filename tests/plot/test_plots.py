import io
import os
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn import metrics

import trialwise as tw
from trialwise.plot.style import COLOURS, line_styles
from trialwise.plot.thinning import curve_points, series_points

AWKWARD = ["$x_$", "_hidden", "<script>", r"a\$b$", "=1+1"]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def mouse():
    return tw.make_mouse("dynamic", n_images=1500, seed=0)


@pytest.fixture(scope="module")
def analysis(mouse):
    return tw.analyze(mouse)


@pytest.fixture(scope="module")
def summary(analysis):
    rows = pd.concat([analysis.to_frame()] * 7, ignore_index=True)
    measures = [name for name in rows if name.endswith("_index") or "_auc" in name or "weight_" in name]
    rows[measures] = np.random.default_rng(0).uniform(0.5, 0.9, (7, len(measures)))
    return rows.assign(mouse=list("aabbccd"), status=["ok"] * 6 + ["failed"])


def sample(n=400):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    return 1 / (1 + np.exp(-x)), rng.logistic(x) > 0


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def line(ax, label):
    return next(found for found in ax.lines if found.get_label().startswith(label))


def points(ax):
    return [found.get_ydata() for found in ax.lines if found.get_marker() == "o" and len(found.get_ydata())]


def rendered_text(ax):
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format="svg")
    return [node.text for node in ElementTree.fromstring(file.getvalue()).findall(".//{*}text")]


def test_roc_draws_scikit_learns_curve_and_marks_the_threshold(ax):
    p, y = sample()
    assert tw.plot.roc(p, y, threshold=0.6, ax=ax) is ax
    fpr, tpr, _ = metrics.roc_curve(y, p, drop_intermediate=False)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.c_[fpr, tpr])
    np.testing.assert_allclose(ax.lines[1].get_xydata(), [[np.mean(p[~y] >= 0.6), np.mean(p[y] >= 0.6)]])
    assert labels(ax)[-1].startswith(f"AUC {metrics.roc_auc_score(y, p):.3f} (")
    assert labels(ax)[:-1] == ["chance", "threshold 0.6"]


@pytest.mark.parametrize("how", [{"ordered": True}, {"groups": np.arange(400) % 4}])
def test_roc_gives_the_interval_that_allows_for_related_rows(ax, how):
    low, high = tw.auc_interval(*sample(), **how)
    assert abs(low - tw.auc_interval(*sample(), ordered=False).low) > 0.002
    assert f"({low:.3f} to {high:.3f})" in labels(tw.plot.roc(*sample(), **how, ax=ax))[-1]


def test_roc_of_a_cross_validation_gives_its_own_auc_and_says_that_the_curve_is_pooled(ax, analysis):
    cv = analysis.cv["static", "blocks"]
    assert abs(cv.auc - cv.pooled_auc) > 0.002
    tw.plot.roc(cv, ax=ax)
    assert (
        labels(ax)[-1] == f"static: mean AUC {cv.auc:.3f} ({cv.interval.low:.3f} to {cv.interval.high:.3f})"
    )
    assert "pool" in ax.get_legend().get_title().get_text()
    assert np.trapezoid(*ax.lines[0].get_data()[::-1]) == pytest.approx(cv.pooled_auc)


def test_the_area_under_the_precision_steps_is_the_average_precision(ax):
    p, y = sample()
    recall, precision = tw.plot.precision_recall(p, y, ax=ax).lines[0].get_path().vertices.T
    expected = metrics.average_precision_score(y, p)
    assert np.trapezoid(precision, recall) == pytest.approx(expected)
    assert labels(ax) == [f"AP {expected:.3f}", f"chance {y.mean():.3f}"]


def test_calibration_draws_each_bins_means(ax):
    p, y = sample()
    bins = np.argsort(p).reshape(4, -1)
    drawn = tw.plot.calibration(p, y, n_bins=4, ax=ax).lines[0].get_xydata()
    np.testing.assert_allclose(drawn, np.c_[p[bins].mean(axis=1), y[bins].mean(axis=1)])


def test_weights_draws_each_path_with_its_band_and_truth(ax, mouse, analysis):
    fit = analysis.fits["dynamic"]
    tw.plot.weights(fit, truth=mouse.true_weights, ax=ax)
    assert labels(ax) == [*tw.STRATEGIES, "truth"]
    for k, name in enumerate(tw.STRATEGIES):
        path, truth = (found for found in ax.lines if found.get_color() == COLOURS[name])
        np.testing.assert_array_equal(path.get_ydata(), fit.weights[:, k])
        np.testing.assert_array_equal(truth.get_ydata(), mouse.true_weights[:, k])
        top = ax.collections[k].get_paths()[0].vertices[:, 1].max()
        assert top == pytest.approx(np.max(fit.weights[:, k] + 1.96 * fit.weight_sd[:, k]))


def test_static_weights_are_points(ax, analysis):
    fit = analysis.fits["static"]
    np.testing.assert_array_equal(tw.plot.weights(fit, ax=ax).collections[1].get_offsets()[:, 0], fit.weights)


def test_a_strategy_that_never_occurs_is_named_and_not_drawn_as_zero(mouse):
    result = tw.analyze(mouse.table.assign(is_omission=False, is_post_omission=False))
    paths, bars = Figure().subplots(2)
    assert labels(tw.plot.weights(result, ax=paths)) == ["bias", "visual", "timing"]
    assert paths.get_legend().get_title().get_text() == "Never occurs: omission, post_omission"
    assert len(paths.collections) == 3
    tw.plot.ablation(result, ax=bars)
    assert [text.get_text() for text in bars.texts].count("never occurs") == 2
    assert bars.patches[0].get_width() == result.ablation.evidence_loss["visual"]


def test_licks_draws_the_events_in_the_window(ax):
    (session,) = tw.simulate_study(n_mice=1, n_sessions=1, n_images=600)
    table = session.table
    start, stop = table["time"][100], table["time"][300]
    tw.plot.licks(session, start, stop, ax=ax)
    drawn = {c.get_label(): [segment[0, 0] for segment in c.get_segments()] for c in ax.collections}
    expected = {"licks": session.licks, "changes": table["time"][table["is_change"] == 1]}
    expected["omissions"] = table["time"][table["is_omission"] == 1]
    for name, times in expected.items():
        assert drawn[name] == [t for t in times if start <= t <= stop] != []


def test_bout_rate_is_a_moving_mean_of_the_scored_images(ax):
    p, y = sample()
    y = np.where(np.arange(400) % 7, y, np.nan)
    tw.plot.bout_rate(p, y, window=21, ax=ax)
    for label, values in [("observed", y), ("model", p + 0 * y)]:
        expected = pd.Series(values).rolling(21, min_periods=1, center=True).mean()
        np.testing.assert_allclose(line(ax, label).get_ydata(), expected)


def test_auc_by_group_draws_every_value_and_the_median(ax):
    aucs = {"many": [0.6, 0.9, 0.7, np.nan, 0.8, 0.65], "one": 0.55, "none": []}
    tw.plot.auc_by_group(aucs, ax=ax)
    assert [list(found) for found in points(ax)] == [[0.6, 0.9, 0.7, 0.8, 0.65], [0.55]]
    assert [0.7, 0.7] in [list(found.get_ydata()) for found in ax.lines]


def test_population_views_draw_the_analysed_sessions(summary):
    ok, (aucs, weights, indices, mice) = summary[:6], Figure().subplots(4)
    columns = [f"{m}_auc{s}" for m in ("static", "dynamic") for s in ("", "_random", "_forecast")]
    np.testing.assert_array_equal(points(tw.plot.auc_across_sessions(summary, ax=aucs)), ok[columns].T)
    columns = [f"weight_{name}" for name in tw.STRATEGIES]
    np.testing.assert_array_equal(points(tw.plot.mean_weights(summary, ax=weights)), ok[columns].T)
    drawn = tw.plot.visual_against_timing(summary, ax=indices).collections[0].get_offsets()
    np.testing.assert_array_equal(drawn, ok[["timing_index", "visual_index"]])
    places, values = tw.plot.index_by_mouse(summary, ax=mice).collections[0].get_offsets().T
    names = [label.get_text() for label in mice.get_xticklabels()]
    assert names == ok.groupby("mouse")["strategy_index"].mean().sort_values().index.tolist()
    assert [names[int(place)] for place in places] == ok["mouse"].tolist()
    np.testing.assert_array_equal(values, ok["strategy_index"])


def test_awkward_names_stay_text(analysis, summary):
    p, y = sample()
    named = dict.fromkeys(AWKWARD, p)
    calls = [
        *((draw, named, y) for draw in (tw.plot.roc, tw.plot.precision_recall)),
        *((draw, named, y) for draw in (tw.plot.calibration, tw.plot.bout_rate)),
        *((tw.plot.weights, fit, AWKWARD) for fit in analysis.fits.values()),
        (tw.plot.ablation, replace(analysis.ablation, evidence_loss=dict.fromkeys(AWKWARD, 1.0))),
        (tw.plot.auc_by_group, named),
        (tw.plot.index_by_mouse, summary[:5].assign(mouse=AWKWARD)),
    ]
    for draw, *arguments in calls:
        texts = rendered_text(draw(*arguments, ax=Figure().subplots()))
        assert set(AWKWARD) <= {text.split(": ")[0] for text in texts}, draw.__name__


def test_bad_input_is_explained(ax, mouse, analysis, summary):
    p, y = sample()
    for draw, arguments, message in [
        (tw.plot.roc, [p], "pass y"),
        (tw.plot.roc, [{}, y], "nothing to plot"),
        (tw.plot.calibration, [5 * p, y], "from 0 to 1"),
        (tw.plot.bout_rate, [p[:5], y], "rows differ"),
        (tw.plot.weights, [p], "model.fit"),
        (tw.plot.weights, [analysis, ["a"]], "5 weights"),
        (tw.plot.licks, [mouse, 9000, 9060], "no stretch"),
        (tw.plot.mean_weights, [summary.assign(design=list("aaabbbb"))], "cannot be mixed"),
        (tw.plot.mean_weights, [summary[6:]], "No session"),
        (tw.plot.index_by_mouse, [summary.assign(mouse=None)], "mouse id"),
    ]:
        with pytest.raises(tw.InputError, match=message):
            draw(*arguments, ax=ax)


def test_no_two_lines_look_alike():
    names = ["x1", "visual", "static", *"abcdefghijkl"]
    styles = [tuple(style.values()) for style in line_styles(names)]
    assert len(set(styles)) == len(names)


def test_a_long_curve_is_thinned_to_within_a_cell():
    fpr, tpr = tw.roc_curve(*sample(300_000))
    keep = curve_points(fpr, tpr)
    assert len(keep) <= 8002
    along = fpr + tpr
    assert np.abs(np.interp(along, along[keep], tpr[keep]) - tpr).max() < 1 / 2000


@given(st.integers(1, 500), st.integers(0, 99))
def test_a_thinned_series_keeps_its_ends_and_extremes(n, seed):
    values = np.random.default_rng(seed).normal(size=n)
    keep = series_points(values, stretches=10)
    assert {0, n - 1, values.argmin(), values.argmax()} <= set(keep) <= set(range(n))
    assert len(keep) <= 22


def test_plotting_leaves_matplotlibs_settings_alone():
    script = """
import matplotlib.pyplot as plt
before = dict(plt.rcParams)
import trialwise as tw
ax = tw.plot.roc([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1])
assert ax.figure is plt.gcf() and dict(plt.rcParams) == before
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | {"MPLBACKEND": "agg"})
