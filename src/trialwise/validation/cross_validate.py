"""Cross-validation: everything is learnt anew in each fold."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from trialwise.arrays import Bools, Floats, as_codes, check_aligned, check_lengths
from trialwise.errors import InputError, warn
from trialwise.metrics.dependence import Dependence
from trialwise.models.model import Model
from trialwise.models.problem import Problem, as_problem, session_starts
from trialwise.models.static.model import StaticModel
from trialwise.outcomes import as_outcomes, has_outcome
from trialwise.validation.error_bars import ErrorModel
from trialwise.validation.predictors import Prediction, classifier_predictor, model_predictions
from trialwise.validation.results import CrossValidation
from trialwise.validation.splits import (
    Blocks,
    Fold,
    Groups,
    Split,
    folds_of_groups,
    keeps_groups_whole,
    make_folds,
)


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
        (result,) = validate([model], model.identified(as_problem(X, y, sessions)), split, dependence)
    else:
        outcomes, codes = as_outcomes(y), None if sessions is None else as_codes(sessions, "sessions")
        check_lengths(X=range(np.shape(X)[0]), y=outcomes, sessions=codes)
        held_out = _HeldOut(outcomes, None if codes is None else session_starts(codes), split, dependence)
        (result,) = held_out.run([model], classifier_predictor(model, X, outcomes))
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
    models: list[Model], problem: Problem, split: Any, dependence: Dependence
) -> list[CrossValidation]:
    """Cross-validate our models on the same folds of a problem that is already checked."""
    in_time = [model.name for model in models if model.needs_order]
    held_out = _HeldOut(problem.y, problem.new_session, split, dependence, in_time=bool(in_time))
    if in_time and held_out.by_group:
        raise InputError(
            f"The {in_time[0]} model has no weights for a group that it never saw. Use the static model, or "
            "cross-validate each group on its own."
        )
    return held_out.run(models, partial(model_predictions, models, problem, held_out.sees))


class _HeldOut:
    """A split's folds on some outcomes, and what they mean for the error bars."""

    def __init__(
        self, y: Floats, new_session: Bools | None, split: Any, dependence: Dependence, in_time: bool = False
    ) -> None:
        ours = isinstance(split, Split)
        if isinstance(split, Groups):
            dependence = dependence._replace(groups=split.labels)
        groups = dependence.groups
        check_lengths(y=y, groups=groups)
        self.y, self.new_session, self.dependence = y, new_session, dependence
        self.name = str(split) if ours else type(split).__name__
        self.sees: str = split.sees if ours else "training"
        self.folds: Iterable[Fold] = make_folds(split, y, new_session, groups)
        if ours:
            self.by_group, self.separate = isinstance(split, Groups), split.separate_folds
        else:
            self.folds = list(self.folds)
            self.by_group = groups is not None and keeps_groups_whole(self.folds, y, groups)
            self.separate = _are_stretches(self.folds, y)
        if groups is not None and not (self.by_group or dependence.ordered or in_time):
            self.folds, self.by_group, self.sees = folds_of_groups(split, y, groups), True, "training"
            self.name += ", of whole groups"

    def run(self, models: list[Any], predict: Callable[[Fold], list[Prediction]]) -> list[CrossValidation]:
        tests, rates, coins, predictions = [], [], [], []
        scored, positive = has_outcome(self.y), self.y == 1
        for fold in self.folds:
            n, hits = (int(np.count_nonzero(fold.train & rows)) for rows in (scored, positive))
            tests.append(fold.test)
            rates.append(min(max(hits, 0.5), n - 0.5) / n if n else math.nan)
            coins.append(xlogy(hits, rates[-1]) + xlogy(n - hits, 1 - rates[-1]))
            predictions.append(predict(fold) if n and len(fold.test) else None)
        if not any(predictions):
            raise InputError(f"Splitting into {self.name} leaves nothing to train on, or nothing to test.")
        return list(self._results(models, tuple(tests), np.array(rates), coins, predictions))

    def _results(
        self,
        models: list[Any],
        tests: tuple[Any, ...],
        rates: Floats,
        coins: list[float],
        predictions: list[Any],
    ) -> Iterator[CrossValidation]:
        y = self.y.copy()
        for k, model in enumerate(models):
            made = [(fold[k], coin) for fold, coin in zip(predictions, coins, strict=True) if fold]
            slopes, chi_squared = np.mean(
                [(p.n_slopes, 2 * (p.log_likelihood - coin)) for p, coin in made], axis=0
            )
            yield CrossValidation(
                model=model.name if isinstance(model, Model) else type(model).__name__,
                split=self.name,
                y=y,
                folds=tests,
                fold_logits=tuple(
                    fold[k].logits if fold else np.full(len(test), np.nan)
                    for fold, test in zip(predictions, tests, strict=True)
                ),
                fold_rates=rates,
                converged=all(p.converged for p, _ in made),
                calibrated=made[0][0].calibrated,
                error_model=ErrorModel(
                    "groups" if self.by_group else "folds" if self.separate else "rows",
                    self.dependence._replace(ordered=True) if self.sees != "training" else self.dependence,
                    self.new_session if self.sees == "session" else None,
                    getattr(model, "bridges_gaps", False) and self.sees == "training",
                    slopes / max(chi_squared, 1e-9),
                ),
            )


def _are_stretches(folds: list[Fold], y: Floats) -> bool:
    """Whether there are several folds that never overlap, each a stretch of time."""
    if len(folds) < 2 or min(len(fold.test) for fold in folds) < 2:
        return False
    tested, place = np.concatenate([fold.test for fold in folds]), np.cumsum(has_outcome(y))
    return len(np.unique(tested)) == len(tested) and all(np.ptp(place[f.test]) < len(f.test) for f in folds)
