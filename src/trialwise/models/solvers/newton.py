"""Damped Newton's method for the most probable logits, whatever the Gaussian prior on them.

Throughout, a penalty is twice the negative log prior of the weights, without its constant.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Floats
from trialwise.compiled import helper, kernel, reads, writes

MAX_STEPS = 100
# Curvature changes at most e-fold per logit, so a step that moves none further than this must improve.
SAFE_STEP = 1.5
_LEAST_SHARE = 1e-9  # A bad step is halved no further than to this share of its length.
_ROWS_PER_LOG = 512  # One log serves so many rows: their product is under 2**512.

_LOG_2 = math.log(2)
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))  # Highest power first.
_LARGEST_EXPONENT = 700.0  # exp(-700) is still a normal float.
_EXPONENT_BIAS = 1023  # A float64 stores its power of two plus this,
_MANTISSA_BITS = 52  # above so many bits of mantissa.


class Expansion(NamedTuple):
    """The log-likelihood, and its quadratic expansion `target * z - curvature * z**2 / 2` on each row."""

    logits: Floats
    log_likelihood: float
    curvature: Floats
    target: Floats


# Maximises an expansion under the prior, and returns the logits and their penalty.
Solver = Callable[[Expansion], tuple[Floats, float]]


class Mode(NamedTuple):
    """Where Newton's method ended."""

    at: Expansion
    solved: Expansion  # What the solver was last given; within the tolerance of `at`.
    log_posterior: float
    last_step: float  # A bound on how far it moved any logit. Infinite unless the method converged.
    converged: bool


class _Iterate(NamedTuple):
    logits: Floats
    penalty: float
    log_posterior: float


def expand(logits: Floats, y: Floats) -> Expansion:
    """Return the expansion of the log-likelihood about these logits."""
    curvature = np.empty(len(y))
    target = np.empty(len(y))
    log_likelihood = _expand(logits, y, curvature, target)
    return Expansion(logits, log_likelihood, curvature, target)


def base_rate(y: Floats) -> Expansion:
    """Return a start that has every row at the overall rate."""
    n_rows = len(y)
    positives = float(y.sum())
    rate = (positives + 1) / (n_rows + 2)  # Never 0 or 1.
    logit = math.log(rate / (1 - rate))
    curvature = rate * (1 - rate)
    return Expansion(
        logits=np.full(n_rows, logit),
        log_likelihood=positives * logit + n_rows * math.log1p(-rate),
        curvature=np.full(n_rows, curvature),
        target=y + (curvature * logit - rate),
    )


def find_mode(solve: Solver, y: Floats, start: Expansion, tolerance: float) -> Mode:
    """Return the mode, iterating from `start` until a full step moves no logit by more than `tolerance`."""
    # `start` may be impossible under this prior, so a bad first step retreats towards zero weights.
    accepted = _Iterate(logits=np.zeros(len(y)), penalty=0.0, log_posterior=-len(y) * _LOG_2)
    at = solved = start
    for step in range(MAX_STEPS):
        solved = at
        logits, penalty = solve(solved)
        step_length = _largest_change(logits, solved.logits)
        if not math.isfinite(step_length):
            break
        at = expand(logits, y)
        trial = _Iterate(logits, penalty, at.log_likelihood - penalty / 2)
        if step_length <= tolerance:
            return Mode(at, solved, trial.log_posterior, step_length, converged=True)
        may_overshoot = step_length > SAFE_STEP or step == 0
        if may_overshoot and trial.log_posterior < accepted.log_posterior:
            at, trial = _halve_step(accepted, trial, solved, y)
        accepted = trial
    return Mode(at, solved, accepted.log_posterior, last_step=np.inf, converged=False)


def _halve_step(old: _Iterate, new: _Iterate, solved: Expansion, y: Floats) -> tuple[Expansion, _Iterate]:
    """Halve the step from `old` to `new` until it does not lower the posterior, and return where it ends."""
    # The penalty is quadratic along the step. At `new`, which maximises `solved`, the prior's pull balances
    # that expansion's slope, so the cross term needs no weights.
    slopes = solved.target - solved.curvature * new.logits
    cross_penalty = float(np.sum(old.logits * slopes))
    share = 1.0
    while True:
        share /= 2
        rest = 1 - share
        at = expand(rest * old.logits + share * new.logits, y)
        penalty = rest**2 * old.penalty + 2 * rest * share * cross_penalty + share**2 * new.penalty
        log_posterior = at.log_likelihood - penalty / 2
        still_lower = log_posterior < old.log_posterior
        if not still_lower or share <= _LEAST_SHARE:
            return at, _Iterate(at.logits, penalty, log_posterior)


@helper
def _exp_of_minus(x: float) -> float:
    """Return exp(-x), for x of 0 or more. Unlike the library's, this vectorises on any processor."""
    # exp(-x) = exp(remainder) / 2**halvings, where the remainder is small enough for a short series.
    x = min(x, _LARGEST_EXPONENT)
    halvings = np.int32(x * (1 / _LOG_2) + 0.5)
    remainder = halvings * _LOG_2 - x
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * remainder + coefficient
    power_of_two_bits = np.int64((_EXPONENT_BIAS - np.int64(halvings)) << _MANTISSA_BITS)
    return series * power_of_two_bits.view(np.float64)


@kernel(reads(), reads(), writes(), writes(), fast=True)
def _expand(logits: Floats, y: Floats, curvature: Floats, target: Floats) -> float:
    """Fill each row's curvature `p (1 - p)` and target `curvature z + y - p`. Return the log-likelihood."""
    log_likelihood = 0.0
    for start in range(0, len(y), _ROWS_PER_LOG):
        stop = min(start + _ROWS_PER_LOG, len(y))
        product = 1.0
        for t in range(np.uint64(start), np.uint64(stop)):
            z = logits[t]
            odds = _exp_of_minus(abs(logits[t]))  # Of the less likely outcome, so they cannot overflow.
            product *= 1 + odds
            p_likelier = 1 / (1 + odds)
            unlikely_outcome = (z >= 0) != (y[t] > 0)
            absolute_residual = p_likelier if unlikely_outcome else odds * p_likelier
            log_likelihood -= abs(z) if unlikely_outcome else 0.0
            curvature[t] = odds * p_likelier * p_likelier
            target[t] = odds * p_likelier * p_likelier * z + (2 * y[t] - 1) * absolute_residual
        log_likelihood -= np.log(product)
    return log_likelihood


@kernel(reads(), reads(), fast=True)
def _largest_change(new: Floats, old: Floats) -> float:
    """Return the 16-norm of the change: an upper bound on its maximum that vectorises, and keeps NaN."""
    total = 0.0
    for t in range(len(new)):
        square = (new[t] - old[t]) ** 2
        fourth_power = square * square
        eighth_power = fourth_power * fourth_power
        total += eighth_power * eighth_power
    return total ** (1 / 16)
