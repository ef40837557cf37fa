"""Check scores, outcomes and weights, and keep the rows that count."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialwise.arrays import (
    EXACT_INTEGER_LIMIT,
    Bools,
    Floats,
    as_column,
    as_floats,
    check_aligned,
    check_lengths,
)
from trialwise.errors import InputError, counted, warn
from trialwise.outcomes import as_outcomes, has_outcome


class Rows(NamedTuple):
    """The rows that have an outcome and some weight, in their original order."""

    scores: Floats
    positive: Bools
    weights: Floats | None
    kept: Bools | slice  # Picks the same rows from another column.
    levels: NDArray[Any] | None  # If float64 would tie distinct scores, `scores` holds indices into these.

    def score_values(self, level_type: type) -> NDArray[Any]:
        """Return the scores themselves, never indices. Any `levels` are first converted to this type."""
        if self.levels is None:
            return self.scores
        return self.levels.astype(level_type)[self.scores.astype(np.int64)]


def scored_rows(
    scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, name: str = "scores"
) -> Rows:
    """Check the inputs, and drop the rows that are masked or weigh nothing."""
    check_aligned(**{name: scores}, y=y, weights=weights)
    column = as_column(scores, name)
    labels = as_column(y, "y")
    row_weights = None
    if weights is not None:
        row_weights = as_floats(as_column(weights, "weights"), "weights")
    check_lengths(**{name: column}, y=labels, weights=row_weights)
    if len(column) == 0:
        raise InputError(f"{name} and y are empty.")
    try:
        outcomes = as_outcomes(y)
        values = as_floats(column, name)
    except InputError:
        if _look_swapped(column, labels):
            raise InputError(
                f"The arguments look swapped: {name} holds two labels at most, and y holds scores. "
                "Pass the scores first and the outcomes after them."
            ) from None
        raise

    kept = _kept_rows(outcomes, row_weights)
    values = values[kept]
    positive = (outcomes == 1)[kept]
    if row_weights is not None:
        row_weights = row_weights[kept]
    n_blank = int(np.count_nonzero(np.isnan(values)))
    if n_blank:
        raise InputError(
            f"{name} is NaN on {counted(n_blank, 'row')} with an outcome. To leave a row out, make its y NaN."
        )

    levels = None
    exact_scores = _beyond_float64(scores, column, values)
    if exact_scores is not None:
        levels, ranks = np.unique(exact_scores[kept], return_inverse=True)
        values = ranks.astype(np.float64)
    return Rows(values, positive, row_weights, kept, levels)


def _kept_rows(outcomes: Floats, weights: Floats | None) -> Bools | slice:
    """Return the rows that have an outcome and some weight. All rows are a slice, which copies nothing."""
    keep = has_outcome(outcomes)
    if weights is not None:
        usable = np.isfinite(weights) & (weights >= 0)
        n_bad = int(np.count_nonzero(keep & ~usable))
        if n_bad:
            raise InputError(f"weights must be finite and 0 or more, but are not on {counted(n_bad, 'row')}.")
        keep &= weights > 0
    if keep.all():
        return slice(None)
    return keep


def _look_swapped(scores: NDArray[Any], y: NDArray[Any]) -> bool:
    """Tell whether the scores look like outcomes, and the outcomes like scores."""
    import pandas as pd

    try:
        numbers = as_floats(y, "y")
        scores_look_like_outcomes = pd.Series(scores).nunique() <= 2
    except (InputError, TypeError):
        return False
    distinct = np.unique(numbers[np.isfinite(numbers)])
    y_looks_like_scores = len(distinct) > 2 or bool(np.any(distinct % 1))
    return scores_look_like_outcomes and y_looks_like_scores


def _beyond_float64(scores: Any, column: NDArray[Any], values: Floats) -> NDArray[Any] | None:
    """Return the scores in a type that ties none of them, or None if float64 is such a type.

    `scores` is what the user passed, `column` is that as an array, and `values` are the kept rows as float64.
    """
    is_long_double = column.dtype.kind == "f" and column.itemsize > values.itemsize
    if is_long_double:
        return column
    if not _may_be_integers(scores, column) or len(values) == 0:
        return None
    if max(values.max(), -values.min()) < EXACT_INTEGER_LIMIT:
        return None
    if column.dtype.kind in "iu":
        return column

    if column.dtype.kind == "O":
        objects = column
    elif isinstance(scores, np.ma.MaskedArray):
        objects = np.array(scores.ravel().tolist(), dtype=object)
    else:
        objects = np.array(list(scores), dtype=object)
    if any(isinstance(item, str | bytes) for item in objects):  # Text would sort by its letters.
        return None
    return objects


def _may_be_integers(scores: ArrayLike, column: NDArray[Any]) -> bool:
    if column.dtype.kind != "f":
        return column.dtype.kind in "iuO"
    # An integer column with blanks arrives as floats.
    return scores is not column and "int" in str(getattr(scores, "dtype", "")).lower()


def require_rows(count: float) -> None:
    """Raise if every row was left out."""
    if not count:
        raise InputError("No row is left to score: each is masked (y is NaN) or has weight 0.")


def missing_outcome(positives: float, negatives: float) -> str:
    """Say why scores cannot be ranked against these outcomes, or nothing if they can."""
    if positives and negatives:
        return ""
    if not positives and not negatives:
        return "No row has an outcome, and a ranking needs both outcomes."
    only = "positive" if positives else "negative"
    return f"There is only one outcome (every row is {only}), and a ranking needs both."


def warn_of_labels(*score_arrays: Floats) -> None:
    """Warn if the scores, given in one or more arrays, are all 0 or 1."""
    for scores in score_arrays:  # The two ends usually settle it, without a pass over the rest.
        if len(scores) and (scores.item(0) not in (0.0, 1.0) or scores.item(-1) not in (0.0, 1.0)):
            return
    if all(np.all((scores == 0) | (scores == 1)) for scores in score_arrays):
        warn(
            "Every score is 0 or 1, so predicted labels may have been given in place of scores. "
            "Probabilities or logits say more about the ranking."
        )
