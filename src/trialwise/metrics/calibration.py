"""The Brier score, log loss and calibration line of probabilities, each with the rows' terms of its error."""

from typing import NamedTuple

import numpy as np
from numba import types

from trialwise.arrays import Bools, Floats
from trialwise.compiled import kernel, reads, writes

MEASURES = ("brier", "log_loss", "calibration_intercept", "calibration_slope")

# A logit beyond this says nothing of calibration.
_CERTAIN_LOGIT = 36.0
# Rows are taken this many at a time where all at once would need a copy of them.
_CHUNK = 1 << 15
# With more rows than this, Newton's method starts from the line that fits a sample of them.
_SAMPLE_FROM_ROWS = 50_000
# The sample takes one row in this many. A prime seldom falls into step with a design's own period.
_SAMPLE_STRIDE = 31
# A line that has not settled in this many steps never will.
_MOST_STEPS = 60
# A step that would move the intercept further than this is shortened, as it could overshoot.
_LONGEST_STEP = 2
# With less information than this, the outcomes are separated or the logits are all the same.
_LEAST_INFORMATION = 1e-8
# A step smaller than this is the last. The error that it leaves is about its square.
_TOLERANCE = 1e-5
# With more rows than this, each step is dear, and a looser tolerance serves.
_MANY_ROWS = 1_000_000
_TOLERANCE_FOR_MANY_ROWS = 1e-2


class Summed(NamedTuple):
    """A value whose error is the sum of these terms, less their mean."""

    value: float
    terms: Floats


class _Line(NamedTuple):
    """A calibration line: the outcome's logit is `intercept + slope * logit` of the probability given."""

    intercept: float
    slope: float


def probability_measures(p: Floats, positive: Bools) -> dict[str, Summed]:
    """Return each of the `MEASURES` of these probabilities, by name.

    The intercept is what every logit lacks, so 0 is right. The slope is what multiplies them, so 1 is.
    """
    brier, log_loss = _brier_and_log_loss(p, positive)
    logits = _logits(p)
    shifted_line, intercept_terms = _fit_line(logits, positive, with_slope=False)
    free_line, slope_terms = _fit_line(logits, positive, with_slope=True)
    intercept = Summed(float(shifted_line.intercept), intercept_terms)
    slope = Summed(float(free_line.slope), slope_terms)
    return dict(zip(MEASURES, (brier, log_loss, intercept, slope), strict=True))


def _brier_and_log_loss(p: Floats, positive: Bools) -> tuple[Summed, Summed]:
    """Return the Brier score and the log loss. It works in place, as on many rows new memory is the cost."""
    n = len(p)
    # The probability that was given to what happened: p for a positive, and 1 - p for a negative.
    likelihoods = np.subtract(~positive, p)
    np.abs(likelihoods, out=likelihoods)
    with np.errstate(divide="ignore"):
        losses = np.log(likelihoods)
    losses *= -1 / n

    misses = np.subtract(1, likelihoods, out=likelihoods)
    squares = np.square(misses, out=misses)
    squares /= n
    return Summed(float(squares.sum()), squares), Summed(float(losses.sum()), losses)


def _logits(p: Floats) -> Floats:
    """Return log(p / (1 - p)), making only one new array."""
    complement = 1 - p
    with np.errstate(divide="ignore"):
        odds = np.divide(p, complement, out=complement)
        return np.log(odds, out=odds)


def _fit_line(logits: Floats, positive: Bools, with_slope: bool) -> tuple[_Line, Floats]:
    """Fit the calibration line by Newton's method. Without `with_slope`, its slope is held at 1.

    Returns the line, and each row's term of the error of its slope, or of its intercept if the slope is held.
    Both are NaN where the outcomes are separated.
    """
    line = _starting_line(logits, positive, with_slope)
    tolerance = _TOLERANCE_FOR_MANY_ROWS if len(logits) > _MANY_ROWS else _TOLERANCE
    residuals = np.empty(len(logits))
    sums = np.empty(5)
    for _ in range(_MOST_STEPS):
        _write_odds_against(logits, line, out=residuals)
        _residuals(logits, positive, residuals, sums)
        intercept_gradient, slope_gradient, intercept_information, first_moment, second_moment = sums
        if not intercept_information > _LEAST_INFORMATION:
            break

        # About the weighted mean of the logits, the slope can be solved for without the intercept.
        mean_logit = first_moment / intercept_information
        slope_information = second_moment - first_moment * mean_logit
        slope_step = 0.0
        if with_slope:
            if not slope_information > _LEAST_INFORMATION * intercept_information:
                break
            slope_step = (slope_gradient - mean_logit * intercept_gradient) / slope_information
        intercept_step = intercept_gradient / intercept_information - mean_logit * slope_step
        damping = max(1.0, abs(intercept_step) / _LONGEST_STEP)
        line = _Line(line.intercept + intercept_step / damping, line.slope + slope_step / damping)

        if abs(intercept_step) < tolerance and abs(slope_step) < tolerance:
            if with_slope:
                _multiply_by_centred_logits(residuals, logits, mean_logit)
                residuals /= slope_information
            else:
                residuals /= intercept_information
            return line, residuals
    return _Line(np.nan, np.nan), residuals * np.nan


def _starting_line(logits: Floats, positive: Bools, with_slope: bool) -> _Line:
    """Return the line that fits a sample of many rows, or else one that is flat if its slope is free."""
    if len(logits) > _SAMPLE_FROM_ROWS:
        sampled_logits = logits[::_SAMPLE_STRIDE].copy()
        sampled_positive = positive[::_SAMPLE_STRIDE].copy()
        line, _ = _fit_line(sampled_logits, sampled_positive, with_slope)
        if not np.isnan(line).any():
            return line
    return _Line(intercept=0.0, slope=0.0 if with_slope else 1.0)


def _write_odds_against(logits: Floats, line: _Line, out: Floats) -> None:
    """Write exp(-(intercept + slope * logit)) for each row into `out`."""
    with np.errstate(over="ignore", invalid="ignore"):
        np.multiply(logits, -line.slope, out=out)
        np.subtract(out, line.intercept, out=out)
        np.exp(out, out=out)


def _multiply_by_centred_logits(residuals: Floats, logits: Floats, mean_logit: float) -> None:
    for start in range(0, len(residuals), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        residuals[chunk] *= logits[chunk].clip(-_CERTAIN_LOGIT, _CERTAIN_LOGIT) - mean_logit


@kernel(reads(), reads(types.bool_), writes(), writes(), fast=True)
def _residuals(logits: Floats, positive: Bools, residuals: Floats, sums: Floats) -> None:
    """Turn the odds against, which `residuals` holds at first, into each outcome less its probability.

    `sums` gets the two entries of the gradient, and then the three of the information matrix.
    """
    intercept_gradient = 0.0
    slope_gradient = 0.0
    intercept_information = 0.0
    first_moment = 0.0
    second_moment = 0.0
    for row in range(len(logits)):
        informative = abs(logits[row]) < _CERTAIN_LOGIT
        logit = logits[row] if informative else 0.0
        p = 1 / (1 + residuals[row])
        if informative:
            residual = positive[row] - p
            curvature = p * (1 - p)
        else:
            residual = 0.0
            curvature = 0.0
        residuals[row] = residual
        intercept_gradient = intercept_gradient + residual
        slope_gradient = slope_gradient + residual * logit
        intercept_information = intercept_information + curvature
        first_moment = first_moment + curvature * logit
        second_moment = second_moment + curvature * logit * logit
    sums[0] = intercept_gradient
    sums[1] = slope_gradient
    sums[2] = intercept_information
    sums[3] = first_moment
    sums[4] = second_moment
