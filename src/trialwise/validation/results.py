"""Held-out predictions, and what they say: AUCs, their intervals, and paired differences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError, counted
from trialwise.metrics.auc import auc_score
from trialwise.metrics.intervals import AucComparison, AucInterval, auc_interval, compare_auc, t_limits
from trialwise.models.fit import sigmoid

if TYPE_CHECKING:
    import pandas as pd


class ErrorModel(NamedTuple):
    """Where a cross-validation's error bars come from."""

    units: Ints | None  # For each fold, its independent unit; None to use the rows' own terms.
    noun: str = "fold"
    bridges_gaps: bool = False  # Whether drifting weights were carried across each held-out stretch.
    ordered: bool | None = None
    groups: ArrayLike | None = None


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """How well a model predicts rows that it was not fitted to.

    Attributes
    ----------
    model, split : str
    y : ndarray
        The outcomes, as 1, 0 or NaN.
    logits : ndarray
        Each row's held-out logit; NaN where it is never held out, and the mean where it is several times.
    folds : tuple of ndarray
        The test rows of each fold.
    fold_auc : ndarray
        NaN for a fold that lacks an outcome.
    converged : bool
        Whether the fit converged in every fold.
    calibrated : bool
        False for a classifier with no probabilities, whose decision values stand in for logits and scores.
    """

    model: str
    split: str
    y: Floats
    logits: Floats
    folds: tuple[Ints, ...]
    fold_auc: Floats
    converged: bool
    calibrated: bool
    error_model: ErrorModel

    @cached_property
    def scores(self) -> Floats:
        """Each row's held-out probability, in row order; NaN where a row is never held out."""
        return sigmoid(self.logits) if self.calibrated else self.logits

    @cached_property
    def y_test(self) -> Floats:
        """The outcomes, masked also where a row is never held out."""
        return np.where(np.isnan(self.logits), np.nan, self.y)

    @property
    def n_test(self) -> int:
        return int(np.count_nonzero(self.y_test == self.y_test))

    @property
    def folds_left_out(self) -> int:
        """How many folds lack an outcome, and so do not count towards `auc`."""
        return int(np.isnan(self.fold_auc).sum())

    @property
    def auc(self) -> float:
        """The mean AUC over the folds that have both outcomes."""
        return _mean(self.fold_auc)

    @cached_property
    def pooled_auc(self) -> float:
        """The AUC of all held-out predictions together, which also ranks rows of different folds."""
        return quiet_auc(self.logits, self.y_test)

    @property
    def log_likelihood(self) -> float:
        """The held-out log-likelihood, summed over the `n_test` rows."""
        margins = (self.logits * (2 * self.y - 1))[self.y_test == self.y_test]
        return -math.fsum(np.logaddexp(0, -margins)) if self.calibrated else math.nan

    @cached_property
    def interval(self) -> AucInterval:
        """The 95% interval for the AUC that this model would hold out on more data from this subject."""
        how = self.error_model
        if (spread := _fold_spread(self.fold_auc, how, _training_variance(self))) is not None:
            low, high, _ = t_limits(self.auc, spread.se, spread.degrees)
            found = AucInterval(self.auc, low, high, spread.method, spread.se, spread.note)
        else:
            found = auc_interval(self.logits, self.y_test, ordered=how.ordered, groups=how.groups)
        shift = self.auc - found.auc
        low, high = np.clip([found.low + shift, found.high + shift], 0, 1).tolist()
        return replace(found, auc=self.auc, low=low, high=high)

    def to_frame(self) -> "pd.DataFrame":
        """A row a fold: how many rows it scores, how many are positive, and its AUC."""
        import pandas as pd

        rows = [(np.count_nonzero(~np.isnan(y)), int(np.nansum(y))) for y in map(self.y.take, self.folds)]
        frame = pd.DataFrame(rows, columns=["n", "positives"]).rename_axis("fold")
        return frame.assign(auc=self.fold_auc)

    def __repr__(self) -> str:
        lines = [
            f"{self.model} model on {self.split}: {self.interval}",
            f"By fold: {np.array2string(self.fold_auc, precision=3)}. Pooled AUC {self.pooled_auc:.3f}.",
        ]
        if self.folds_left_out:
            lines.append(f"{counted(self.folds_left_out, 'fold')} lacked an outcome and did not count.")
        if not self.converged:
            lines.append("A fold's fit did not converge.")
        return "\n".join(lines)


def compare_cv(a: CrossValidation, b: CrossValidation) -> AucComparison:
    """The held-out AUC of `a` minus that of `b`, paired on the same folds, with its interval and p-value.

    Examples
    --------
    >>> import trialwise as tw
    >>> table = tw.make_mouse("dynamic", seed=0).table
    >>> X, y = tw.build_design_matrix(table)[0], table["bout_start"]
    >>> dynamic, static = (tw.cross_validate(m, X, y) for m in (tw.DynamicModel(), tw.StaticModel()))
    >>> tw.compare_cv(dynamic, static).difference > 0
    True
    """
    same_folds = len(a.folds) == len(b.folds) and all(map(np.array_equal, a.folds, b.folds))
    if not same_folds or not np.array_equal(a.y_test, b.y_test, equal_nan=True):
        raise InputError("A paired comparison needs the same outcomes and folds: use one split and seed.")
    how, difference = a.error_model, a.auc - b.auc
    spread = _fold_spread(a.fold_auc - b.fold_auc, how, max(map(_training_variance, (a, b))))
    if spread is None:
        rows = compare_auc(a.logits, b.logits, a.y_test, ordered=how.ordered, groups=how.groups)
        if not rows.se > 0:
            return replace(rows, difference=difference)
        spread = _Spread(rows.se, rows.degrees, rows.method, rows.note)
    low, high, p = t_limits(difference, spread.se, spread.degrees)
    low, high = np.clip([low, high], -1, 1).tolist()
    return AucComparison(difference, low, high, p, spread.method, spread.se, spread.note, spread.degrees)


def join(parts: Sequence[CrossValidation], rows: Sequence[Ints], y: Floats) -> CrossValidation:
    """Combine cross-validations of separate subjects, given each one's rows in the whole table."""
    logits, subject = np.full(len(y), np.nan), np.full(len(y), -1)
    for index, (part, own) in enumerate(zip(parts, rows, strict=True)):
        logits[own], subject[own] = part.logits, index
    units, how = np.repeat(np.arange(len(parts)), [len(part.folds) for part in parts]), parts[0].error_model
    return replace(
        parts[0],
        y=y,
        logits=logits,
        folds=tuple(own[test] for part, own in zip(parts, rows, strict=True) for test in part.folds),
        fold_auc=np.concatenate([part.fold_auc for part in parts]),
        converged=all(part.converged for part in parts),
        error_model=how if len(parts) == 1 else ErrorModel(units, "group", groups=subject),
    )


def quiet_auc(logits: Floats, y: Floats) -> float:
    """The AUC, or NaN where an outcome is lacking, which results count and do not warn of."""
    return auc_score(logits, y) if (y == 1).any() and (y == 0).any() else math.nan


class _Spread(NamedTuple):
    se: float
    degrees: float
    method: str
    note: str = ""


def _mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return math.fsum(known) / len(known) if len(known) else math.nan


def _training_variance(cv: CrossValidation) -> float:
    """The error in a mean AUC that the spread of folds does not show, and that pairing does not cancel.

    Drifting weights reach a held-out stretch from its two edges, and a rare unlucky edge spoils a whole
    fold. The allowance is Nadeau and Bengio's: the folds' variance times test size over training size.
    """
    known = cv.fold_auc[~np.isnan(cv.fold_auc)]
    if not cv.error_model.bridges_gaps or len(known) < 2:
        return 0.0
    return float(known.var(ddof=1)) / (len(known) - 1)


def _fold_spread(values: Floats, how: ErrorModel, added_variance: float) -> _Spread | None:
    """The error of a mean over folds. None where the rows' own terms must give it."""
    if how.units is None:
        return None
    known = ~np.isnan(values)
    units = np.unique(how.units[known], return_inverse=True)[1]
    totals = np.bincount(units, values[known] - _mean(values))
    k = len(totals)
    if k < 3:
        return _Spread(math.nan, 0, "none", f"An interval needs three {how.noun}s that have both outcomes.")
    se = math.sqrt(math.fsum(totals**2) * k / (k - 1)) / len(units)
    if se < 1e-12:
        return None
    method = counted(k, how.noun) + (", widened" if added_variance else "")
    return _Spread(math.sqrt(se**2 + added_variance), k - 1, method)
