"""Cross-validation: everything is learnt anew in each fold."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats, as_codes, check_lengths
from trialwise.errors import InputError, warn
from trialwise.models.dynamic import DynamicModel
from trialwise.models.model import Model
from trialwise.models.problem import Problem, as_problem
from trialwise.models.static import StaticModel
from trialwise.outcomes import as_outcomes
from trialwise.validation.predictors import (
    Predictor,
    classifier_predictor,
    gives_probabilities,
    model_predictor,
)
from trialwise.validation.results import CrossValidation, ErrorModel, quiet_auc
from trialwise.validation.splits import Blocks, Fold, Forecast, Groups, Split, splitter_folds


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
    model : StaticModel, DynamicModel, or a scikit-learn classifier
    X, y, sessions
        As for `DynamicModel.fit`.
    split : Blocks, RandomFolds, Forecast, Groups, Holdout, or a scikit-learn splitter
        `Blocks(5)` by default.
    groups, ordered
        As for `auc_interval`, where the interval comes from the rows: under `RandomFolds` and `Holdout`.
        A scikit-learn splitter is given the groups too.

    Examples
    --------
    >>> import trialwise as tw
    >>> table = tw.make_mouse("visual", seed=0).table
    >>> X, cols = tw.build_design_matrix(table)
    >>> cv = tw.cross_validate(tw.StaticModel(), X, table["bout_start"], split=tw.Blocks(5))
    >>> print(cv.interval)
    AUC 0.870 (0.843 to 0.896, 5 folds).
    """
    split = Blocks() if split is None else split
    if isinstance(model, Model):
        result = validate(model, as_problem(X, y, sessions), split, groups, ordered)
    else:
        outcomes = as_outcomes(y)
        check_lengths(X=range(np.shape(X)[0]), y=outcomes)
        result = _hold_out(model, classifier_predictor(model, X, outcomes), outcomes, split, groups, ordered)
    if np.isnan(result.auc):
        warn("No fold holds both outcomes, so the mean AUC is NaN. RandomFolds deals each outcome evenly.")
    return result


def cross_val_auc(X: ArrayLike, y: ArrayLike, n_folds: int = 5) -> Floats:
    """The static model's held-out AUC on each of `n_folds` contiguous blocks.

    Examples
    --------
    >>> import trialwise as tw
    >>> table = tw.make_mouse("visual", seed=0).table
    >>> aucs = tw.cross_val_auc(tw.build_design_matrix(table)[0], table["bout_start"])
    >>> print(f"{aucs.mean():.3f} ± {aucs.std():.3f}")
    0.870 ± 0.019
    """
    return cross_validate(StaticModel(), X, y, Blocks(n_folds)).fold_auc


def validate(
    model: Model, problem: Problem, split: Any, groups: ArrayLike | None = None, ordered: bool | None = None
) -> CrossValidation:
    """Cross-validate one of our models on a problem that is already checked."""
    predict = model_predictor(model, problem, forecast=isinstance(split, Forecast))
    return _hold_out(model, predict, problem.y, split, groups, ordered)


def _hold_out(
    model: Any, predict: Predictor, y: Floats, split: Any, groups: ArrayLike | None, ordered: bool | None
) -> CrossValidation:
    check_lengths(y=y, groups=groups)
    groups = split.labels if isinstance(split, Groups) else groups
    if isinstance(split, Split):
        folds, separate, name = split.folds(y), split.separate_folds, str(split)
        by_group = isinstance(split, Groups)
    else:
        made = splitter_folds(split, y, groups)
        by_group = groups is not None and _keeps_groups_whole(made, y, groups)
        folds, separate, name = iter(made), _are_separate(made, y, by_group), type(split).__name__
    dynamic = isinstance(model, DynamicModel)
    if dynamic and by_group:
        raise InputError(
            "The dynamic model has no weights for a group that it never saw. Use the static model, or "
            "cross-validate each group on its own with Blocks."
        )

    scored = y == y
    total, times, tests, aucs, converged = np.zeros(len(y)), np.zeros(len(y)), [], [], True
    for fold in folds:
        tests.append(fold.test)
        if not (fold.train & scored).any():
            aucs.append(np.nan)
            continue
        prediction = predict(fold)
        total[fold.test] += np.clip(prediction.logits, -1e300, 1e300)
        times[fold.test] += 1
        aucs.append(quiet_auc(prediction.logits, y[fold.test]))
        converged &= prediction.converged
    if not times.any():
        raise InputError(f"Splitting into {name} leaves nothing to train on, or nothing to test.")
    units = np.arange(len(tests)) if separate else None
    return CrossValidation(
        model=model.name if isinstance(model, Model) else type(model).__name__,
        split=name,
        y=y.copy(),
        logits=total / np.where(times, times, np.nan),
        folds=tuple(tests),
        fold_auc=np.array(aucs),
        converged=converged,
        calibrated=gives_probabilities(model),
        error_model=ErrorModel(units, "fold", dynamic and not isinstance(split, Forecast), ordered, groups),
    )


def _keeps_groups_whole(folds: list[Fold], y: Floats, groups: ArrayLike) -> bool:
    codes = np.full(len(y), -1)
    codes[y == y] = as_codes(groups, "groups", y == y)
    return not any(np.isin(codes[fold.test], codes[fold.train]).any() for fold in folds)


def _are_separate(folds: list[Fold], y: Floats, by_group: bool) -> bool:
    """Whether there are several folds that never overlap, each a stretch of time or whole groups."""
    tested, place = np.concatenate([fold.test for fold in folds]), np.cumsum(y == y)
    contiguous = all(np.ptp(place[fold.test]) < len(fold.test) for fold in folds)
    several = len(folds) > 1 and min(len(fold.test) for fold in folds) > 1
    return several and len(np.unique(tested)) == len(tested) and (by_group or contiguous)
