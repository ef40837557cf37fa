"""Logistic regression with a floor and a ceiling."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import logit

from trialwise.models.lapse.fit import LapseFit
from trialwise.models.lapse.posterior import LapsePosterior
from trialwise.models.model import Model
from trialwise.models.problem import Problem
from trialwise.models.solvers.ascent import Climb
from trialwise.models.solvers.newton import base_rate, find_mode
from trialwise.models.solvers.regression import Regression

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

    def solve(self, problem: Problem) -> LapseFit:
        self.check(problem.names, has_sessions=True)
        columns = self.columns_of(problem)
        prior_sd = self.scaled_prior_sd(problem)
        y = problem.outcomes
        static = Regression(columns.values, prior_sd)
        find_mode(static, y, base_rate(y), 0.5)

        # Each start climbs roughly, and only the higher goes on to its peak.
        posterior = LapsePosterior(columns.values, y, prior_sd)
        climbs = []
        for rate, steepness in _STARTS:
            start = np.append(static.weights * steepness, [logit(2 * rate)] * 2)
            climbs.append(Climb(posterior, start).advance(tolerance=1e-3))
        best = max(climbs, key=lambda climb: climb.value)
        best.advance(tolerance=1e-9)
        posterior.evaluate(best.point)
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
