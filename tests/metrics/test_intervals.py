import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from naive_metrics import delong_variance, pair_wins, row_terms, scored
from scipy import special, stats
from statsmodels.stats.multitest import multipletests

from trialwise.errors import InputError
from trialwise.metrics.auc import auc_score
from trialwise.metrics.intervals import auc_interval, compare_auc, holm, mean_interval

pytestmark = pytest.mark.filterwarnings("error")


def drifting(seed=0, slopes=(2, 0, 2, 2, 0, 0, 2, 0, 2, 2), rows=200):
    """Scores that predict the outcome in some stretches and not in others."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=np.broadcast_to(rows, len(slopes)).sum())
    return x, (rng.random(len(x)) < special.expit(np.repeat(slopes, rows) * x - 1)).astype(float)


def test_asah_agrees_with_proc(reference_data):
    table = pd.read_csv(reference_data / "asah" / "aSAH.csv")
    y = table.outcome == "Poor"
    for marker, auc, variance in [
        ("s100b", 0.731368563686, 0.00266868245717),
        ("ndka", 0.611957994580, 0.00319081054939),
        ("wfns", 0.823678861789, 0.00146991470882),
    ]:
        result = auc_interval(table[marker], y)
        assert (result.auc, result.se**2) == pytest.approx((auc, variance), abs=1e-11)
        assert result.method == "DeLong"
    result = auc_interval(table.ndka, y)
    assert (result.low, result.high) == pytest.approx((0.501244999, 0.722670990), abs=1e-8)
    for a, b, p in [
        ("wfns", "s100b", 0.0271757822292),
        ("wfns", "ndka", 0.00514557970691),
        ("ndka", "s100b", 0.164295175223),
    ]:
        assert compare_auc(table[a], table[b], y).p == pytest.approx(p, abs=1e-10)


@given(scored())
def test_delong_equals_the_matrix_of_pairs(data):
    a, y = data
    b = np.round(a + np.random.default_rng(0).normal(size=len(a)), 1)
    wins = pair_wins(a, y)
    assert auc_interval(a, y, ordered=False).se ** 2 == pytest.approx(delong_variance(wins), abs=1e-14)
    gaps = wins - pair_wins(b, y)
    assume(delong_variance(gaps) > 1e-20)
    result = compare_auc(a, b, y, ordered=False)
    assert (result.difference, result.se**2) == pytest.approx((gaps.mean(), delong_variance(gaps)))
    assert result.p == pytest.approx(2 * stats.norm.sf(abs(gaps.mean()) / result.se))
    assert (result.p < 0.05) == (result.low > 0 or result.high < 0)


def test_equal_units_give_a_t_interval_over_their_summed_terms():
    y = np.tile([0, 0, 1], 100)
    x = np.random.default_rng(0).normal(size=300) + y
    wins = pair_wins(x, y)
    sums = row_terms(wins, y).reshape(5, -1).sum(1)
    expected = stats.t.interval(0.9, 4, wins.mean(), np.sqrt(5 * sums.var(ddof=1)))
    blocks = auc_interval(x, y, ordered=True, level=0.9)
    groups = auc_interval(x, y, groups=np.repeat(list("edcba"), 60), level=0.9)
    assert (blocks.method, groups.method) == ("5 time blocks", "5 groups")
    np.testing.assert_allclose([[blocks.low, blocks.high], [groups.low, groups.high]], [expected] * 2)


def test_copies_of_a_row_in_its_own_group_add_nothing():
    x, y = drifting(rows=10)
    copied = auc_interval(np.tile(x, 7), np.tile(y, 7), groups=np.tile(np.arange(100), 7))
    assert copied.se == pytest.approx(auc_interval(x, y, ordered=False).se)


def test_unequal_groups_are_covered():
    rng, sizes = np.random.default_rng(0), [600, 200] + [25] * 8
    truth = auc_score(*drifting(slopes=rng.normal(1.2, 0.6, 20_000), rows=10))
    groups = np.repeat(np.arange(10), sizes)
    results = [
        auc_interval(*drifting(seed, rng.normal(1.2, 0.6, 10), sizes), groups=groups) for seed in range(300)
    ]
    assert np.mean([result.low <= truth <= result.high for result in results]) > 0.88


def test_drift_is_detected_unless_overruled():
    x, y = drifting()
    found, delong = auc_interval(x, y), auc_interval(x, y, ordered=False)
    assert (found.method, delong.method, delong.note) == ("5 time blocks", "DeLong", "")
    assert found.low == auc_interval(x, y, ordered=True).low < delong.low
    assert "Neighbouring rows" in str(found)
    assert compare_auc(x, np.sin(9 * x), y).method == "5 time blocks"


def test_independent_rows_seldom_set_off_the_test():
    methods = [auc_interval(*drifting(seed, [1], 400)).method for seed in range(300)]
    assert methods.count("DeLong") >= 291


@pytest.mark.parametrize("key", ["score", "falling score", "outcome", "outcome then score"])
def test_sorting_says_nothing_about_time(key):
    x, y = drifting()
    keys = {"score": [x], "falling score": [-x], "outcome": [y], "outcome then score": [x, -y]}
    order, expected = np.lexsort(keys[key]), auc_interval(x, y, ordered=False)
    x, y = np.append(x[order], [0, 9]), np.append(y[order], [np.nan, np.nan])
    result = auc_interval(x, y)
    assert result.method == "DeLong" and result.low == pytest.approx(expected.low)
    assert "sorted by" in result.note
    assert compare_auc(np.sin(x), x, y).method == compare_auc(x, np.sin(x), y).method == "DeLong"


def test_masked_rows_take_no_part_in_blocks_or_groups():
    x, y = drifting()
    padded = np.append(np.full(3000, np.nan), x), np.append(np.full(3000, np.nan), y)
    assert auc_interval(*padded) == auc_interval(x, y)
    groups = [*"abcd"] * 500
    assert auc_interval(*padded, groups=["e", None] * 1500 + groups) == auc_interval(x, y, groups=groups)


def test_a_subject_that_quits_early_still_gets_blocks():
    x, y = drifting()
    y[300:] = 0
    result = auc_interval(x, y, ordered=True)
    assert result.method == "5 time blocks" and result.low < result.auc < result.high


@pytest.mark.parametrize(
    ("y", "options", "reason"),
    [
        ([0, 0, 1, 0, 0, 0], {}, "only one positive"),
        ([1, 1, 1, 1, 1, 0], {}, "only one negative"),
        ([0, 1, 0, 1, 0, 1], {"groups": [*"aaabbb"]}, "three groups"),
        ([1, 1, 0, 0, 0, 0], {"groups": [*"aabbcd"]}, "positive rows lie in only 1 group"),
        ([0, 1, 0, 0, 1, 0], {"ordered": True}, "only 2 time blocks"),
    ],
)
def test_too_little_data_gives_the_auc_and_a_reason(y, options, reason):
    x = np.array([3, 1, 4, 6, 5, 9])
    single, paired = auc_interval(x, y, **options), compare_auc(x, -x, y, **options)
    assert single.auc == pair_wins(x, y).mean()
    assert np.isnan([single.low, single.high, paired.low, paired.high, paired.p]).all()
    assert reason in single.note and reason in paired.note and "no interval" in str(single)


def test_identical_groups_do_not_give_a_point():
    result = auc_interval([1, 3, 2, 4] * 3, [0, 0, 1, 1] * 3, groups=np.repeat([1, 2, 3], 4))
    assert np.isnan(result.low) and "same result" in result.note


@pytest.mark.parametrize(
    ("options", "pairs"), [({}, 20), ({"ordered": True}, 20), ({"groups": [*"abcde"] * 8}, 5)]
)
def test_a_perfect_ranking_gets_more_than_a_point(options, pairs):
    y = np.tile([0, 1], 20)
    x = y + np.linspace(0.1, 0.9, 40)
    least = stats.binomtest(pairs, pairs).proportion_ci().low
    perfect, backwards = auc_interval(x, y, **options), auc_interval(-x, y, **options)
    assert (perfect.auc, perfect.low, perfect.high) == (1, pytest.approx(least), 1)
    assert (backwards.auc, backwards.low, backwards.high) == (0, 0, pytest.approx(1 - least))
    both = compare_auc(x, y - x / 9, y, **options)
    assert both.p == 1 and both.low < 0 < both.high
    against_constant = compare_auc(x, np.full(40, 0.3), y, **options)
    assert (against_constant.low, against_constant.high) == pytest.approx((least - 0.5, 0.5))
    assert against_constant.p == pytest.approx(stats.binomtest(pairs, pairs).pvalue)


@pytest.mark.parametrize("options", [{}, {"ordered": False}, {"groups": np.arange(2000) % 7}])
def test_scores_that_rank_alike_do_not_differ(options):
    x, y = drifting()
    result = compare_auc(x, np.exp(x), y, **options)
    assert (result.difference, result.low, result.high, result.p) == (0, 0, 0, 1)
    assert "alike" in result.to_frame().note[0]
    constant = auc_interval(np.full(2000, 0.3), y, **options)
    assert (constant.low, constant.high) == (0.5, 0.5) and "same" in constant.note


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 95}, "level"),
        ({"ordered": "no"}, "ordered"),
        ({"groups": [1, 2]}, "groups has 2"),
        ({"groups": ["a", "b", np.nan, "c"]}, "blank on 1"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        auc_interval([1, 3, 2, 4], [0, 0, 1, 1], **options)


def test_mean_interval_agrees_with_scipy():
    values = [0.3, -0.1, 0.4, 0.25]
    test = stats.ttest_1samp(values, 0)
    expected = (np.mean(values), *test.confidence_interval(0.9), test.pvalue)
    assert mean_interval([*values, np.nan], 0.9) == pytest.approx(expected)
    np.testing.assert_equal(tuple(mean_interval([1, 2, np.nan])), (1.5, np.nan, np.nan, np.nan))
    assert np.isnan(mean_interval([])).all()
    assert mean_interval([0, 0, 0]) == (0, 0, 0, 1)


def test_holm_agrees_with_statsmodels():
    p = [0.04, 0.01, 0.011, 0.6, 0.7, 0.01]
    np.testing.assert_allclose(holm([np.nan, *p]), [np.nan, *multipletests(p, method="holm")[1]])
    assert holm([]).size == 0
