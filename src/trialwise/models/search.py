"""The search for the drift that maximises the evidence.

It runs in `u = log1p(variance / floor)`, where the floor is about the least drift that the data could
show. Unlike in log variance, the evidence is not flat near zero there, and zero itself can be reached.
"""

from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats
from trialwise.models.newton import Expansion, Mode
from trialwise.models.walk import Walk

FIRST_SIGMAS = (0.03, 0.003, 0.3)  # On scaled columns. Further starts are scattered between these.
MAX_EVALUATIONS = 200
GAIN_TOLERANCE = 1e-5  # Stop when a further step promises less evidence than this.
MODE_TOLERANCE = 0.05  # The search needs only a rough mode, as the evidence is corrected for the rest,
EVIDENCE_NOISE = 3e-3  # which leaves it up to this far off.
LONGEST_STEP = 2.0
SAME_PEAK = 0.5  # A start that comes this near a higher peak in every coordinate would only find it again.


class Optimum(NamedTuple):
    drift: Floats
    at: Expansion
    converged: bool


class _Point(NamedTuple):
    u: Floats
    log_evidence: float
    gradient: Floats
    stiffness: Floats  # The root of the curvature that theory expects of each coordinate on its own.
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
        self.floor = np.minimum(10 / np.outer(walk.steps.sum(axis=0), precision)[free], ceiling[free])
        self.top = np.log1p(ceiling[free] / self.floor)

    def drift_at(self, u: Floats) -> Floats:
        drift = self.drift.copy()
        drift[self.free] = self.floor * np.expm1(u)
        return drift

    def evaluate(self, u: Floats, start: Expansion) -> _Point:
        drift = self.drift_at(u)
        mode = self.walk.mode(drift, self.y, start, MODE_TOLERANCE)
        slope = self.walk.slope(mode)
        variance, information = drift[self.free], slope.information[self.free]
        stretch = variance + self.floor
        # A random walk's Fisher information, joining its limits for little drift and for much.
        curvature = (information * stretch) ** 2 / (5 + 4 * np.abs(information) * variance)
        return _Point(
            u, slope.log_evidence, slope.gradient[self.free] * stretch, np.sqrt(curvature + 1e-3), mode
        )

    def climb(self, point: _Point, known: list[_Point]) -> tuple[_Point, bool] | None:
        """Ascend by quasi-Newton steps. Gives None on reaching the slope of a known peak.

        Theory says how the curvature changes with the drift, so only its `shape` has to be learnt.
        """
        shape, reach = 0.7 * np.eye(len(point.u)), LONGEST_STEP
        for _ in range(MAX_EVALUATIONS):
            step = self._step(point, shape)
            gain = step @ point.gradient / 2
            if not gain > GAIN_TOLERANCE or reach < 1e-6:
                return point, bool(gain <= GAIN_TOLERANCE)
            u = np.clip(point.u + step * min(1.0, reach / np.abs(step).max()), 0, self.top)
            if any(
                np.abs(u - peak.u).max() < SAME_PEAK and point.log_evidence < peak.log_evidence
                for peak in known
            ):
                return None
            trial = self.evaluate(u, point.mode.at)
            moved, stiffness = u - point.u, (point.stiffness + trial.stiffness) / 2
            if trial.mode.converged and moved.any():
                shape = _updated(shape, moved * stiffness, (point.gradient - trial.gradient) / stiffness)
            if trial.mode.converged and trial.log_evidence > point.log_evidence - EVIDENCE_NOISE:
                point, reach = trial, min(2 * reach, LONGEST_STEP)
            else:
                reach = np.abs(moved).max() / 3
        return point, False

    def _step(self, point: _Point, shape: Floats) -> Floats:
        """Newton's step in the coordinates that are not pressed against a bound."""
        moving = np.where(point.gradient < 0, point.u > 0, point.u < self.top)
        step, stiffness = np.zeros(len(moving)), point.stiffness[moving]
        step[moving] = (
            np.linalg.solve(shape[moving][:, moving], point.gradient[moving] / stiffness) / stiffness
        )
        return step


def _updated(hessian: Floats, moved: Floats, change: Floats) -> Floats:
    """The BFGS update, with Powell's damping to keep it positive definite."""
    expected = hessian @ moved
    predicted, seen = moved @ expected, moved @ change
    if seen < 0.2 * predicted:
        share = 0.8 * predicted / (predicted - seen)
        change, seen = share * change + (1 - share) * expected, 0.2 * predicted
    return hessian + change[:, None] * (change / seen) - expected[:, None] * (expected / predicted)
