"""Logistic regression whose weights take a random walk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, check_whole
from trialwise.errors import InputError
from trialwise.models.columns import Columns
from trialwise.models.dynamic.fit import DynamicFit
from trialwise.models.dynamic.kalman import MOST_WEIGHTS
from trialwise.models.dynamic.posterior import PathPosterior, joined_steps
from trialwise.models.dynamic.search import best_drift
from trialwise.models.dynamic.walk import Walk, first_row_prior
from trialwise.models.model import Model, per_weight, per_weight_text
from trialwise.models.problem import Problem
from trialwise.models.solvers.newton import Expansion, base_rate, find_mode
from trialwise.models.solvers.regression import Regression
from trialwise.models.updating import UpdatedWeights

TOLERANCE = 1e-6  # For the last Newton step of any logit, which leaves an error of about its square.
# The largest learnt sigma and session_sigma, as shares of the prior SD.
CEILING = np.array([[1 / 16], [1 / 4]])
# A column whose mean is this many scales from zero is centred, or its drift would pass for the intercept's.
FAR = 4


class _Coordinates(NamedTuple):
    columns: Columns  # Those whose weights drift.
    to_prior: Floats | None  # The matrix from those weights to the ones that have a prior, if they differ.


class _Peak(NamedTuple):
    drift: Floats  # (2, K) variances on the scaled columns; the next two have its shape.
    learnt: Bools
    ceiling: Floats
    at: Expansion
    log_evidence: float
    converged: bool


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
        Fits inside folds take one.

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
    phrase: ClassVar[str] = "drifting weights"
    reference: ClassVar[str] = (
        "Roy NA, Bak JH, International Brain Laboratory, Akrami A, Brody CD, Pillow JW (2021). Extracting "
        "the dynamics of behavior in sensory decision-making experiments. Neuron 109, 597-610."
    )
    max_columns: ClassVar[int] = MOST_WEIGHTS
    needs_order: ClassVar[bool] = True
    bridges_gaps: ClassVar[bool] = True
    sigma: ArrayLike | None = None
    session_sigma: ArrayLike | None = None
    starts: int = 3

    def __post_init__(self) -> None:
        check_whole(1, starts=self.starts)

    def methods(self) -> str:
        between_sessions = ""
        if self.session_sigma is not None:
            between_sessions = f" Between sessions it {_how_chosen(self.session_sigma)}."
        return (
            "In the dynamic model each weight took a random walk (Roy et al. 2021), whose step size "
            f"{_how_chosen(self.sigma)}.{between_sessions} "
            "Bands on the weights allow for the uncertainty of a learnt step size."
        )

    def check(self, names: Sequence[str], has_sessions: bool) -> None:
        super().check(names, has_sessions)
        if self.session_sigma is not None and not has_sessions:
            raise InputError("session_sigma needs sessions=, a label for each row.")
        self._given_sigma(len(names))

    def for_folds(self) -> Self:
        return replace(self, starts=1)

    def solve(self, problem: Problem) -> DynamicFit:
        self.check(problem.names, has_sessions=problem.new_session is not None)
        prior_sd = self.scaled_prior_sd(problem)
        columns, to_prior = self._coordinates(problem)
        peak = self._search(problem, columns, prior_sd, to_prior)
        posterior = PathPosterior(problem, columns, first_row_prior(prior_sd, to_prior), peak.drift, peak.at)
        path, last_covariance = posterior.path()
        return DynamicFit(
            model=self.name,
            problem=problem,
            weights=columns.weights_on_x(path),
            log_likelihood=peak.at.log_likelihood,
            log_evidence=peak.log_evidence,
            converged=peak.converged,
            posterior=posterior,
            last=UpdatedWeights(columns.basis, path[-1].copy(), last_covariance, peak.drift),
            learnt=peak.learnt,
            ceiling=peak.ceiling,
        )

    def _search(self, problem: Problem, columns: Columns, prior_sd: Floats, to_prior: Floats | None) -> _Peak:
        """Find the drift with most evidence, and the mode under it.

        The search skips what says nothing: all-zero columns, and masked rows, whose steps join the next.
        """
        informative = ~columns.constant | (columns.values[:, 0] != 0)
        kept = informative if informative.any() else ~informative
        values = columns.values if kept.all() else columns.values[kept]
        prior = first_row_prior(prior_sd[kept], None if to_prior is None else to_prior[kept][:, kept])
        walk = Walk(values, joined_steps(problem), prior)

        given = (self._given_sigma(len(prior_sd)) * columns.scale) ** 2
        drift = np.where(np.isnan(given), 0, given)
        ceiling = (CEILING * prior_sd) ** 2
        has_trial_steps = walk.steps[1:, 0].any()
        has_session_steps = walk.steps[1:, 1].any()
        learnt = np.isnan(given) & np.outer([has_trial_steps, has_session_steps], informative)

        y = problem.outcomes
        at = find_mode(Regression(walk.values, prior_sd[kept]), y, base_rate(y), 0.5).at
        settled = True
        if learnt.any():
            drift[:, kept], at, settled = best_drift(
                walk, y, at, drift[:, kept], learnt[:, kept], ceiling[:, kept], self.starts
            )
        if not has_session_steps:  # No change of session was seen, so one counts as an ordinary step.
            drift[1] = np.where(np.isnan(given[1]), drift[0], drift[1])
        mode = walk.mode(drift[:, kept], y, at, TOLERANCE)
        return _Peak(drift, learnt, ceiling, mode.at, walk.log_evidence(mode), mode.converged and settled)

    def _coordinates(self, problem: Problem) -> _Coordinates:
        if self.prior_sd is not None or problem.centred:
            return _Coordinates(self.columns_of(problem), None)
        centred = problem.columns
        columns = centred.centring(np.abs(centred.offset) > FAR)
        to_prior = np.eye(len(centred.scale))
        to_prior[centred.intercept] += centred.offset - columns.offset
        return _Coordinates(columns, to_prior)

    def _given_sigma(self, width: int) -> Floats:
        """Return the (2, K) SDs of ordinary and session steps, with NaN where one is to be learnt."""
        within = per_weight(self.sigma, width, "sigma")
        between = per_weight(self.session_sigma, width, "session_sigma")
        return np.array([within, between])


def _how_chosen(sigma: ArrayLike | None) -> str:
    if sigma is None:
        return "maximised the Laplace evidence"
    return f"was set to {per_weight_text(sigma, 'learnt')}"
