"""Train on one fold and predict its test rows, with our models or with a scikit-learn classifier."""

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError
from trialwise.models.fit import predict_logits
from trialwise.models.forecast import forecast_logits
from trialwise.models.model import Model
from trialwise.models.problem import Problem
from trialwise.validation.splits import Fold


class Prediction(NamedTuple):
    logits: Floats  # Or the decision values of a classifier that gives no probabilities.
    converged: bool = True


Predictor = Callable[[Fold], Prediction]


def model_predictor(model: Model, problem: Problem, forecast: bool) -> Predictor:
    def predict(fold: Fold) -> Prediction:
        if forecast:
            first, last = fold.test[[0, -1]]
            fit = model.solve(problem.rows(slice(first)))
            return Prediction(forecast_logits(fit, problem.rows(slice(first, last + 1))), fit.converged)
        fit = model.solve(problem.training_on(fold.train))
        weights = fit.weights if fit.weights.ndim == 1 else fit.weights[fold.test]
        return Prediction(predict_logits(weights, problem.X.take(fold.test, axis=0)), fit.converged)

    return predict


def classifier_predictor(classifier: Any, X: Any, y: Floats) -> Predictor:
    """X reaches the classifier in the type it came in, so pipelines can select columns and encode text."""
    if isinstance(classifier, type) or not (
        hasattr(classifier, "fit")
        and (gives_probabilities(classifier) or hasattr(classifier, "decision_function"))
    ):
        raise InputError(
            "model must be StaticModel(), DynamicModel(), or a scikit-learn classifier with predict_proba "
            f"or decision_function, not {classifier!r}."
        )
    table = X if hasattr(X, "shape") else np.asarray(X)

    def take(rows: Ints) -> Any:
        return getattr(table, "iloc", table)[rows]

    def predict(fold: Fold) -> Prediction:
        train, scored = np.flatnonzero(fold.train & (y == y)), ~np.isnan(y[fold.test])
        if np.ptp(y[train]) == 0:
            raise InputError("A fold's training rows hold only one outcome. Use RandomFolds, or fewer folds.")
        fresh = (
            classifier.__sklearn_clone__()
            if hasattr(classifier, "__sklearn_clone__")
            else copy.deepcopy(classifier)
        )
        fresh.fit(take(train), y[train].astype(int))
        logits = np.full(len(fold.test), np.nan)
        if scored.any() and gives_probabilities(fresh):
            yes = fresh.predict_proba(take(fold.test[scored]))[:, 1].astype(np.float64)
            with np.errstate(divide="ignore"):
                logits[scored] = np.log(yes) - np.log1p(-yes)
        elif scored.any():
            logits[scored] = fresh.decision_function(take(fold.test[scored]))
        return Prediction(logits)

    return predict


def gives_probabilities(model: Any) -> bool:
    return isinstance(model, Model) or hasattr(model, "predict_proba")
