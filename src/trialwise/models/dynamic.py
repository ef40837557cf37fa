"""Logistic regression whose weights take a random walk."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats, check_whole
from trialwise.errors import InputError
from trialwise.models.fit import Fit, predict_logits
from trialwise.models.model import TOLERANCE, Model, per_weight
from trialwise.models.newton import Expansion, base_rate, expand, find_mode
from trialwise.models.problem import Problem
from trialwise.models.search import Optimum, best_drift
from trialwise.models.static import Regression
from trialwise.models.walk import Walk

MAX_DRIFTING_COLUMNS = 64
# The largest learnt sigma and session_sigma, as shares of the prior SD.
CEILING = np.array([[1 / 16], [1 / 4]])


@dataclass(frozen=True, kw_only=True)
class DynamicModel(Model):
    """Logistic regression in which each weight drifts from row to row.

    Parameters
    ----------
    sigma : float or one per weight, optional
        The SD of a weight's step from one row to the next, in the units of X. None or NaN, for all or for
        some weights, learns it by maximising the evidence. With 0 this is the static model.
    session_sigma : float or one per weight, optional
        The same for the step into a new session, in place of `sigma`.
    prior_sd : float or one per weight, optional
        The prior SD of the first row's weights, as in `StaticModel`.
    starts : int
        How many starting points the search for `sigma` takes. The evidence can have several maxima.

    Examples
    --------
    >>> import trialwise as tw
    >>> mouse = tw.make_mouse("dynamic", seed=0)
    >>> X, cols = tw.build_design_matrix(mouse.table)
    >>> fit = tw.DynamicModel().fit(X, mouse.table["bout_start"])
    >>> fit.weights.shape, fit.converged
    ((4800, 5), True)
    """

    name: ClassVar[str] = "dynamic"
    sigma: ArrayLike | None = None
    session_sigma: ArrayLike | None = None
    starts: int = 3

    def __post_init__(self) -> None:
        check_whole(1, starts=self.starts)

    def solve(self, problem: Problem) -> Fit:
        values, scale, _ = problem.columns
        given = self._given_drift(problem)
        prior_sd, y = self.scaled_prior_sd(problem), problem.y[problem.scored]
        ceiling = (CEILING * prior_sd) ** 2
        steps = step_counts(problem)

        # Masked rows only let time pass, so the search folds their steps into the next scored row.
        walk = Walk(values, np.diff(steps.cumsum(axis=0)[problem.scored], axis=0, prepend=0), prior_sd)
        informed = np.outer(walk.steps[1:].any(axis=0), values.any(axis=1))
        free = np.isnan(given) & informed
        static = find_mode(Regression(values, prior_sd), y, base_rate(y), 0.5).at
        optimum = Optimum(np.nan_to_num(given), static, True)
        if free.any():
            optimum = best_drift(walk, y, static, optimum.drift, free, ceiling, self.starts)
        drift = optimum.drift
        if not informed[1].any():  # No change of session was seen, so one counts as an ordinary step.
            drift[1] = np.where(np.isnan(given[1]), drift[0], drift[1])
        mode = walk.mode(drift, y, optimum.at, TOLERANCE)
        log_evidence = walk.log_evidence(mode)
        del walk

        weights, variance, covariance = _on_every_row(problem, steps, prior_sd, drift, mode.at)
        sigma = np.sqrt(drift) / scale
        return Fit(
            model=self.name,
            names=problem.names,
            weights=weights / scale,
            weight_sd=np.sqrt(variance.clip(min=0)) / scale,
            covariance=covariance / scale / scale[:, np.newaxis],
            sigma=sigma[0],
            session_sigma=None if problem.new_session is None else sigma[1],
            log_evidence=log_evidence,
            converged=mode.converged and optimum.converged,
            sigma_at_bound=(free & (drift >= 0.999 * ceiling)).any(axis=0),
        )

    def combination_sd(self, problem: Problem, fit: Fit, coefficients: Floats) -> Floats:
        # It is the SD of the logit on an imagined row, masked and taking no time, after each real one.
        values, scale, _ = problem.columns
        n, scored = 2 * len(problem.y), 2 * problem.scored
        rows, steps, curvature = (
            np.tile((coefficients / scale)[:, np.newaxis], n),
            np.zeros((n, 2)),
            np.zeros(n),
        )
        at = expand(predict_logits(fit.weights, problem.X)[problem.scored], problem.y[problem.scored])
        rows[:, scored], steps[::2], curvature[scored] = values, step_counts(problem), at.curvature
        walk = Walk(rows, steps, self.scaled_prior_sd(problem))
        walk.drift = (
            np.array([fit.sigma, fit.sigma if fit.session_sigma is None else fit.session_sigma]) * scale
        ) ** 2
        return np.sqrt(walk.logit_variance(curvature)[1::2])

    def _given_drift(self, problem: Problem) -> Floats:
        """The (2, K) step variances on the scaled columns; NaN where they are to be learnt."""
        width = len(problem.names)
        if width > MAX_DRIFTING_COLUMNS:
            raise InputError(f"The dynamic model takes at most {MAX_DRIFTING_COLUMNS} columns, not {width}.")
        if self.session_sigma is not None and problem.new_session is None:
            raise InputError("session_sigma needs sessions=, a label for each row.")
        given = [
            per_weight(self.sigma, width, "sigma"),
            per_weight(self.session_sigma, width, "session_sigma"),
        ]
        return (np.array(given) * problem.columns.scale) ** 2


def step_counts(problem: Problem) -> Floats:
    """For each row, whether an ordinary step or a session step leads into it. None leads into the first."""
    steps = np.zeros((len(problem.y), 2))
    if problem.new_session is not None:
        steps[1:, 1] = problem.new_session[1:]
    steps[1:, 0] = 1 - steps[1:, 1]
    return steps


def _on_every_row(
    problem: Problem, steps: Floats, prior_sd: Floats, drift: Floats, at: Expansion
) -> tuple[Floats, Floats, Floats]:
    """Smooth once more with the masked rows in place: weights, their variances, the last covariance."""

    def spread(scored: Floats) -> Floats:
        full = np.zeros((*scored.shape[:-1], len(problem.y)))
        full[..., problem.scored] = scored
        return full

    walk = Walk(spread(problem.columns.values), steps, prior_sd)
    walk.drift = drift
    weights, variance = walk.posterior(at._replace(curvature=spread(at.curvature), target=spread(at.target)))
    return weights, variance, walk.last_covariance
