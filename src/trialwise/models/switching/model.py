"""The GLM-HMM: hidden states that follow a Markov chain, each with weights of its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from trialwise.arrays import Floats, check_whole, is_number
from trialwise.errors import InputError, counted
from trialwise.models.fit import Tables
from trialwise.models.model import Model
from trialwise.models.problem import Problem
from trialwise.models.solvers.newton import base_rate, find_mode
from trialwise.models.state_matching import match_states
from trialwise.models.static.model import TOLERANCE, Regression
from trialwise.models.switching import chain
from trialwise.models.switching.fit import SwitchingFit
from trialwise.models.switching.search import States, chain_rows, grown_start, race, scattered_start

DEFAULT_STATES = (2, 3, 4)
_STARTS_PER_STATE, _STARTS_PER_STATE_IN_FOLDS = 20, 2  # For each state but the first.
_FEWEST_STARTS = 4  # Enough for one of every kind.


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
    def from_options(cls, options: Mapping[str, Any], size: int | None = None) -> list[Self]:
        sizes = [size] if size is not None else options.get("states") or DEFAULT_STATES
        shared = {key: options[key] for key in ("prior_sd", "seed") if key in options}
        return [cls(n_states, **shared) for n_states in sizes]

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

    def across_units(self, tables: list[Tables], scale: Mapping[str, float]) -> list[dict[str, float]]:
        return match_states(self.name, tables, scale)

    def solve(self, problem: Problem) -> "SwitchingFit":
        self.check(problem.names, True)
        columns, best = self.columns_of(problem), self._peak(problem)
        states = self.posterior(problem)
        states.evaluate(best.point)
        order = np.argsort(-states.occupancy @ states.rows.scored, kind="stable")
        weights = best.point[: states.n_weights].reshape(self.n_states, -1)[order]
        moves = states.moves[np.ix_(np.append(order, -1), order)]
        return SwitchingFit(
            model=self.name,
            problem=problem,
            weights=columns.weights_on_x(weights),
            log_likelihood=states.log_likelihood,
            converged=best.converged,
            moves=np.ascontiguousarray(moves),
            columns=columns,
            point=np.concatenate([weights.ravel(), np.log(moves).ravel()]),
            posterior=partial(self.posterior, problem),
        )

    def posterior(self, problem: Problem, every_row: bool = False) -> States:
        key = f"chain rows {every_row} {self.prior_sd is None}"
        if key not in problem.workings:
            problem.workings[key] = chain_rows(problem, self.columns_of(problem), every_row)
        prior_sd = self.scaled_prior_sd(problem) / (4 if self.prior_sd is None and self.n_states > 1 else 1)
        return States(problem.workings[key], self.n_states, prior_sd, self.transition_prior)

    def _peak(self, problem: Problem) -> "_Peak":
        """The best that the search finds. It is kept with the problem, for the search with one state more."""
        key = repr(self)
        if key not in problem.workings:
            states, rng = self.posterior(problem), np.random.default_rng([self.seed, self.n_states])
            best = race(states, self.starting_points(problem, states, rng))
            problem.workings[key] = _Peak(best.point, best.converged)
        return problem.workings[key]

    def starting_points(self, problem: Problem, states: States, rng: np.random.Generator) -> list[Floats]:
        regression = Regression(self.columns_of(problem).values, self.scaled_prior_sd(problem))
        y = problem.outcomes
        find_mode(regression, y, base_rate(y), 0.1 if self.n_states > 1 else TOLERANCE)
        if self.n_states == 1:
            return [states.point(regression.weights, np.ones(1))]
        usual = (_STARTS_PER_STATE_IN_FOLDS if self.in_fold else _STARTS_PER_STATE) * (self.n_states - 1)
        count = self.starts or max(usual, _FEWEST_STARTS)
        grown = 0 if self.n_states == 2 else count // 2
        starts = [
            scattered_start(states, regression.weights.clip(-8, 8), k, rng) for k in range(count - grown)
        ]
        if grown:
            fewer = self.n_states - 1
            point, cut = replace(self, n_states=fewer)._peak(problem).point, fewer * len(regression.weights)
            weights, moves = point[:cut].reshape(fewer, -1), np.empty((fewer + 1, fewer))
            chain.softmax_rows(point[cut:], moves)
            starts += [grown_start(states, weights, moves[:-1], k, rng) for k in range(grown)]
        return starts


class _Peak(NamedTuple):
    point: Floats
    converged: bool
