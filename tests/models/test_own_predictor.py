"""A model that uses history defines one method, and every way of predicting follows from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import trialwise as tw

STAY = 2.5
N_DAYS = 8
N_TRIALS = 100


@dataclass(frozen=True, eq=False)
class RepeatsItself(tw.Predictor):
    stay: float
    last: float  # The last outcome that was fitted.

    def logits(self, X, y, new_session):
        before = np.r_[self.last, y[:-1]]
        if new_session is not None:
            before[new_session] = np.nan
        return self.stay * np.nan_to_num(2 * before - 1)


class StickyFit(tw.Fit):
    def predictor(self):
        return RepeatsItself(STAY, self.problem.y[-1])


@dataclass(frozen=True, kw_only=True)
class StickyModel(tw.Model):
    name = "sticky"
    needs_order = True

    def solve(self, problem):
        return StickyFit(model=self.name, problem=problem, weights=np.zeros(problem.X.shape[1]))


class OwnRowsFit(tw.Fit):
    def logits(self, rows):
        return np.sign(self.problem.X[rows, -1])


@dataclass(frozen=True, kw_only=True)
class OwnRowsModel(tw.Model):
    name = "own_rows"

    def solve(self, problem):
        return OwnRowsFit(model=self.name, problem=problem, weights=np.zeros(problem.X.shape[1]))


@pytest.fixture(scope="module")
def trials():
    """An animal that repeats itself, with each choice's true logit. `x` is noise."""
    rng = np.random.default_rng(0)
    rows = []
    for day in range(N_DAYS):
        logit = 0.0
        for _ in range(N_TRIALS):
            choice = int(rng.random() < expit(logit))
            rows.append({"day": day, "x": rng.normal(), "choice": choice, "truth": logit})
            logit = STAY if choice else -STAY
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def fit(trials):
    return tw.fit_table(trials[:-150], "choice", "x", session="day", models=StickyModel())


def share_repeated(choices, days):
    return np.mean((np.diff(choices) == 0)[np.diff(days) == 0])


@pytest.mark.parametrize("split", [tw.WholeSessions(4), tw.Forecast(3)], ids=str)
def test_held_out_sessions_and_forecasts_give_the_true_logits(trials, split):
    cv = tw.cross_validate(StickyModel(), trials[["x"]], trials["choice"], split, sessions=trials["day"])
    tested = ~np.isnan(cv.logits)
    assert tested.mean() > 0.6 and cv.auc > 0.85
    assert_allclose(cv.logits[tested], trials["truth"][tested])


def test_it_wins_the_verdict(fit):
    assert fit.best_model == "sticky"


def test_predict_carries_on_from_the_last_trial_fresh_or_saved(trials, fit, tmp_path):
    later = trials[-150:]  # From the middle of a day.
    tw.fit_table(
        trials[:-150], "choice", "x", session="day", models=StickyModel(), out=tmp_path, report=False
    )
    for result in (fit, tw.load_results(tmp_path)):
        assert_allclose(result.predict(later, "sticky"), expit(later["truth"]))


def test_a_simulation_feeds_it_its_own_draws(trials, fit):
    many = pd.DataFrame({"day": np.arange(20_000) // 100 + 50, "x": 0.0})
    from_table = fit.simulate(many, model="sticky")
    bare = StickyModel().fit(trials[["x"]], trials["choice"], trials["day"])
    from_arrays = bare.simulate(many[["x"]], sessions=many["day"])
    for drawn in (from_table, from_arrays):
        assert share_repeated(drawn, many["day"]) == pytest.approx(expit(STAY), abs=0.006)
        assert drawn[::100].mean() == pytest.approx(0.5, abs=0.1)


def test_a_fit_that_knows_only_its_own_rows_is_judged_but_never_guesses_others(trials, tmp_path):
    fit = tw.fit_table(
        trials, "choice", "x", session="day", models=OwnRowsModel(), out=tmp_path, report=False
    )
    assert_allclose(fit.models["own_rows"].cv.logits, np.sign(trials["x"]))
    for attempt in (
        lambda: fit.predict(trials, "own_rows"),
        lambda: tw.load_results(tmp_path).predict(trials, "own_rows"),
        lambda: fit.simulate(model="own_rows"),
        lambda: tw.cross_validate(OwnRowsModel(), trials[["x"]], trials["choice"], tw.Forecast()),
    ):
        with pytest.raises(tw.InputError, match="predicts only its own rows"):
            attempt()
