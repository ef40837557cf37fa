from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from drawn import collections, ends, line, ticks, words
from scipy import stats

import trialwise as tw
from trialwise.plot.style import new_axes


def lanes(ax):
    return [found.get_label() for found in ax.lines if not found.get_label().startswith("_")][::-1]


def heights(ax, curve):
    """Where a line runs, in the units of the y axis."""
    return (curve.get_transform() - ax.transData).transform(curve.get_xydata())[:, 1]


def test_each_path_is_drawn_with_its_band_and_truth(ax, mouse, analysis):
    fit = analysis.fits["dynamic"]
    tw.plot.weights(fit, truth=mouse.true_weights, ax=ax)
    assert lanes(ax) == list(tw.STRATEGIES)
    truths = [found for found in ax.lines if found.get_linestyle() == ":"][::-1]
    for k, name in enumerate(tw.STRATEGIES):
        for curve, expected in [(line(ax, name), fit.weights), (truths[k], mouse.true_weights)]:
            rows, values = curve.get_data()
            np.testing.assert_array_equal(values, expected[rows, k])
        top = ax.collections[4 - k].get_paths()[0].vertices[:, 1].max()
        assert top == pytest.approx(np.max(fit.weights[:, k] + 1.96 * fit.weight_sd[:, k]), rel=1e-3)


@pytest.fixture(scope="module")
def wide():
    """Ten columns, of which the last drifts most, in tiny units, and the first has the largest weight."""
    rng = np.random.default_rng(0)
    X, true = rng.normal(size=(3000, 10)), np.zeros((3000, 10))
    true[:, 9] = 2 * np.sin(np.arange(3000) / 300)
    y = rng.logistic((X * true).sum(axis=1) + X[:, 0]) > 0
    scale = np.array([1e-3, *[1] * 8, 1e4])
    return tw.DynamicModel(sigma=0.03 / scale).fit(pd.DataFrame(X * scale, columns=[*"abcdefghij"]), y)


def test_of_many_weights_those_that_drift_most_are_drawn_whatever_their_unit(ax, wide):
    tw.plot.weights(wide, ax=ax)
    effects = pd.Series(wide.weights.std(axis=0) * wide.problem.X.std(axis=0), wide.names)
    assert lanes(ax) == sorted(effects.nlargest(7).index)
    assert "7 of 10" in words(ax)
    assert np.ptp(heights(ax, line(ax, "j"))) > 0.4


def test_the_ticks_beside_a_path_read_its_values(ax, wide):
    curve = line(tw.plot.weights(wide, ax=ax), "j")
    places, values = ax.get_yticks(), np.array([float(t.replace("−", "-")) for t in ticks(ax.yaxis)])
    read = np.polyval(np.polyfit(places[places < 1], values[places < 1], 1), heights(ax, curve))
    np.testing.assert_allclose(read, curve.get_ydata(), atol=1e-12)


def test_paths_mark_where_each_session_starts(ax, loaded, trials):
    tw.plot.weights(loaded, unit="a003", ax=ax)
    sizes = trials[trials["animal"] == "a003"].groupby("session", sort=False).size()
    np.testing.assert_array_equal(ends(collections(ax, "new session")[0], 0)[:, 0], sizes.cumsum()[:-1] - 0.5)


def test_a_predictor_that_never_varies_takes_no_lane(ax, trials):
    table = trials[trials["animal"] == "a001"].assign(rig=3)
    tw.plot.weights(tw.fit_table(table, "choice", ["rig", "signed_contrast"], ordered=True), ax=ax)
    assert lanes(ax) == ["intercept", "signed_contrast"]
    assert "Constant or redundant: rig." in words(ax)


def test_a_strategy_that_never_occurs_is_named_and_not_drawn_as_zero(mouse):
    result = tw.analyze(mouse.table.assign(is_omission=False, is_post_omission=False))
    paths, bars = tw.plot.weights(result, ax=new_axes()), tw.plot.ablation(result, ax=new_axes())
    assert lanes(paths) == ["bias", "visual", "timing"]
    assert "Never occurs: omission and post_omission." in words(paths)
    assert words(bars).count("never occurs") == 2


def test_a_weight_of_exactly_zero_is_drawn(ax):
    fit = tw.StaticModel().fit(np.c_[np.ones(40), np.repeat([-1, 1], 20)], [0, 1] * 20)
    tw.plot.weights(replace(fit, weights=np.zeros(2)), ax=ax)
    assert ax.collections[1].get_offsets().tolist() == [[0, 0], [0, 1]]
    assert "never" not in words(ax)


def test_fixed_weights_have_the_intervals_of_the_results(ax, loaded):
    tw.plot.weights(loaded, unit="a002", model="static", ax=ax)
    rows = loaded.weights.query("model == 'static' and group == 'a002'")
    assert ticks(ax.yaxis) == rows["column"].tolist()
    np.testing.assert_allclose(ax.collections[1].get_offsets()[:, 0], rows["weight"], rtol=1e-5)
    np.testing.assert_allclose(ends(ax.collections[0], 0), rows[["low", "high"]], rtol=1e-5)


@pytest.mark.parametrize(
    ("draw", "prefix"), [(tw.plot.weights, "static_weight_"), (tw.plot.ablation, "static_bits_lost_")]
)
def test_across_animals_each_is_a_point_beside_the_mean_and_its_t_interval(ax, choices, draw, prefix):
    draw(choices, model="static", ax=ax)
    values = choices.summary[[prefix + name for name in ticks(ax.yaxis)]].to_numpy().T
    assert ticks(ax.yaxis)[-2:] == ["signed_contrast", "prev(choice)"]
    np.testing.assert_allclose([found.get_xdata() for found in ax.lines if found.get_marker() == "o"], values)
    np.testing.assert_allclose(ax.collections[1].get_offsets()[:, 0], values.mean(axis=1))
    limits = stats.ttest_1samp(values, 0, axis=1).confidence_interval()
    np.testing.assert_allclose(ends(ax.collections[0], 0).T, limits)


def test_a_mean_over_fewer_animals_says_so(ax, choices):
    summary = choices.summary.copy()
    summary.loc[1:, "static_weight_intercept"] = np.nan
    assert words(tw.plot.weights(summary, ax=ax)).count("n = 1") == 1


def test_ablation_draws_each_loss_with_its_interval(analysis):
    found = analysis.ablation
    limits = np.array([tuple(interval) for interval in found.index_interval.values()])
    ax = tw.plot.ablation(analysis, ax=new_axes())
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], list(found.index.values()))
    np.testing.assert_allclose(ends(ax.collections[0], 0), limits)
    ax = tw.plot.ablation(found, ax=new_axes())
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], list(found.evidence_loss.values()))
    np.testing.assert_allclose(ends(ax.collections[0], 0), limits * -found.log_evidence / 100)


def test_a_long_path_is_thinned(ax):
    rng = np.random.default_rng(0)
    fit = tw.DynamicModel(sigma=0.05).fit(np.ones((50_000, 1)), rng.random(50_000) < 0.5)
    values = line(tw.plot.weights(fit, ax=ax), "x0").get_ydata()
    assert len(values) < 1000
    assert (values.min(), values.max()) == (fit.weights.min(), fit.weights.max())
