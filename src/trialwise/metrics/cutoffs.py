"""A cut-off's rates with their intervals, allowing for its having been chosen on the same rows."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats, Ints
from trialwise.metrics.dependence import Estimate, Grouping
from trialwise.metrics.intervals import wilson_limits
from trialwise.metrics.ranking import Tally
from trialwise.metrics.rows import scored_rows
from trialwise.metrics.thresholds import best_point

RATES = (
    "sensitivity",
    "specificity",
    "false_alarm_rate",
    "positive_predictive_value",
    "negative_predictive_value",
)
_REPEATS, _HELD_OUT = 300, 0.1
_CELLS, _MOST_UNITS = 300, 50
# What choosing the cut-off multiplies a rate's variance by, as measured in simulation.
_CHOICE_VARIANCE = 1.5


class Cutoffs:
    """Cut-offs on one score. `units` numbers the scored rows' independent units, unless each row is one."""

    def __init__(self, scores: ArrayLike, y: ArrayLike, counts: Tally, units: Ints | None) -> None:
        self.counts, self.units = counts, units
        self._rows = None if units is None else scored_rows(scores, y)

    def at(self, threshold: float) -> dict[str, Any]:
        """For a threshold that was fixed beforehand."""
        point = int(np.count_nonzero(self.counts.thresholds[1:] >= threshold))
        return {"threshold": threshold, **self._rates(point)}

    def best(self, sensitivity: float | None, specificity: float | None, seed: int = 0) -> dict[str, Any]:
        """Half-way between two scores. Its rates flatter, so `held_out` has those to expect on new rows."""
        thresholds, tp, fp = self.counts
        point = best_point(tp, fp, sensitivity, specificity)
        threshold = thresholds.item(point)
        if 0 < point < len(tp) - 1 and isinstance(threshold, float):
            threshold = _between(thresholds.item(point + 1), threshold)
        rule, required = "youden", None
        if sensitivity is not None:
            rule, required = "sensitivity", sensitivity
        elif specificity is not None:
            rule, required = "specificity", specificity
        seen = self._rates(point)
        optimism = self._optimism(sensitivity, specificity, np.random.default_rng(seed))
        return {
            "threshold": threshold,
            "rule": rule,
            "required": required,
            **{name: seen[name] for name in RATES},
            "held_out": self._rates(point, optimism, _CHOICE_VARIANCE),
        }

    def _rates(self, point: int, optimism: Floats | float = 0.0, widening: float = 1.0) -> dict[str, float]:
        _, tp, fp = self.counts
        totals = np.array([tp[-1], fp[-1]])
        right = (np.array([tp[point], fp[-1] - fp[point]]) - optimism * totals).clip(0, totals)
        called = right + (totals - right)[::-1]
        # Each rate is the share of right calls among the rows of one outcome, or of one call.
        sides = {RATES[0]: (0, totals), RATES[1]: (1, totals), RATES[3]: (0, called), RATES[4]: (1, called)}
        found: dict[str, float] = {}
        for name, (side, among) in sides.items():
            rate = low = high = math.nan
            if among[side] > 0:
                rate = right[side] / among[side]
                effect, degrees = self._design_effect(point, side, among is called)
                low, high = wilson_limits(rate, among[side] / (effect * widening), degrees)
            found |= {name: float(rate), f"{name}_low": float(low), f"{name}_high": float(high)}
        ends = (("", ""), ("_low", "_high"), ("_high", "_low"))
        return found | {f"{RATES[2]}{end}": 1 - found[f"specificity{other}"] for end, other in ends}

    def _design_effect(self, point: int, side: int, by_call: bool) -> tuple[float, float]:
        """How many rows are worth one independent one, and the degrees of freedom behind that."""
        if self._rows is None or self.units is None:
            return 1.0, math.inf
        called, positive = self._points <= point, self._rows.positive
        among = (called if by_call else positive) != side
        right = (called == positive)[among]
        if not 0 < right.sum() < len(right):
            return 1.0, math.inf
        units = np.unique(self.units[among], return_inverse=True)[1]
        found = Estimate.of_sum(0.0, right / len(right), Grouping(units))
        return max(found.se**2 * len(right) / float(right.var()), 1.0), found.degrees

    @cached_property
    def _points(self) -> Ints:
        """Where each row's score stands in the tally."""
        assert self._rows is not None
        return len(self.counts.tp) - 1 - np.unique(self._rows.scores, return_inverse=True)[1]

    def _optimism(
        self, sensitivity: float | None, specificity: float | None, rng: np.random.Generator
    ) -> Floats:
        """How much higher the two rates are on the rows that chose a cut-off than on the rest."""
        _, tp, fp = self.counts
        ends = np.arange(len(tp))
        if len(ends) > 2 * _CELLS:  # Close scores share a cell, so that the work does not grow with the rows.
            shares = np.linspace(0, 1, _CELLS // 2)
            ends = np.unique(
                [0, len(tp) - 1, *np.searchsorted(tp, shares * tp[-1]), *np.searchsorted(fp, shares * fp[-1])]
            )
        cells = np.diff([tp[ends], fp[ends]]).astype(np.int64)
        if self._rows is None or self.units is None:
            held = rng.binomial(cells, _HELD_OUT, (_REPEATS, *cells.shape))
        else:
            units, size = self.units % _MOST_UNITS, cells.size
            places = ~self._rows.positive * cells.shape[1] + np.searchsorted(ends, self._points) - 1
            flat = np.bincount(units * size + places, minlength=(units.max() + 1) * size)
            by_unit = flat.reshape(-1, *cells.shape)
            count = math.ceil(_HELD_OUT * len(by_unit))
            held = np.array(
                [by_unit[rng.permutation(len(by_unit))[:count]].sum(axis=0) for _ in range(_REPEATS)]
            )

        chosen, tested = (
            np.cumulative_sum(part, axis=2, include_initial=True) for part in (cells - held, held)
        )
        gaps, weights = np.zeros(2), np.zeros(2)
        for train, test in zip(chosen, tested, strict=True):
            if train[:, -1].all():
                point = best_point(train[0], train[1], sensitivity, specificity)
                # The held-out rows that lie between the cut-off's two neighbours fall on either side of it.
                first, last = np.flatnonzero((train == train[:, [point]]).all(axis=0))[[0, -1]]
                gaps += train[:, point] / train[:, -1] * test[:, -1] - (test[:, first] + test[:, last]) / 2
                weights += test[:, -1]
        return gaps / np.maximum(weights, 1) * [1, -1]


def _between(below: float, score: float) -> float:
    """Near the middle, with few digits."""
    middle = below / 2 + score / 2
    options = (float(f"{middle:.{digits}g}") for digits in range(3, 18))
    return next((value for value in options if abs(value - middle) < (score - below) / 4), score)
