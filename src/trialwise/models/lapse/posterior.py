"""The lapse model's posterior. A point is the weights, and then the logit of twice each rate."""

import numpy as np
from numba import types
from scipy.special import expit

from trialwise.arrays import Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.models.switching import chain

# Twice each rate has a Beta prior with these parameters, as a density of its logit.
RATE_PRIOR = np.array([0.5, 2.0])
_LARGEST_LOGIT = 30
_ROWS_A_LOG = 16  # Each row's chance is over 1e-14, so the product of this many cannot underflow.


class LapsePosterior:
    """A mixture of attending, of saying yes regardless, and of saying no."""

    def __init__(self, values: Floats, y: Floats, prior_sd: Floats) -> None:
        self.signed = values * (2 * y - 1)
        self.y = y
        self.prior_precision = prior_sd**-2.0
        # The rest is of the point that was evaluated last.
        self.right = np.empty((1, len(y)))  # Each outcome's chance, were its row attended to.
        self.attended = np.empty((1, len(y)))  # The chance that it was.
        self.rates = np.zeros(2)
        self.log_likelihood = np.nan

    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        """Return the log posterior at a point, and its gradient."""
        doubled = expit(point[-2:].clip(-_LARGEST_LOGIT, _LARGEST_LOGIT))
        self.rates = doubled / 2
        chain.emit(self.signed, point, self.right)
        self.log_likelihood, *slopes = _mix(self.right[0], self.y, *self.rates, self.attended[0])

        gradient = np.empty(len(point))
        weights_log_prior = chain.weight_gradient(
            self.signed, self.right, self.attended, self.prior_precision, point, gradient
        )
        by_rates = np.multiply(slopes, self.rates * (1 - doubled))
        gradient[-2:] = by_rates + RATE_PRIOR[0] - RATE_PRIOR.sum() * doubled
        rates_log_prior = RATE_PRIOR @ np.log([doubled, 1 - doubled]).sum(axis=1)
        return self.log_likelihood + weights_log_prior + rates_log_prior, gradient

    def metric(self) -> Floats:
        """Return a rough inverse of the curvature, which scales a climb's first steps."""
        width = len(self.signed)
        information = np.zeros((1, width, width))
        chain.weight_information(self.signed, self.right, self.attended, self.prior_precision, information)
        inverse = np.zeros((width + 2, width + 2))
        inverse[:-2, :-2] = np.linalg.inv(information[0])
        inverse[-2:, -2:] = np.diag(3 / (len(self.y) * self.rates * (1 - 2 * self.rates) ** 2 + 1))
        return inverse


@kernel(reads(), reads(), types.float64, types.float64, writes(), fast=True)
def _mix(right: Floats, y: Floats, floor: float, gap: float, attended: Floats) -> tuple[float, float, float]:
    """Fill in the chance that each row was attended to. Return the log-likelihood and each rate's slope."""
    log_likelihood = by_floor = by_gap = 0.0
    for start in range(0, len(y), _ROWS_A_LOG):
        product = 1.0
        for t in range(np.uint64(start), np.uint64(min(start + _ROWS_A_LOG, len(y)))):
            earned = (1 - floor - gap) * right[t]
            chance = earned + gap + y[t] * (floor - gap)
            product *= chance
            attended[t] = earned / chance
            by_floor += (y[t] - right[t]) / chance
            by_gap += (1 - y[t] - right[t]) / chance
        log_likelihood += np.log(product)
    return log_likelihood, by_floor, by_gap
