import numpy as np
import pandas as pd
import pytest
from drawn import collections, ends, line, ticks, words
from scipy import stats

import trialwise as tw

MODELS = ["static", "dynamic", "switching_2"]


def rates(groups, levels, values):
    return pd.DataFrame({"group": groups, "level": levels, "status": "ok", "hit_rate": values})


def difference(ax):
    """The last diamond and its bar, as the axis on the right reads them."""
    ax.figure.draw_without_rendering()
    shown = [collections(ax, "means")[-1].get_offsets()[-1, 1], *ends(collections(ax, "intervals")[-1])[-1]]
    left, right = ax.get_ylim(), ax.child_axes[0].get_ylim()
    assert np.diff(left) == pytest.approx(np.diff(right))
    return np.interp(shown, left, right)


@pytest.mark.parametrize(("measure", "ending"), [("bits", "bits"), ("auc", "auc"), ("gain", "bits_gain")])
def test_models_has_a_line_for_each_animal_and_their_mean(ax, choices, measure, ending):
    tw.plot.models(choices, measure=measure, ax=ax)
    assert ticks(ax.xaxis) == MODELS[measure == "gain" :]
    values = choices.summary[[f"{model}_{ending}" for model in ticks(ax.xaxis)]]
    np.testing.assert_allclose(ends(collections(ax, "animals")[0]), values)
    np.testing.assert_allclose(collections(ax, "means")[0].get_offsets()[:, 1], values.mean())
    limits = stats.ttest_1samp(values, 0).confidence_interval()
    np.testing.assert_allclose(ends(collections(ax, "intervals")[0]).T, limits)
    assert [t.get_text() for t in ax.get_xticklabels() if t.get_fontweight() == "bold"] == [
        choices.best_model
    ]


def test_one_sessions_models_are_on_the_split_of_the_verdict(ax, analysis):
    tw.plot.models(analysis, ax=ax)
    cvs = [analysis.cv[model, "forecast"] for model in ticks(ax.xaxis)]
    np.testing.assert_allclose(collections(ax, "means")[0].get_offsets()[:, 1], [cv.bits for cv in cvs])
    np.testing.assert_allclose(ends(collections(ax, "intervals")[0]), [[*cv.bits_interval] for cv in cvs])


def test_a_contrast_of_separate_animals_is_welchs(ax, loaded):
    tw.plot.contrast(loaded, "static_weight_prev(choice)", ax=ax)
    ko, wt = (own["static_weight_prev(choice)"] for _, own in loaded.summary.groupby("genotype"))
    assert ticks(ax.xaxis) == ["ko", "wt", "ko − wt"]
    np.testing.assert_allclose(pd.Series(line(ax, "ko").get_ydata()).dropna(), ko)
    np.testing.assert_allclose(collections(ax, "means")[0].get_offsets()[:, 1], [ko.mean(), wt.mean()])
    limits = stats.ttest_ind(ko, wt, equal_var=False).confidence_interval()
    np.testing.assert_allclose(difference(ax), [ko.mean() - wt.mean(), *limits])
    assert not collections(ax, "animals")[0].get_segments()


def test_a_paired_contrast_joins_each_animals_values(ax):
    before, after = np.array([0.2, 0.5, 0.7, 0.4]), np.array([0.3, 0.55, 0.85, 0.48])
    tw.plot.contrast(rates([*"abcd", *"dcba"], [1] * 4 + [2] * 4, [*before, *after[::-1]]), by="level", ax=ax)
    np.testing.assert_allclose(ends(collections(ax, "animals")[0]), np.c_[before, after])
    limits = stats.ttest_rel(before, after).confidence_interval()
    np.testing.assert_allclose(difference(ax), [np.mean(before - after), *limits])


def test_of_many_differences_the_clearest_are_drawn(ax):
    values = np.random.default_rng(0).normal(size=24) + np.repeat([0, 0, 30, 0, 0, 0], 4)
    tw.plot.contrast(rates(range(24), np.repeat([*"abcdef"], 4), values), by="level", ax=ax)
    assert sum("c" in pair for pair in ticks(ax.xaxis)[6:]) == 5
    assert "6 of 15" in words(ax)


def test_long_names_of_groups_become_letters_with_a_key(ax):
    names = ["Slc17a7-IRES2-Cre;Camk2a-tTA;Ai93", "Vip-IRES-Cre;Ai148"]
    tw.plot.contrast(rates(range(6), np.repeat(names, 3), [1, 2, 4, 5, 7, 8]), by="level", ax=ax)
    assert ticks(ax.xaxis) == ["A", "B", "A − B"]
    assert f"A: {names[0]}. B: {names[1]}." in words(ax)


def test_a_trend_across_animals_is_the_regression_line(ax, choices):
    tw.plot.trend(choices, "static_bits", ax=ax)
    found = stats.linregress(choices.summary["age"].astype(float), choices.summary["static_bits"])
    x, y = line(ax, "slope").get_data()
    np.testing.assert_allclose(y, found.intercept + found.slope * x)


def test_a_trend_within_animals_is_the_mean_of_their_slopes(ax):
    days = np.arange(9.0)  # Animals that were seen later score lower, though each improves.
    values = np.repeat([0, -10, -20], 3) + days * np.repeat([0.1, 0.2, 0.6], 3)
    tw.plot.trend(rates(np.repeat([*"abc"], 3), days, values), on="level", ax=ax)
    assert np.polyfit(*line(ax, "slope").get_data(), 1)[0] == pytest.approx(0.3)
    np.testing.assert_allclose(ends(collections(ax, "animals")[0]).ravel(), values)
