"""Damped Newton's method for the most probable logits, whatever the Gaussian prior on them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Floats
from trialwise.compiled import helper, kernel, reads, writes

MAX_STEPS = 100
# Curvature changes at most e-fold per logit, so a step that moves none further than this must improve.
SAFE_STEP = 1.5
_LOG_2 = math.log(2)
_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


class Expansion(NamedTuple):
    """The log-likelihood, and its quadratic expansion `target * z - curvature * z**2 / 2` on each row."""

    logits: Floats
    log_likelihood: float
    curvature: Floats
    target: Floats


# Maximises an expansion under the prior: gives the logits, and twice their negative log prior.
Solver = Callable[[Expansion], tuple[Floats, float]]


class Mode(NamedTuple):
    at: Expansion
    solved: Expansion  # What the solver was last given; within the tolerance of `at`.
    log_posterior: float
    last_step: float
    converged: bool


def expand(logits: Floats, y: Floats) -> Expansion:
    curvature, target = np.empty(len(y)), np.empty(len(y))
    return Expansion(logits, _expand(logits, y, curvature, target), curvature, target)


def find_mode(solve: Solver, y: Floats, start: Expansion, tolerance: float) -> Mode:
    """Iterate from `start` until a full step moves no logit by more than `tolerance`."""
    # `start` may be impossible under this prior, so a bad first step retreats towards zero weights.
    logits, penalty, best = np.zeros(len(y)), 0.0, -len(y) * _LOG_2
    at = solved = start
    for step in range(MAX_STEPS):
        solved = at
        new_logits, new_penalty = solve(solved)
        moved = _largest_change(new_logits, solved.logits)
        if not moved < np.inf:
            break
        at = expand(new_logits, y)
        value = at.log_likelihood - new_penalty / 2
        if moved <= tolerance:
            return Mode(at, solved, value, moved, True)
        if value < best and (moved > SAFE_STEP or step == 0):
            overlap = float(np.sum(logits * (solved.target - solved.curvature * new_logits)))
            full_penalty, share = new_penalty, 1.0
            while value < best and share > 1e-9:
                share /= 2
                rest = 1 - share
                at = expand(rest * logits + share * new_logits, y)
                new_penalty = rest**2 * penalty + 2 * rest * share * overlap + share**2 * full_penalty
                value = at.log_likelihood - new_penalty / 2
        logits, penalty, best = at.logits, new_penalty, value
    return Mode(at, solved, best, np.inf, False)


def base_rate(y: Floats) -> Expansion:
    """A start with every row at the overall rate."""
    positives = float(y.sum())
    rate = (positives + 1) / (len(y) + 2)
    logit, curvature = math.log(rate / (1 - rate)), rate * (1 - rate)
    log_likelihood = positives * logit + len(y) * math.log1p(-rate)
    return Expansion(
        np.full(len(y), logit), log_likelihood, np.full(len(y), curvature), y + (curvature * logit - rate)
    )


@helper
def _exp_of_minus(x: float) -> float:
    """exp(-x), for x of 0 or more. Unlike the library's it vectorises, on any processor."""
    x = min(x, 700.0)
    halvings = np.int32(x * (1 / _LOG_2) + 0.5)
    rest, series = halvings * _LOG_2 - x, 0.0
    for term in _SERIES:
        series = series * rest + term
    return series * np.int64((1023 - np.int64(halvings)) << 52).view(np.float64)


@kernel(reads(), reads(), writes(), writes(), fast=True)
def _expand(logits: Floats, y: Floats, curvature: Floats, target: Floats) -> float:
    log_likelihood = 0.0
    for start in range(0, len(y), 512):  # One log serves 512 rows: their product is under 2**512.
        stop = min(start + 512, len(y))
        product = 1.0
        for t in range(np.uint64(start), np.uint64(stop)):
            z, odds = logits[t], _exp_of_minus(abs(logits[t]))
            product *= 1 + odds
            likely = 1 / (1 + odds)
            wrong_side = (z >= 0) != (y[t] > 0)
            miss = likely if wrong_side else odds * likely
            log_likelihood -= abs(z) if wrong_side else 0.0
            curvature[t] = odds * likely * likely
            target[t] = odds * likely * likely * z + (2 * y[t] - 1) * miss
        log_likelihood -= np.log(product)
    return log_likelihood


@kernel(reads(), reads(), fast=True)
def _largest_change(new: Floats, old: Floats) -> float:
    """The 16-norm of the change: an upper bound on its maximum that vectorises, and keeps NaN."""
    total = 0.0
    for t in range(len(new)):
        power = (new[t] - old[t]) ** 2
        power *= power
        power *= power
        total += power * power
    return total ** (1 / 16)
