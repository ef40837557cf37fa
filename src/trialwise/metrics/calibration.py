"""The Brier score, log loss and calibration line of probabilities, each with the rows' terms of its error."""

import math
from typing import NamedTuple

import numpy as np
from numba import types

from trialwise.arrays import Bools, Floats
from trialwise.compiled import kernel, reads, writes

MEASURES = ("brier", "log_loss", "calibration_intercept", "calibration_slope")
_CHUNK = 1 << 15
_CERTAIN = 36.0  # A logit beyond this says nothing of calibration.


class Summed(NamedTuple):
    """A value whose error is the sum of these terms, less their mean."""

    value: float
    terms: Floats


def probability_measures(p: Floats, positive: Bools) -> dict[str, Summed]:
    """The intercept is what every logit lacks, so 0 is right. The slope is what multiplies them, so 1 is."""
    n = len(p)
    given = np.subtract(~positive, p)  # In place from here on: on millions of rows, new memory is the cost.
    np.abs(given, out=given)
    logits = 1 - p
    with np.errstate(divide="ignore"):
        losses = np.log(given)
        np.log(np.divide(p, logits, out=logits), out=logits)
    losses *= -1 / n
    squares = np.square(np.subtract(1, given, out=given), out=given)
    squares /= n
    found = [Summed(float(terms.sum()), terms) for terms in (squares, losses)]
    lines = [_calibration(logits, positive, with_slope) for with_slope in (False, True)]
    return dict(zip(MEASURES, found + lines, strict=True))


def _calibration(logits: Floats, positive: Bools, with_slope: bool) -> Summed:
    line, terms = _fit_line(logits, positive, with_slope)
    return Summed(float(line[int(with_slope)]), terms)


def _fit_line(logits: Floats, positive: Bools, with_slope: bool) -> tuple[Floats, Floats]:
    """Newton's method from a line that is flat, or that fits a sample. NaN where outcomes are separated."""
    line, terms, sums = np.array([0.0, 0.0 if with_slope else 1.0]), np.empty(len(logits)), np.empty(5)
    if len(logits) > 50_000:
        sampled, _ = _fit_line(logits[::31].copy(), positive[::31].copy(), with_slope)
        line = line if np.isnan(sampled).any() else sampled
    for _ in range(60):
        with np.errstate(over="ignore", invalid="ignore"):
            np.multiply(logits, -line[1], out=terms)
            np.exp(np.subtract(terms, line[0], out=terms), out=terms)
        _residuals(logits, positive, terms, sums)
        pull, tilt, mass, moment, spread = sums
        centre = moment / mass if mass > 1e-8 else math.nan
        spread -= moment * centre
        if not (spread > 1e-8 * mass if with_slope else mass > 1e-8):
            break
        turn = (tilt - centre * pull) / spread if with_slope else 0.0
        step = np.array([pull / mass - centre * turn, turn])
        line += step / max(1.0, abs(step[0]) / 2)
        if np.abs(step).max() < (1e-2 if len(logits) > 1_000_000 else 1e-5):  # The error left is its square.
            for start in range(0, len(terms) * with_slope, _CHUNK):
                terms[start : start + _CHUNK] *= (
                    logits[start : start + _CHUNK].clip(-_CERTAIN, _CERTAIN) - centre
                )
            terms /= spread if with_slope else mass
            return line, terms
    return np.full(2, np.nan), terms * np.nan


@kernel(reads(), reads(types.bool_), writes(), writes(), fast=True)
def _residuals(logits: Floats, positive: Bools, residuals: Floats, sums: Floats) -> None:
    """`residuals` comes in holding the odds against. `sums` gets the gradient, and then the information."""
    pull = tilt = mass = moment = spread = 0.0
    for t in range(len(logits)):
        counts = abs(logits[t]) < _CERTAIN
        z, p = logits[t] if counts else 0.0, 1 / (1 + residuals[t])
        residual, curvature = (positive[t] - p, p * (1 - p)) if counts else (0.0, 0.0)
        residuals[t] = residual
        pull, tilt = pull + residual, tilt + residual * z
        mass, moment, spread = mass + curvature, moment + curvature * z, spread + curvature * z * z
    sums[0], sums[1], sums[2], sums[3], sums[4] = pull, tilt, mass, moment, spread
