"""The search for the drift that maximises the evidence.

It runs in `u = log1p(variance / floor)`, where the floor is about the least drift that the data could
show. Unlike in log variance, the evidence is not flat near zero there, and zero itself can be reached.
"""

from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats
from trialwise.models.newton import Expansion, Mode
from trialwise.models.walk import Walk

FIRST_SIGMAS = (0.05, 0.003, 0.3)  # On scaled columns.
MAX_EVALUATIONS = 200
GAIN_TOLERANCE = 1e-5  # Stop when a further step promises less evidence than this.
LONGEST_STEP = 2.0
MODE_TOLERANCE = 0.05
MEMORY = 8
FLOOR = 30


class Optimum(NamedTuple):
    drift: Floats
    at: Expansion
    converged: bool


class _Point(NamedTuple):
    u: Floats
    log_evidence: float
    gradient: Floats
    curvature: Floats  # What theory expects of each coordinate on its own.
    mode: Mode


def best_drift(
    walk: Walk, y: Floats, start: Expansion, drift: Floats, free: Bools, ceiling: Floats, starts: int
) -> Optimum:
    """Maximise over the `free` entries of the (2, K) drift variances, each from 0 to its ceiling."""
    search = _Search(walk, y, start, drift, free, ceiling)
    peaks: list[tuple[_Point, bool]] = []
    for index in range(starts):
        if index < len(FIRST_SIGMAS):
            sigma = np.full(drift.shape, FIRST_SIGMAS[index])
        else:
            sigma = 10 ** np.random.default_rng(index).uniform(-3, -0.3, drift.shape)
        sigma[1] *= 3  # More changes overnight than between two trials.
        first = search.evaluate(np.minimum(np.log1p(sigma[free] ** 2 / search.floor), search.top), start)
        peak = search.climb(first, [point for point, _ in peaks])
        if peak is not None:
            peaks.append(peak)
    best, converged = max(peaks, key=lambda peak: peak[0].log_evidence)
    return Optimum(search.drift_at(best.u), best.mode.at, converged)


class _Search:
    def __init__(
        self, walk: Walk, y: Floats, start: Expansion, drift: Floats, free: Bools, ceiling: Floats
    ) -> None:
        self.walk, self.y, self.drift, self.free = walk, y, drift, free
        precision = np.einsum("kt,kt->k", walk.values, walk.values) * start.curvature.mean()
        self.floor = np.minimum(FLOOR / np.outer(walk.steps.sum(axis=0), precision)[free], ceiling[free])
        self.top = np.log1p(ceiling[free] / self.floor)

    def drift_at(self, u: Floats) -> Floats:
        drift = self.drift.copy()
        drift[self.free] = self.floor * np.expm1(u)
        return drift

    def evaluate(self, u: Floats, start: Expansion, tolerance: float | None = None) -> _Point:
        drift = self.drift_at(u)
        mode = self.walk.mode(drift, self.y, start, tolerance or MODE_TOLERANCE)
        slope = self.walk.slope(mode)
        variance, information = drift[self.free], slope.information[self.free]
        stretch = variance + self.floor
        # A random walk's Fisher information, joining its limits for little drift and for much.
        curvature = (information * stretch) ** 2 / (5 + 4 * np.abs(information) * variance)
        return _Point(u, slope.log_evidence, slope.gradient[self.free] * stretch, curvature + 1e-3, mode)

    def climb(self, point: _Point, known: list[_Point]) -> tuple[_Point, bool] | None:
        """Ascend by quasi-Newton steps. Gives None on reaching the slope of a known peak."""
        history: list[tuple[Floats, Floats]] = []
        reach = LONGEST_STEP
        for _ in range(MAX_EVALUATIONS):
            step = self._step(point, history)
            gain = step @ point.gradient / 2
            if not gain > GAIN_TOLERANCE:
                return point, bool(np.isfinite(gain))
            u = np.clip(point.u + step * min(1.0, reach / np.abs(step).max()), 0, self.top)
            if any(
                np.abs(u - peak.u).max() < 0.3 and point.log_evidence < peak.log_evidence for peak in known
            ):
                return None
            trial = self.evaluate(u, point.mode.at)
            moved = trial.u - point.u
            history = [*history[-MEMORY:], (moved, point.gradient - trial.gradient)]
            if trial.log_evidence > point.log_evidence - 1e-4:
                point, reach = trial, min(2 * reach, LONGEST_STEP)
            else:
                reach = np.abs(moved).max() / 3
        return point, False

    def _step(self, point: _Point, history: list[tuple[Floats, Floats]]) -> Floats:
        hessian = np.diag(point.curvature)
        for moved, change in history:
            expected = hessian @ moved
            predicted, seen = moved @ expected, moved @ change
            if seen < 0.2 * predicted:  # Powell's damping keeps the matrix positive definite.
                share = 0.8 * predicted / (predicted - seen)
                change, seen = share * change + (1 - share) * expected, 0.2 * predicted
            hessian += np.outer(change, change) / seen - np.outer(expected, expected) / predicted
        held = ((point.u <= 0) & (point.gradient < 0)) | ((point.u >= self.top) & (point.gradient > 0))
        step = np.zeros(len(held))
        step[~held] = np.linalg.solve(hessian[np.ix_(~held, ~held)], point.gradient[~held])
        return step
