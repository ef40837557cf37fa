"""Train on one fold and predict its test rows, with our models or with a scikit-learn classifier."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from trialwise.arrays import Bools, Floats, Ints
from trialwise.errors import InputError
from trialwise.models.fit import Fit
from trialwise.models.model import Model
from trialwise.models.problem import Problem
from trialwise.outcomes import has_outcome
from trialwise.validation.splits import Sees


class Prediction(NamedTuple):
    """What one model says of one fold's test rows."""

    logits: Floats  # Or the decision values of a classifier that gives no probabilities.
    converged: bool = True
    calibrated: bool = True
    log_likelihood: float = math.nan  # Of the training rows.
    n_slopes: int = 0


def model_predictions(
    models: Sequence[Model], problem: Problem, sees: Sees, train: Bools, test: Ints
) -> list[Prediction]:
    """Return each model's predictions. They share one training problem, and whatever that has worked out."""
    training = problem.training_on(train)
    with_every_outcome = replace(training, y=problem.y)
    if sees is Sees.ALL:
        training = training.rows(slice(test[0]))

    predictions = []
    for model in models:
        fit = model.for_folds().solve(training)
        if sees is Sees.ALL:
            future = with_every_outcome.rows(slice(test[0], test[-1] + 1))
            logits = fit.forecaster().logits(future.X, future.y, future.new_session)
        elif sees is Sees.SESSION and fit.has_predictor:
            logits = _session_by_session(fit, with_every_outcome, test)
        else:
            logits = fit.logits(test)
        predictions.append(Prediction(logits, fit.converged, True, fit.log_likelihood, fit.n_slopes))
    return predictions


def _session_by_session(fit: Fit, problem: Problem, test: Ints) -> Floats:
    """Predict whole sessions, each trial from the earlier outcomes of its own session and no other."""
    starts = problem.starts_from_first_row()
    firsts = np.flatnonzero(starts[test])
    logits = np.empty(len(test))
    for first, stop in zip(firsts.tolist(), [*firsts[1:].tolist(), len(test)], strict=True):
        first_row = int(test[first])
        rows = slice(first_row, first_row + stop - first)
        predictor = fit.predictor_at(first_row)
        logits[first:stop] = predictor.logits(problem.X[rows], problem.y[rows], starts[rows])
    return logits


class ClassifierPredictions:
    """X reaches the classifier in the type it came in, so pipelines can select columns and encode text."""

    def __init__(self, classifier: Any, X: Any, y: Floats) -> None:
        self.classifier = classifier
        self.table = X if hasattr(X, "shape") else np.asarray(X)
        self.y = y
        if isinstance(classifier, type) or not hasattr(classifier, "fit"):
            raise self._refusal()

    def __call__(self, train: Bools, test: Ints) -> list[Prediction]:
        fitted = self._fitted(np.flatnonzero(train & has_outcome(self.y)))
        calibrated = hasattr(fitted, "predict_proba")  # A stacked classifier has that only once it is fitted.
        if not (calibrated or hasattr(fitted, "decision_function")):
            raise self._refusal()

        scored = has_outcome(self.y[test])
        logits = np.full(len(test), np.nan)
        if scored.any() and calibrated:
            logits[scored] = logit(fitted.predict_proba(self._take(test[scored]))[:, 1].astype(np.float64))
        elif scored.any():
            logits[scored] = fitted.decision_function(self._take(test[scored]))
        return [Prediction(logits, calibrated=calibrated)]

    def _fitted(self, rows: Ints) -> Any:
        if np.ptp(self.y[rows]) == 0:
            raise InputError("A fold's training rows hold only one outcome. Use RandomFolds, or fewer folds.")
        if hasattr(self.classifier, "__sklearn_clone__"):
            fresh = self.classifier.__sklearn_clone__()
        else:
            fresh = copy.deepcopy(self.classifier)
        fresh.fit(self._take(rows), self.y[rows].astype(int))
        return fresh

    def _take(self, rows: Ints) -> Any:
        return getattr(self.table, "iloc", self.table)[rows]

    def _refusal(self) -> InputError:
        return InputError(
            "model must be one of ours, such as StaticModel(), or a scikit-learn classifier with "
            f"predict_proba or decision_function, not {self.classifier!r}."
        )
