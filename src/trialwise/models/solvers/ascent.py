"""Quasi-Newton ascent to a peak of a posterior, and the spread about it."""

from typing import NamedTuple, Protocol

import numpy as np

from trialwise.arrays import Floats
from trialwise.compiled import kernel, reads, writes

GAIN_TOLERANCE = 1e-6  # A climb has converged when a further step promises less log posterior than this.
MAX_STEPS = 1500
_LONGEST_STEP = 2.0  # In any one coordinate.
_FIRST_STEPS = 3  # These follow the objective's own metric, which is safe far from a peak.
_FORGET_AFTER = 60  # Every so many steps, the objective's metric replaces the one that BFGS has learnt.

# The line search.
_MOST_TRIALS = 30  # A climb is stuck if so many ever shorter steps fail.
_SHORTENING = 0.3  # A step that fails is cut to this share of its length.
_SUFFICIENT_RISE = 1e-4  # Armijo's rule: a step must win this share of what its slope promises.
_ROUNDING = 1e-13  # The relative error that is forgiven in a log posterior.

# The BFGS update.
_LEAST_FALL = 0.1  # A slope that falls by less than this share over a step shows no usable curvature.
_LENGTHENING = 1.5  # Steps in that direction then grow by this multiple of the last.

# The covariance at a peak.
_NUDGE = 1e-4  # The step of the central differences.
_LEAST_PEAK_CURVATURE = -1e-3  # Below this the surface truly curves upwards, so the point is no peak.


class Objective(Protocol):
    """A log posterior to climb."""

    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        """Return the log posterior and its gradient."""

    def metric(self) -> Floats:
        """Return the inverse of a positive stand-in for the curvature, at the point last evaluated."""


class _Trial(NamedTuple):
    point: Floats
    value: float
    gradient: Floats


class Climb:
    """One search by BFGS, which can be paused so that several can be compared on their way up."""

    def __init__(self, objective: Objective, start: Floats) -> None:
        self.objective = objective
        self.point = start
        self.value, self.gradient = objective.evaluate(start)
        self.steps = 0
        self.gain = np.inf  # The rise in log posterior that the latest proposed step promised.
        self.stuck = False
        self._inverse_curvature = objective.metric()

    @property
    def converged(self) -> bool:
        return self.gain <= GAIN_TOLERANCE

    def advance(self, steps: int = MAX_STEPS, tolerance: float = GAIN_TOLERANCE) -> "Climb":
        """Take up to so many steps, until one promises no more than `tolerance`, and return this climb."""
        step = np.empty(len(self.point))
        scratch = np.empty(len(self.point))
        for _ in range(steps):
            self.gain, slope = _propose(self._inverse_curvature, self.gradient, step)
            if self.stuck or not self.gain > tolerance:  # A gain of NaN stops it too.
                break
            trial = self._line_search(step, slope)
            if trial is None:
                self.stuck = True
                break
            self.steps += 1
            if self.steps <= _FIRST_STEPS or self.steps % _FORGET_AFTER == 0:
                self._inverse_curvature = self.objective.metric()
            else:
                _learn(self._inverse_curvature, step, self.gradient, trial.gradient, scratch)
            self.point, self.value, self.gradient = trial
        return self

    def _line_search(self, step: Floats, slope: float) -> _Trial | None:
        """Shorten `step` in place until it rises enough. Return where it leads, or None if it never does."""
        for _ in range(_MOST_TRIALS):
            point = self.point + step
            value, gradient = self.objective.evaluate(point)
            if value >= self.value + _SUFFICIENT_RISE * slope - _ROUNDING * abs(self.value):
                return _Trial(point, value, gradient)
            step *= _SHORTENING
            slope *= _SHORTENING
        return None


def observed_covariance(
    objective: Objective, peak: Floats, free: Floats, least: float
) -> tuple[Floats, bool]:
    """Return the inverse of the curvature along the columns of `free`, and whether `peak` is a true one.

    The curvature comes from differences of the gradient. No direction is given less of it than `least`.
    """
    gradient_falls = []
    for direction in free.T:
        _, gradient_below = objective.evaluate(peak - _NUDGE * direction)
        _, gradient_above = objective.evaluate(peak + _NUDGE * direction)
        gradient_falls.append(gradient_below - gradient_above)
    curvature = np.array(gradient_falls) @ free / (2 * _NUDGE)

    eigenvalues, eigenvectors = np.linalg.eigh((curvature + curvature.T) / 2)
    root = free @ eigenvectors / np.sqrt(np.maximum(eigenvalues, least))
    is_peak = bool(eigenvalues.min() > _LEAST_PEAK_CURVATURE)
    return root @ root.T, is_peak


@kernel(reads(ndim=2), reads(), writes(), fast=True)
def _propose(inverse_curvature: Floats, gradient: Floats, step: Floats) -> tuple[float, float]:
    """Fill in a step of bounded length. Return the gain that a full one promises, and this one's slope."""
    slope = longest = 0.0
    for j in range(len(step)):
        component = 0.0
        for k in range(len(step)):
            component += inverse_curvature[j, k] * gradient[k]
        slope += component * gradient[j]
        longest = max(longest, abs(component))
        step[j] = component
    share = _LONGEST_STEP / max(longest, _LONGEST_STEP)
    for j in range(len(step)):
        step[j] *= share
    return abs(slope) / 2, slope * share


@kernel(writes(ndim=2), reads(), reads(), reads(), writes(), fast=True)
def _learn(
    inverse_curvature: Floats, step: Floats, old_gradient: Floats, new_gradient: Floats, implied_step: Floats
) -> None:
    """Apply the BFGS update. Where the surface is flat or curves upwards, lengthen such steps instead.

    In the usual notation, H is `inverse_curvature`, s is `step` and y is the fall in the gradient.
    `implied_step` is working memory for H y.
    """
    size = len(step)
    slope_fall = 0.0  # s·y
    implied_slope_fall = 0.0  # y·H y
    slope = 0.0
    for j in range(size):
        component = 0.0
        for k in range(size):
            component += inverse_curvature[j, k] * (old_gradient[k] - new_gradient[k])
        implied_step[j] = component
        slope_fall += step[j] * (old_gradient[j] - new_gradient[j])
        implied_slope_fall += component * (old_gradient[j] - new_gradient[j])
        slope += step[j] * old_gradient[j]

    if slope_fall > _LEAST_FALL * slope:
        square_factor = (slope_fall + implied_slope_fall) / slope_fall**2
        cross_factor = 1 / slope_fall
    else:
        square_factor = _LENGTHENING / slope
        cross_factor = 0.0
    for j in range(size):
        for k in range(size):
            inverse_curvature[j, k] += square_factor * step[j] * step[k] - cross_factor * (
                implied_step[j] * step[k] + step[j] * implied_step[k]
            )
