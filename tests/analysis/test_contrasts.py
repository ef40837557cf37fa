import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.multitest import multipletests

import trialwise as tw
from trialwise.analysis.contrasts import contrast, slope


def overlapping(rng, n_a, n_b, shared, correlation=0.7):
    """The first animals have level a, and the last have b."""
    n = n_a + n_b - shared
    a, b = rng.normal(0, correlation**0.5, n) + rng.normal(0, (1 - correlation) ** 0.5, (2, n))
    a[n_a:] = b[:-n_b] = np.nan
    return a, b


def assert_same_test(found, expected):
    assert_allclose([found.low, found.high, found.p], [*expected.confidence_interval(), expected.pvalue])


@pytest.mark.parametrize("n", [3, 4, 15])
def test_animals_with_both_levels_get_the_paired_test(n):
    a, b = overlapping(np.random.default_rng(n), n, n, n)
    found = contrast(a, 3 * b)
    assert_same_test(found, stats.ttest_rel(a, 3 * b))
    assert found.n_both == n and found.value == pytest.approx(np.mean(a - 3 * b))


@pytest.mark.parametrize(("n_a", "n_b", "shared"), [(3, 3, 0), (4, 11, 0), (5, 6, 1)])
def test_animals_with_one_level_get_welchs(n_a, n_b, shared):
    a, b = overlapping(np.random.default_rng(n_a), n_a, n_b, shared)
    found = contrast(a, 3 * b)
    assert_same_test(found, stats.ttest_ind(a, 3 * b, equal_var=False, nan_policy="omit"))
    assert (found.n_both, found.n_a, found.n_b) == (shared, n_a, n_b)


@pytest.mark.parametrize("sizes", [(4, 4, 2), (10, 10, 5), (10, 4, 4)])
def test_a_mixture_rejects_a_true_null_one_time_in_twenty(sizes):
    rng = np.random.default_rng(0)
    assert 0.025 < np.mean([contrast(*overlapping(rng, *sizes)).p < 0.05 for _ in range(1000)]) < 0.07


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([1, 2, 4], [1, 3, np.nan]),
        ([2, 2, 2], [1, 1, 1]),
        ([1.1, 2.7, 0.3], [0.1, 1.7, -0.7]),
    ],
)
def test_too_few_animals_or_no_spread_give_no_interval(a, b):
    found = contrast(np.array(a, float), np.array(b, float))
    assert np.isfinite(found.value) and np.isnan([found.low, found.high, found.p]).all()


def test_levels_are_lined_up_by_animal_and_adjusted_by_holm():
    rng = np.random.default_rng(1)
    measures = ["weight_visual", "sigma_visual"]  # Only the first is a main one.
    means = {
        level: pd.DataFrame(rng.normal(shift, 1, (5, 2)), columns=measures).assign(
            mouse=list("uvwxy"), dose=level
        )
        for shift, level in enumerate("abc")
    }
    summary = pd.concat([means["a"], means["b"][::-1], means["c"]])
    summary = summary.assign(session=list("ABCDEFGHIJKLMNO"), design="paper", status="ok")
    table = tw.population(summary, by="dose").contrasts
    assert (table["a"] + table["b"]).tolist() == ["ab", "ab", "ac", "ac", "bc", "bc"]
    assert_allclose(table["p"][:2], stats.ttest_rel(means["a"][measures], means["b"][measures]).pvalue)
    assert_allclose(table["p_adjusted"][::2], multipletests(table["p"][::2], method="holm")[1])
    assert_allclose(table["p_adjusted"][1::2], multipletests(table["p"], method="holm")[1][1::2])
    assert tw.population(summary).contrasts.empty


def test_a_trend_within_animals_is_the_mean_of_their_slopes():
    rng, animals = np.random.default_rng(2), np.repeat(np.arange(6), 4)
    x = rng.normal(3 * animals)
    values = rng.normal(0.5 * x - 4 * animals)
    slopes = [stats.linregress(x[animals == k], values[animals == k]).slope for k in range(6)]
    found = slope(values, x, animals)
    assert_same_test(found, stats.ttest_1samp(slopes, 0))
    assert found.within_animals and found.n == 6


def test_a_trend_between_animals_counts_each_once():
    rng, animals = np.random.default_rng(3), np.repeat(np.arange(7), np.arange(1, 8))
    age, values = rng.normal(size=7), rng.normal(size=len(animals))
    expected = stats.linregress(age, pd.Series(values).groupby(animals).mean())
    found = slope(values, age[animals], animals)
    assert_allclose([found.value, found.p], [expected.slope, expected.pvalue])
    assert not found.within_animals and found.n == 7
