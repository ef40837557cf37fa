import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive_metrics import pair_wins, scored
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from trialwise.errors import InputError, TrialwiseWarning
from trialwise.metrics.auc import auc_score
from trialwise.metrics.buckets import bucketed_half_pairs
from trialwise.metrics.curves import average_precision, partial_auc, roc_curve
from trialwise.metrics.intervals import auc_interval
from trialwise.metrics.probabilities import brier_score, calibration_curve, log_loss
from trialwise.metrics.thresholds import accuracy, best_threshold, threshold_table

pytestmark = pytest.mark.filterwarnings("error")

SCORES, Y = [10, 40, 35, 80], [0, 0, 1, 1]
AUCS = {
    "pairs": auc_score,
    "weighted": lambda scores, y: auc_score(scores, y, np.ones(len(y))),
    "trapezoids": lambda scores, y: roc_curve(scores, y).area,
    "placements": lambda scores, y: auc_interval(scores, y).auc,
}
every_auc = pytest.mark.parametrize("auc", AUCS.values(), ids=AUCS)
OTHERS = [average_precision, partial_auc, threshold_table, best_threshold, accuracy, brier_score, log_loss]
every_metric = pytest.mark.parametrize("metric", [*AUCS.values(), *OTHERS, calibration_curve])


@every_auc
@pytest.mark.filterwarnings("ignore:Every score is 0 or 1")
@given(scored())
def test_equals_counting_every_pair_in_any_row_order(auc, data):
    scores, y = data
    assert auc(scores, y) == pytest.approx(pair_wins(scores, y).mean(), abs=1e-13)
    assert auc(scores[::-1], y[::-1]) == auc(scores, y)


@given(scored(awkward=False))
def test_weights_agree_with_scikit_learn(data):
    scores, y = data
    weights, seen = np.random.default_rng(0).lognormal(size=len(y)), ~np.isnan(y)
    expected = roc_auc_score(y[seen], scores[seen], sample_weight=weights[seen])
    for scale in (1, 1e-200, 1e200):
        assert auc_score(scores, y, scale * weights) == pytest.approx(expected, abs=1e-13)


def test_weight_zero_removes_a_row_and_weight_k_repeats_it():
    rng = np.random.default_rng(0)
    scores, y, weights = rng.integers(40, size=60) / 7, rng.integers(2, size=60), rng.integers(4, size=60)
    repeated = np.repeat(scores, weights), np.repeat(y, weights)
    scores[np.argmin(weights)] = np.nan
    assert auc_score(scores, y, weights) == pytest.approx(auc_score(*repeated), abs=1e-14)
    pd.testing.assert_frame_equal(roc_curve(scores, y, weights).to_frame(), roc_curve(*repeated).to_frame())


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_bad_weights_are_refused_unless_masked(weight):
    with pytest.raises(InputError, match=r"weights must be finite.*1 row"):
        auc_score(SCORES, Y, [1, weight, 1, 1])
    assert auc_score(SCORES, [0, np.nan, 1, 1], [1, weight, 1, 1]) == 1


@every_auc
@pytest.mark.parametrize(
    ("scores", "y", "expected"),
    [
        ([0.2, 0.4, 0.5, 0.6, 0.8], [0, 1, 0, 1, 0], 0.5),
        ([1e-10, 0, 0], [1, 0, 0], 1),
        ([98.0, 99.0, 100.0], [0, 0, 1], 1),
        ([0.9, 0.6, 0.65, 0.2], Y, 0.25),
        ([-0.0, 0.0, 2.0], [1, 0, 1], 0.75),
        ([-np.inf, np.inf, np.inf, np.inf], Y, 0.75),
    ],
)
def test_known_values(auc, scores, y, expected):
    assert auc(scores, y) == expected


@every_auc
@pytest.mark.parametrize("kind", [np.array, list, pl.Series, lambda values: pd.Series(values, dtype="Int64")])
@pytest.mark.parametrize("offset", [0, 2**62, -(2**62)])
def test_large_integers_stay_distinct(auc, kind, offset):
    scores = [offset + score for score in SCORES]
    assert auc(kind(scores), Y) == 0.75
    if kind is not np.array:
        assert auc(kind([*scores, None]), [*Y, np.nan]) == 0.75


@every_auc
@pytest.mark.parametrize(
    "y",
    [
        [-1, -1, 1, 1, np.nan],
        ["No", "no ", "YES", "yes", ""],
        [False, False, True, True, None],
        np.float32([*Y, np.nan]),
        np.ma.array([*Y, 7], mask=[0, 0, 0, 0, 1]),
        pd.Series([*Y, None], dtype="boolean"),
        pd.Series([*Y, None], dtype="Int8"),
        pl.Series([False, False, True, True, None]),
    ],
)
def test_every_form_of_masked_outcome(auc, y):
    assert auc(np.float32([*SCORES, np.nan]), y) == 0.75
    assert auc(pd.Series([*SCORES, None], dtype="Float64"), y) == 0.75


@every_auc
@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "i8", "f2", ">f8", "g", "O"])
def test_any_dtype_and_layout_is_read_and_left_unchanged(auc, dtype):
    table = np.array([SCORES, Y], dtype="f8" if dtype == "?" else dtype).T.copy()
    table.flags.writeable = False
    assert auc(table[:, :1], table[:, 1].astype(dtype)) == 0.75
    assert table.T.tolist() == [SCORES, Y]


@every_auc
@pytest.mark.parametrize("dtype", [bool, int, float])
def test_labels_in_place_of_scores_warn(auc, dtype):
    with pytest.warns(TrialwiseWarning, match="labels"):
        assert auc(np.array([0, 1, 1, 1], dtype), Y) == 0.75
    assert auc([0, 0.5, 1, 0, 0.5, 1], [0, 0, 0, 1, 1, 1]) == 0.5


@every_auc
@pytest.mark.parametrize(
    ("label", "reason"), [(1, "every row is positive"), (0, "every row is negative"), (np.nan, "No row has")]
)
def test_one_outcome_gives_nan_and_says_why(auc, label, reason):
    with pytest.warns(TrialwiseWarning, match=reason):
        assert np.isnan(auc(SCORES, [label] * 4))


@every_metric
@pytest.mark.parametrize(
    ("scores", "y", "message"),
    [
        (Y, [0.1, 0.4, 0.35, 0.8], "swapped"),
        (np.array(Y, float), np.array(SCORES), "swapped"),
        (["no", "no", "yes", "yes"], [0.1, 0.4, 0.35, 0.8], "swapped"),
        ([0.1, 0.4, 0.35, 0.8], [1, 1, 2, 2], "'1', '2'.*positive="),
        ([0, 1, 1, 1], [1, 1, 2, 2], "'1', '2'.*positive="),
        ([0.1, 0.4, 0.35, 0.8], ["Good", "Good", "Poor", "Poor"], "'Good', 'Poor'"),
        ([0.1, np.nan, 0.35, np.nan], Y, "NaN on 2 rows"),
        ([0.1, 0.4, 0.35], Y, "has 3, y has 4"),
        (np.zeros((4, 2)), Y, r"\(4, 2\)"),
        (["a", "b", "c", "d"], Y, "must hold numbers"),
        ([], [], "empty"),
    ],
)
def test_bad_input_names_its_cause(metric, scores, y, message):
    with pytest.raises(InputError, match=message):
        metric(scores, y)


@pytest.mark.parametrize("distinct", [3, 2040, 2041, 2042, 2043, 10**6])
def test_many_rows_give_the_same_whether_counted_or_sorted(distinct):
    rng = np.random.default_rng(0)
    scores = rng.choice([*rng.normal(size=distinct), 0.0, -0.0, 9.0, -9.0, np.inf, -np.inf], 60_000)
    y = np.where(rng.random(60_000) < 0.1, np.nan, scores + rng.normal(size=60_000) > 0.5)
    ranks, seen = np.unique(scores, return_inverse=True)[1], ~np.isnan(y)
    assert auc_score(scores, y) == auc_interval(scores, y).auc
    assert auc_score(scores, y) == pytest.approx(roc_auc_score(y[seen], ranks[seen]), abs=1e-13)
    np.testing.assert_array_equal(roc_curve(scores, y), roc_curve(scores, y, np.ones(60_000)))
    with pytest.raises(InputError, match="NaN on 1 row"):
        auc_score(np.append(scores, np.nan), np.append(y, 1))
    with pytest.raises(InputError, match="labels"):
        auc_score(np.append(scores, 0), np.append(y, 2))


SPREADS = {
    "normal": (lambda z: z, True),
    "probabilities": (lambda z: expit(2 * z - 2), True),
    "far from zero": (lambda z: 1e12 + z, True),
    "denormal": (lambda z: z * 1e-320, True),
    "rounded": (lambda z: z.round(1), True),
    "finely rounded": (lambda z: z.round(3), True),
    "a few infinite": (lambda z: np.where(np.abs(z) > 3, z * np.inf, z), True),
    "rounded or infinite": (lambda z: np.where(np.abs(z) > 2, z * np.inf, z.round(1)), False),
    "half at zero": (lambda z: np.maximum(z, 0), False),
    "skewed": (lambda z: np.exp(30 * z), False),
    "vast": (lambda z: z * 1e307, False),
    "constant": (lambda z: 0 * z + 2, False),
}


@pytest.mark.parametrize("rate", [0.1, 0.8])
@pytest.mark.parametrize("spread", SPREADS)
def test_buckets_count_every_pair_or_leave_it_to_the_sort(spread, rate):
    rng, (transform, bucketed) = np.random.default_rng(0), SPREADS[spread]
    y = rng.random(3000) < rate
    scores = transform(rng.normal(0.5 * y))
    half_pairs = np.sum(scores[y, None] > scores[~y]) + np.sum(scores[y, None] >= scores[~y])
    assert bucketed_half_pairs(scores[~y], scores[y]) == (half_pairs if bucketed else None)
    assert auc_score(scores, y) == half_pairs / (2 * y.sum() * (~y).sum())


@given(st.lists(st.floats(allow_nan=False), min_size=2, max_size=40), st.integers(1, 200), st.integers(0, 99))
def test_buckets_are_never_wrong_on_any_floats(values, n_few, seed):
    rng = np.random.default_rng(seed)
    few, many = rng.choice(values[1:], n_few), rng.choice(values, 2000)
    half_pairs = np.sum(few[:, None] > many) + np.sum(few[:, None] >= many)
    assert bucketed_half_pairs(many, few) in (half_pairs, None)


def test_counts_are_exact_on_40_million_float32_rows():
    scores, y = np.tile(np.float32([0.1, 0.4, 0.35, 0.8]), 10**7), np.tile(np.array(Y, bool), 10**7)
    scores[0] = 0.9  # One negative passes every positive, which float32 sums would not notice.
    assert auc_score(scores, y) == (3 * 10**14 - 2 * 10**7) / (4 * 10**14)
    assert threshold_table(scores, y).fp.tolist() == [1, 1, 10**7 + 1, 10**7 + 1, 2 * 10**7]


def test_float32_weights_are_summed_in_float64():
    weights = np.float32([4e7, 1, 4e7, 1])
    assert auc_score(SCORES, Y, weights) == pytest.approx(1 - 4e7 / (4e7 + 1) ** 2, abs=1e-14)
    assert threshold_table(SCORES, Y, weights=weights).tp.iloc[-1] == 40_000_001


def test_ranking_does_not_load_pandas():
    code = """
import sys
from trialwise.metrics import auc, curves, intervals
for metric in (auc.auc_score, curves.roc_curve, intervals.auc_interval):
    metric([1, 3, 2, 4], [-1, -1, 1, 1])
assert not {"pandas", "scipy.stats"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
