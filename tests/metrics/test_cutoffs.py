import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import trialwise as tw
from trialwise.metrics.cutoffs import Cutoffs
from trialwise.metrics.ranking import sorted_sides, tally

RULES = [{}, {"sensitivity": 0.9}, {"specificity": 0.9}]


def cutoffs(scores, y, units=None):
    return Cutoffs(scores, y, tally(sorted_sides(scores, y)), units)


def marker(seed, n=100):
    y = np.arange(n) % 5 < 2
    return np.random.default_rng(seed).normal(y), y


@pytest.mark.parametrize("threshold", [-0.3, 0.5, 1.25])
def test_rates_at_a_given_value_have_wilsons_limits(threshold):
    scores, y = marker(0)
    scores = scores.round(1)
    found, called = cutoffs(scores, y).at(threshold), scores >= threshold
    cases = {"sensitivity": called[y], "specificity": ~called[~y], "false_alarm_rate": called[~y]}
    cases |= {"positive_predictive_value": y[called], "negative_predictive_value": ~y[~called]}
    for name, hits in cases.items():
        expected = hits.mean(), *proportion_confint(hits.sum(), len(hits), method="wilson")
        assert_allclose(getattr(found, name), expected)


def test_a_value_that_no_row_reaches_has_no_predictive_value():
    found = cutoffs(*marker(0)).at(99)
    assert (found.sensitivity.value, found.specificity.value) == (0, 1)
    assert np.isnan(found.positive_predictive_value.value)


def test_copies_of_a_row_in_its_own_group_add_nothing():
    scores, y = marker(1, 300)
    once = cutoffs(scores, y).at(0.5)
    copied = cutoffs(scores.repeat(6), y.repeat(6), np.arange(300).repeat(6)).at(0.5)
    assert_allclose(copied, once, atol=0.003)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("n", [100, 5000])
def test_the_chosen_cutoff_gives_its_own_rates(rule, n):
    scores, y = marker(2, n)
    found = cutoffs(scores, y).best(rule.get("sensitivity"), rule.get("specificity"))
    called = scores >= found.threshold
    assert np.array_equal(called, scores >= tw.best_threshold(scores, y, **rule).threshold)
    assert found.seen.sensitivity.value == pytest.approx(called[y].mean())
    assert found.seen.specificity.value == pytest.approx(1 - called[~y].mean())
    assert found.threshold not in scores


def test_held_out_rates_are_those_of_new_rows():
    errors, held = [], []
    for seed in range(200):
        found = cutoffs(*marker(seed)).best(None, None)
        truths = stats.norm.cdf([1 - found.threshold, found.threshold])
        for name, truth in zip(("sensitivity", "specificity"), truths, strict=True):
            on_new_rows = getattr(found.on_new_rows, name)
            errors.append([getattr(found.seen, name).value - truth, on_new_rows.value - truth])
            held.append(on_new_rows.low <= truth <= on_new_rows.high)
    seen, held_out = np.mean(errors, axis=0)
    assert seen > 0.03 and abs(held_out) < 0.01 and np.mean(held) > 0.92


def test_the_best_cutoff_of_asah(reference_data):
    table = pd.read_csv(next((reference_data / "asah").glob("*.csv")))
    found = cutoffs(table["s100b"], table["outcome"] == "Poor").best(None, None)
    assert 0.19 < found.threshold <= 0.22
    assert f"{found.seen.sensitivity.value:.1%} {found.seen.specificity.value:.1%}" == "63.4% 80.6%"


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int64])
def test_negating_a_marker_and_calling_it_lower_changes_only_the_sign(kind):
    scores, y = marker(3)
    scores = ((10 * scores).round() / (1 if kind is np.int64 else 10)).astype(kind)
    for rule in RULES:
        plain, lower = tw.best_threshold(scores, y, **rule), tw.best_threshold(-scores, y, **rule, lower=True)
        assert lower.to_frame().equals(plain.to_frame().assign(threshold=0 - plain.threshold))
    for grid in (None, np.array([0.7, -0.3, 2])):
        plain = tw.threshold_table(scores, y, grid)
        lower = tw.threshold_table(-scores, y, None if grid is None else -grid, lower=True)
        assert_allclose(lower.assign(threshold=-lower["threshold"]), plain)
    assert tw.accuracy(-scores, y, -0.7, lower=True).accuracy == tw.accuracy(scores, y, 0.7).accuracy


@pytest.mark.parametrize("scores", [np.array([0, 1, 200, 255], np.uint8), 2**62 + np.arange(4)])
def test_lower_is_exact_for_whole_numbers(scores):
    found = tw.best_threshold(scores, [1, 1, 0, 0], lower=True)
    assert (found.threshold, found.accuracy) == (int(scores[1]), 1)
    assert tw.accuracy(scores, [1, 1, 0, 0], scores[1], lower=True).accuracy == 1
