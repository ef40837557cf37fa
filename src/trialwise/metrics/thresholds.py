"""Turn scores into decisions: a row is predicted positive when its score is at least the threshold."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialwise.arrays import (
    Floats,
    Ints,
    as_array,
    as_column,
    as_floats,
    check_aligned,
    is_number,
    outgrows_floats,
)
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
    """Return the rates and counts at each threshold.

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
        negated_grid = None
        if thresholds is not None:
            negated_grid = negated(_as_grid(thresholds, "thresholds"))
        table = threshold_table(negated(scores, y=y, weights=weights), y, negated_grid, weights)
        return table.assign(threshold=negated(table["threshold"]))

    counts = tally(sorted_sides(scores, y, weights))
    positives = counts.tp[-1]
    negatives = counts.fp[-1]
    require_rows(positives + negatives)
    points: slice | Ints
    if thresholds is None:
        points = slice(1, None)  # All but the first, which no row reaches.
        grid = counts.thresholds[points]
    else:
        grid = _as_grid(thresholds, "thresholds")
        rising_scores = counts.thresholds[:0:-1]
        n_below = np.searchsorted(rising_scores, _comparable(grid, scores, rising_scores))
        points = len(rising_scores) - n_below
    tp = counts.tp[points]
    fp = counts.fp[points]
    tn = negatives - fp
    fn = positives - tp

    with np.errstate(invalid="ignore"):
        rates = {"tpr": tp / positives, "fpr": fp / negatives, "precision": tp / (tp + fp)}
    rates["accuracy"] = (tp + tn) / (positives + negatives)
    cells: dict[str, Floats | Ints] = {"tp": tp, "fp": fp, "tn": tn, "fn": fn}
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
    """Return the score that serves best as a threshold.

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
        mirrored = best_threshold(negated(scores, y=y), y, sensitivity, specificity)
        return replace(mirrored, threshold=0 - mirrored.threshold)  # A plain minus sign could give -0.0.

    counts = tally(sorted_sides(scores, y))
    positives = counts.tp[-1]
    negatives = counts.fp[-1]
    reason = missing_outcome(positives, negatives)
    if reason:
        raise InputError(reason)
    point = best_point(counts.tp, counts.fp, sensitivity, specificity)
    tp = counts.tp[point]
    tn = negatives - counts.fp[point]
    return BestThreshold(
        threshold=counts.thresholds.item(point),
        sensitivity=float(tp / positives),
        specificity=float(tn / negatives),
        accuracy=float((tp + tn) / (positives + negatives)),
    )


def check_required(sensitivity: float | None, specificity: float | None) -> None:
    """Raise unless at most one of the two rates is required, and it lies from 0 to 1."""
    if sensitivity is not None and specificity is not None:
        raise InputError("Require a sensitivity or a specificity, not both: each one settles the other.")
    for name, rate in (("sensitivity", sensitivity), ("specificity", specificity)):
        if rate is not None and not (is_number(rate) and 0 <= rate <= 1):
            raise InputError(f"{name} must be a number from 0 to 1, not {rate!r}.")


def best_point(
    tp: Floats, fp: Floats, sensitivity: float | None = None, specificity: float | None = None
) -> int:
    """Return the index in a tally at which `best_threshold` lies."""
    positives = tp[-1]
    negatives = fp[-1]
    if sensitivity is not None:
        first = np.argmax(tp / positives >= sensitivity)
        return int(np.searchsorted(fp, fp[first], "right")) - 1  # Take any further hits that cost nothing.
    if specificity is not None:
        last = np.count_nonzero((negatives - fp) / negatives >= specificity) - 1
        return int(np.searchsorted(tp, tp[last]))  # Shed any false alarms that buy nothing.
    scaled_youden = tp[1:] * negatives - fp[1:] * positives  # In counts, so that equals stay equal.
    return 1 + int(np.argmax(scaled_youden))


def negated(scores: ArrayLike, **others: ArrayLike | None) -> NDArray[Any]:
    """Return minus each score, exactly, whatever its type.

    The result has no pandas index, so the `others` are first checked to be in the same order as the scores.
    """
    check_aligned(scores=scores, **others)
    column = as_column(scores, "scores")
    is_float = column.dtype.kind == "f"
    numbers = column if is_float else as_floats(column, "scores")
    # A pandas column of integers with blanks arrives as floats.
    may_be_integers = not is_float or hasattr(scores, "isna")
    if not (outgrows_floats(numbers) and may_be_integers):
        return 0 - numbers  # A plain minus sign could give -0.0.

    exact_scores = np.array(scores, object).ravel()
    blanks = np.isnan(numbers)
    exact_negated = [np.nan if blank else -score for score, blank in zip(exact_scores, blanks, strict=True)]
    return np.array(exact_negated, object)


def accuracy(scores: ArrayLike, y: ArrayLike, threshold: float = 0.5, *, lower: bool = False) -> Accuracy:
    """Return the accuracy at a threshold, beside what always guessing the commoner outcome gives.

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
        mirrored = accuracy(negated(scores, y=y), y, negated(grid).item())
        return replace(mirrored, threshold=grid.item())

    rows = scored_rows(scores, y)
    n_rows = len(rows.scores)
    require_rows(n_rows)
    values = rows.score_values(object)
    predicted_positive = values >= _comparable(grid, scores, values)
    n_right = int(np.count_nonzero(predicted_positive == rows.positive))
    n_positive = int(np.count_nonzero(rows.positive))
    n_commoner = max(n_positive, n_rows - n_positive)
    return Accuracy(accuracy=n_right / n_rows, baseline=n_commoner / n_rows, threshold=grid.item())


def _as_grid(thresholds: ArrayLike, name: str) -> NDArray[Any]:
    """Return one threshold or several as a checked array. Integers stay integers, and so stay exact."""
    grid = as_column(np.atleast_1d(as_array(thresholds, name)), name)
    if grid.dtype.kind not in "iu":
        grid = as_floats(grid, name)
    if np.isnan(grid).any():
        raise InputError(f"{name} must not be blank or NaN.")
    return grid


def _comparable(grid: NDArray[Any], scores: ArrayLike, values: NDArray[Any]) -> NDArray[Any]:
    """Round thresholds as the scores were rounded, so that a float32 score of 0.7 reaches 0.7."""
    score_dtype = as_array(scores, "scores").dtype
    with np.errstate(over="ignore"):
        if score_dtype.char in "ef":  # float16 or float32.
            grid = grid.astype(score_dtype)
        return grid.astype(values.dtype)
