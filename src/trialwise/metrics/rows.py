"""Check scores, outcomes and weights, and keep the rows that count."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialwise.arrays import Bools, Floats, as_column, as_floats, check_aligned, check_lengths
from trialwise.errors import InputError, counted, warn
from trialwise.outcomes import as_outcomes, has_outcome

# From here on, float64 no longer tells neighbouring integers apart.
_EXACT_INTEGERS = 2**53


class Rows(NamedTuple):
    """The rows that have an outcome and some weight, in their original order."""

    scores: Floats
    positive: Bools
    weights: Floats | None
    kept: Bools | slice  # Picks the same rows from another column.
    levels: NDArray[Any] | None  # If float64 would tie distinct scores, `scores` holds indices into these.


def scored_rows(
    scores: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, name: str = "scores"
) -> Rows:
    """Check the inputs, and drop the rows that are masked or weigh nothing."""
    check_aligned(**{name: scores}, y=y, weights=weights)
    column, labels = as_column(scores, name), as_column(y, "y")
    mass = None if weights is None else as_floats(as_column(weights, "weights"), "weights")
    check_lengths(**{name: column}, y=labels, weights=mass)
    if not len(column):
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

    keep = has_outcome(outcomes)
    if mass is not None:
        if bad := int(np.count_nonzero(keep & ~(np.isfinite(mass) & (mass >= 0)))):
            raise InputError(f"weights must be finite and 0 or more, but are not on {counted(bad, 'row')}.")
        keep &= mass > 0
    kept = slice(None) if keep.all() else keep
    values = values[kept]
    if blank := int(np.count_nonzero(np.isnan(values))):
        raise InputError(
            f"{name} is NaN on {counted(blank, 'row')} with an outcome. To leave a row out, make its y NaN."
        )

    levels = None
    if (exact := _beyond_float64(scores, column, values)) is not None:
        levels, ranks = np.unique(exact[kept], return_inverse=True)
        values = ranks.astype(np.float64)
    return Rows(values, (outcomes == 1)[kept], None if mass is None else mass[kept], kept, levels)


def _look_swapped(scores: NDArray[Any], y: NDArray[Any]) -> bool:
    import pandas as pd

    try:
        numbers = as_floats(y, "y")
        two_labels = pd.Series(scores).nunique() <= 2
    except (InputError, TypeError):
        return False
    numbers = np.unique(numbers[np.isfinite(numbers)])
    return two_labels and (len(numbers) > 2 or bool(np.any(numbers % 1)))


def _beyond_float64(scores: Any, column: NDArray[Any], values: Floats) -> NDArray[Any] | None:
    """The scores in a type that keeps them all apart, if float64 may not."""
    if column.dtype.kind == "f":
        if column.itemsize > 8:
            return column
        # An integer column with blanks arrives as floats.
        if scores is column or "int" not in str(getattr(scores, "dtype", "")).lower():
            return None
    elif column.dtype.kind not in "iuO":
        return None
    if not len(values) or max(values.max(), -values.min()) < _EXACT_INTEGERS:
        return None
    if column.dtype.kind in "iu":
        return column
    items = scores.ravel().tolist() if isinstance(scores, np.ma.MaskedArray) else scores
    exact = column if column.dtype.kind == "O" else np.array(list(items), dtype=object)
    return None if any(isinstance(item, str | bytes) for item in exact) else exact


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


def warn_of_labels(*parts: Floats) -> None:
    """Warn if the scores, given in one or more parts, are all 0 or 1."""
    for part in parts:
        if len(part) and (part.item(0) not in (0.0, 1.0) or part.item(-1) not in (0.0, 1.0)):
            return
    if all(np.all((part == 0) | (part == 1)) for part in parts):
        warn(
            "Every score is 0 or 1, so predicted labels may have been given in place of scores. "
            "Probabilities or logits say more about the ranking."
        )
