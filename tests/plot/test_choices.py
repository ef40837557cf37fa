"""Psychometric curves and states."""

import numpy as np
import pandas as pd
import pytest
from drawn import collections, ends, labels, line, ticks, words
from scipy import special, stats
from statsmodels.stats.proportion import proportion_confint

import trialwise as tw
from trialwise.plot.psychometric_curves import by_model
from trialwise.plot.sources import one_unit
from trialwise.plot.style import new_axes


@pytest.fixture(scope="module")
def scored(trials, choices):
    return choices.predictions(trials).dropna(subset="observed")


@pytest.fixture(scope="module")
def one(trials):
    table = trials[trials["animal"] == "a001"]
    X = pd.DataFrame({"bias": 1.0, "contrast": table["signed_contrast"]})
    return table, tw.SwitchingModel(n_states=2).fit(X, table["choice"], sessions=table["session"])


def test_one_animals_curves_are_its_mean_outcomes_and_held_out_predictions(ax, loaded, scored):
    tw.plot.psychometric(loaded, unit="a004", ax=ax)
    means = scored[scored["animal"] == "a004"].groupby("signed_contrast").mean(numeric_only=True)
    assert (ax.get_xlabel(), labels(ax)) == ("signed_contrast", ["static", "dynamic", "switching_2"])
    np.testing.assert_allclose(line(ax, "data").get_xydata(), means["observed"].reset_index())
    for model in labels(ax):
        np.testing.assert_allclose(line(ax, model).get_ydata(), means[f"{model}_prediction"], rtol=1e-5)


def test_across_animals_the_intervals_are_over_animals(ax, choices, scored):
    tw.plot.psychometric(choices, models="dynamic", ax=ax)
    rates = scored.pivot_table("observed", "animal", "signed_contrast")
    np.testing.assert_allclose(line(ax, "data").get_ydata(), rates.mean())
    limits = np.clip(stats.ttest_1samp(rates, 0).confidence_interval(), 0, 1)
    np.testing.assert_allclose(ends(collections(ax, "intervals")[0]).T, limits)
    assert labels(ax) == ["dynamic"]


def test_a_value_that_few_animals_met_is_left_out_and_counted(ax, trials):
    table = trials.copy()
    table.loc[table.index[:30], "signed_contrast"] = 0.03
    fit = tw.fit_table(
        table, "choice", "signed_contrast", group="animal", ordered=True, models="static", jobs=1
    )
    assert line(tw.plot.psychometric(fit, ax=ax), "data").get_xdata().tolist() == sorted(
        set(trials["signed_contrast"])
    )
    assert "Left out: 1 value" in words(ax)


def test_a_continuous_predictor_is_binned_with_wilsons_limits(ax):
    rng = np.random.default_rng(0)
    x = np.sort(rng.normal(size=200))
    y = rng.logistic(x) > 0
    tw.plot.psychometric(tw.StaticModel().fit(np.c_[np.ones(200), x], y), 10 * x, ax=ax)
    hits = y.reshape(8, 25).sum(axis=1)
    np.testing.assert_allclose(line(ax, "data").get_data(), [10 * x.reshape(8, 25).mean(axis=1), hits / 25])
    limits = proportion_confint(hits, 25, method="wilson")
    np.testing.assert_allclose(ends(collections(ax, "intervals")[0]).T, limits, atol=1e-9)


def test_intervals_cover_the_truth_when_sessions_differ():
    rng, covered = np.random.default_rng(0), []
    x, days = np.tile([-1.0, 1.0], 600), np.repeat(np.arange(12), 100)
    for _ in range(100):
        y = rng.random(1200) < rng.uniform(0.2, 0.8, 12)[days]
        fit = tw.StaticModel().fit(np.c_[np.ones(1200), x], y, days)
        found = by_model([one_unit(fit, None, "psychometric")])
        covered += [*((found.low < 0.5) & (found.high > 0.5))]
    assert 0.9 < np.mean(covered) < 0.995


def test_by_state_each_trial_counts_by_its_probability_of_the_state(ax, one):
    table, fit = one
    tw.plot.psychometric(fit, by_state=True, ax=ax)
    data = [found for found in ax.lines if found.get_label() == "data"]
    for k, (bias, slope) in enumerate(fit.weights):
        x, curve = line(ax, f"state {k + 1}").get_data()
        np.testing.assert_allclose(curve, special.expit(bias + slope * x))
        rows = table.assign(share=fit.state_probabilities[:, k]).dropna(subset="choice")
        rates = [
            np.average(own["choice"], weights=own["share"]) for _, own in rows.groupby("signed_contrast")
        ]
        np.testing.assert_allclose(data[k].get_ydata(), rates)


def test_saved_results_give_the_curves_by_state_of_the_live_fit(choices, loaded):
    saved = tw.plot.psychometric(loaded, unit="a002", by_state="switching_2", ax=new_axes())
    live = tw.plot.psychometric(choices.models["switching_2"].fits[1], by_state=True, ax=new_axes())
    np.testing.assert_allclose(
        *([curve.get_ydata() for curve in ax.lines] for ax in (saved, live)), atol=1e-5
    )


def test_states_draws_the_chosen_session(ax, choices, trials):
    sessions = trials.loc[trials["animal"] == "a002", "session"].to_numpy()
    tw.plot.states(choices, unit="a002", session=sessions[-1], ax=ax)
    expected = choices.models["switching_2"].fits[1].state_probabilities[sessions == sessions[-1]]
    np.testing.assert_allclose([found.get_ydata() for found in ax.lines], expected.T, atol=1e-6)
    assert ax.get_xlabel() == f"Trial in session {sessions[-1]}"


def test_states_that_switch_too_fast_to_see_are_averaged_and_said_to_be(ax):
    y = np.random.default_rng(0).random(750) < np.tile(np.repeat([0.02, 0.98], 5), 75)
    fit = tw.SwitchingModel(n_states=2).fit(np.ones((750, 1)), y)
    tw.plot.states(fit, ax=ax)
    assert "a mean over 33 trials" in words(ax)
    expected = pd.Series(fit.state_probabilities[:, 0]).rolling(33, min_periods=1, center=True).mean()
    np.testing.assert_allclose(ax.lines[0].get_ydata(), expected)


def test_state_weights_and_transitions_are_the_fits(one):
    fit = one[1]
    ax = tw.plot.state_weights(fit, ax=new_axes())
    assert ticks(ax.yaxis) == ["bias", "contrast"]
    np.testing.assert_allclose([marks.get_offsets()[:, 0] for marks in ax.collections[1::2]], fit.weights)
    widths = [np.diff(ends(bars, 0))[:, 0] for bars in ax.collections[::2]]
    np.testing.assert_allclose(widths, 2 * 1.96 * fit.weight_sd, rtol=1e-4)
    cells = {text.get_position(): text.get_text() for text in tw.plot.transitions(fit, ax=new_axes()).texts}
    assert cells[2, 1] == f"{fit.transitions[0, 1]:.3f}" != cells[1, 2]


def test_across_animals_states_are_matched_before_they_are_averaged(choices, loaded):
    moves = loaded.table("transitions").groupby(["matched_state", "matched_to_state"])["probability"].mean()
    contrast = choices.summary[[f"switching_2_state_{n}_weight_signed_contrast" for n in (1, 2)]]
    for result in (choices, loaded):
        cells = [text.get_text() for text in tw.plot.transitions(result, ax=new_axes()).texts[:4]]
        assert cells == [f"{value:.3f}" for value in moves]
        ax = tw.plot.state_weights(result, ax=new_axes())
        np.testing.assert_allclose(
            [m.get_offsets()[1, 0] for m in ax.collections[1::2]], contrast.mean(), rtol=1e-5
        )
