"""The GLM-HMM: hidden states that follow a Markov chain, each with weights of its own."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np

from trialwise.arrays import Floats, check_whole, is_number
from trialwise.errors import InputError, counted
from trialwise.models.model import Model, ModelOptions
from trialwise.models.problem import Problem
from trialwise.models.solvers.newton import base_rate, find_mode
from trialwise.models.solvers.regression import TOLERANCE, Regression
from trialwise.models.switching import chain
from trialwise.models.switching.fit import SwitchingFit
from trialwise.models.switching.posterior import States, chain_rows
from trialwise.models.switching.search import grown_start, race, scattered_start

DEFAULT_STATES = (2, 3, 4)
_STARTS_PER_STATE = 20  # For each state but the first.
_STARTS_PER_STATE_IN_FOLDS = 2
_FEWEST_STARTS = 4  # Enough for one of every kind.
_PRIOR_NARROWING = 4  # A state has few rows, which the usual prior would let it fit too closely.
_STEEPEST_START = 8


class _Peak(NamedTuple):
    point: Floats
    converged: bool


@dataclass(frozen=True)
class SwitchingModel(Model):
    """Logistic regression whose weights switch between a few hidden states (Ashwood et al. 2022).

    The state follows a Markov chain, which starts afresh in each session. A masked row keeps its step.

    Parameters
    ----------
    n_states : int
        From 1 to 8. With 1 this is the static model.
    prior_sd : float or one per weight, optional
        As in `StaticModel`. With several states the default is a quarter of that model's.
    transition_prior : float
        Each row of the transition matrix has a Dirichlet prior with this concentration, 1 or more.
    starts : int, optional
        How many starting points the search takes. By default 20 for each state but the first. Inside folds
        it is a tenth of that, and at least 4.
    seed : int
        For the starting points.

    Examples
    --------
    >>> import numpy as np, trialwise as tw
    >>> rng = np.random.default_rng(0)
    >>> X = np.column_stack([np.ones(3000), rng.normal(size=3000)])
    >>> attentive = np.arange(3000) % 300 < 200
    >>> fit = tw.SwitchingModel(n_states=2).fit(X, rng.logistic(3 * X[:, 1] * attentive) > 0)
    >>> abs(fit.weights[:, 1].round()).tolist()
    [3.0, 0.0]
    """

    family: ClassVar[str] = "switching"
    max_columns: ClassVar[int] = 64
    needs_order: ClassVar[bool] = True
    bridges_gaps: ClassVar[bool] = True
    reference: ClassVar[str] = (
        "Ashwood ZC, Roy NA, Stone IR, et al. (2022). Mice alternate between discrete strategies during "
        "perceptual decision-making. Nature Neuroscience 25, 201-212."
    )
    n_states: int = 3
    transition_prior: float = 2
    starts: int | None = None
    seed: int = 0
    in_fold: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        check_whole(1, n_states=self.n_states, starts=1 if self.starts is None else self.starts)
        check_whole(0, seed=self.seed)
        if self.n_states > chain.MAX_STATES:
            limit = f"at most {chain.MAX_STATES} states, not {self.n_states:,}"
            raise InputError(f"The switching model takes {limit}.")
        if not (is_number(self.transition_prior) and 1 <= self.transition_prior <= 1e9):
            raise InputError(f"transition_prior must be a number, 1 or more, not {self.transition_prior!r}.")

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.family}_{self.n_states}"

    @property
    def phrase(self) -> str:  # type: ignore[override]
        return f"switching between {counted(self.n_states, 'state')}"

    @property
    def size(self) -> int:
        return self.n_states

    @classmethod
    def from_options(cls, options: ModelOptions, size: int | None = None) -> list[Self]:
        sizes = (options.states or DEFAULT_STATES) if size is None else [size]
        return [cls(n_states, prior_sd=options.prior_sd, seed=options.seed) for n_states in sizes]

    def methods(self) -> str:
        prior = "a quarter of the prior SD of the other models" if self.prior_sd is None else "the same prior"
        return (
            "In a switching model (a GLM-HMM; Ashwood et al. 2022), each hidden state had its own weights, "
            f"with {prior}. The state followed a Markov chain that started afresh in each session, with a "
            f"Dirichlet({self.transition_prior:g}) prior on its transitions. The posterior was maximised "
            "from many starting points, and errors come from the observed information."
        )

    def for_folds(self) -> Self:
        return replace(self, in_fold=True)

    def solve(self, problem: Problem) -> SwitchingFit:
        self.check(problem.names, has_sessions=True)
        columns = self.columns_of(problem)
        peak = self._peak(problem)
        states = self.posterior(problem)
        states.evaluate(peak.point)

        most_occupied_first = np.argsort(-states.occupancy @ states.rows.scored, kind="stable")
        weights = peak.point[: states.n_weights].reshape(self.n_states, -1)[most_occupied_first]
        moves = states.moves[np.ix_(np.append(most_occupied_first, -1), most_occupied_first)]
        return SwitchingFit(
            model=self.name,
            problem=problem,
            weights=columns.weights_on_x(weights),
            log_likelihood=states.log_likelihood,
            converged=peak.converged,
            moves=np.ascontiguousarray(moves),
            columns=columns,
            point=np.concatenate([weights.ravel(), np.log(moves).ravel()]),
            posterior=partial(self.posterior, problem),
        )

    def posterior(self, problem: Problem, every_row: bool = False) -> States:
        """Return the posterior to climb. Its rows are kept with the problem, for other numbers of states."""
        key = (chain_rows, every_row, self.prior_sd is None)
        if key not in problem.workings:
            problem.workings[key] = chain_rows(problem, self.columns_of(problem), every_row)
        prior_sd = self.scaled_prior_sd(problem)
        if self.prior_sd is None and self.n_states > 1:
            prior_sd = prior_sd / _PRIOR_NARROWING
        return States(problem.workings[key], self.n_states, prior_sd, self.transition_prior)

    def starting_points(self, problem: Problem, states: States, rng: np.random.Generator) -> list[Floats]:
        """Return points scattered about the static fit, and others grown from the fit with a state fewer."""
        static = Regression(self.columns_of(problem).values, self.scaled_prior_sd(problem))
        y = problem.outcomes
        find_mode(static, y, base_rate(y), 0.1 if self.n_states > 1 else TOLERANCE)
        if self.n_states == 1:
            return [states.point(static.weights, np.ones(1))]

        per_state = _STARTS_PER_STATE_IN_FOLDS if self.in_fold else _STARTS_PER_STATE
        n_starts = self.starts or max(per_state * (self.n_states - 1), _FEWEST_STARTS)
        n_grown = 0 if self.n_states == 2 else n_starts // 2
        centre = static.weights.clip(-_STEEPEST_START, _STEEPEST_START)
        starts = [scattered_start(states, centre, k, rng) for k in range(n_starts - n_grown)]
        if n_grown:
            weights, transitions = self._with_a_state_fewer(problem)
            starts += [grown_start(states, weights, transitions, k, rng) for k in range(n_grown)]
        return starts

    def _peak(self, problem: Problem) -> _Peak:
        """Return the best that the search finds. It is kept, for the search with one state more."""
        key = repr(self)
        if key not in problem.workings:
            states = self.posterior(problem)
            rng = np.random.default_rng([self.seed, self.n_states])
            best = race(states, self.starting_points(problem, states, rng))
            problem.workings[key] = _Peak(best.point, best.converged)
        return problem.workings[key]

    def _with_a_state_fewer(self, problem: Problem) -> tuple[Floats, Floats]:
        """Return the scaled weights and the transitions of that model's peak."""
        n_states = self.n_states - 1
        point = replace(self, n_states=n_states)._peak(problem).point
        n_weights = n_states * len(problem.names)
        moves = np.empty((n_states + 1, n_states))
        chain.softmax_rows(point[n_weights:], moves)
        return point[:n_weights].reshape(n_states, -1), moves[:-1]
