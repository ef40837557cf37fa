"""A cut-off's rates with their intervals, allowing for its having been chosen on the same rows."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints
from trialwise.metrics.dependence import Estimate, Grouping
from trialwise.metrics.intervals import wilson_limits
from trialwise.metrics.ranking import Tally
from trialwise.metrics.rows import scored_rows
from trialwise.metrics.thresholds import best_point

_REPEATS = 300  # How often the cut-off is chosen again,
_HELD_OUT = 0.1  # each time without this share of the rows.
_CELLS = 300  # Close scores share a cell, so that the work does not grow with the rows.
_MOST_UNITS = 50
_CHOICE_VARIANCE = (
    1.5  # What choosing the cut-off multiplies a rate's variance by, as measured in simulation.
)
_POSITIVE = 0  # The place of each side in a pair of counts.
_NEGATIVE = 1


class Rate(NamedTuple):
    value: float
    low: float
    high: float


class Rates(NamedTuple):
    sensitivity: Rate
    specificity: Rate
    false_alarm_rate: Rate
    positive_predictive_value: Rate
    negative_predictive_value: Rate


class BestCutoff(NamedTuple):
    threshold: float
    seen: Rates  # On the rows that chose it, which flatter it.
    on_new_rows: Rates


class _Related(NamedTuple):
    """The scored rows, where they are not independent."""

    units: Ints
    positive: Bools
    points: Ints  # Where each one's score stands in the tally.


class Cutoffs:
    """Cut-offs on one score. `units` numbers the scored rows' independent units, unless each row is one."""

    def __init__(self, scores: ArrayLike, y: ArrayLike, counts: Tally, units: Ints | None) -> None:
        self.scores = scores
        self.y = y
        self.counts = counts
        self.units = units

    def at(self, threshold: float) -> Rates:
        """Return the rates at a threshold that was fixed beforehand."""
        return self._rates(int(np.count_nonzero(self.counts.thresholds[1:] >= threshold)))

    def best(self, sensitivity: float | None, specificity: float | None, seed: int = 0) -> BestCutoff:
        """Return the best cut-off, half-way between two scores."""
        thresholds, tp, fp = self.counts
        point = best_point(tp, fp, sensitivity, specificity)
        threshold = thresholds.item(point)
        if 0 < point < len(tp) - 1 and isinstance(threshold, float):
            threshold = _between(thresholds.item(point + 1), threshold)
        optimism = self._optimism(sensitivity, specificity, np.random.default_rng(seed))
        return BestCutoff(threshold, self._rates(point), self._rates(point, optimism, _CHOICE_VARIANCE))

    @cached_property
    def _related(self) -> _Related | None:
        if self.units is None:
            return None
        rows = scored_rows(self.scores, self.y)
        points = len(self.counts.tp) - 1 - np.unique(rows.scores, return_inverse=True)[1]
        return _Related(self.units, rows.positive, points)

    def _rates(self, point: int, optimism: Floats | float = 0.0, widening: float = 1.0) -> Rates:
        """Return the share of right calls among the rows of each outcome, and among those of each call."""
        _, tp, fp = self.counts
        n_with_outcome = np.array([tp[-1], fp[-1]])
        n_right = np.array([tp[point], fp[-1] - fp[point]]) - optimism * n_with_outcome
        n_right = n_right.clip(0, n_with_outcome)
        n_with_call = n_right + (n_with_outcome - n_right)[::-1]

        def rate(side: int, by_call: bool) -> Rate:
            among = n_with_call[side] if by_call else n_with_outcome[side]
            if not among > 0:
                return Rate(math.nan, math.nan, math.nan)
            share = n_right[side] / among
            effect, degrees = self._design_effect(point, side, by_call)
            low, high = wilson_limits(share, among / (effect * widening), degrees)
            return Rate(float(share), float(low), float(high))

        specificity = rate(_NEGATIVE, by_call=False)
        return Rates(
            sensitivity=rate(_POSITIVE, by_call=False),
            specificity=specificity,
            false_alarm_rate=Rate(1 - specificity.value, 1 - specificity.high, 1 - specificity.low),
            positive_predictive_value=rate(_POSITIVE, by_call=True),
            negative_predictive_value=rate(_NEGATIVE, by_call=True),
        )

    def _design_effect(self, point: int, side: int, by_call: bool) -> tuple[float, float]:
        """Return how many rows are worth one independent one, and the degrees of freedom behind that."""
        rows = self._related
        if rows is None:
            return 1.0, math.inf
        called_positive = rows.points <= point
        on_positive_side = called_positive if by_call else rows.positive
        among = on_positive_side if side == _POSITIVE else ~on_positive_side
        right = (called_positive == rows.positive)[among]
        if not 0 < right.sum() < len(right):
            return 1.0, math.inf
        units = np.unique(rows.units[among], return_inverse=True)[1]
        error = Estimate.of_sum(0.0, right / len(right), Grouping(units))
        return max(error.se**2 * len(right) / float(right.var()), 1.0), error.degrees

    def _optimism(
        self, sensitivity: float | None, specificity: float | None, rng: np.random.Generator
    ) -> Floats:
        """Return how much higher the two rates are on the rows that chose a cut-off than on the rest."""
        ends = self._cell_ends()
        cells = np.diff([self.counts.tp[ends], self.counts.fp[ends]]).astype(np.int64)
        held_out = self._held_out_cells(cells, ends, rng)
        training_tallies = np.cumulative_sum(cells - held_out, axis=2, include_initial=True)
        test_tallies = np.cumulative_sum(held_out, axis=2, include_initial=True)

        excess = np.zeros(2)  # Of rows called positive, over each outcome.
        n_tested = np.zeros(2)
        for train, test in zip(training_tallies, test_tallies, strict=True):
            if train[:, -1].all():
                point = best_point(train[_POSITIVE], train[_NEGATIVE], sensitivity, specificity)
                # The held-out rows that lie between the cut-off's two neighbours fall on either side of it.
                first, last = np.flatnonzero((train == train[:, [point]]).all(axis=0))[[0, -1]]
                excess += train[:, point] / train[:, -1] * test[:, -1] - (test[:, first] + test[:, last]) / 2
                n_tested += test[:, -1]
        return excess / np.maximum(n_tested, 1) * [1, -1]

    def _cell_ends(self) -> Ints:
        """Return the points of the tally at which the cells of close scores end."""
        _, tp, fp = self.counts
        if len(tp) <= 2 * _CELLS:
            return np.arange(len(tp))
        shares = np.linspace(0, 1, _CELLS // 2)
        by_positives = np.searchsorted(tp, shares * tp[-1])
        by_negatives = np.searchsorted(fp, shares * fp[-1])
        return np.unique([0, len(tp) - 1, *by_positives, *by_negatives])

    def _held_out_cells(self, cells: Ints, ends: Ints, rng: np.random.Generator) -> Ints:
        """Return, for each repeat, how many rows of each outcome and cell are held out. Units stay whole."""
        rows = self._related
        if rows is None:
            return rng.binomial(cells, _HELD_OUT, (_REPEATS, *cells.shape))
        units = rows.units % _MOST_UNITS
        sides = np.where(rows.positive, _POSITIVE, _NEGATIVE)
        places = sides * cells.shape[1] + np.searchsorted(ends, rows.points) - 1
        by_unit = np.bincount(units * cells.size + places, minlength=(units.max() + 1) * cells.size)
        by_unit = by_unit.reshape(-1, *cells.shape)
        n_held_out = math.ceil(_HELD_OUT * len(by_unit))
        chosen = (rng.permutation(len(by_unit))[:n_held_out] for _ in range(_REPEATS))
        return np.array([by_unit[units].sum(axis=0) for units in chosen])


def _between(below: float, score: float) -> float:
    """Return a number with few digits that lies near the middle of two."""
    middle = below / 2 + score / 2
    for digits in range(3, 18):
        rounded = float(f"{middle:.{digits}g}")
        if abs(rounded - middle) < (score - below) / 4:
            return rounded
    return score
