"""The cut-off slider's stops. There may be fewer than distinct scores, but their counts are exact."""

from collections.abc import Mapping
from decimal import ROUND_FLOOR, Context
from typing import NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Ints
from trialwise.errors import plain
from trialwise.metrics.ranking import Tally, sorted_sides, tally
from trialwise.metrics.thresholds import best_point, negated
from trialwise.plot.thinning import cell_crossings

_CELLS = 250  # A rising curve crosses twice as many, with a stop at each end of its way through one.


class Slider(TypedDict):
    """What slider.js needs of one score. Its cut-offs are in the score's own unit, lowest first."""

    name: str
    colour: str
    lower: bool
    thresholds: list[str]
    tp: list[int]
    fp: list[int]
    named: list[tuple[str, int]]  # The places of the cut-offs that have names. It opens at the first.


class _Stop(NamedTuple):
    threshold: float  # On the score as it rises.
    point: int  # Its place in the tally. A named stop may share that with another.


_BEYOND_EVERY_SCORE = _Stop(np.inf, 0)


def slider(
    name: str, colour: str, scores: ArrayLike, y: ArrayLike, named: Mapping[str, float], lower: bool
) -> Slider:
    """Return a score's slider. If no cut-off is `named`, it opens where Youden's index peaks."""
    sign = -1 if lower else 1
    counts = tally(sorted_sides(negated(scores) if lower else scores, y))
    named_stops = {
        title: _Stop(sign * threshold, int(np.count_nonzero(counts.thresholds[1:] >= sign * threshold)))
        for title, threshold in named.items()
    }
    if not named_stops:
        named_stops = {"Best": _stop_at(counts, best_point(counts.tp, counts.fp))}
    taken = {stop.point for stop in named_stops.values()}
    others = [_stop_at(counts, point) for point in _points(counts).tolist() if point not in taken]

    every_stop = {_BEYOND_EVERY_SCORE, *others, *named_stops.values()}
    stops = sorted(every_stop, key=lambda stop: (stop.point, -stop.threshold), reverse=not lower)
    points = [stop.point for stop in stops]
    beyond = f"{'below' if lower else 'above'} every score"
    return Slider(
        name=plain(name),
        colour=colour,
        lower=lower,
        thresholds=[
            beyond if stop == _BEYOND_EVERY_SCORE else _text(sign * stop.threshold) for stop in stops
        ],
        tp=counts.tp[points].astype(int).tolist(),
        fp=counts.fp[points].astype(int).tolist(),
        named=[(title, stops.index(stop)) for title, stop in named_stops.items()],
    )


def _points(counts: Tally) -> Ints:
    """Return the places in a tally that get a stop: all of them, or enough to follow the curve."""
    _, tp, fp = counts
    if len(tp) <= 4 * _CELLS:
        return np.arange(len(tp))
    return cell_crossings(fp / fp[-1], tp / tp[-1], _CELLS)


def _stop_at(counts: Tally, point: int) -> _Stop:
    if point == 0:
        return _BEYOND_EVERY_SCORE
    is_last = point == len(counts.tp) - 1
    next_score = -np.inf if is_last else counts.thresholds.item(point + 1)
    return _Stop(_short(counts.thresholds.item(point), next_score), point)


def _short(score: float, below: float) -> float:
    """Return a threshold with few digits that passes this score and not the one below it."""
    if isinstance(score, float):
        for digits in range(4, 17):
            rounded = float(Context(digits, ROUND_FLOOR).create_decimal(repr(score)))
            if below < rounded <= score:
                return rounded
    return score


def _text(threshold: float) -> str:
    return repr(threshold + 0).removesuffix(".0")
