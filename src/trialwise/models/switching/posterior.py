"""The log posterior of a switching model, with its gradient."""

import math
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats, Ints, factorised
from trialwise.models.columns import Columns
from trialwise.models.problem import Problem
from trialwise.models.switching import chain

# Added to the counts of first states, which often run to 0, and to any transition that has no prior.
_LEAST_PSEUDOCOUNT = 0.01
_LEAST_MOVE_INFORMATION = 0.05  # Bounds the step in the logit of a move that is hardly ever made.


class Rows(NamedTuple):
    """A problem as the kernels of `chain` take it."""

    signed: Floats
    kinds: Ints
    ends: Bools
    scored: Bools


def chain_rows(problem: Problem, columns: Columns, every_row: bool) -> Rows:
    """Return a problem's rows. Unless `every_row`, drop the masked ones that end a session."""
    signed, scored_kinds = _distinct_rows(columns.values * (2 * problem.outcomes - 1))
    masked_kind = signed.shape[1] - 1
    kinds = np.full(len(problem.y), masked_kind)
    kinds[problem.scored] = scored_kinds
    scored = kinds != masked_kind

    ends = np.zeros(len(kinds), np.bool_)
    if problem.new_session is not None:
        ends[:-1] = problem.new_session[1:]
    ends[-1] = True

    rows = Rows(signed, kinds, ends, scored)
    if every_row or scored.all():
        return rows
    return _without_masked_ends(rows, problem.scored)


def _distinct_rows(signed: Floats) -> tuple[Floats, Ints]:
    """Return the (K, U) distinct rows, the last being zeros for a masked row, and which each row is."""
    width, n_rows = signed.shape
    # Rows that agree in a random mix of their columns, to the last digit, are the same row.
    mix = np.random.default_rng(0).uniform(1, 2, width)
    kinds, distinct_mixes = factorised(np.einsum("k,kt->t", mix, signed), "X")
    n_kinds = len(distinct_mixes)

    example_rows = np.empty(n_kinds, np.int64)
    example_rows[kinds] = np.arange(n_rows)
    distinct = np.zeros((width, n_kinds + 1))
    distinct[:, :-1] = signed[:, example_rows]
    return distinct, kinds


def _without_masked_ends(rows: Rows, scored_rows: Ints) -> Rows:
    """Return the rows up to each session's last outcome. The masked ones after it change nothing."""
    session: Ints = np.cumsum(rows.ends) - rows.ends
    last_scored_row = np.full(session[-1] + 1, -1)
    last_scored_row[session[scored_rows]] = scored_rows  # Of a session's rows, the last to be written stays.
    rows_past_last = np.arange(len(session)) - last_scored_row[session]
    kept = rows_past_last <= 0
    return Rows(rows.signed, rows.kinds[kept], ends=rows_past_last[kept] == 0, scored=rows.scored[kept])


class States:
    """The log posterior. A point is the (S, K) weights, then the (S + 1, S) logits of `moves`, flattened.

    The module `chain` describes the arrays. They hold their values at the point that was evaluated last.
    """

    def __init__(self, rows: Rows, n_states: int, prior_sd: Floats, transition_prior: float) -> None:
        width, n_kinds = rows.signed.shape
        n_rows = len(rows.ends)
        self.rows = rows
        self.n_states = n_states
        self.n_weights = n_states * width
        self._forward_backward = chain.forward_backward(n_states)
        # The kernels give a masked row, being all zeros, a probability of 1/2. This takes that back out.
        self._masked_correction = np.count_nonzero(~rows.scored) * math.log(2)

        self.prior_precision = prior_sd**-2.0
        transition_pseudocount = max(transition_prior - 1, _LEAST_PSEUDOCOUNT)
        self.pseudocounts = np.append(np.full(n_states, transition_pseudocount), _LEAST_PSEUDOCOUNT)

        # What `evaluate` fills.
        self.log_likelihood = math.nan
        self.emissions = np.empty((n_states, n_kinds))
        self.visits = np.empty((n_states, n_kinds))
        self.moves = np.empty((n_states + 1, n_states))
        self.counts = np.empty((n_states + 1, n_states))
        self.occupancy = np.empty((n_states, n_rows))
        self._scales = np.empty(n_rows)

    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        """Return the log posterior and its gradient."""
        chain.softmax_rows(point[self.n_weights :], self.moves)
        chain.emit(self.rows.signed, point, self.emissions)
        self.log_likelihood = self._smooth() + self._masked_correction

        gradient = np.empty(len(point))
        weights_log_prior = chain.weight_gradient(
            self.rows.signed, self.emissions, self.visits, self.prior_precision, point, gradient
        )
        moves_log_prior = chain.move_gradient(
            self.moves, self.pseudocounts, self.counts, gradient[self.n_weights :]
        )
        return self.log_likelihood + weights_log_prior + moves_log_prior, gradient

    def metric(self) -> Floats:
        """Return the inverse of the information if the states were seen, so a step is much like EM's."""
        width = len(self.rows.signed)
        n_parameters = self.n_weights + self.moves.size
        inverse = np.zeros((n_parameters, n_parameters))

        information = np.zeros((self.n_states, width, width))
        chain.weight_information(
            self.rows.signed, self.emissions, self.visits, self.prior_precision, information
        )
        for state, block in enumerate(np.linalg.inv(information)):
            weights = slice(state * width, (state + 1) * width)
            inverse[weights, weights] = block

        # The information on a move's logit is about its count: here, the mean of the counts before and after
        # an EM step.
        predicted_counts = self.moves * self.counts.sum(axis=1, keepdims=True)
        move_information = (predicted_counts + self.counts) / 2 + _LEAST_MOVE_INFORMATION
        np.fill_diagonal(inverse[self.n_weights :, self.n_weights :], 1 / move_information.ravel())
        return inverse

    def point(self, weights: Floats, transitions: Floats) -> Floats:
        """Return the point that has these weights and transitions, and every first state equally likely."""
        return np.concatenate([weights.ravel(), np.log(transitions).ravel(), np.zeros(self.n_states)])

    def _smooth(self) -> float:
        """Fill `occupancy`, `visits` and `counts`, and return the kernel's log-likelihood."""
        first_state_probabilities = self.moves[-1]
        smooth = True
        return self._forward_backward(
            self.emissions,
            self.rows.kinds,
            self.rows.ends,
            self.moves,
            first_state_probabilities,
            smooth,
            self.occupancy,
            self._scales,
            self.visits,
            self.counts,
        )
