"""Turn scores into decisions: a row is predicted positive when its score is at least the threshold."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialwise.arrays import Floats, as_array, as_column, as_floats, check_aligned, is_number, outgrows_floats
from trialwise.errors import InputError
from trialwise.metrics.ranking import sorted_sides, tally
from trialwise.metrics.results import Record
from trialwise.metrics.rows import missing_outcome, require_rows, scored_rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Accuracy(Record):
    """The share of rows predicted rightly, beside the `baseline` of always guessing the commoner outcome."""

    accuracy: float
    baseline: float
    threshold: float

    def __str__(self) -> str:
        return (
            f"Accuracy {self.accuracy:.1%} at threshold {self.threshold:g}; "
            f"always guessing the commoner outcome gives {self.baseline:.1%}."
        )


@dataclass(frozen=True)
class BestThreshold(Record):
    """A threshold and how it does on the rows that it was chosen on, which flatters it."""

    threshold: float
    sensitivity: float
    specificity: float
    accuracy: float

    def __str__(self) -> str:
        return (
            f"Threshold {self.threshold:g}: sensitivity {self.sensitivity:.1%}, "
            f"specificity {self.specificity:.1%}, accuracy {self.accuracy:.1%}."
        )


def threshold_table(
    scores: ArrayLike,
    y: ArrayLike,
    thresholds: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    *,
    lower: bool = False,
) -> "pd.DataFrame":
    """Rates and counts at each threshold.

    Parameters
    ----------
    scores, y, weights
        As for `auc_score`.
    thresholds
        A grid, whose order is kept. By default every distinct score, highest first.
    lower
        True if a low score means positive. A row is then predicted positive at or below the threshold.

    Returns
    -------
    DataFrame
        Columns `threshold, tpr, fpr, precision, accuracy, tp, fp, tn, fn`. A rate of no rows is NaN.

    Examples
    --------
    >>> threshold_table([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1], thresholds=[0.4, 0.5])
       threshold  tpr  fpr  precision  accuracy  tp  fp  tn  fn
    0        0.4  0.5  0.5        0.5      0.50   1   1   1   1
    1        0.5  0.5  0.0        1.0      0.75   1   0   2   1
    """
    import pandas as pd

    if lower:
        grid = None if thresholds is None else negated(_as_grid(thresholds, "thresholds"))
        table = threshold_table(negated(scores, y=y, weights=weights), y, grid, weights)
        return table.assign(threshold=negated(table["threshold"]))
    counts = tally(sorted_sides(scores, y, weights))
    positives, negatives = counts.tp[-1], counts.fp[-1]
    require_rows(positives + negatives)
    if thresholds is None:
        grid, tp, fp = (column[1:] for column in counts)
    else:
        grid = _as_grid(thresholds, "thresholds")
        rising = counts.thresholds[:0:-1]
        reached = len(rising) - np.searchsorted(rising, _comparable(grid, scores, rising))
        tp, fp = counts.tp[reached], counts.fp[reached]

    cells = {"tp": tp, "fp": fp, "tn": negatives - fp, "fn": positives - tp}
    with np.errstate(invalid="ignore"):
        rates = {"tpr": tp / positives, "fpr": fp / negatives, "precision": tp / (tp + fp)}
    rates["accuracy"] = (tp + cells["tn"]) / (positives + negatives)
    if weights is None:
        cells = {name: count.astype(np.int64) for name, count in cells.items()}
    return pd.DataFrame({"threshold": grid, **rates, **cells}).infer_objects()


def best_threshold(
    scores: ArrayLike,
    y: ArrayLike,
    sensitivity: float | None = None,
    specificity: float | None = None,
    *,
    lower: bool = False,
) -> BestThreshold:
    """The score that serves best as a threshold.

    By default it maximises Youden's index, sensitivity + specificity - 1; of equals, the highest is taken.
    Given a required `sensitivity`, it is the most specific of those that reach it, and the other way about.
    If no score reaches a required specificity, the threshold is one that no row reaches, as in `roc_curve`.
    `lower` is as for `threshold_table`.

    Examples
    --------
    >>> print(best_threshold([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1], sensitivity=0.9))
    Threshold 0.35: sensitivity 100.0%, specificity 50.0%, accuracy 75.0%.
    """
    check_required(sensitivity, specificity)
    if lower:
        found = best_threshold(negated(scores, y=y), y, sensitivity, specificity)
        return replace(found, threshold=0 - found.threshold)
    counts = tally(sorted_sides(scores, y))
    positives, negatives = counts.tp[-1], counts.fp[-1]
    if reason := missing_outcome(positives, negatives):
        raise InputError(reason)
    point = best_point(counts.tp, counts.fp, sensitivity, specificity)
    tp, tn = counts.tp[point], negatives - counts.fp[point]
    rates = tp / positives, tn / negatives, (tp + tn) / (positives + negatives)
    return BestThreshold(counts.thresholds.item(point), *map(float, rates))


def check_required(sensitivity: float | None, specificity: float | None) -> None:
    if sensitivity is not None and specificity is not None:
        raise InputError("Require a sensitivity or a specificity, not both: each one settles the other.")
    for name, rate in (("sensitivity", sensitivity), ("specificity", specificity)):
        if rate is not None and not (is_number(rate) and 0 <= rate <= 1):
            raise InputError(f"{name} must be a number from 0 to 1, not {rate!r}.")


def best_point(
    tp: Floats, fp: Floats, sensitivity: float | None = None, specificity: float | None = None
) -> int:
    """Where in a tally `best_threshold` lies."""
    if sensitivity is not None:
        first = np.argmax(tp / tp[-1] >= sensitivity)
        return int(np.searchsorted(fp, fp[first], "right")) - 1  # Take any further hits that cost nothing.
    if specificity is not None:
        last = np.count_nonzero((fp[-1] - fp) / fp[-1] >= specificity) - 1
        return int(np.searchsorted(tp, tp[last]))  # Shed any false alarms that buy nothing.
    return 1 + int(np.argmax(tp[1:] * fp[-1] - fp[1:] * tp[-1]))  # In counts, so that equals stay equal.


def negated(scores: ArrayLike, **others: ArrayLike | None) -> NDArray[Any]:
    """Minus each score, exactly, whatever its type."""
    check_aligned(scores=scores, **others)
    column = as_column(scores, "scores")
    numbers = column if column.dtype.kind == "f" else as_floats(column, "scores")
    if not outgrows_floats(numbers) or (column.dtype.kind == "f" and not hasattr(scores, "isna")):
        return 0 - numbers
    return np.array(
        [
            np.nan if blank else -value
            for value, blank in zip(np.array(scores, object).ravel(), np.isnan(numbers), strict=True)
        ],
        object,
    )


def accuracy(scores: ArrayLike, y: ArrayLike, threshold: float = 0.5, *, lower: bool = False) -> Accuracy:
    """Accuracy at a threshold, beside what always guessing the commoner outcome gives.

    `lower` is as for `threshold_table`.

    Examples
    --------
    >>> print(accuracy([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]))
    Accuracy 75.0% at threshold 0.5; always guessing the commoner outcome gives 50.0%.
    """
    grid = _as_grid(threshold, "threshold")
    if len(grid) != 1:
        raise InputError("threshold must be one number; threshold_table takes several.")
    if lower:
        return replace(accuracy(negated(scores, y=y), y, negated(grid).item()), threshold=grid.item())
    rows = scored_rows(scores, y)
    require_rows(n := len(rows.scores))
    values = rows.scores if rows.levels is None else rows.levels.astype(object)[rows.scores.astype(np.int64)]
    right = int(np.count_nonzero((values >= _comparable(grid, scores, values)) == rows.positive))
    positives = int(np.count_nonzero(rows.positive))
    return Accuracy(right / n, max(positives, n - positives) / n, grid.item())


def _as_grid(thresholds: ArrayLike, name: str) -> NDArray[Any]:
    grid = as_column(np.atleast_1d(as_array(thresholds, name)), name)
    if grid.dtype.kind not in "iu":
        grid = as_floats(grid, name)
    if np.isnan(grid).any():
        raise InputError(f"{name} must not be blank or NaN.")
    return grid


def _comparable(grid: NDArray[Any], scores: ArrayLike, values: NDArray[Any]) -> NDArray[Any]:
    """Round thresholds as the scores were rounded, so that a float32 score of 0.7 reaches 0.7."""
    dtype = as_array(scores, "scores").dtype
    with np.errstate(over="ignore"):
        return (grid.astype(dtype) if dtype.char in "ef" else grid).astype(values.dtype)
