"""A fitted switching model: its states, their errors, and its predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import chdtri, expit

from trialwise.arrays import Bools, Floats, Ints
from trialwise.errors import counted
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.intervals import SDS_IN_95
from trialwise.models.columns import Columns
from trialwise.models.fit import Fit, Response, Tables
from trialwise.models.predictor import Predictor, predict_logits
from trialwise.models.solvers.ascent import observed_covariance
from trialwise.models.switching import chain
from trialwise.models.switching.search import States
from trialwise.outcomes import has_outcome

_RARE = 10  # Trials.


@dataclass(frozen=True, eq=False)
class FilteredStates(Predictor):
    weights: Floats
    moves: Floats  # The transition matrix, and below it the first states' probabilities.
    last: Floats  # The state probabilities on the last row that was fitted.

    def well_formed(self) -> bool:
        n = len(self.weights)
        return n <= chain.MAX_STATES and (self.moves.shape, self.last.shape) == ((n + 1, n), (n,))

    def logits(self, X: Floats, y: Floats, new_session: Bools | None) -> Floats:
        starts = np.zeros(len(y), np.bool_) if new_session is None else new_session
        by_state = _by_state(self.weights, X)
        emissions = np.nan_to_num(expit((by_state * (2 * y - 1)).clip(-36, 36)), nan=1.0)
        transitions, initial = self.moves[:-1], self.moves[-1]
        ahead = np.empty(by_state.shape)
        ahead[:, 0] = first = initial if starts[0] else self.last @ transitions
        filtered, ends = np.empty(by_state.shape), np.append(starts[1:], True)
        unused = np.empty(len(y)), np.empty(by_state.shape), np.empty(self.moves.shape)
        run = chain.forward_backward(len(initial))
        run(emissions, np.arange(len(y)), ends, self.moves, first, False, filtered, *unused)
        ahead[:, 1:] = np.einsum("it,ij->jt", filtered[:, :-1], transitions)
        ahead[:, starts] = initial[:, np.newaxis]
        return _mixed(by_state, ahead)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SwitchingFit(Fit):
    """What `SwitchingModel` finds. The most occupied state comes first; tables number the states from 1."""

    moves: Floats
    columns: Columns
    point: Floats
    posterior: Callable[..., States]

    @property
    def transitions(self) -> Floats:
        """(S, S): the probability of going from the row's state to the column's. Each row sums to 1."""
        return self.moves[:-1]

    @property
    def initial(self) -> Floats:
        """(S,): the probability that a session starts in each state."""
        return self.moves[-1]

    @cached_property
    def state_probabilities(self) -> Floats:
        """(T, S), given all the data."""
        states = self.posterior(every_row=True)
        states.evaluate(self.point)
        return (states.occupancy / states.occupancy.sum(axis=0)).T

    @cached_property
    def occupancy(self) -> Floats:
        """(S,): the expected share of scored rows in each state."""
        return self.state_probabilities[self.problem.scored].mean(axis=0)

    @property
    def dwell_times(self) -> Floats:
        """(S,): how many rows a visit to each state is expected to last."""
        with np.errstate(divide="ignore"):
            return 1 / (1 - self.transitions.diagonal())

    @cached_property
    def weight_sd(self) -> Floats:
        """(S, K), from the observed information."""
        n, width = self.weights.shape
        blocks = self._covariance[0][: n * width, : n * width].reshape(n, width, n, width)
        return np.sqrt(
            np.einsum("jk,sksl,jl->sj", self.columns.basis, blocks, self.columns.basis, optimize=True)
        )

    @cached_property
    def transition_sd(self) -> Floats:
        """(S, S), from the observed information."""
        n, cut = len(self.weights), self.weights.size
        blocks = self._covariance[0][cut:-n, cut:-n].reshape(n, n, n, n)
        slopes = np.array([np.diag(row) - np.outer(row, row) for row in self.transitions])
        return np.sqrt(np.abs(np.einsum("ijk,ikil,ijl->ij", slopes, blocks, slopes)))

    @property
    def mean_weights(self) -> Floats:
        """The states' weights, averaged by their occupancy."""
        return self.occupancy @ self.weights

    @property
    def n_slopes(self) -> int:
        n = len(self.weights)
        return n * (super().n_slopes + n) - 1

    def parameters(self) -> dict[str, Any]:
        return {
            "column": self.names * len(self.weights),
            "state": np.repeat(self._numbers, len(self.names)),
            "weight": self._known(self.weights).ravel(),
            "sd": self._known(self.weight_sd).ravel(),
        }

    def tables(self, dependence: Dependence | None = None) -> Tables:
        numbers, scored = self._numbers, self.state_probabilities[self.problem.scored]
        likeliest = np.bincount(scored.argmax(axis=1), minlength=len(numbers)) / len(scored)
        states = {"state": numbers, "occupancy": self.occupancy, "most_probable": likeliest}
        moves = {"state": np.repeat(numbers, len(numbers)), "to_state": np.tile(numbers, len(numbers))}
        weights = self.parameters()
        half = SDS_IN_95 * weights["sd"]
        return {
            "weights": weights | {"low": weights["weight"] - half, "high": weights["weight"] + half},
            "states": states | {"dwell_time": self.dwell_times, "initial": self.initial},
            "transitions": moves
            | {"probability": self.transitions.ravel(), "sd": self.transition_sd.ravel()},
        }

    def measures(self) -> dict[str, float]:
        return {}  # A state means the same in two animals only once they are matched.

    def trial_values(self) -> dict[str, Floats]:
        return {
            f"{self.model}_state_{n}": p
            for n, p in zip(self._numbers, self.state_probabilities.T, strict=True)
        }

    def logits(self, rows: Ints) -> Floats:
        return _mixed(
            _by_state(self.weights, self.problem.X.take(rows, axis=0)), self.state_probabilities[rows].T
        )

    def session_logits(self, sessions: list[slice], y: Floats) -> list[Floats]:
        rows = np.concatenate([np.arange(session.start, session.stop) for session in sessions])
        starts = np.isin(rows, [session.start for session in sessions])
        afresh = FilteredStates(self.weights, self.moves, self.initial)
        return [afresh.logits(self.problem.X[rows], y[rows], starts)]

    def predictor(self) -> FilteredStates:
        return FilteredStates(self.weights, self.moves, self.state_probabilities[-1])

    def response(self, n_rows: int, new_session: Bools | None, rng: np.random.Generator) -> Response:
        draws, bounds = rng.random(n_rows), np.cumsum(self.moves, axis=1)[:, :-1]
        following = np.array([np.searchsorted(row, draws) for row in bounds]).T.tolist()
        starts = [False] * n_rows if new_session is None else new_session.tolist()
        path, state = [], -1
        for options, start in zip(following, starts, strict=True):
            state = options[-1 if start else state]
            path.append(state)
        weights = self.weights[path]
        return lambda X: expit(predict_logits(weights, X))

    @property
    def _numbers(self) -> Ints:
        return np.arange(1, len(self.weights) + 1)

    @cached_property
    def _covariance(self) -> tuple[Floats, bool]:
        """Each row of logits has one too many, so its largest is held."""
        n, states = len(self.weights), self.posterior()
        held = self.weights.size + n * np.arange(n + 1) + self.moves.argmax(axis=1)
        free = np.delete(np.eye(len(self.point)), held, axis=1)
        return observed_covariance(
            states, self.point, free, least=min(states.prior_precision.min(), 1e-2) / 2
        )

    def _told_apart(self, a: int, b: int) -> bool:
        """By Wald's test of the two states' weights, at 1%."""
        width, picks = len(self.names), np.eye(len(self.point))
        contrast = picks[a * width : (a + 1) * width] - picks[b * width : (b + 1) * width]
        gap, covariance = contrast @ self.point, contrast @ self._covariance[0] @ contrast.T
        return bool(gap @ np.linalg.solve(covariance, gap) >= chdtri(width, 0.01))

    def _own_notes(self) -> list[str]:
        several, starts = len(self.weights) > 1, self.problem.new_session
        rare = several & (self.occupancy * len(self.problem.scored) < _RARE)
        notes = [
            f"State {number} of {self.model} is hardly ever visited, so the prior sets its weights."
            for number in self._numbers[rare]
        ]
        pairs = combinations(np.flatnonzero(~rare).tolist(), 2)
        if alike := ", ".join(f"{a + 1} and {b + 1}" for a, b in pairs if not self._told_apart(a, b)):
            notes.append(f"States {alike} of {self.model} cannot be told apart: the data hold fewer states.")
        if not self._covariance[1]:
            notes.append(f"The {self.model} fit lies on a ridge of the posterior, so its errors are rough.")
        if several and starts is not None:
            if starts[1:].all():
                notes.append("Every session has one trial, so the prior sets the transitions between states.")
            if blank := int(np.sum(np.bincount(np.cumsum(starts), has_outcome(self.problem.y)) == 0)):
                sessions = counted(blank, "session")
                notes.append(f"The states of {sessions} with no outcome follow the chain alone.")
        return notes + super()._own_notes()


def _by_state(weights: Floats, X: Floats) -> Floats:
    return np.array([predict_logits(row, X) for row in weights])


def _mixed(by_state: Floats, shares: Floats) -> Floats:
    """The logit of a mixture, whose shares need not sum to 1."""
    bounded = by_state.clip(-600, 600)
    yes, no = ((shares * expit(side * bounded)).sum(axis=0) for side in (1, -1))
    return np.log(yes) - np.log(no)
