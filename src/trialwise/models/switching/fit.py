"""A fitted switching model: its states, their errors, and its predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from trialwise.arrays import Bools, Floats, Ints
from trialwise.errors import counted
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure, Measurement
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.intervals import SDS_IN_95
from trialwise.models.columns import Columns
from trialwise.models.fit import Fit
from trialwise.models.predictor import FixedWeights
from trialwise.models.solvers.ascent import observed_covariance
from trialwise.models.switching.posterior import States
from trialwise.models.switching.predictor import FilteredStates, logits_by_state, mixed_logits
from trialwise.outcomes import has_outcome

_RARE = 10  # Trials.
_ALIKE_P = 0.01


class _Curvature(NamedTuple):
    covariance: Floats  # Of the point: every state's weights, and then the logits of each row of `moves`.
    is_peak: bool  # False on a ridge.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SwitchingFit(Fit):
    """What `SwitchingModel` finds. The most occupied state comes first; tables number the states from 1."""

    moves: Floats  # The transition matrix, and below it the first states' probabilities.
    columns: Columns
    point: Floats  # The peak of the posterior.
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
        """(T, S): the probability of each state on each row, given all the data."""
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
        """(S, K): the weights' SDs, from the observed information."""
        n_states, width = self.weights.shape
        of_weights = self._curvature.covariance[: self.weights.size, : self.weights.size]
        blocks = of_weights.reshape(n_states, width, n_states, width)
        basis = self.columns.basis
        return np.sqrt(np.einsum("jk,sksl,jl->sj", basis, blocks, basis, optimize=True))

    @cached_property
    def transition_sd(self) -> Floats:
        """(S, S): the transitions' SDs, from the observed information."""
        n_states = len(self.weights)
        of_transitions = slice(self.weights.size, -n_states)
        blocks = self._curvature.covariance[of_transitions, of_transitions].reshape([n_states] * 4)
        slopes = np.array([np.diag(row) - np.outer(row, row) for row in self.transitions])
        return np.sqrt(np.abs(np.einsum("ijk,ikil,ijl->ij", slopes, blocks, slopes)))

    @property
    def mean_weights(self) -> Floats:
        """The states' weights, averaged by their occupancy."""
        return self.occupancy @ self.weights

    @property
    def n_slopes(self) -> int:
        n_states = len(self.weights)
        return n_states * (super().n_slopes + n_states) - 1

    def estimates(self, dependence: Dependence | None = None) -> list[Measurement]:
        """The states allow for dependence between rows, so the errors are the model's own."""
        likeliest = self.state_probabilities[self.problem.scored].argmax(axis=1)
        of_each_state = {
            q.OCCUPANCY: self.occupancy,
            q.DWELL_TIME: self.dwell_times,
            q.MOST_PROBABLE: np.bincount(likeliest, minlength=len(self.weights)) / len(likeliest),
            q.INITIAL: self.initial,
        }
        estimates = []
        for index, (weights, sds) in enumerate(zip(self.weights, self.weight_sd, strict=True)):
            state = index + 1
            for quantity, values in of_each_state.items():
                estimates.append(Measurement(Measure(quantity, self.model, state=state), values.item(index)))
            for weight in self._for_each_column(q.WEIGHT, weights, sds, state):
                half = SDS_IN_95 * weight.sd
                estimates.append(weight._replace(low=weight.value - half, high=weight.value + half))

        for (origin, target), chance in np.ndenumerate(self.transitions):
            move = Measure(q.TRANSITION, self.model, state=origin + 1, to_state=target + 1)
            estimates.append(Measurement(move, float(chance), sd=self.transition_sd.item(origin, target)))
        return estimates

    def series(self) -> dict[Measure, Floats]:
        return {
            Measure(q.STATE_PROBABILITY, self.model, state=state): probabilities
            for state, probabilities in enumerate(self.state_probabilities.T, 1)
        }

    def predictor(self) -> FilteredStates:
        return FilteredStates(self.weights, self.moves, self.state_probabilities[-1])

    def predictor_at(self, first_row: int) -> FilteredStates:
        """A session starts afresh, which spares working out the last fitted state."""
        return FilteredStates(self.weights, self.moves, self.initial)

    def simulator(self, n_rows: int, new_session: Bools | None, rng: np.random.Generator) -> FixedWeights:
        """A path of states is drawn, and each row takes its state's weights."""
        draws = rng.random(n_rows)
        bounds = np.cumsum(self.moves, axis=1)[:, :-1]
        # For each trial, the state that its draw leads to from each row of `moves`.
        next_states = np.array([np.searchsorted(row, draws) for row in bounds]).T.tolist()
        starts = [False] * n_rows if new_session is None else new_session.tolist()

        session_start = -1  # The last row of `moves`.
        state = session_start
        path = []
        for next_state, starts_session in zip(next_states, starts, strict=True):
            state = next_state[session_start if starts_session else state]
            path.append(state)
        return FixedWeights(self.weights[path])

    def logits(self, rows: Ints) -> Floats:
        by_state = logits_by_state(self.weights, self.problem.X.take(rows, axis=0))
        return mixed_logits(by_state, self.state_probabilities[rows].T)

    @cached_property
    def _curvature(self) -> _Curvature:
        n_states = len(self.weights)
        states = self.posterior()
        # Each row of logits has one too many, so its largest is held.
        held = self.weights.size + n_states * np.arange(n_states + 1) + self.moves.argmax(axis=1)
        free = np.delete(np.eye(len(self.point)), held, axis=1)
        least = min(states.prior_precision.min(), 1e-2) / 2
        return _Curvature(*observed_covariance(states, self.point, free, least=least))

    def _told_apart(self, a: int, b: int) -> bool:
        """Tell whether two states' weights differ, by Wald's test."""
        width = len(self.names)
        picks = np.eye(len(self.point))
        contrast = picks[a * width : (a + 1) * width] - picks[b * width : (b + 1) * width]
        gap = contrast @ self.point
        covariance = contrast @ self._curvature.covariance @ contrast.T
        return bool(gap @ np.linalg.solve(covariance, gap) >= chdtri(width, _ALIKE_P))

    def _own_notes(self) -> list[str]:
        has_states = len(self.weights) > 1
        notes = self._notes_on_states() if has_states else []
        if not self._curvature.is_peak:
            notes.append(f"The {self.model} fit lies on a ridge of the posterior, so its errors are rough.")
        if has_states and self.problem.new_session is not None:
            notes += self._notes_on_sessions(self.problem.new_session)
        return notes + super()._own_notes()

    def _notes_on_states(self) -> list[str]:
        rare = self.occupancy * len(self.problem.scored) < _RARE
        notes = [
            f"State {index + 1} of {self.model} is hardly ever visited, so the prior sets its weights."
            for index in np.flatnonzero(rare)
        ]
        pairs = combinations(np.flatnonzero(~rare).tolist(), 2)
        alike = ", ".join(f"{a + 1} and {b + 1}" for a, b in pairs if not self._told_apart(a, b))
        if alike:
            notes.append(f"States {alike} of {self.model} cannot be told apart: the data hold fewer states.")
        return notes

    def _notes_on_sessions(self, new_session: Bools) -> list[str]:
        notes = []
        if new_session[1:].all():
            notes.append("Every session has one trial, so the prior sets the transitions between states.")
        outcomes_in_each = np.bincount(np.cumsum(new_session), has_outcome(self.problem.y))
        n_blank = int(np.sum(outcomes_in_each == 0))
        if n_blank:
            notes.append(
                f"The states of {counted(n_blank, 'session')} with no outcome follow the chain alone."
            )
        return notes
