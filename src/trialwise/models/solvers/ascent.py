"""Quasi-Newton ascent to a peak of a posterior, and the spread about it."""

from typing import Protocol

import numpy as np

from trialwise.arrays import Floats
from trialwise.compiled import kernel, reads, writes

GAIN_TOLERANCE = 1e-6  # A climb has converged when a further step promises less log posterior than this.
MAX_STEPS = 1500
_LONGEST_STEP = 2.0
_FIRST_STEPS = 3  # These follow the objective's own metric, which is safe far from a peak.
_FORGET_AFTER = 60


class Objective(Protocol):
    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        """The log posterior and its gradient."""

    def metric(self) -> Floats:
        """The inverse of a positive stand-in for the curvature, at the point that was evaluated last."""


class Climb:
    """One search by BFGS, which can be paused so that several can be compared on their way up."""

    def __init__(self, objective: Objective, start: Floats) -> None:
        self.objective, self.point = objective, start
        self.value, self.gradient = objective.evaluate(start)
        self.steps, self.gain, self.stuck = 0, np.inf, False
        self._inverse = objective.metric()

    @property
    def converged(self) -> bool:
        return self.gain <= GAIN_TOLERANCE

    def advance(self, steps: int = MAX_STEPS, tolerance: float = GAIN_TOLERANCE) -> "Climb":
        step, scratch = np.empty((2, len(self.point)))
        for _ in range(steps):
            self.gain, slope = _propose(self._inverse, self.gradient, step)
            if self.stuck or not self.gain > tolerance:
                break
            for _ in range(30):
                point = self.point + step
                value, gradient = self.objective.evaluate(point)
                if value >= self.value + 1e-4 * slope - 1e-13 * abs(self.value):
                    break
                step *= 0.3
                slope *= 0.3
            else:
                self.stuck = True
                break
            self.steps += 1
            if self.steps <= _FIRST_STEPS or self.steps % _FORGET_AFTER == 0:
                self._inverse = self.objective.metric()
            else:
                _learn(self._inverse, step, self.gradient, gradient, scratch)
            self.point, self.value, self.gradient = point, value, gradient
        return self


def observed_covariance(
    objective: Objective, peak: Floats, free: Floats, least: float
) -> tuple[Floats, bool]:
    """Invert the curvature along the columns of `free`, found by differences of the gradient.

    No direction is given less curvature than `least`. The flag says whether the point is a true peak.
    """
    slopes = [[objective.evaluate(peak + 1e-4 * side * way)[1] for side in (-1, 1)] for way in free.T]
    curvature = np.array([below - above for below, above in slopes]) @ free / 2e-4
    sizes, axes = np.linalg.eigh((curvature + curvature.T) / 2)
    root = free @ axes / np.sqrt(np.maximum(sizes, least))
    return root @ root.T, bool(sizes.min() > -1e-3)


@kernel(reads(ndim=2), reads(), writes(), fast=True)
def _propose(inverse: Floats, gradient: Floats, step: Floats) -> tuple[float, float]:
    """Fill in a step of bounded length. Returns the gain that a full one promises, and this one's slope."""
    slope = longest = 0.0
    for j in range(len(step)):
        total = 0.0
        for k in range(len(step)):
            total += inverse[j, k] * gradient[k]
        step[j], slope, longest = total, slope + total * gradient[j], max(longest, abs(total))
    share = _LONGEST_STEP / max(longest, _LONGEST_STEP)
    for j in range(len(step)):
        step[j] *= share
    return abs(slope) / 2, slope * share


@kernel(writes(ndim=2), reads(), reads(), reads(), writes(), fast=True)
def _learn(inverse: Floats, step: Floats, before: Floats, after: Floats, expected: Floats) -> None:
    """The BFGS update. Where the surface curves upwards, steps along this one are lengthened instead."""
    size, seen, predicted, slope = len(step), 0.0, 0.0, 0.0
    for j in range(size):
        total = 0.0
        for k in range(size):
            total += inverse[j, k] * (before[k] - after[k])
        expected[j] = total
        seen += step[j] * (before[j] - after[j])
        predicted += total * (before[j] - after[j])
        slope += step[j] * before[j]
    along, across = 1.5 / slope, 0.0
    if seen > 0.1 * slope:
        along, across = (seen + predicted) / seen**2, 1 / seen
    for j in range(size):
        for k in range(size):
            inverse[j, k] += along * step[j] * step[k] - across * (
                expected[j] * step[k] + step[j] * expected[k]
            )
