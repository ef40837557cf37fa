"""The ROC and precision-recall curves, and areas under them."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialwise.arrays import Floats, as_array, as_floats
from trialwise.compiled import kernel, reads
from trialwise.errors import InputError
from trialwise.metrics.ranking import Tally, sorted_sides, tally
from trialwise.metrics.sides import can_rank

if TYPE_CHECKING:
    import pandas as pd


@kernel(reads(), reads(), fast=True)
def _trapezoids(x: Floats, y: Floats) -> float:
    """Return what `numpy.trapezoid` does, without its three temporary arrays."""
    total = 0.0
    for point in range(len(x) - 1):
        total += (x[point + 1] - x[point]) * (y[point + 1] + y[point])
    return total / 2


class _Curve(tuple[Floats, Floats]):
    """A pair of coordinate arrays that also knows the threshold at each point, and its area."""

    _names: tuple[str, str]
    thresholds: NDArray[Any]
    area: float

    def __new__(cls, first: Floats, second: Floats, thresholds: NDArray[Any], area: float) -> Self:
        curve = super().__new__(cls, (first, second))
        vars(curve).update(thresholds=thresholds, area=area)  # Goes round `__setattr__`.
        return curve

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self, self.thresholds, self.area)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A {type(self).__name__} cannot be changed.")

    def __repr__(self) -> str:
        names = ", ".join(self._names)
        return f"{type(self).__name__}({names}: {len(self.thresholds):,} points, area {self.area:.3f})"

    def to_frame(self) -> "pd.DataFrame":
        """Return a table with a row for each point, and its threshold."""
        import pandas as pd

        coordinates = dict(zip(self._names, self, strict=True))
        return pd.DataFrame({"threshold": self.thresholds, **coordinates})


class RocCurve(_Curve):
    """The pair `(fpr, tpr)`, with `thresholds` and the `area` by trapezoids."""

    _names = ("fpr", "tpr")

    @property
    def fpr(self) -> Floats:
        """The false-positive rate at each threshold."""
        return self[0]

    @property
    def tpr(self) -> Floats:
        """The true-positive rate at each threshold."""
        return self[1]


class PrecisionRecallCurve(_Curve):
    """The pair `(precision, recall)`, with `thresholds` and the `area` by steps: the average precision."""

    _names = ("precision", "recall")

    @property
    def precision(self) -> Floats:
        """The share of predicted positives that are positive."""
        return self[0]

    @property
    def recall(self) -> Floats:
        """The share of positives that are predicted positive."""
        return self[1]


def roc_curve(scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> RocCurve:
    """Return the false- and true-positive rates as the threshold falls through every distinct score.

    A row is predicted positive when its score is at least the threshold. The curve starts at (0, 0), whose
    threshold is infinity (NaN if a score is infinite itself). The arguments are those of `auc_score`.

    Returns
    -------
    RocCurve
        The pair `(fpr, tpr)`, which also has `thresholds` and `area`. If an outcome never occurs, its rate
        and the area are NaN, with a warning.

    Examples
    --------
    >>> curve = roc_curve([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1])
    >>> fpr, tpr = curve
    >>> fpr.tolist(), tpr.tolist(), curve.area
    ([0.0, 0.0, 0.5, 0.5, 1.0], [0.0, 0.5, 0.5, 1.0, 1.0], 0.75)
    """
    sides = sorted_sides(scores, y, weights)
    has_both_outcomes = can_rank(sides)
    thresholds, tp, fp = tally(sides)
    tpr = _to_rates(tp)
    fpr = _to_rates(fp)
    area = np.nan
    if has_both_outcomes:
        area = min(_trapezoids(fpr, tpr), 1.0)  # Rounding could take it past 1.
    return RocCurve(fpr, tpr, thresholds, area)


def _to_rates(counts: Floats) -> Floats:
    """Divide running counts by their total, in place. If the total is 0, they all become NaN."""
    total = counts[-1]
    counts /= total if total > 0 else np.nan
    return counts


def trapezoid_area(counts: Tally) -> float:
    """Return the area of `roc_curve`, from a tally that has both outcomes."""
    n_pairs = float(counts.fp[-1] * counts.tp[-1])
    return min(_trapezoids(counts.fp, counts.tp) / n_pairs, 1.0)


def precision_recall_curve(
    scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None
) -> PrecisionRecallCurve:
    """Return precision and recall as the threshold falls through every distinct score.

    The points are those of `roc_curve`, so recall rises. The first has recall 0 and, by convention,
    precision 1.

    Examples
    --------
    >>> precision, recall = precision_recall_curve([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1])
    >>> precision.round(2).tolist(), recall.tolist()
    ([1.0, 1.0, 0.5, 0.67, 0.5], [0.0, 0.5, 0.5, 1.0, 1.0])
    """
    sides = sorted_sides(scores, y, weights)
    has_both_outcomes = can_rank(sides)
    thresholds, tp, fp = tally(sides)
    precision = np.ones(len(tp))
    precision[1:] = tp[1:] / (tp[1:] + fp[1:])
    area = np.nan
    if has_both_outcomes:
        area = float(np.average(precision[1:], weights=np.diff(tp)))
    recall = _to_rates(tp)
    return PrecisionRecallCurve(precision, recall, thresholds, area)


def average_precision(scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> float:
    """Return the mean, over positive rows, of the precision at that row's score.

    Chance is the share of positives. The result is NaN, with a warning, unless both outcomes occur.

    Examples
    --------
    >>> round(average_precision([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]), 3)
    0.833
    """
    return precision_recall_curve(scores, y, weights).area


def partial_auc(
    scores: ArrayLike, y: ArrayLike, specificity: tuple[float, float] = (0.9, 1.0), corrected: bool = False
) -> float:
    """Return the area under the ROC curve between two specificities.

    Parameters
    ----------
    scores, y
        As for `auc_score`.
    specificity
        The two ends of the range, in either order.
    corrected
        Rescale as McClish does, so that chance is 0.5 and a perfect ranking is 1. A curve below the chance
        line then gives less than 0.5, and may give less than 0.

    Examples
    --------
    >>> partial_auc([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1], specificity=(0.5, 1.0))
    0.25
    """
    ends = as_floats(as_array(specificity, "specificity"), "specificity")
    if ends.shape != (2,) or not 0 <= ends.min() < ends.max() <= 1:
        raise InputError(f"specificity must be two different numbers from 0 to 1, not {specificity!r}.")
    low_fpr = 1 - ends.max()
    high_fpr = 1 - ends.min()
    curve = roc_curve(scores, y)
    if np.isnan(curve.area):
        return curve.area
    area = _area_up_to(curve, high_fpr) - _area_up_to(curve, low_fpr)
    if corrected:
        chance_area = (high_fpr**2 - low_fpr**2) / 2
        perfect_area = high_fpr - low_fpr
        area = (1 + (area - chance_area) / (perfect_area - chance_area)) / 2
    return float(area)


def _area_up_to(curve: RocCurve, fpr_limit: float) -> float:
    """Return the area under the curve, from a false-positive rate of 0 to this one."""
    fpr, tpr = curve
    n_inside = int(np.searchsorted(fpr, fpr_limit, "right"))
    whole_segments = _trapezoids(fpr[:n_inside], tpr[:n_inside])

    last = n_inside - 1
    cut_segment = slice(last, last + 2)
    tpr_at_limit = np.interp(fpr_limit, fpr[cut_segment], tpr[cut_segment])
    return whole_segments + (fpr_limit - fpr[last]) * (tpr[last] + tpr_at_limit) / 2
