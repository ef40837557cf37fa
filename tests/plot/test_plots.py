import os
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from drawn import area, collections, labels, line, points, rendered_text, ticks, words
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from sklearn import metrics

import trialwise as tw
from trialwise.plot.style import line_styles, literals, new_axes
from trialwise.plot.thinning import curve_points, series_points

AWKWARD = ["$x_$", "_hidden", "<script>", r"a\$b$", "=1+1"]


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


def test_roc_draws_scikit_learns_curve_and_marks_the_threshold(ax):
    p, y = sample()
    assert tw.plot.roc(p, y, threshold=0.6, ax=ax) is ax
    fpr, tpr, _ = metrics.roc_curve(y, p, drop_intermediate=False)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.c_[fpr, tpr])
    np.testing.assert_allclose(ax.lines[1].get_xydata(), [[np.mean(p[~y] >= 0.6), np.mean(p[y] >= 0.6)]])
    assert labels(ax)[-1].startswith(f"AUC {metrics.roc_auc_score(y, p):.3f} (")
    assert "threshold 0.6" in words(ax)


@pytest.mark.parametrize("how", [{"ordered": True}, {"groups": np.arange(400) % 4}])
def test_roc_gives_the_interval_that_allows_for_related_rows(ax, how):
    low, high = tw.auc_interval(*sample(), **how)
    assert abs(low - tw.auc_interval(*sample(), ordered=False).low) > 0.002
    assert f"({low:.3f} to {high:.3f})" in labels(tw.plot.roc(*sample(), **how, ax=ax))[-1]


def test_the_area_under_a_cross_validations_curve_is_the_auc_in_its_label(ax, analysis):
    cv = analysis.cv["static", "blocks"]
    folds = [rows[~np.isnan(cv.y[rows])] for rows in cv.folds]
    expected = np.mean([metrics.roc_auc_score(cv.y[rows], cv.scores[rows]) for rows in folds])
    assert abs(expected - cv.pooled_auc) > 0.002
    tw.plot.roc(cv, ax=ax)
    assert (
        labels(ax)[-1] == f"static: mean AUC {expected:.3f} ({cv.interval.low:.3f} to {cv.interval.high:.3f})"
    )
    assert area(ax.lines[0]) == pytest.approx(expected, abs=1e-5)


def test_curve_and_label_agree_for_every_kind_of_result(analysis, choices, loaded, trials):
    pooled = tw.fit_table(trials, "choice", "signed_contrast", group="animal", ordered=False)
    holdout = tw.fit_table(trials, "choice", "signed_contrast", cv="holdout")
    for result, unit in [
        (analysis, None),
        (choices, None),
        (loaded, None),
        (loaded, "a002"),
        (choices.models["dynamic"].cv, None),
        (pooled, None),
        (pooled.models["static"].cv, None),
        (holdout, None),
    ]:
        ax = tw.plot.roc(result, unit=unit, ax=new_axes())
        assert len(ax.lines) > 1
        for curve in ax.lines[:-1]:
            assert f"AUC {area(curve):.3f} (" in curve.get_label()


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


@pytest.mark.parametrize("count", [25, 120])
def test_every_mouse_is_named_and_no_two_names_touch(count):
    names = [f"mouse {k}" for k in range(count)]
    ax = tw.plot.index_by_mouse(pd.DataFrame({"mouse": names, "strategy_index": range(count)}), ax=new_axes())
    ax.figure.draw_without_rendering()
    assert ticks(ax.xaxis) == names
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert all(left.x1 <= right.x0 + 1 for left, right in pairwise(boxes))


def test_legends_hold_no_marks_that_could_pass_for_data(summary, choices):
    for draw, result in [
        (tw.plot.auc_across_sessions, summary),
        (tw.plot.calibration, choices),
        (tw.plot.state_weights, choices),
        (tw.plot.psychometric, choices),
    ]:
        keys = draw(result, ax=new_axes()).get_legend().legend_handles
        assert keys
        assert all(isinstance(key, Patch) or key.get_marker() == "None" for key in keys)


def test_long_names_are_shortened_but_stay_distinct():
    names = [f"{'a' * 30}_{k}_{'b' * 30}" for k in "12"]
    assert len(set(literals(names))) == 2
    assert len(literals(["x" * 500])[0]) <= 40


def test_engagement_shades_the_images_on_which_the_mouse_had_stopped(ax, mouse):
    table = mouse.table.assign(bout_start=np.where(np.arange(1500) < 700, np.arange(1500) % 3 == 0, 0))
    tw.plot.engagement(tw.analyze(table), ax=ax)
    (shade,) = collections(ax, "disengaged")[0].get_paths()
    stopped = np.flatnonzero(~tw.engaged(tw.Session(table)))
    assert (shade.vertices[:, 0].min(), shade.vertices[:, 0].max()) == (stopped[0] - 0.5, 1499.5)
    assert np.interp(350, *line(ax, "Bouts").get_data()) == pytest.approx(1 / 3 / 0.75, rel=1e-3)


def test_awkward_names_stay_text(analysis, summary):
    p, y = sample()
    named = dict.fromkeys(AWKWARD, p)
    calls = [
        *((draw, named, y) for draw in (tw.plot.roc, tw.plot.precision_recall)),
        *((draw, named, y) for draw in (tw.plot.calibration, tw.plot.bout_rate)),
        *((tw.plot.weights, fit, AWKWARD) for fit in analysis.fits.values()),
        (tw.plot.ablation, replace(analysis.ablation, evidence_loss=dict.fromkeys(AWKWARD, 1.0))),
        (tw.plot.models, dict.fromkeys(AWKWARD, analysis.cv["static", "blocks"])),
        (partial(tw.plot.contrast, by="$y_$"), summary[:5].assign(**{"$y_$": AWKWARD})),
        (tw.plot.auc_by_group, named),
        (tw.plot.index_by_mouse, summary[:5].assign(mouse=AWKWARD)),
    ]
    for draw, *arguments in calls:
        texts = rendered_text(draw(*arguments, ax=Figure().subplots()))
        assert set(AWKWARD) <= {text.split(": ")[0] for text in texts}, draw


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
