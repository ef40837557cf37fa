"""Train on one fold and predict its test rows, with our models or with a scikit-learn classifier."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError
from trialwise.models.model import Model
from trialwise.models.problem import Problem
from trialwise.outcomes import has_outcome
from trialwise.validation.splits import Fold


class Prediction(NamedTuple):
    logits: Floats  # Or the decision values of a classifier that gives no probabilities.
    converged: bool = True
    calibrated: bool = True
    log_likelihood: float = math.nan  # Of the training rows.
    n_slopes: int = 0


def model_predictions(models: list[Model], problem: Problem, sees: str, fold: Fold) -> list[Prediction]:
    """The models share one training problem, and with it whatever that has worked out."""
    training, predictions = problem.training_on(fold.train), []
    if sees == "all":
        first, last = fold.test[[0, -1]]
        future = replace(training, y=problem.y).rows(slice(first, last + 1))
        training = training.rows(slice(first))
    for model in models:
        fit = model.for_folds().solve(training)
        if sees == "all":
            logits = fit.forecast_logits(future)
        elif sees == "session":
            logits = np.concatenate(fit.session_logits(_sessions_of(fold.test, problem), problem.y))
        else:
            logits = fit.logits(fold.test)
        predictions.append(Prediction(logits, fit.converged, True, fit.log_likelihood, fit.n_slopes))
    return predictions


def _sessions_of(rows: Ints, problem: Problem) -> list[slice]:
    assert problem.new_session is not None
    parts = np.split(rows, np.flatnonzero(problem.new_session[rows[1:]]) + 1)
    return [slice(part[0], part[-1] + 1) for part in parts]


def classifier_predictor(classifier: Any, X: Any, y: Floats) -> Callable[[Fold], list[Prediction]]:
    """X reaches the classifier in the type it came in, so pipelines can select columns and encode text."""
    refusal = InputError(
        "model must be one of ours, such as StaticModel(), or a scikit-learn classifier with predict_proba "
        f"or decision_function, not {classifier!r}."
    )
    if isinstance(classifier, type) or not hasattr(classifier, "fit"):
        raise refusal
    table = X if hasattr(X, "shape") else np.asarray(X)

    def take(rows: Ints) -> Any:
        return getattr(table, "iloc", table)[rows]

    def predict(fold: Fold) -> list[Prediction]:
        train, scored = np.flatnonzero(fold.train & has_outcome(y)), has_outcome(y[fold.test])
        if np.ptp(y[train]) == 0:
            raise InputError("A fold's training rows hold only one outcome. Use RandomFolds, or fewer folds.")
        fresh = (
            classifier.__sklearn_clone__()
            if hasattr(classifier, "__sklearn_clone__")
            else copy.deepcopy(classifier)
        )
        fresh.fit(take(train), y[train].astype(int))
        logits = np.full(len(fold.test), np.nan)
        calibrated = hasattr(fresh, "predict_proba")  # A stacked classifier has that only once it is fitted.
        if not (calibrated or hasattr(fresh, "decision_function")):
            raise refusal
        if scored.any() and calibrated:
            logits[scored] = logit(fresh.predict_proba(take(fold.test[scored]))[:, 1].astype(np.float64))
        elif scored.any():
            logits[scored] = fresh.decision_function(take(fold.test[scored]))
        return [Prediction(logits, calibrated=calibrated)]

    return predict
