"""Tables on which the obvious split, prior or average gives a wrong answer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import metrics, model_selection
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import trialwise as tw


def with_ones(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns])


def patients(seed, count, width, gap):
    """Ten visits each. The outcome is the patient's, and so is most of each predictor."""
    rng, ids = np.random.default_rng(seed), np.repeat(np.arange(count), 10)
    X = rng.normal(size=(count, width))[ids] + 0.4 * rng.normal(size=(len(ids), width))
    X[:, 0] += gap * (ids % 2)
    return with_ones(X), ids % 2, ids


@pytest.mark.parametrize(
    "split",
    [
        *(None, tw.Blocks(3), tw.RandomFolds(), tw.Holdout(0.5), tw.Forecast()),
        *(model_selection.KFold(3, shuffle=True, random_state=0), model_selection.StratifiedKFold(3)),
    ],
    ids=lambda split: type(split).__name__,
)
def test_every_split_keeps_groups_whole(split):
    X, y, ids = patients(0, 22, 2, 1)
    trained = []

    class Spy(LogisticRegression):
        def fit(self, X, y):
            trained.append(set(X[:, 0]))
            return super().fit(X, y)

    cv = tw.cross_validate(Spy(), np.column_stack([ids, X]), y, split, groups=ids)
    assert not any(seen & set(ids[test]) for seen, test in zip(trained, cv.folds, strict=True))
    ours = tw.cross_validate(tw.StaticModel(), X, y, split, groups=ids)
    assert ours.by_group and all(map(np.array_equal, ours.folds, cv.folds))


def test_noise_that_identifies_patients_does_not_beat_chance():
    found = []
    for seed in range(25):
        X, y, ids = patients(seed, 20, 5, 0)
        leaky, whole = (
            tw.cross_validate(tw.StaticModel(), X, y, tw.RandomFolds(), groups=g) for g in (None, ids)
        )
        found.append([leaky.auc, whole.auc, whole.interval.low > 0.5])
    leaky, whole, beats_chance = np.mean(found, axis=0)
    assert leaky > 0.7 and abs(whole - 0.5) < 0.06 and beats_chance <= 0.08


def test_an_outcome_that_is_the_patients_is_scored_between_patients():
    X, y, ids = patients(1, 60, 1, 1.2)
    cv = tw.cross_validate(tw.StaticModel(), X, y, tw.Groups(ids))
    assert cv.auc == pytest.approx(metrics.roc_auc_score(y, X[:, 1]), abs=0.02)
    assert cv.interval.method == "60 groups" and np.isnan(cv.within_group_auc)


def test_a_predictor_of_the_site_is_scored_between_sites():
    rng, site = np.random.default_rng(2), np.repeat(np.arange(12), 80)
    dose = np.linspace(-2, 2, 12)[site]
    y = rng.random(960) < expit(1.3 * dose)
    cv = tw.cross_validate(tw.StaticModel(), with_ones(dose), y, tw.Groups(site))
    assert cv.auc == pytest.approx(metrics.roc_auc_score(y, dose), abs=0.02)
    assert cv.within_group_auc == pytest.approx(0.5) and "Within-group AUC 0.500" in repr(cv)


def test_the_within_group_auc_counts_pairs_of_one_group():
    rng = np.random.default_rng(3)
    x, site = rng.normal(size=200).round(1), rng.integers(5, size=200)
    y = rng.random(200) < expit(x + site - 2)
    cv = tw.cross_validate(tw.StaticModel(), with_ones(x), y, tw.Groups(site))
    pairs = np.outer(y, ~y) & np.equal.outer(site, site)
    assert cv.within_group_auc == pytest.approx(np.sign(np.subtract.outer(x, x))[pairs].mean() / 2 + 0.5)


@pytest.mark.parametrize("origin", [2020, 1.7e9])
@pytest.mark.parametrize(
    "model", [tw.StaticModel(), tw.LapseModel(), tw.DynamicModel()], ids=lambda m: m.name
)
def test_a_far_origin_crushes_no_slope(model, origin):
    rng = np.random.default_rng(4)
    x = rng.integers(-5, 6, 1000).astype(float)
    y = rng.random(1000) < expit(0.3 * x)
    near, far = (model.fit(with_ones(x + shift), y) for shift in (0, origin))
    assert (
        far.mean_weights[1] == pytest.approx(near.mean_weights[1], abs=0.002) and near.mean_weights[1] > 0.25
    )
    held_out = [tw.cross_validate(model, with_ones(x + shift), y).scores for shift in (0, origin)]
    assert_allclose(*held_out, atol=0.01 if model.needs_order else 1e-6)


def test_a_full_set_of_indicators_loses_one():
    rng = np.random.default_rng(5)
    levels = np.eye(3)[rng.integers(3, size=300)]
    y = rng.random(300) < levels @ [0.2, 0.5, 0.7]
    fit = tw.StaticModel().fit(with_ones(levels), y)
    assert "'x3' is a sum of multiples of 'x0', 'x1'" in fit.notes[0]
    assert fit.intervals().loc["x3", ["weight", "low", "p"]].isna().all()
    assert_allclose(fit.weights[:3], tw.fit_static(with_ones(levels[:, :2]), y), atol=1e-8)


@pytest.mark.parametrize("case", ["rare reference", "joint separation"])
def test_weights_that_the_prior_sets_are_marked(case):
    rng = np.random.default_rng(6)
    x, y = rng.normal(size=(300, 3)), rng.random(300) < 0.5
    if case == "rare reference":  # The level without a column has two rows, and both are negative.
        x[:, :2], y[:2] = np.eye(3)[np.append([2, 2], rng.integers(2, size=298))][:, :2], False
    else:
        y = x[:, 0] + x[:, 1] > 0
    fit = tw.StaticModel().fit(with_ones(x), y)
    table = fit.intervals().loc[["x1", "x2"]]
    assert table["set_by_prior"].all() and table[["low", "p"]].isna().all(axis=None)
    assert "The prior, more than the outcomes" in fit.notes[-1]
    assert not tw.StaticModel().fit(with_ones(x[:, 2]), y).prior_set.any()


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(7)
    X = rng.normal(size=(240, 2))
    return X, (rng.random(240) < expit(1.5 * X[:, 0])).astype(float)


def test_repeated_folds_average_probabilities(rows):
    X, y = rows
    tree = DecisionTreeClassifier(random_state=0)
    splitter, total = model_selection.RepeatedKFold(n_splits=3, n_repeats=4, random_state=0), np.zeros(240)
    for train, test in splitter.split(X):
        total[test] += tree.fit(X[train], y[train]).predict_proba(X[test])[:, 1]
    assert_allclose(tw.cross_validate(tree, X, y, splitter).scores, total / 4, atol=1e-12)


def test_a_stacked_classifier(rows):
    stack, splitter = StackingClassifier([("line", LogisticRegression())], cv=2), model_selection.KFold(3)
    (X, y), cv = rows, tw.cross_validate(stack, *rows, splitter)
    for train, test in splitter.split(X):
        assert_allclose(cv.scores[test], stack.fit(X[train], y[train]).predict_proba(X[test])[:, 1])


def test_a_predefined_split_numbers_masked_rows_too(rows):
    X, y, fold = rows[0], np.where(np.arange(240) % 7 == 0, np.nan, rows[1]), np.arange(240) % 4 - 1
    cv = tw.cross_validate(tw.StaticModel(), X, y, model_selection.PredefinedSplit(fold))
    for k, test in enumerate(cv.folds):
        assert_array_equal(test, np.flatnonzero((fold == k) & ~np.isnan(y)))
    assert len(cv.folds) == 3 and np.isnan(cv.scores[fold < 0]).all()
