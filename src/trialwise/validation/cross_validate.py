"""Cross-validation: everything is learnt anew in each fold."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from trialwise.arrays import Bools, Floats, Ints, as_codes, check_aligned, check_lengths
from trialwise.errors import InputError, warn
from trialwise.metrics.basis import Source
from trialwise.metrics.dependence import Dependence
from trialwise.models.model import Model
from trialwise.models.problem import Problem, as_problem, session_starts
from trialwise.models.static.model import StaticModel
from trialwise.outcomes import as_outcomes, has_outcome
from trialwise.validation.error_bars import ErrorModel
from trialwise.validation.held_out import ClassifierPredictions, Prediction, model_predictions
from trialwise.validation.plan import FoldPlan, plan_folds
from trialwise.validation.results import CrossValidation
from trialwise.validation.splits import Blocks, Sees


class _FoldResult(NamedTuple):
    test: Ints
    rate: float  # The share of positives among its training rows.
    coin_log_likelihood: float  # Of those rows, under a coin at that rate.
    predictions: list[Prediction]  # Each model's. Empty if there was nothing to train on or to test.


def cross_validate(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    split: Any = None,
    *,
    sessions: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    ordered: bool | None = None,
) -> CrossValidation:
    """Predict each row from a fit that never saw its outcome.

    Parameters
    ----------
    model : one of ours, such as StaticModel(), or a scikit-learn classifier
    X, y, sessions
        As for `DynamicModel.fit`.
    split : Blocks, RandomFolds, Forecast, WholeSessions, Groups, Holdout, or a scikit-learn splitter
        `Blocks(5)` by default.
    groups, ordered
        As for `auc_interval`. Every split keeps the groups whole, unless rows are `ordered` or the model
        takes them to be.

    Examples
    --------
    >>> import trialwise as tw
    >>> table = tw.make_mouse("visual", seed=0).table
    >>> X, cols = tw.build_design_matrix(table)
    >>> cv = tw.cross_validate(tw.StaticModel(), X, table["bout_start"], split=tw.Blocks(5))
    >>> print(cv.interval)
    AUC 0.870 (0.841 to 0.894, 5 folds).
    """
    split = Blocks() if split is None else split
    labels = {name: getattr(split, name, None) for name in ("labels", "assignment")}
    check_aligned(X=X, y=y, sessions=sessions, groups=groups, **labels)
    dependence = Dependence(ordered, groups)
    if isinstance(model, Model):
        problem = model.identified(as_problem(X, y, sessions))
        plan = plan_folds(split, problem.y, problem.new_session, dependence, in_time=model.needs_order)
        (result,) = validate([model], problem, plan)
    else:
        result = _validate_classifier(model, X, y, sessions, split, dependence)
    if np.isnan(result.auc):
        warn("No fold holds both outcomes, so the mean AUC is NaN. RandomFolds deals each outcome evenly.")
    return result


def cross_val_auc(X: ArrayLike, y: ArrayLike, n_folds: int = 5) -> Floats:
    """Return the static model's held-out AUC on each of `n_folds` contiguous blocks.

    Examples
    --------
    >>> import trialwise as tw
    >>> table = tw.make_mouse("visual", seed=0).table
    >>> aucs = tw.cross_val_auc(tw.build_design_matrix(table)[0], table["bout_start"])
    >>> print(f"{aucs.mean():.3f} ± {aucs.std():.3f}")
    0.870 ± 0.019
    """
    return cross_validate(StaticModel(), X, y, Blocks(n_folds)).fold_auc


def validate(models: Sequence[Model], problem: Problem, plan: FoldPlan) -> list[CrossValidation]:
    """Cross-validate our models on the same folds of a problem that is already checked."""
    for model in models:
        if model.needs_order and plan.by_group:
            raise InputError(
                f"The {model.name} model has no weights for a group that it never saw. Use the static model, "
                "or cross-validate each group on its own."
            )
    folds = _run_folds(plan, problem.y, partial(model_predictions, models, problem, plan.sees))
    y = problem.y.copy()
    return [
        _result(
            model.name, place, folds, y, _error_model(plan, problem.new_session, model.bridges_gaps), plan
        )
        for place, model in enumerate(models)
    ]


def _validate_classifier(
    classifier: Any,
    X: ArrayLike,
    y: ArrayLike,
    sessions: ArrayLike | None,
    split: Any,
    dependence: Dependence,
) -> CrossValidation:
    outcomes = as_outcomes(y).copy()
    codes = None if sessions is None else as_codes(sessions, "sessions")
    check_lengths(X=range(np.shape(X)[0]), y=outcomes, sessions=codes)
    new_session = None if codes is None else session_starts(codes)
    plan = plan_folds(split, outcomes, new_session, dependence)
    folds = _run_folds(plan, outcomes, ClassifierPredictions(classifier, X, outcomes))
    error_model = _error_model(plan, new_session, bridges_gaps=False)
    return _result(type(classifier).__name__, 0, folds, outcomes, error_model, plan)


def _run_folds(
    plan: FoldPlan, y: Floats, predict: Callable[[Bools, Ints], list[Prediction]]
) -> list[_FoldResult]:
    scored = has_outcome(y)
    positive = y == 1
    results = []
    for fold in plan.folds:
        train = fold.training(len(y))
        n_rows = int(np.count_nonzero(train & scored))
        n_positive = int(np.count_nonzero(train & positive))
        # Half a row of either outcome keeps the coin from being certain.
        rate = min(max(n_positive, 0.5), n_rows - 0.5) / n_rows if n_rows else math.nan
        coin = xlogy(n_positive, rate) + xlogy(n_rows - n_positive, 1 - rate)
        predictions = predict(train, fold.test) if n_rows and len(fold.test) else []
        results.append(_FoldResult(fold.test, rate, coin, predictions))
    if not any(result.predictions for result in results):
        raise InputError(f"Splitting into {plan.description} leaves nothing to train on, or nothing to test.")
    return results


def _error_model(plan: FoldPlan, new_session: Bools | None, bridges_gaps: bool) -> ErrorModel:
    next_trial = plan.sees != "training"
    return ErrorModel(
        dependence=plan.dependence._replace(ordered=True) if next_trial else plan.dependence,
        spread_over=Source.FOLDS if plan.separate_folds and not plan.by_group else None,
        by_group=plan.by_group,
        new_session=new_session if plan.sees is Sees.SESSION else None,
        bridges_gaps=bridges_gaps and not next_trial,
    )


def _result(
    model: str, place: int, folds: list[_FoldResult], y: Floats, error_model: ErrorModel, plan: FoldPlan
) -> CrossValidation:
    """Gather the predictions of the model at one `place` from every fold."""
    fold_logits = []
    predictions = []
    chi_squared = []
    for fold in folds:
        if not fold.predictions:
            fold_logits.append(np.full(len(fold.test), np.nan))
            continue
        prediction = fold.predictions[place]
        fold_logits.append(prediction.logits)
        predictions.append(prediction)
        chi_squared.append(2 * (prediction.log_likelihood - fold.coin_log_likelihood))

    n_slopes = sum(prediction.n_slopes for prediction in predictions) / len(predictions)
    noise_share = n_slopes / max(sum(chi_squared) / len(chi_squared), 1e-9)
    return CrossValidation(
        model=model,
        split=plan.description,
        y=y,
        folds=tuple(fold.test for fold in folds),
        fold_logits=tuple(fold_logits),
        fold_rates=np.array([fold.rate for fold in folds]),
        converged=all(prediction.converged for prediction in predictions),
        calibrated=predictions[0].calibrated,
        error_model=error_model._replace(noise_share=noise_share),
    )
