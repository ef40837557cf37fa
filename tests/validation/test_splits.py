import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import trialwise as tw


def outcomes(seed, n_rows):
    y = np.random.default_rng(seed).choice([0, 0, 0, 1, np.nan], n_rows)
    return np.concatenate([[0, 1] * 5, y])


@given(st.integers(0, 999), st.integers(0, 200), st.integers(2, 10))
def test_folds_partition_the_rows(seed, n_rows, n_folds):
    y = outcomes(seed, n_rows)
    labels = np.arange(len(y)) % 13
    for split, rows in [
        (tw.Blocks(n_folds), np.arange(len(y))),
        (tw.RandomFolds(n_folds, seed), np.flatnonzero(y == y)),
        (tw.Groups(labels, n_folds), np.flatnonzero(y == y)),
    ]:
        folds = list(split.folds(y))
        assert len(folds) == n_folds
        assert_array_equal(np.sort(np.concatenate([fold.test for fold in folds])), rows)
        assert not any(fold.train[fold.test].any() for fold in folds)


@given(st.integers(0, 999), st.integers(0, 200))
def test_random_folds_are_stratified(seed, n_rows):
    y = outcomes(seed, n_rows)
    counts = [[np.sum(y[fold.test] == k) for k in (0, 1)] for fold in tw.RandomFolds(7, seed).folds(y)]
    assert np.ptp(counts, axis=0).max() <= 1


def test_groups_stay_whole_whatever_the_row_order():
    rng = np.random.default_rng(0)
    labels = rng.choice([f"mouse {k}" for k in range(25)], 300)
    held = [
        [set(order[fold.test]) for fold in tw.Groups(order).folds(np.zeros(300))]
        for order in (labels, rng.permutation(labels))
    ]
    assert held[0] == held[1] and len(held[0]) == 10 and sum(map(len, held[0])) == 25


def test_holdout_follows_its_recipe():
    (fold,) = tw.Holdout(0.25, seed=74).folds(np.zeros(1231))
    assert set(np.flatnonzero(fold.train)) == set(np.random.default_rng(74).permutation(1231)[:923])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tw.Blocks(1), "2 or more"),
        (lambda: tw.Blocks(11), "10 rows cannot be split"),
        (lambda: tw.RandomFolds(2, seed=-1), "seed"),
        (lambda: tw.Holdout(25), "between 0 and 1"),
        (lambda: tw.Groups([1] * 10), "two groups"),
        (lambda: tw.Groups([1, 2]), "rows differ"),
    ],
)
def test_bad_splits(make, message):
    with pytest.raises(tw.InputError, match=message):
        list(make().folds(np.zeros(10)))
