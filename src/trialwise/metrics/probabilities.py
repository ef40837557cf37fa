"""Judge scores as probabilities: not only their order, but whether they come true as often as they say."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, is_number
from trialwise.errors import InputError
from trialwise.metrics.intervals import wilson_limits
from trialwise.metrics.ranking import sorted_sides, tally
from trialwise.metrics.rows import require_rows, scored_rows

if TYPE_CHECKING:
    import pandas as pd


def _checked(probabilities: ArrayLike, y: ArrayLike) -> tuple[Floats, Bools]:
    rows = scored_rows(probabilities, y, name="probabilities")
    require_rows(len(rows.scores))
    p = rows.scores if rows.levels is None else rows.levels.astype(np.float64)[rows.scores.astype(np.int64)]
    if p.min() < 0 or p.max() > 1:
        raise InputError(
            f"probabilities must lie from 0 to 1, but run from {p.min():g} to {p.max():g}. "
            "Convert logits or percentages first."
        )
    return p, rows.positive


def brier_score(probabilities: ArrayLike, y: ArrayLike) -> float:
    """The mean squared gap between probability and outcome. Lower is better; always saying 0.5 gives 0.25.

    Examples
    --------
    >>> brier_score([0.25, 0.75], [0, 1])
    0.0625
    """
    p, positive = _checked(probabilities, y)
    return float(np.mean((p - positive) ** 2))


def log_loss(probabilities: ArrayLike, y: ArrayLike) -> float:
    """Minus the mean log probability of what happened, in nats. Lower is better.

    Nothing is clipped, so it is infinite if something happened that was given probability 0.

    Examples
    --------
    >>> round(log_loss([0.5, 0.5], [0, 1]), 3)
    0.693
    """
    p, positive = _checked(probabilities, y)
    with np.errstate(divide="ignore"):
        return 0.0 - float(np.log(p[positive]).sum() + np.log1p(-p[~positive]).sum()) / len(p)


def calibration_curve(probabilities: ArrayLike, y: ArrayLike, n_bins: int = 10) -> "pd.DataFrame":
    """How often the outcome was positive, against how often it was predicted to be.

    Bins hold about equal numbers of rows. Equal probabilities share a bin, so there may be fewer bins.

    Returns
    -------
    DataFrame
        A row for each bin, rising: the mean `predicted` probability, the `observed` rate, the number of rows
        `n`, and `low` and `high`, Wilson's 95% limits for the rate, which take rows as independent.

    Examples
    --------
    >>> calibration_curve([0.2, 0.2, 0.8, 0.8], [0, 1, 1, 1]).round(2)
       predicted  observed  n   low  high
    0        0.2       0.5  2  0.09  0.91
    1        0.8       1.0  2  0.34  1.00
    """
    import pandas as pd

    if not (is_number(n_bins) and n_bins >= 1 and n_bins % 1 == 0):
        raise InputError(f"n_bins must be a whole number, 1 or more, not {n_bins!r}.")
    thresholds, tp, fp = tally(sorted_sides(*_checked(probabilities, y)))
    values, hits, rows = thresholds[:0:-1], np.diff(tp)[::-1], np.diff(tp + fp)[::-1]
    middle_ranks, total = np.cumsum(rows) - rows / 2, rows.sum()
    starts = np.flatnonzero(np.diff(np.floor(middle_ranks * min(n_bins, total) / total), prepend=-1))
    n = np.add.reduceat(rows, starts)
    observed = np.add.reduceat(hits, starts) / n
    low, high = wilson_limits(observed, n)
    return pd.DataFrame(
        {
            "predicted": np.add.reduceat(values * rows, starts) / n,
            "observed": observed,
            "n": n.astype(np.int64),
            "low": low,
            "high": high,
        }
    )
