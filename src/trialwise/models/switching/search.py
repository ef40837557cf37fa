"""The posterior of a switching model, and the search for the best of its many peaks."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats, Ints, factorised
from trialwise.models.columns import Columns
from trialwise.models.problem import Problem
from trialwise.models.solvers.ascent import Climb
from trialwise.models.switching import chain

# Added to the counts of first states, which often run to 0, and to any transition that has no prior.
_LEAST_PSEUDOCOUNT = 0.01
_LEAST_MOVE_INFORMATION = 0.05  # Bounds the step in the logit of a move that is hardly ever made.

# Starting points. Their weights are on scaled columns, and a "stay" is a state's chance of lasting a row.
_FIRST_NOISE_SD = 0.5  # The first start lies near the static weights,
_FIRST_STAY = 0.95  # with states that last 20 rows.
_NOISE_SD_RANGE = (0.3, 1.5)  # Later starts draw the SD of their noise from this range,
_STAYS = (0.8, 0.95, 0.98, 0.995)  # and states that last from 5 to 200 rows.
_GAIN_SD = 0.4  # A new state also differs from its parent by a multiple of the parent's weights.
_TWIN_STAYS = (0.6, 0.9, 0.98, 0.998)  # For the two halves of a split state, between themselves.
_RARE_STAYS = (0.7, 0.95)  # For a new and rare state.
_RARE_ENTRY = 0.003  # The chance of moving into that from any other.

# A contrary state is brief, and does the opposite. Bursts of errors make such a peak, and few starts find it.
_SCATTERED_PER_CONTRARY = 4  # One in so many scattered starts has such a state,
_GROWN_PER_CONTRARY = 5  # and one in so many grown starts.
_CONTRARY_GAIN_RANGE = (0.2, 0.6)  # Its weights are the usual ones, reversed and shrunk by this factor,
_CONTRARY_NOISE_SD = 0.3  # plus noise.
_CONTRARY_STAY_RANGE = (0.2, 0.7)  # It lasts about 1 to 3 rows.
_CONTRARY_ENTRY = 0.03  # In a grown start, the chance of moving into it from any other.
_STEEPENING = 1.5  # Its errors flatten the static weights, so beside it the other states start steeper.


class _Round(NamedTuple):
    """A stage of the race: after so many more steps, this share of the climbs goes on."""

    steps: int
    share_kept: float


_ROUNDS = (_Round(steps=24, share_kept=0.7), _Round(steps=20, share_kept=0.4))
_FEWEST_KEPT = 2  # A round leaves the leader a rival, if it has one.
_ROUND_TOLERANCE = 1e-3  # Within a round, a climb rests once a step promises less log posterior than this.
_FINAL_TOLERANCE = 1e-4  # The same for the climbs that are left, before the winner is chosen.
_SAME_PEAK = 0.02  # A gap in log posterior, or a promised gain, that counts as none.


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


def scattered_start(states: States, static: Floats, index: int, rng: np.random.Generator) -> Floats:
    """Return a start at the static weights plus noise. Later ones vary more, in dwell times too."""
    n_states = states.n_states
    if index == 0:
        noise_sd = _FIRST_NOISE_SD
        stay = _FIRST_STAY
    else:
        noise_sd = rng.uniform(*_NOISE_SD_RANGE)
        stay = rng.choice(_STAYS)
    gains = rng.lognormal(0, noise_sd / 2, (n_states, 1))
    noise = rng.normal(0, noise_sd, (n_states, len(static)))
    weights = static * gains + noise
    transitions = _sticky(n_states, stay)

    if (index + 1) % _SCATTERED_PER_CONTRARY == 0:
        weights[:-1] *= _STEEPENING
        weights[-1], transitions[-1] = _contrary_state(static, n_states, rng)
    return states.point(weights, transitions)


def grown_start(
    states: States, weights: Floats, transitions: Floats, index: int, rng: np.random.Generator
) -> Floats:
    """Return a start made from a peak with one state fewer, by splitting a state or by adding a rare one."""
    n_states = states.n_states
    lap, parent = divmod(index, n_states - 1)  # The old states take turns to be the parent.

    # The new state comes last, and begins as a copy of its parent.
    copied = [*range(n_states - 1), parent]
    weights = weights[copied]
    transitions = transitions[np.ix_(copied, copied)]
    noise_sd = rng.uniform(*_NOISE_SD_RANGE)
    noise = rng.normal(0, noise_sd, weights.shape[1])
    nudge = noise + weights[parent] * rng.normal(0, _GAIN_SD)

    if (index + 1) % _GROWN_PER_CONTRARY == 0:
        # The new state does the opposite of the steepest.
        steepest = np.abs(weights).sum(axis=1).argmax()
        transitions[:, -1] = _CONTRARY_ENTRY
        weights[-1], transitions[-1] = _contrary_state(weights[steepest] / 2, n_states, rng)
    elif lap % 2 == 0:
        # The parent splits into twins, which share the moves into it.
        twins = [parent, -1]
        parent_stay = transitions[parent, parent]
        weights[parent] += nudge / 2
        weights[-1] -= nudge / 2
        transitions[:, twins] /= 2
        transitions[np.ix_(twins, twins)] = parent_stay * _sticky(2, rng.choice(_TWIN_STAYS))
    else:
        # The new state is rare, and far from its parent.
        weights[-1] += 2 * nudge
        transitions[:, -1] = _RARE_ENTRY
        transitions[-1] = _sticky(n_states, rng.choice(_RARE_STAYS))[-1]
    return states.point(weights, transitions)  # Its softmax makes each row of transitions sum to 1.


def _contrary_state(usual_weights: Floats, n_states: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return the weights of a contrary last state, and its row of the transition matrix."""
    gain = -rng.uniform(*_CONTRARY_GAIN_RANGE)
    noise = rng.normal(0, _CONTRARY_NOISE_SD, len(usual_weights))
    stay = rng.uniform(*_CONTRARY_STAY_RANGE)
    return gain * usual_weights + noise, _sticky(n_states, stay)[-1]


def _sticky(n_states: int, stay: float) -> Floats:
    """Return the transition matrix in which every state has this chance of staying, and leaves evenly."""
    leave = (1 - stay) / max(n_states - 1, 1)
    transitions = np.full((n_states, n_states), leave)
    np.fill_diagonal(transitions, stay)
    return transitions


def race(states: States, starts: list[Floats]) -> Climb:
    """Climb from every start, dropping losers early, and return the winner at its peak."""
    climbs = [Climb(states, start) for start in starts]
    if len(climbs) > 1:
        for steps, share_kept in _ROUNDS:
            for climb in climbs:
                climb.advance(steps, _ROUND_TOLERANCE)
            ranked = sorted(climbs, key=lambda climb: -climb.value)
            n_kept = max(math.ceil(share_kept * len(ranked)), _FEWEST_KEPT)
            climbs = _on_distinct_peaks(ranked)[:n_kept]

    for climb in climbs:
        climb.advance(tolerance=_FINAL_TOLERANCE)
    winner = max(climbs, key=lambda climb: climb.value)
    return winner.advance()


def _on_distinct_peaks(ranked: list[Climb]) -> list[Climb]:
    """Return the climbs without those that have settled at the height of the one above, on its peak."""
    distinct = [ranked[0]]
    for above, climb in pairwise(ranked):
        is_lower = above.value - climb.value > _SAME_PEAK
        still_rising = climb.gain > _SAME_PEAK
        if is_lower or still_rising:
            distinct.append(climb)
    return distinct
