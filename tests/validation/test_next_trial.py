"""Whole sessions, forecasts and bits, for every model."""

import numpy as np
import pytest
from naive_states import choices, filtered
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.model_selection import PredefinedSplit
from sklearn.naive_bayes import GaussianNB

import trialwise as tw

MODELS = [tw.StaticModel(), tw.LapseModel(), tw.DynamicModel(), tw.SwitchingModel(2), tw.SwitchingModel(3)]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)


@pytest.fixture(scope="module")
def data():
    X, y, sessions, _ = choices(0, 800)
    y[::13] = np.nan
    return X, y, sessions


@every_model
@pytest.mark.parametrize("split", [tw.WholeSessions(3), tw.Forecast(3)], ids=str)
@pytest.mark.parametrize("t", [300, 345, 533, 799])
def test_no_outcome_reaches_its_own_prediction_or_an_earlier_one(model, split, t, data):
    X, y, sessions = data
    start, end, changed = t // 100 * 100, t // 100 * 100 + 100, y.copy()
    changed[t:end] = 1 - np.nan_to_num(y[t:end])
    changed[t + 1 : end : 5] = np.nan
    before, after = (tw.cross_validate(model, X, z, split, sessions=sessions).logits for z in (y, changed))
    assert np.isfinite(before[start:end]).all()
    assert_array_equal(before[start : t + 1], after[start : t + 1])
    assert not np.array_equal(before, after, equal_nan=True) or (t == 799 and split.sees == "all")


@pytest.mark.parametrize("model", [tw.DynamicModel(sigma=0.05), tw.SwitchingModel(2)])
def test_a_held_out_session_is_predicted_from_its_own_past_alone(model, data):
    X, y, sessions = data
    split, changed = tw.WholeSessions(assignment=sessions // 2), y.copy()
    changed[250] = 1 - y[250]
    before, after = (tw.cross_validate(model, X, z, split, sessions=sessions).logits for z in (y, changed))
    assert before[251] != after[251]
    assert_array_equal(before[300:400], after[300:400])


def test_a_switching_model_filters_each_held_out_session(data):
    X, y, sessions = data
    model, fold = tw.SwitchingModel(2, starts=4), sessions % 2
    cv = tw.cross_validate(model, X, y, tw.WholeSessions(assignment=fold), sessions=sessions)
    for held in (fold == 0, fold == 1):
        fit = model.fit(X, np.where(held, np.nan, y), sessions)
        expected = filtered(X, y, sessions, fit.weights, fit.transitions, fit.initial)
        assert_allclose(cv.scores[held], expected[held], atol=1e-6)


def test_bits_are_the_gain_over_a_coin_at_the_training_rate(data):
    X, y, sessions = data
    static, cv = (tw.cross_validate(m, X, y, tw.WholeSessions(), sessions=sessions) for m in MODELS[:2])
    coin = np.empty(len(y))
    for test in cv.folds:
        coin[test] = np.nanmean(np.delete(y, test))
    own, other, base = (np.log2(y * p + (1 - y) * (1 - p)) for p in (cv.scores, static.scores, coin))
    assert cv.bits == pytest.approx(np.nanmean(own - base))
    gain = tw.compare_cv(cv, static, measure="bits")
    assert gain.difference == pytest.approx(np.nanmean(own - other)) and gain.method == "8 sessions"
    by_session = np.nanmean((own - other).reshape(8, 100), axis=1)
    assert gain.se == pytest.approx(stats.sem(by_session), rel=0.05) and round(gain.degrees) == 7


def test_bits_see_over_confidence_that_the_auc_misses():
    X, y, *_ = choices(1, 1000, [0, 1])
    once, echoed = (tw.cross_validate(GaussianNB(), X[:, [1] * n], y) for n in (1, 6))
    assert abs(once.auc - echoed.auc) < 1e-3 and tw.compare_cv(once, echoed, measure="bits").low > 0.2


@pytest.mark.parametrize(("n_sessions", "sizes"), [(2, [1, 1]), (3, [1, 1, 1]), (12, [2, 2, 2, 3, 3])])
def test_sessions_are_dealt_whole_and_evenly(n_sessions, sizes):
    sessions = np.repeat(np.arange(n_sessions), 1 + np.arange(n_sessions))
    folds = list(tw.WholeSessions(5).folds(np.zeros(len(sessions)), sessions))
    assert sorted(len(set(sessions[fold.test])) for fold in folds) == sizes
    assert_array_equal(np.sort(np.concatenate([fold.test for fold in folds])), np.arange(len(sessions)))
    assert not any(set(sessions[fold.test]) & set(sessions[fold.train]) for fold in folds)


@pytest.mark.parametrize(
    ("sessions", "assignment", "message"),
    [
        (None, None, "needs sessions="),
        (np.zeros(800), None, "needs (sessions=|at least two)"),
        (np.arange(800) // 100, np.arange(800) // 150, "the same fold"),
        (np.arange(800) // 100, np.zeros(800), "in different folds"),
        (np.arange(800) // 100, [0, 1], "assignment"),
    ],
)
def test_bad_sessions_are_refused(sessions, assignment, message, data):
    with pytest.raises(tw.InputError, match=message):
        tw.cross_validate(MODELS[0], *data[:2], tw.WholeSessions(assignment=assignment), sessions=sessions)


@every_model
@pytest.mark.parametrize("split", [tw.Blocks(3), tw.RandomFolds(3), tw.Holdout()], ids=str)
def test_every_model_runs_under_the_splits_that_mask_rows(model, split, data):
    X, y, sessions = data
    cv = tw.cross_validate(model, X, y, split, sessions=sessions)
    changed = y.copy()
    changed[cv.folds[0]] = 1 - y[cv.folds[0]]
    fixed = PredefinedSplit(np.isin(np.arange(800), cv.folds[0]) - 1)  # Stratified folds would move.
    before, after = (tw.cross_validate(model, X, z, fixed, sessions=sessions).logits for z in (y, changed))
    assert cv.auc > 0.65 and np.isfinite(cv.bits)
    assert_array_equal(before, after)


@every_model
@pytest.mark.parametrize("case", ["blank session", "single trials", "perfect"])
def test_awkward_sessions_are_scored(model, case, data):
    X, y, sessions = data
    y = {"blank session": np.where(sessions % 4 == 0, np.nan, y), "perfect": X[:, 1] > 0}.get(case, y)
    sessions = np.arange(800) if case == "single trials" else sessions
    cv = tw.cross_validate(model, X, y, tw.WholeSessions(), sessions=sessions)
    assert (
        cv.n_test == np.sum(~np.isnan(y)) and max(0, cv.bits_interval.low) < cv.bits < cv.bits_interval.high
    )


@pytest.mark.parametrize("model", [tw.LapseModel(), tw.SwitchingModel(2)], ids=lambda model: model.name)
def test_a_model_without_evidence_is_ablated_by_bits(model):
    X, y, sessions, _ = choices(2, 1500, [[0, 4, 0], [1.5, 0.3, 0]])
    found = tw.ablate(model, X, y, ["bias", "stimulus", "noise"], sessions=sessions)
    full, without = (
        tw.cross_validate(model, design, y, tw.WholeSessions(), sessions=sessions) for design in (X, X[:, :2])
    )
    assert found.bits_loss["noise"].value == pytest.approx(full.bits - without.bits, abs=1e-4)
    assert found.bits_loss["stimulus"].low > 0 and found.bits_loss["noise"].low < 0
    assert np.isnan(found.index["stimulus"]) and "bits_loss" in repr(found)
