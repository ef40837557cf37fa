"""The search for the drift that maximises the evidence.

It runs in `u = log1p(variance / floor)`, where the floor is about the least drift that the data could
show. Unlike in log variance, the evidence is not flat near zero there, and zero itself can be reached.
"""

from typing import NamedTuple

import numpy as np
from numba import types

from trialwise.arrays import Bools, Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.models.dynamic.condensed import CondensedWalk
from trialwise.models.dynamic.walk import Walk
from trialwise.models.solvers.newton import Expansion, Mode

FIRST_SIGMAS = (0.03, 0.003, 0.3)  # On scaled columns. Further starts are scattered between these.
MAX_EVALUATIONS = 200
GAIN_TOLERANCE = 1e-5  # Stop when a further step promises less evidence than this.
# The further from a peak, the rougher the mode may be. The evidence is off by the last Newton step squared.
FINEST_MODE, ROUGHEST_MODE = 0.05, 0.5
# A search that takes this long is circling a flat peak on the error that a rough mode leaves in the gradient.
PATIENCE, EXACT_MODE = 25, 1e-5
LONGEST_STEP = 2.0
ALIKE = 0.7  # To begin with, how far a weight's drift within sessions stands in for that between them.
SAME_PEAK = 0.5  # A start that comes this near a higher peak in every coordinate would only find it again.
# On a long table a climb begins on a condensed walk, whose expansion is taken at a slow drift.
LONG_TABLE, STRETCHES, SLOW_SIGMA = 10_000, 400, 0.01


class Optimum(NamedTuple):
    drift: Floats
    at: Expansion
    converged: bool


class _Point(NamedTuple):
    u: Floats
    log_evidence: float
    gradient: Floats
    stiffness: Floats  # The root of the curvature that theory expects of each coordinate on its own.
    information: Floats  # As in `Slope`, for a change in `u`.
    mode: Mode


class _Peak(NamedTuple):
    point: _Point
    shape: Floats  # What was learnt of the curvature on the way.
    converged: bool


def best_drift(
    walk: Walk, y: Floats, start: Expansion, drift: Floats, free: Bools, ceiling: Floats, starts: int
) -> Optimum:
    """Maximise over the `free` entries of the (2, K) drift variances, each from 0 to its ceiling."""
    floor = least_visible_drift(walk, start.curvature.mean(), ceiling)
    search, scout = _Search(walk, y, drift, free, floor, ceiling), None
    if len(y) >= max(LONG_TABLE, 4 * len(walk.values) * (STRETCHES + walk.n_steps[1])):
        start = walk.mode(np.where(free, SLOW_SIGMA**2, drift), y, start, ROUGHEST_MODE).at
        condensed = CondensedWalk(walk, np.arange(len(walk.values)), start.curvature, start.target, STRETCHES)
        scout = _Search(condensed, y, drift, free, floor, ceiling)
    peaks: list[_Peak] = []
    for index in range(starts):
        sigma = _first_sigma(index, drift.shape)
        u, shape = np.minimum(np.log1p(sigma**2 / floor)[free], search.top), search.first_shape()
        # Fast drift can make a peak that stretches would hide, so such a start stays on the rows.
        if scout and sigma[0].max() <= FIRST_SIGMAS[0] and (near := scout.climb(u, start, shape, [])):
            u, shape = near.point.u, near.shape
        if peak := search.climb(u, start, shape, [peak.point for peak in peaks]):
            peaks.append(peak)
            start = peak.point.mode.at  # The mode is unique, so this only shortens the way to it.
    best = max(peaks, key=lambda peak: peak.point.log_evidence)
    return Optimum(search.drift_at(best.point.u), best.point.mode.at, best.converged)


def _first_sigma(index: int, shape: tuple[int, ...]) -> Floats:
    if index < len(FIRST_SIGMAS):
        sigma = np.full(shape, FIRST_SIGMAS[index])
    else:
        sigma = 10 ** np.random.default_rng(index).uniform(-3, -0.3, shape)
    sigma[1] *= 3  # More changes overnight than between two trials.
    return sigma


def least_visible_drift(walk: Walk, curvature: float | Floats, ceiling: Floats) -> Floats:
    """Drift starts to show when, over all the steps, it reaches some three standard errors of the weight."""
    curvature = np.broadcast_to(curvature, len(walk.steps))
    precision = np.einsum("kt,kt,t->k", walk.values, walk.values, curvature)
    return np.minimum(10 / np.maximum(np.outer(walk.n_steps, precision), 1e-300), ceiling)


def expected_stiffness(walk: Walk, information: Floats, floor: Floats) -> Floats:
    """The root of a random walk's Fisher information on `u`, joining its limits for little drift and much.

    Steps between sessions are few, and so each may also be seen on its own.
    """
    stiffness = np.empty(floor.shape)
    _stiffness(information, walk.drift, floor, max(walk.n_steps[1], 1), stiffness)
    return stiffness


class _Search:
    def __init__(
        self, walk: Walk, y: Floats, drift: Floats, free: Bools, floor: Floats, ceiling: Floats
    ) -> None:
        self.walk, self.y, self.drift, self.free, self.floor = walk, y, drift, free, floor
        self.top = np.log1p(ceiling / self.floor)[free]
        # The two places in `u` of each weight that has both drifts free.
        self.pairs = (np.cumsum(free).reshape(free.shape) - 1)[:, free.all(axis=0)]
        # A pair's step along its ridge can be very long, and shortening the whole step would stall the rest.
        self.leash = LONGEST_STEP if self.pairs.size else np.inf

    def drift_at(self, u: Floats) -> Floats:
        drift = self.drift.copy()
        drift[self.free] = self.floor[self.free] * np.expm1(u)
        return drift

    def evaluate(self, u: Floats, start: Expansion, tolerance: float) -> _Point:
        drift = self.drift_at(u)
        mode = self.walk.mode(drift, self.y, start, tolerance)
        log_evidence, gradient, information = self.walk.slope(mode)
        stiffness, unit = expected_stiffness(self.walk, information, self.floor), drift + self.floor
        free = self.free
        return _Point(
            u, log_evidence, (gradient * unit)[free], stiffness[free], (information * unit)[free], mode
        )

    def after(self, point: _Point, step: Floats) -> Floats:
        """Where a step leads. The data mostly fix the sum of a weight's two drifts, and in `u` that ridge
        is curved, so the step is bent to follow it."""
        u = point.u + step
        if self.pairs.size:
            shares, steps = np.abs(point.information[self.pairs]) + 1e-300, step[self.pairs]
            shares /= shares.sum(axis=0)
            overshoot = np.log(np.sum(shares * np.exp(steps), axis=0)) - np.sum(shares * steps, axis=0)
            u[self.pairs] -= overshoot * (u < self.top)[self.pairs]
        return np.maximum(u, 0)

    def first_shape(self) -> Floats:
        shape = np.eye(len(self.top))
        shape[self.pairs, self.pairs[::-1]] = ALIKE
        return 0.7 * shape  # Real peaks are a little flatter than theory has them.

    def climb(self, u: Floats, start: Expansion, shape: Floats, known: list[_Point]) -> _Peak | None:
        """Ascend by quasi-Newton steps. Gives None on reaching the slope of a known peak.

        Theory says how the curvature changes with the drift, so only its `shape` has to be learnt.
        """
        point, shape, reach = self.evaluate(u, start, ROUGHEST_MODE), shape.copy(), LONGEST_STEP
        step, scratch = np.empty((2, len(point.u)))
        for attempt in range(MAX_EVALUATIONS):
            bounds = np.maximum(-point.u, -self.leash), np.minimum(self.top - point.u, self.leash)
            gain = _newton_step(shape, point.stiffness, point.gradient, *bounds, step)
            if not gain < np.inf or reach < 1e-6:
                break
            if gain <= GAIN_TOLERANCE:
                if point.mode.last_step <= FINEST_MODE:
                    return _Peak(point, shape, True)
                point = self.evaluate(point.u, point.mode.at, FINEST_MODE)
                continue
            length = np.abs(step).max()
            step *= min(1.0, reach / length)
            u = self.after(point, step)
            if any(
                np.abs(u - peak.u).max() < SAME_PEAK and point.log_evidence < peak.log_evidence
                for peak in known
            ):
                return None
            rough = min(max(0.3 * gain**0.5, FINEST_MODE), ROUGHEST_MODE)
            trial = self.evaluate(u, point.mode.at, rough if attempt < PATIENCE else EXACT_MODE)
            if trial.mode.converged:
                stiffness = (point.stiffness + trial.stiffness) / 2
                fall = (point.gradient - trial.gradient) / stiffness
                _learn_shape(shape, (u - point.u) * stiffness, fall, scratch)
            noise = max(FINEST_MODE, point.mode.last_step) ** 2
            if trial.mode.converged and trial.log_evidence > point.log_evidence - noise:
                point, reach = trial, min(2 * reach, LONGEST_STEP)
            else:
                reach = min(reach, length) / 3
        return _Peak(point, shape, False)


@kernel(reads(ndim=2), reads(ndim=2), reads(ndim=2), types.float64, writes(ndim=2))
def _stiffness(information: Floats, drift: Floats, floor: Floats, n_jumps: float, stiffness: Floats) -> None:
    for k in range(drift.shape[1]):
        degrees = abs(information[0, k] * drift[0, k]) + abs(information[1, k] * drift[1, k])
        for kind in range(2):
            size = information[kind, k] * (drift[kind, k] + floor[kind, k])
            stiffness[kind, k] = np.sqrt(size**2 * (1 / (5 + 4 * degrees) + kind / (2 * n_jumps)) + 1e-3)


@kernel(reads(ndim=2), reads(), reads(), reads(), reads(), writes())
def _newton_step(
    shape: Floats, stiffness: Floats, gradient: Floats, lowest: Floats, highest: Floats, step: Floats
) -> float:
    """Maximise the quadratic model within the bounds, a coordinate at a time. Returns the gain promised."""
    gain = 0.0
    for j in range(len(step)):
        step[j] = 0.0
    for _ in range(200):
        before = gain
        for j in range(len(step)):
            slope, curvature = gradient[j], shape[j, j] * stiffness[j] ** 2
            for k in range(len(step)):
                slope -= stiffness[j] * shape[j, k] * stiffness[k] * step[k]
            change = min(max(step[j] + slope / curvature, lowest[j]), highest[j]) - step[j]
            step[j] += change
            gain += change * (slope - curvature * change / 2)
        if gain - before <= 1e-6 * gain:
            break
    return gain


@kernel(writes(ndim=2), reads(), writes(), writes())
def _learn_shape(shape: Floats, moved: Floats, change: Floats, expected: Floats) -> None:
    """The BFGS update for a fall in gradient, with Powell's damping to keep it positive definite."""
    size, predicted, seen = len(moved), 0.0, 0.0
    for j in range(size):
        expected[j] = 0.0
        for k in range(size):
            expected[j] += shape[j, k] * moved[k]
        predicted += moved[j] * expected[j]
        seen += moved[j] * change[j]
    if seen < 0.2 * predicted:
        share, seen = 0.8 * predicted / (predicted - seen), 0.2 * predicted
        for j in range(size):
            change[j] = share * change[j] + (1 - share) * expected[j]
    for j in range(size):
        for k in range(size):
            shape[j, k] += change[j] * change[k] / seen - expected[j] * expected[k] / predicted
