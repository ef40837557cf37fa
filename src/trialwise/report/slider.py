"""The threshold slider's stops. There may be fewer than distinct scores, but their counts are exact."""

from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trialwise.metrics.ranking import sorted_sides, tally
from trialwise.metrics.thresholds import best_point
from trialwise.plot.thinning import cell_crossings

_CELLS = 250  # A rising curve crosses twice as many, with a stop at each end of its way through one.


def slider_stops(scores: ArrayLike, y: ArrayLike, start: float | None) -> dict[str, Any]:
    """Thresholds, highest first, with their counts. It opens at `start`, or where Youden's index peaks."""
    thresholds, tp, fp = counts = tally(sorted_sides(scores, y))
    opening = best_point(counts) if start is None else int(np.count_nonzero(thresholds[1:] >= start))
    stops = np.arange(len(tp))
    if len(stops) > 4 * _CELLS:
        stops = np.union1d(cell_crossings(fp / fp[-1], tp / tp[-1], _CELLS), [opening])
    labels = {0: "above every score"}
    for stop in stops[1:].tolist():
        below = thresholds.item(stop + 1) if stop + 1 < len(tp) else -np.inf
        labels[stop] = _written(thresholds.item(stop), below)
    if start is not None:
        labels[opening] = repr(start)
    return {
        "thresholds": list(labels.values()),
        "tp": tp[stops].astype(int).tolist(),
        "fp": fp[stops].astype(int).tolist(),
        "start": int(np.searchsorted(stops, opening)),
    }


def _written(score: float, below: float) -> str:
    """A threshold with few digits that passes this score and not the one below it."""
    if isinstance(score, float):
        for digits in range(6, 17):
            rounded = float(Context(digits, ROUND_FLOOR).create_decimal(repr(score)))
            if below < rounded <= score:
                return repr(rounded).removesuffix(".0")
    return repr(score)
