"""The cut-off slider's stops. There may be fewer than distinct scores, but their counts are exact."""

from collections.abc import Mapping
from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trialwise.metrics.ranking import sorted_sides, tally
from trialwise.metrics.thresholds import best_point, negated
from trialwise.plot.thinning import cell_crossings

_CELLS = 250  # A rising curve crosses twice as many, with a stop at each end of its way through one.


def slider_stops(scores: ArrayLike, y: ArrayLike, named: Mapping[str, float], lower: bool) -> dict[str, Any]:
    """Cut-offs in the score's own unit, lowest first, with their counts and the places of the `named` ones.

    The slider opens at the first of those, or else where Youden's index peaks.
    """
    sign = -1 if lower else 1
    thresholds, tp, fp = tally(sorted_sides(negated(scores) if lower else scores, y))
    points = {name: int(np.count_nonzero(thresholds[1:] >= sign * value)) for name, value in named.items()}
    points = points or {"Best": best_point(tp, fp)}
    kept = np.arange(len(tp))
    if len(kept) > 4 * _CELLS:
        kept = np.union1d(cell_crossings(fp / fp[-1], tp / tp[-1], _CELLS), list(points.values()))
    # A stop is a threshold and its point on the curve. A named one may share its point with another.
    stops = {
        (_short(thresholds.item(k), thresholds.item(k + 1) if k + 1 < len(tp) else -np.inf), k)
        for k in kept[1:].tolist()
    }
    marks = {name: (sign * named[name], k) for name, k in points.items() if name in named}
    stops = {stop for stop in stops if stop[1] not in {k for _, k in marks.values()}} | set(marks.values())
    order = sorted({(np.inf, 0), *stops}, key=lambda stop: (stop[1], -stop[0]), reverse=not lower)
    places = [k for _, k in order]
    beyond = f"{'below' if lower else 'above'} every score"
    return {
        "lower": lower,
        "thresholds": [beyond if stop == (np.inf, 0) else _text(sign * stop[0]) for stop in order],
        "tp": tp[places].astype(int).tolist(),
        "fp": fp[places].astype(int).tolist(),
        "named": [
            (name, order.index(marks[name]) if marks else places.index(k)) for name, k in points.items()
        ],
    }


def _short(score: float, below: float) -> float:
    """A threshold with few digits that passes this score and not the one below it."""
    if isinstance(score, float):
        for digits in range(4, 17):
            rounded = float(Context(digits, ROUND_FLOOR).create_decimal(repr(score)))
            if below < rounded <= score:
                return rounded
    return score


def _text(threshold: float) -> str:
    return repr(threshold + 0).removesuffix(".0")
