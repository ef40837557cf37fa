"""Logistic regression whose weights take a random walk."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, check_whole
from trialwise.errors import InputError
from trialwise.models.columns import Columns
from trialwise.models.dynamic.bands import averaged_variance
from trialwise.models.dynamic.kalman import MOST_WEIGHTS
from trialwise.models.dynamic.search import best_drift
from trialwise.models.dynamic.walk import Walk, first_row_prior
from trialwise.models.fit import Fit, Response, sigmoid
from trialwise.models.model import Model, per_weight, per_weight_text
from trialwise.models.predictor import predict_logits
from trialwise.models.problem import Problem
from trialwise.models.solvers.newton import Expansion, base_rate, find_mode
from trialwise.models.static.model import Regression
from trialwise.models.updating import UpdatedWeights

TOLERANCE = 1e-6  # For the last Newton step of any logit, which leaves an error of about its square.
# The largest learnt sigma and session_sigma, as shares of the prior SD.
CEILING = np.array([[1 / 16], [1 / 4]])
# A column whose mean is this many scales from zero is centred, or its drift would pass for the intercept's.
FAR = 4


class _Found(NamedTuple):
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
        def drift(given: ArrayLike | None) -> str:
            return (
                "maximised the Laplace evidence"
                if given is None
                else f"was set to {per_weight_text(given, 'learnt')}"
            )

        sessions = "" if self.session_sigma is None else f" Between sessions it {drift(self.session_sigma)}."
        return (
            "In the dynamic model each weight took a random walk (Roy et al. 2021), whose step size "
            f"{drift(self.sigma)}.{sessions} "
            "Bands on the weights allow for the uncertainty of a learnt step size."
        )

    def check(self, names: Sequence[str], has_sessions: bool) -> None:
        super().check(names, has_sessions)
        if self.session_sigma is not None and not has_sessions:
            raise InputError("session_sigma needs sessions=, a label for each row.")
        self._given_sigma(len(names))

    def for_folds(self) -> Self:
        return replace(self, starts=1)

    def solve(self, problem: Problem) -> "DynamicFit":
        self.check(problem.names, problem.new_session is not None)
        prior_sd, (columns, standardising) = self.scaled_prior_sd(problem), self._coordinates(problem)
        found = self._search(problem, columns, prior_sd, standardising)
        prior = first_row_prior(prior_sd, standardising)
        posterior = _Posterior(problem, columns, prior, found.drift, found.at)
        path, last_covariance = posterior.path()
        return DynamicFit(
            model=self.name,
            problem=problem,
            weights=columns.weights_on_x(path),
            log_likelihood=found.at.log_likelihood,
            log_evidence=found.log_evidence,
            converged=found.converged,
            posterior=posterior,
            last=UpdatedWeights(columns.basis, path[-1].copy(), last_covariance, found.drift),
            learnt=found.learnt,
            ceiling=found.ceiling,
        )

    def _search(
        self, problem: Problem, columns: Columns, prior_sd: Floats, standardising: Floats | None
    ) -> _Found:
        """It skips what says nothing: all-zero columns, and masked rows, whose steps join the next."""
        given = (self._given_sigma(len(prior_sd)) * columns.scale) ** 2
        drift, ceiling = np.where(np.isnan(given), 0, given), (CEILING * prior_sd) ** 2
        informative = ~columns.constant | (columns.values[:, 0] != 0)
        kept = informative if informative.any() else ~informative
        prior = first_row_prior(
            prior_sd[kept], None if standardising is None else standardising[kept][:, kept]
        )
        walk = Walk(columns.values if kept.all() else columns.values[kept], _joined_steps(problem), prior)
        stepped = walk.steps[1:, 0].any(), walk.steps[1:, 1].any()
        learnt, y = np.isnan(given) & np.outer(stepped, informative), problem.outcomes
        at, settled = find_mode(Regression(walk.values, prior_sd[kept]), y, base_rate(y), 0.5).at, True
        if learnt.any():
            drift[:, kept], at, settled = best_drift(
                walk, y, at, drift[:, kept], learnt[:, kept], ceiling[:, kept], self.starts
            )
        if not stepped[1]:  # No change of session was seen, so one counts as an ordinary step.
            drift[1] = np.where(np.isnan(given[1]), drift[0], drift[1])
        mode = walk.mode(drift[:, kept], y, at, TOLERANCE)
        return _Found(drift, learnt, ceiling, mode.at, walk.log_evidence(mode), mode.converged and settled)

    def _coordinates(self, problem: Problem) -> tuple[Columns, Floats | None]:
        """The columns whose weights drift, and any matrix from those to the weights with a prior."""
        if self.prior_sd is not None or problem.centred:
            return self.columns_of(problem), None
        centred = problem.columns
        columns = centred.centring(np.abs(centred.offset) > FAR)
        standardising = np.eye(len(centred.scale))
        standardising[centred.intercept] += centred.offset - columns.offset
        return columns, standardising

    def _given_sigma(self, width: int) -> Floats:
        """(2, K), and NaN where it is to be learnt."""
        return np.array([per_weight(getattr(self, name), width, name) for name in ("sigma", "session_sigma")])


@dataclass(frozen=True, eq=False)
class _Posterior:
    """All that it takes to smooth again."""

    problem: Problem
    columns: Columns
    prior: Floats
    drift: Floats
    at: Expansion

    def on_every_row(self) -> tuple[Walk, Floats, Floats]:
        """The walk, the curvature and the target, with the masked rows in place."""
        parts = self.columns.values, self.at.curvature, self.at.target
        values, curvature, target = (
            _with_masked_rows(part, self.problem.scored, len(self.problem.y)) for part in parts
        )
        return Walk(values, step_counts(self.problem), self.prior, self.drift.copy()), curvature, target

    def path(self) -> tuple[Floats, Floats]:
        """The (T, K) weights, and their covariance on the last row."""
        walk, curvature, target = self.on_every_row()
        return walk.path(curvature, target)[0], walk.last_covariance


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DynamicFit(Fit):
    """What `DynamicModel` finds. SDs are worked out when they are first asked for."""

    posterior: _Posterior
    last: UpdatedWeights
    learnt: Bools
    ceiling: Floats

    @property
    def sigma(self) -> Floats:
        """Each weight's drift SD per row."""
        return np.sqrt(self.posterior.drift[0]) / self.posterior.columns.scale

    @property
    def session_sigma(self) -> Floats | None:
        """Each weight's drift SD into a new session, where the model was given sessions."""
        sigma = np.sqrt(self.posterior.drift[1]) / self.posterior.columns.scale
        return None if self.problem.new_session is None else sigma

    @property
    def sigma_at_bound(self) -> Bools:
        """The weights whose learnt drift stopped at the top of its range."""
        return np.logical_or(*(self.learnt & (self.posterior.drift >= 0.999 * self.ceiling)))

    @property
    def covariance(self) -> Floats:
        """The (K, K) covariance of the weights on the last row, at the fitted drift."""
        return self.last.basis @ self.last.covariance @ self.last.basis.T

    @cached_property
    def weight_sd(self) -> Floats:
        """The (T, K) posterior SDs, which carry the uncertainty of any drift that was learnt."""
        return self._sd(self.learnt)

    @cached_property
    def weight_sd_given_sigma(self) -> Floats:
        """The SDs if the learnt drift were known, as PsyTrack gives them. They are too narrow for bands."""
        return self._sd(np.zeros_like(self.learnt))

    def parameters(self) -> dict[str, Any]:
        drifts = {"sigma": self.sigma, "session_sigma": self.session_sigma}
        return super().parameters() | {name: self._known(v) for name, v in drifts.items() if v is not None}

    def measures(self) -> dict[str, float]:
        return self._by_column("weight", self.mean_weights) | self._by_column("sigma", self.sigma)

    def trial_values(self) -> dict[str, Floats]:
        return self._by_column("weight", self.weights) | self._by_column("sd", self.weight_sd)

    def logits(self, rows: Ints) -> Floats:
        return predict_logits(self.weights.take(rows, axis=0), self.problem.X.take(rows, axis=0))

    def session_logits(self, sessions: list[slice], y: Floats) -> list[Floats]:
        walk, curvature, target = self.posterior.on_every_row()
        path, firsts = walk.path(curvature, target)[0], np.array([session.start for session in sessions])
        covariances, logits = walk.spread(curvature, path[0], firsts).covariances, []
        for session, covariance in zip(sessions, covariances, strict=True):
            steps = np.tile(walk.drift[0], (session.stop - session.start, 1))
            steps[0] = 0
            start = UpdatedWeights(self.last.basis, path[session.start], covariance, walk.drift)
            logits.append(start.filtered(self.problem.X[session], y[session], steps))
        return logits

    def predictor(self) -> UpdatedWeights:
        return self.last

    def response(self, n_rows: int, new_session: Bools | None, rng: np.random.Generator) -> Response:
        """The fitted path on as many rows as were fitted; otherwise a new walk from the last weights."""
        path = self.weights
        if n_rows != len(path):
            kinds = np.zeros(n_rows, np.intp) if new_session is None else new_session.astype(np.intp)
            steps = rng.normal(0, np.sqrt(self.last.drift[kinds]))
            path = self.posterior.columns.weights_on_x(self.last.mean + steps.cumsum(axis=0))
        return lambda X: sigmoid(predict_logits(path, X))

    def _sd(self, uncertain: Bools) -> Floats:
        columns = self.posterior.columns
        intercept = np.ascontiguousarray(columns.basis[columns.intercept])
        variance = averaged_variance(*self.posterior.on_every_row(), intercept, uncertain, self.ceiling)
        sd = np.sqrt(variance[:, :-1]) / columns.scale
        if columns.offset.any():
            sd[:, columns.intercept] = np.sqrt(variance[:, -1])
        return sd

    def _own_notes(self) -> list[str]:
        bounded = [
            f"The drift of {self.names[k]!r} reached its upper bound."
            for k in np.flatnonzero(self.sigma_at_bound)
        ]
        return [*super()._own_notes(), *bounded]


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


def _with_masked_rows(values: Floats, scored: Ints, n_rows: int) -> Floats:
    """Put values back on their rows, with zeros on the masked ones."""
    if len(scored) == n_rows:
        return values
    full = np.zeros((*values.shape[:-1], n_rows))
    for target, source in zip(np.atleast_2d(full), np.atleast_2d(values), strict=True):
        target[scored] = source
    return full
