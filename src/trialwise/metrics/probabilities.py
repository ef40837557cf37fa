"""Judge scores as probabilities: not only their order, but whether they come true as often as they say."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, is_number
from trialwise.errors import InputError
from trialwise.metrics.intervals import wilson_limits
from trialwise.metrics.ranking import sorted_sides, tally
from trialwise.metrics.rows import require_rows, scored_rows

if TYPE_CHECKING:
    import pandas as pd


def _checked(probabilities: ArrayLike, y: ArrayLike) -> tuple[Floats, Bools]:
    """Return the probability on each row with an outcome, and whether that outcome is positive."""
    rows = scored_rows(probabilities, y, name="probabilities")
    require_rows(len(rows.scores))
    p = rows.score_values(np.float64)
    if p.min() < 0 or p.max() > 1:
        raise InputError(
            f"probabilities must lie from 0 to 1, but run from {p.min():g} to {p.max():g}. "
            "Convert logits or percentages first."
        )
    return p, rows.positive


def brier_score(probabilities: ArrayLike, y: ArrayLike) -> float:
    """Return the mean squared gap between probability and outcome.

    Lower is better, and always saying 0.5 gives 0.25.

    Examples
    --------
    >>> brier_score([0.25, 0.75], [0, 1])
    0.0625
    """
    p, positive = _checked(probabilities, y)
    return float(np.mean((p - positive) ** 2))


def log_loss(probabilities: ArrayLike, y: ArrayLike) -> float:
    """Return minus the mean log probability of what happened, in nats. Lower is better.

    Nothing is clipped, so it is infinite if something happened that was given probability 0.

    Examples
    --------
    >>> round(log_loss([0.5, 0.5], [0, 1]), 3)
    0.693
    """
    p, positive = _checked(probabilities, y)
    with np.errstate(divide="ignore"):
        log_likelihood = float(np.log(p[positive]).sum() + np.log1p(-p[~positive]).sum())
    return 0.0 - log_likelihood / len(p)  # A plain minus sign would give -0.0 for a perfect score.


def calibration_curve(probabilities: ArrayLike, y: ArrayLike, n_bins: int = 10) -> "pd.DataFrame":
    """Return how often the outcome was positive, against how often it was predicted to be.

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
    p, positive = _checked(probabilities, y)
    thresholds, tp, fp = tally(sorted_sides(p, positive))
    # The tally falls, from a first threshold that no row reaches. These three rise, and leave that one out.
    distinct_p = thresholds[:0:-1]
    positives_at_p = np.diff(tp)[::-1]
    rows_at_p = np.diff(tp + fp)[::-1]

    starts = _bin_starts(rows_at_p, n_bins)
    n = np.add.reduceat(rows_at_p, starts)
    predicted = np.add.reduceat(distinct_p * rows_at_p, starts) / n
    observed = np.add.reduceat(positives_at_p, starts) / n
    low, high = wilson_limits(observed, n)
    return pd.DataFrame(
        {"predicted": predicted, "observed": observed, "n": n.astype(np.int64), "low": low, "high": high}
    )


def _bin_starts(rows_at_p: Floats, n_bins: int) -> Ints:
    """Return where each bin starts among the distinct probabilities. Each goes by its middle row's rank."""
    n_rows = rows_at_p.sum()
    middle_ranks = np.cumsum(rows_at_p) - rows_at_p / 2
    bins = np.floor(middle_ranks * min(n_bins, n_rows) / n_rows)
    return np.flatnonzero(np.diff(bins, prepend=-1))
