"""Logistic regression whose weights take a random walk."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Floats, Ints, check_whole
from trialwise.errors import InputError
from trialwise.models.fit import Fit, predict_logits
from trialwise.models.model import Model, per_weight
from trialwise.models.newton import Expansion, base_rate, expand, find_mode
from trialwise.models.problem import Problem
from trialwise.models.search import best_drift
from trialwise.models.static import Regression
from trialwise.models.walk import Posterior, Walk

MAX_DRIFTING_COLUMNS = 64
TOLERANCE = 1e-6  # For the last Newton step of any logit, which leaves an error of about its square.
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
        given, prior_sd = self._given_drift(problem), self.scaled_prior_sd(problem)
        drift, ceiling, steps = np.nan_to_num(given), (CEILING * prior_sd) ** 2, step_counts(problem)

        # The search skips what says nothing: all-zero columns, and masked rows, whose steps join the next.
        seen = values.any(axis=1) if values.any() else np.ones(len(values), np.bool_)
        walk = Walk(values if seen.all() else values[seen], _joined_steps(problem), prior_sd[seen])
        stepped = walk.steps[1:, 0].any(), walk.steps[1:, 1].any()
        free = np.isnan(given) & np.outer(stepped, values.any(axis=1))
        y = problem.outcomes
        at, settled = find_mode(Regression(walk.values, prior_sd[seen]), y, base_rate(y), 0.5).at, True
        if free.any():
            drift[:, seen], at, settled = best_drift(
                walk, y, at, drift[:, seen], free[:, seen], ceiling[:, seen], self.starts
            )
        if not stepped[1]:  # No change of session was seen, so one counts as an ordinary step.
            drift[1] = np.where(np.isnan(given[1]), drift[0], drift[1])
        mode = walk.mode(drift[:, seen], y, at, TOLERANCE)
        log_evidence = walk.log_evidence(mode)
        del walk  # Frees its memory for the next.

        every_row = _spread(values, problem.scored, len(steps))
        posterior = _posterior(every_row, steps, prior_sd, drift, mode.at, problem.scored)
        weight_sd, sigma = np.sqrt(np.abs(posterior.weight_variance)), np.sqrt(drift) / scale
        return Fit(
            model=self.name,
            names=problem.names,
            weights=np.divide(posterior.weights, scale, out=posterior.weights),
            weight_sd=np.divide(weight_sd, scale, out=weight_sd),
            covariance=posterior.last_covariance / scale / scale[:, np.newaxis],
            sigma=sigma[0],
            session_sigma=None if problem.new_session is None else sigma[1],
            log_evidence=log_evidence,
            converged=mode.converged and settled,
            sigma_at_bound=(free & (drift >= 0.999 * ceiling)).any(axis=0),
        )

    def combination_sd(self, problem: Problem, fit: Fit, coefficients: Floats) -> Floats:
        # It is the SD of the logit on an imagined row, masked and taking no time, after each real one.
        values, scale, _ = problem.columns
        n, scored = 2 * len(problem.y), 2 * problem.scored
        rows, steps = _spread(values, scored, n), np.zeros((n, 2))
        rows[:, 1::2], steps[::2] = (coefficients / scale)[:, np.newaxis], step_counts(problem)
        sigma = np.array([fit.sigma, fit.sigma if fit.session_sigma is None else fit.session_sigma])
        at = expand(predict_logits(fit.weights, problem.X)[problem.scored], problem.outcomes)
        posterior = _posterior(rows, steps, self.scaled_prior_sd(problem), (sigma * scale) ** 2, at, scored)
        return np.sqrt(np.abs(posterior.logit_variance[1::2]))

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


def _joined_steps(problem: Problem) -> Floats:
    """For each scored row, the steps of each kind since the one before."""
    elapsed = np.zeros((len(problem.scored) + 1, 2))
    if problem.new_session is not None:
        elapsed[1:, 1] = np.cumsum(problem.new_session)[problem.scored] - problem.new_session[0]
    elapsed[1:, 0] = problem.scored - elapsed[1:, 1]
    return elapsed[1:] - elapsed[:-1]


def _spread(values: Floats, scored: Ints, n_rows: int) -> Floats:
    """Put values back on their rows, with zeros on the masked ones."""
    if len(scored) == n_rows:
        return values
    full = np.zeros((*values.shape[:-1], n_rows))
    for target, source in zip(np.atleast_2d(full), np.atleast_2d(values), strict=True):
        target[scored] = source
    return full


def _posterior(
    rows: Floats, steps: Floats, prior_sd: Floats, drift: Floats, at: Expansion, scored: Ints
) -> Posterior:
    """Smooth once more, with the masked rows in place."""
    walk = Walk(rows, steps, prior_sd)
    walk.drift = drift
    return walk.posterior(_spread(at.curvature, scored, len(steps)), _spread(at.target, scored, len(steps)))
