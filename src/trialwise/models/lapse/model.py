"""Logistic regression with a floor and a ceiling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numba import types
from scipy.special import expit, logit

from trialwise.arrays import Bools, Floats, Ints
from trialwise.compiled import kernel, reads, writes
from trialwise.metrics.dependence import Dependence
from trialwise.models.columns import Columns
from trialwise.models.fit import Fit, Tables
from trialwise.models.model import Model
from trialwise.models.predictor import Predictor, predict_logits
from trialwise.models.problem import Problem
from trialwise.models.solvers.ascent import Climb, observed_covariance
from trialwise.models.solvers.newton import base_rate, find_mode
from trialwise.models.solvers.sandwich import robust_limits
from trialwise.models.static.model import Regression
from trialwise.models.switching import chain

SIDES = ("floor", "ceiling_gap")
# Twice each rate has a Beta prior with these parameters, as a density of its logit.
_PRIOR = np.array([0.5, 2.0])
_STARTS = ((0.02, 1.1), (0.15, 2.0))  # A rate, and how much steeper than the static weights.


@dataclass(frozen=True, kw_only=True)
class LapseModel(Model):
    """Fixed weights, and errors that no predictor removes: `p = g + (1 - g - l) * sigmoid(w · x)`.

    A weak prior keeps each rate between 0 and 0.5.

    Parameters
    ----------
    prior_sd : float or one per weight, optional
        As in `StaticModel`.

    Examples
    --------
    >>> import numpy as np, trialwise as tw
    >>> rng = np.random.default_rng(0)
    >>> X = np.column_stack([np.ones(20_000), rng.normal(size=20_000)])
    >>> y = rng.random(20_000) < 0.1 + 0.7 / (1 + np.exp(-5 * X[:, 1]))
    >>> tw.LapseModel().fit(X, y).lapse.round(1)
    array([0.1, 0.2])
    """

    name: ClassVar[str] = "lapse"
    phrase: ClassVar[str] = "fixed weights with lapses"
    plainness: ClassVar[int] = 1
    max_columns: ClassVar[int] = 200

    def methods(self) -> str:
        return (
            "The lapse model had fixed weights, and a floor and a ceiling on its probability, each within "
            "0.5 of 0 or 1 under a weak prior."
        )

    def solve(self, problem: Problem) -> "LapseFit":
        self.check(problem.names, True)
        columns, y, prior_sd = self.columns_of(problem), problem.outcomes, self.scaled_prior_sd(problem)
        regression, posterior = Regression(columns.values, prior_sd), _Posterior(columns.values, y, prior_sd)
        find_mode(regression, y, base_rate(y), 0.5)
        starts = (np.append(regression.weights * gain, [logit(2 * rate)] * 2) for rate, gain in _STARTS)
        best = max(
            (Climb(posterior, start).advance(tolerance=1e-3) for start in starts), key=lambda c: c.value
        )
        posterior.evaluate(best.advance(tolerance=1e-9).point)
        return LapseFit(
            model=self.name,
            problem=problem,
            weights=columns.weights_on_x(best.point[:-2]),
            log_likelihood=posterior.log_likelihood,
            converged=best.converged,
            columns=columns,
            point=best.point,
            prior_sd=prior_sd,
        )


@dataclass(frozen=True, eq=False)
class LapsingWeights(Predictor):
    weights: Floats
    lapse: Floats

    def logits(self, X: Floats, y: Floats, new_session: Bools | None) -> Floats:
        z, span = predict_logits(self.weights, X), 1 - self.lapse.sum()
        return np.log((self.lapse[0] + span * expit(z)) / (self.lapse[1] + span * expit(-z)))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LapseFit(Fit):
    """What `LapseModel` finds."""

    columns: Columns
    point: Floats
    prior_sd: Floats

    @property
    def lapse(self) -> Floats:
        """(2,): the floor of the probability, and 1 minus its ceiling."""
        return expit(self.point[-2:]) / 2

    @property
    def lapse_sd(self) -> Floats:
        """(2,): their posterior SDs."""
        return np.sqrt(self._covariance.diagonal()[-2:]) * self.lapse * (1 - 2 * self.lapse)

    @cached_property
    def weight_sd(self) -> Floats:
        """The weights' posterior SDs."""
        basis = self.columns.basis
        return np.sqrt(np.einsum("jk,jk->j", basis @ self._covariance[:-2, :-2], basis))

    def tables(self, dependence: Dependence | None = None) -> Tables:
        weights, rates = self.parameters(), {"side": SIDES, "rate": self.lapse, "sd": self.lapse_sd}
        if dependence is not None:
            found = self._limits(dependence)
            weights |= {key: self._known(found[key][:-2]) for key in ("sd", "low", "high", "p")}
            weights["errors_from"] = found["errors_from"][:-2]
            rates |= {key: found[key][-2:].clip(0, 0.5) for key in ("sd", "low", "high")}
        return {"weights": weights, "lapses": rates}

    def measures(self) -> dict[str, float]:
        return super().measures() | {
            f"lapse_{side}": rate for side, rate in zip(SIDES, self.lapse.tolist(), strict=True)
        }

    def logits(self, rows: Ints) -> Floats:
        return self.predictor().logits(self.problem.X.take(rows, axis=0), self.problem.y[rows], None)

    def predictor(self) -> LapsingWeights:
        return LapsingWeights(self.weights, self.lapse)

    def _limits(self, dependence: Dependence) -> dict[str, Any]:
        """For the weights and then the rates, from the gradient of each row's logit."""
        attending = expit(np.einsum("k,kt->t", self.point[:-2], self.columns.values))
        span, stretch = 1 - self.lapse.sum(), self.lapse * (1 - 2 * self.lapse)
        p = self.lapse[0] + span * attending
        by_weights = self.columns.values * (span * attending * (1 - attending))
        by_rates = stretch[:, np.newaxis] * [1 - attending, -attending]
        slopes = np.vstack([by_weights, by_rates]) / (p * (1 - p))
        prior = np.append(self.prior_sd**-2.0, 2 * _PRIOR.sum() * stretch)
        whiten = np.linalg.inv(np.linalg.cholesky((slopes * (p * (1 - p))) @ slopes.T + np.diag(prior)))
        root = np.vstack([self.columns.basis @ whiten.T[:-2], stretch[:, np.newaxis] * whiten.T[-2:]])
        return robust_limits(
            np.append(self.weights, self.lapse), root, whiten @ slopes, p, self.problem, dependence
        )

    @cached_property
    def _covariance(self) -> Floats:
        posterior = _Posterior(self.columns.values, self.problem.outcomes, self.prior_sd)
        least = min(posterior.prior_precision.min(), 0.1) / 2
        return observed_covariance(posterior, self.point, np.eye(len(self.point)), least)[0]


class _Posterior:
    """A point is the weights, and then the logit of twice each rate."""

    def __init__(self, values: Floats, y: Floats, prior_sd: Floats) -> None:
        self.signed, self.y, self.prior_precision = values * (2 * y - 1), y, prior_sd**-2.0
        self.right, self.attended = np.empty((2, 1, len(y)))
        self.rates, self.log_likelihood = np.zeros(2), np.nan

    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        """The model is a mixture: of attending, of saying yes regardless, and of saying no."""
        gradient, doubled = np.empty(len(point)), expit(point[-2:].clip(-30, 30))
        self.rates = doubled / 2
        chain.emit(self.signed, point, self.right)
        self.log_likelihood, *slopes = _mix(self.right[0], self.y, *self.rates, self.attended[0])
        value = chain.weight_gradient(
            self.signed, self.right, self.attended, self.prior_precision, point, gradient
        )
        gradient[-2:] = np.multiply(slopes, self.rates * (1 - doubled)) + _PRIOR[0] - _PRIOR.sum() * doubled
        log_prior = _PRIOR @ np.log([doubled, 1 - doubled]).sum(axis=1)
        return self.log_likelihood + value + log_prior, gradient

    def metric(self) -> Floats:
        width = len(self.signed)
        information, inverse = np.zeros((1, width, width)), np.zeros((width + 2, width + 2))
        chain.weight_information(self.signed, self.right, self.attended, self.prior_precision, information)
        inverse[:-2, :-2] = np.linalg.inv(information[0])
        inverse[-2:, -2:] = np.diag(3 / (len(self.y) * self.rates * (1 - 2 * self.rates) ** 2 + 1))
        return inverse


@kernel(reads(), reads(), types.float64, types.float64, writes(), fast=True)
def _mix(right: Floats, y: Floats, floor: float, drop: float, attended: Floats) -> tuple[float, float, float]:
    """Fill in the chance that each row was attended to. Gives the log-likelihood and each rate's slope."""
    log_likelihood = by_floor = by_drop = 0.0
    for start in range(0, len(y), 16):  # One log serves 16 rows: each is over 1e-14.
        product = 1.0
        for t in range(np.uint64(start), np.uint64(min(start + 16, len(y)))):
            earned = (1 - floor - drop) * right[t]
            chance = earned + drop + y[t] * (floor - drop)
            product *= chance
            attended[t] = earned / chance
            by_floor += (y[t] - right[t]) / chance
            by_drop += (1 - y[t] - right[t]) / chance
        log_likelihood += np.log(product)
    return log_likelihood, by_floor, by_drop
