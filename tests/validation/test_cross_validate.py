import numpy as np
import pandas as pd
import pytest
from naive_models import drifting_problem
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logit
from sklearn import metrics, model_selection
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import trialwise as tw

MODELS = [tw.StaticModel(), tw.DynamicModel()]


def course_mouse(archetype, seed):
    table = tw.make_mouse(archetype, seed=seed).table
    return tw.build_design_matrix(table)[0], table["bout_start"].to_numpy().astype(float)


def test_the_course_numbers_to_the_digit():
    X, y = course_mouse("visual", 0)
    scores, folds = tw.predict_prob(tw.fit_static(X, y), X), tw.cross_val_auc(X, y, n_folds=5)
    assert f"{y.mean():.1%} {1 - y.mean():.1%} {tw.auc_score(scores, y):.3f}" == "17.9% 82.1% 0.880"
    assert f"{folds.mean():.3f} ± {folds.std():.3f}" == "0.870 ± 0.019"


def test_drift_closes_the_gap_on_dynamic_mice_and_costs_little_on_static_ones():
    def means(mice):
        return [np.mean([tw.cross_validate(model, *mouse).auc for mouse in mice]) for model in MODELS]

    static, dynamic = means(
        [course_mouse(kind, s) for kind in ("visual", "timing", "mixed") for s in range(6)]
    )
    assert f"{static:.3f}" == "0.848" and abs(dynamic - static) < 0.005
    static, dynamic = means([course_mouse("dynamic", seed) for seed in range(18)])
    assert f"{static:.3f}" == "0.718" and dynamic >= 0.770


@pytest.fixture(scope="module")
def data():
    return drifting_problem(0, 1003, sigma=0.06)


@pytest.mark.parametrize("model", MODELS)
def test_matches_a_plain_loop(model, data):
    X, y = data
    cv, expected, aucs = tw.cross_validate(model, X, y), np.empty(len(y)), []
    for block in np.array_split(np.arange(len(y)), 5):
        hidden = y.copy()
        hidden[block] = np.nan
        expected[block] = tw.predict_prob(model.fit(X, hidden).weights, X)[block]
        scored = block[~np.isnan(y[block])]
        aucs.append(metrics.roc_auc_score(y[scored], expected[scored]))
    assert_allclose(cv.scores, expected, atol=1e-9)
    assert_allclose(cv.fold_auc, aucs)
    assert cv.auc == pytest.approx(np.mean(aucs))
    assert cv.pooled_auc == pytest.approx(metrics.roc_auc_score(y[y == y], expected[y == y]))
    assert cv.log_likelihood == pytest.approx(-metrics.log_loss(y[y == y], expected[y == y], normalize=False))
    assert cv.to_frame()["n"].sum() == cv.n_test == np.sum(y == y)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("block", [0, 2, 4])
def test_a_blocks_outcomes_never_reach_its_predictions(model, data, block):
    X, y = data
    rows, changed = np.array_split(np.arange(len(y)), 5)[block], y.copy()
    changed[rows] = np.random.default_rng(0).choice([0, 1, np.nan], len(rows))
    before, after = (
        tw.cross_validate(model, X, z, sessions=np.arange(1003) // 150).scores for z in (y, changed)
    )
    assert_array_equal(before[rows], after[rows])
    assert np.abs(before - after).max() > 0.01


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("t", [201, 402, 555, 1001])
def test_a_forecast_never_sees_the_future(model, data, t):
    X, y = data
    changed = np.concatenate([y[:t], 1 - np.nan_to_num(y[t:])])
    before, after = (tw.cross_validate(model, X, z, tw.Forecast(5)).scores for z in (y, changed))
    assert_array_equal(before[: t + 1], after[: t + 1])
    assert before[t + 1] != after[t + 1]
    assert np.isnan(before[:201]).all() and np.isfinite(before[201:]).all()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("split", [tw.Blocks(), tw.Forecast()])
def test_a_centred_event_seen_only_in_the_test_block_gets_no_wild_prediction(model, split, data):
    X, y = data
    event = (np.arange(len(y)) == 900).astype(float)
    cv = tw.cross_validate(model, np.column_stack([X, event - event.mean()]), y, split)
    assert cv.logits[900] == pytest.approx(tw.cross_validate(model, X, y, split).logits[900], abs=4)


def test_saturated_probabilities_are_ranked_on_logits():
    x = np.tile(np.concatenate([np.linspace(-1, 1, 40), [200, 300]]), 5)
    y = np.tile(np.concatenate([np.linspace(-1, 1, 40) > 0, [True, True]]), 5).astype(float)
    y[40] = 0
    cv = tw.cross_validate(tw.StaticModel(), x, y)
    assert cv.scores[40] == cv.scores[41] == 1
    assert cv.fold_auc[0] == pytest.approx(metrics.roc_auc_score(y[:42], x[:42]))


def test_a_fold_with_one_outcome_is_counted_and_left_out(data):
    X, y = data
    cv = tw.cross_validate(tw.StaticModel(), X, np.where(np.arange(1003) < 201, 0, y))
    assert cv.folds_left_out == 1 and cv.auc == pytest.approx(cv.fold_auc[1:].mean())
    assert cv.interval.method == "4 folds" and "1 fold lacked" in repr(cv)
    with pytest.warns(tw.TrialwiseWarning, match="No fold holds both"):
        assert np.isnan(tw.cross_val_auc(X[:1000], np.arange(1000) < 400)).all()


def test_intervals_and_differences_over_folds(data):
    static, dynamic = (tw.cross_validate(model, *data) for model in MODELS)
    assert 0 < static.noise_share < 0.2 and 0 < dynamic.noise_share < 0.2

    def shared(*results):
        return np.sqrt(1 + 1.5 * max(cv.noise_share for cv in results))

    half = stats.t.ppf(0.975, 4) * stats.sem(static.fold_auc) * shared(static) / static.auc / (1 - static.auc)
    assert_allclose(logit(list(static.interval)), logit(static.auc) + np.array([-half, half]))
    assert dynamic.interval.se == pytest.approx(1.5 * stats.sem(dynamic.fold_auc) * shared(dynamic))
    added = 1.25 * stats.sem(dynamic.fold_auc) ** 2
    gain = tw.compare_cv(dynamic, static).se / shared(dynamic, static)
    assert gain**2 == pytest.approx(stats.sem(dynamic.fold_auc - static.fold_auc) ** 2 + added)
    narrow = tw.cross_validate(tw.StaticModel(), data[0][:, :2], data[1])
    paired, expected = tw.compare_cv(static, narrow), stats.ttest_rel(static.fold_auc, narrow.fold_auc)
    assert paired.difference / paired.se * shared(static, narrow) == pytest.approx(expected.statistic)
    with pytest.raises(tw.InputError, match="same outcomes and folds"):
        tw.compare_cv(static, tw.cross_validate(tw.StaticModel(), *data, tw.RandomFolds(5)))


def test_a_holdout_takes_its_interval_from_the_rows(data):
    X, y = data
    cv, other = (tw.cross_validate(tw.StaticModel(), design, y, tw.Holdout()) for design in (X, X[:, :2]))
    tested = np.where(np.isnan(cv.scores), np.nan, y)
    assert 1 < cv.interval.se / tw.auc_interval(cv.scores, tested).se < 1.15
    assert 1 < tw.compare_cv(cv, other).se / tw.compare_auc(cv.scores, other.scores, tested).se < 1.6


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.KFold(4),
        model_selection.StratifiedKFold(4, shuffle=True, random_state=0),
        model_selection.ShuffleSplit(3, random_state=0),
        model_selection.TimeSeriesSplit(3),
    ],
)
def test_scikit_learn_models_and_splitters(model, splitter, data):
    X, y = data
    cv = tw.cross_validate(model, X, y, splitter)
    assert_allclose(
        cv.fold_auc,
        model_selection.cross_val_score(model, X[y == y], y[y == y], cv=splitter, scoring="roc_auc"),
    )
    assert cv.interval.low < cv.auc < cv.interval.high
    assert not hasattr(model, "coef_")


def test_a_pipeline_on_text_columns_shares_our_folds(data):
    X, y = data
    table = pd.DataFrame({"event": np.where(X[:, 1], "on", "off"), "x": X[:, 2]}, index=np.arange(1003)[::-1])
    encode = make_column_transformer((OneHotEncoder(), ["event"]), remainder="passthrough")
    theirs = tw.cross_validate(make_pipeline(encode, LogisticRegression(C=1e4)), table, y)
    ours = tw.cross_validate(tw.StaticModel(), X, y)
    assert_allclose(theirs.scores[y == y], ours.scores[y == y], atol=2e-3)
    assert abs(tw.compare_cv(theirs, ours).difference) < 1e-3


def test_groups(data):
    X, y = data
    labels = np.arange(1003) % 6
    ours = tw.cross_validate(tw.StaticModel(), X, y, tw.Groups(labels))
    theirs = tw.cross_validate(tw.StaticModel(), X, y, model_selection.LeaveOneGroupOut(), groups=labels)
    assert_array_equal(ours.scores, theirs.scores)
    assert_allclose(list(ours.interval), list(theirs.interval))
    for split in (tw.Groups(labels), model_selection.GroupKFold(3)):
        with pytest.raises(tw.InputError, match="no weights for a group"):
            tw.cross_validate(tw.DynamicModel(), X, y, split, groups=labels)


@pytest.mark.parametrize(
    ("model", "split"),
    [(tw.StaticModel, None), ("static", None), (tw.StaticModel(), 5), (tw.StaticModel(), "blocks")],
)
def test_things_that_are_not_models_or_splits(model, split, data):
    with pytest.raises(tw.InputError, match="must be"):
        tw.cross_validate(model, *data, split)
