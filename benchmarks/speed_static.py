"""The static fit and its cross-validation, beside scikit-learn's solvers and statsmodels."""

import warnings
from functools import partial

import numpy as np
import statsmodels.api as sm
from harness import compare, reference_data
from problems import ALLEN, licking_design
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score

import trialwise as tw

SOLVERS = ("lbfgs", "newton-cholesky", "newton-cg", "liblinear")


def classifier(solver: str) -> LogisticRegression:
    """About our prior, at scikit-learn's default tolerance, which is looser than ours."""
    return LogisticRegression(C=16**2, solver=solver, fit_intercept=False)


def fit(work: str, X: np.ndarray, y: np.ndarray, target: int) -> None:
    peers = {f"scikit-learn {s}": partial(lambda s: classifier(s).fit(X, y).coef_[0], s) for s in SOLVERS}
    peers["statsmodels"] = lambda: sm.Logit(y, X).fit(disp=0).params
    compare(work, lambda: tw.fit_static(X, y), peers, target, partial(np.allclose, atol=0.05))


def run() -> None:
    warnings.simplefilter("ignore")
    data = reference_data()
    session = tw.read_session(data / "allen" / ALLEN[0]) if data else tw.simulate_study(1, 1, seed=2027)[0]
    X, y = licking_design(session)
    fit("`fit_static`, one session", X, y, 5)
    peers = {
        f"`cross_val_score`, {s}": partial(
            cross_val_score, classifier(s), X, y, cv=KFold(5), scoring="roc_auc"
        )
        for s in SOLVERS
    }
    compare(
        "`cross_val_auc`, one session",
        lambda: tw.cross_val_auc(X, y),
        peers,
        10,
        partial(np.allclose, atol=0.005),
    )

    rng = np.random.default_rng(2027)
    wide = np.column_stack([np.ones(10**6), rng.normal(size=(10**6, 19))])
    weights = rng.normal(0, 0.3, 20)
    fit("`fit_static`, 1e6 x 20, uncorrelated", wide, (rng.logistic(wide @ weights) > 0).astype(float), 2)
    wide[:, 1:] += rng.normal(size=(10**6, 1))
    fit(
        "`fit_static`, 1e6 x 20, correlated at 0.5", wide, (rng.logistic(wide @ weights) > 0).astype(float), 2
    )
