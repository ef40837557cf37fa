"""A fitted lapse model: its weights, its two rates, and their errors."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import expit

from trialwise.arrays import Bools, Floats
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure, Measurement
from trialwise.metrics.dependence import Dependence
from trialwise.models.columns import Columns
from trialwise.models.fit import Fit
from trialwise.models.lapse.posterior import RATE_PRIOR, LapsePosterior
from trialwise.models.predictor import Predictor, predict_logits
from trialwise.models.solvers.ascent import observed_covariance
from trialwise.models.solvers.sandwich import RobustLimits, robust_limits


@dataclass(frozen=True, eq=False)
class LapsingWeights(Predictor):
    uses_outcomes: ClassVar[bool] = False
    weights: Floats
    lapse: Floats

    def logits(self, X: Floats, y: Floats, new_session: Bools | None) -> Floats:
        attentive = predict_logits(self.weights, X)
        span = 1 - self.lapse.sum()
        yes = self.lapse[0] + span * expit(attentive)
        no = self.lapse[1] + span * expit(-attentive)
        return np.log(yes / no)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LapseFit(Fit):
    """What `LapseModel` finds."""

    columns: Columns
    point: Floats  # The peak of the `LapsePosterior`.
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

    def estimates(self, dependence: Dependence | None = None) -> list[Measurement]:
        weights = super().estimates()
        rates = [
            Measurement(Measure(quantity, self.model), rate, sd=sd)
            for quantity, rate, sd in zip(q.LAPSES, self.lapse.tolist(), self.lapse_sd.tolist(), strict=True)
        ]
        if dependence is None:
            return weights + rates
        limits = self._robust_limits(dependence)
        weights = [limits.applied_to(weight, place) for place, weight in enumerate(weights)]
        rates = [_in_range(limits.applied_to(rate, place)) for place, rate in enumerate(rates, len(weights))]
        return weights + rates

    def predictor(self) -> LapsingWeights:
        return LapsingWeights(self.weights, self.lapse)

    def _robust_limits(self, dependence: Dependence) -> RobustLimits:
        """Return errors for the weights and then the rates, from the gradient of each row's logit."""
        values = self.columns.values
        attentive = expit(np.einsum("k,kt->t", self.point[:-2], values))
        span = 1 - self.lapse.sum()
        p = self.lapse[0] + span * attentive
        rate_by_logit = self.lapse * (1 - 2 * self.lapse)
        by_weights = values * (span * attentive * (1 - attentive))
        by_rates = rate_by_logit[:, np.newaxis] * [1 - attentive, -attentive]
        slopes = np.vstack([by_weights, by_rates]) / (p * (1 - p))

        prior_precision = np.append(self.prior_sd**-2.0, 2 * RATE_PRIOR.sum() * rate_by_logit)
        precision = (slopes * (p * (1 - p))) @ slopes.T + np.diag(prior_precision)
        whiten = np.linalg.inv(np.linalg.cholesky(precision))
        root = np.vstack([self.columns.basis @ whiten.T[:-2], rate_by_logit[:, np.newaxis] * whiten.T[-2:]])
        parameters = np.append(self.weights, self.lapse)
        return robust_limits(parameters, root, whiten @ slopes, p, self.problem, dependence)

    @cached_property
    def _covariance(self) -> Floats:
        posterior = LapsePosterior(self.columns.values, self.problem.outcomes, self.prior_sd)
        least_curvature = min(posterior.prior_precision.min(), 0.1) / 2
        return observed_covariance(posterior, self.point, np.eye(len(self.point)), least_curvature)[0]


def _in_range(rate: Measurement) -> Measurement:
    """Keep a rate's errors within its range. It cannot be 0, so it has no p-value."""
    sd, low, high = np.clip([rate.sd, rate.low, rate.high], *rate.measure.quantity.bounds).tolist()
    return rate._replace(sd=sd, low=low, high=high, p=math.nan)
