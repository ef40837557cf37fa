"""The posterior of a switching model, and the search for the best of its many peaks."""

import math
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats, Ints, factorised
from trialwise.models.columns import Columns
from trialwise.models.problem import Problem
from trialwise.models.solvers.ascent import Climb
from trialwise.models.switching import chain

# Added to the counts of first states, which often run to 0, and to any transition that has no prior.
SLIGHT = 0.01
# After so many more steps, this share of the starts goes on; the rest are dropped.
_ROUNDS = ((24, 0.7), (20, 0.4))
_ROUGH = 1e-3


class Rows(NamedTuple):
    """A problem as the kernels of `chain` take it."""

    signed: Floats
    kinds: Ints
    ends: Bools
    scored: Bools


def chain_rows(problem: Problem, columns: Columns, every_row: bool) -> Rows:
    """Unless `every_row`, without the masked rows at the end of a session, which change nothing."""
    signed = columns.values * (2 * problem.outcomes - 1)
    # Rows that agree in a random mix of their columns, to the last digit, are the same row.
    mix = np.random.default_rng(0).uniform(1, 2, len(signed))
    own_kinds, sums = factorised(np.einsum("k,kt->t", mix, signed), "X")
    examples, kinds = np.empty(len(sums), np.int64), np.full(len(problem.y), len(sums))
    examples[own_kinds], kinds[problem.scored] = np.arange(len(own_kinds)), own_kinds
    distinct = np.zeros((len(signed), len(sums) + 1))  # The last stands for a masked row.
    distinct[:, :-1] = signed[:, examples]
    scored, ends = kinds < len(sums), np.ones(len(kinds), np.bool_)
    ends[:-1] = False if problem.new_session is None else problem.new_session[1:]
    if every_row or scored.all():
        return Rows(distinct, kinds, ends, scored)
    session: Ints = np.cumsum(ends) - ends
    last = np.full(session[-1] + 1, -1)
    last[session[problem.scored]] = problem.scored
    beyond = np.arange(len(session)) - last[session]
    kept = beyond <= 0
    return Rows(distinct, kinds[kept], beyond[kept] == 0, scored[kept])


class States:
    """The log posterior. A point is the (S, K) weights, then the (S + 1, S) logits of `moves`, flattened."""

    def __init__(self, rows: Rows, n_states: int, prior_sd: Floats, transition_prior: float) -> None:
        self.rows, self.n_states = rows, n_states
        self.n_weights, self.prior_precision = n_states * len(rows.signed), prior_sd**-2.0
        self.pseudocounts = np.append(np.full(n_states, max(transition_prior - 1, SLIGHT)), SLIGHT)
        self.emissions, self.visits = np.empty((2, n_states, rows.signed.shape[1]))
        self.moves, self.counts = np.empty((2, n_states + 1, n_states))
        self.occupancy, self.log_likelihood = np.empty((n_states, len(rows.ends))), math.nan
        self._filled = self.occupancy, np.empty(len(rows.ends)), self.visits, self.counts
        self._by_kind = rows.signed, self.emissions, self.visits, self.prior_precision
        self._run = chain.forward_backward(n_states)
        self._masked = np.count_nonzero(~rows.scored) * math.log(2)  # A row of zeros has probability 1/2.

    def evaluate(self, point: Floats) -> tuple[float, Floats]:
        gradient, moves, cut, rows = np.empty(len(point)), self.moves, self.n_weights, self.rows
        chain.softmax_rows(point[cut:], moves)
        chain.emit(rows.signed, point, self.emissions)
        value = self._run(self.emissions, rows.kinds, rows.ends, moves, moves[-1], True, *self._filled)
        self.log_likelihood = value = value + self._masked
        value += chain.weight_gradient(*self._by_kind, point, gradient)
        return value + chain.move_gradient(moves, self.pseudocounts, self.counts, gradient[cut:]), gradient

    def metric(self) -> Floats:
        """From the information that there would be if the states were seen, so a step is much like EM's."""
        width, cut = len(self.rows.signed), self.n_weights
        inverse = np.zeros((cut + self.moves.size,) * 2)
        information = np.zeros((self.n_states, width, width))
        chain.weight_information(*self._by_kind, information)
        for s, block in enumerate(np.linalg.inv(information)):
            inverse[s * width : (s + 1) * width, s * width : (s + 1) * width] = block
        expected = self.moves * self.counts.sum(axis=1, keepdims=True)
        np.fill_diagonal(inverse[cut:, cut:], 2 / (expected + self.counts + 0.1).ravel())
        return inverse

    def point(self, weights: Floats, transitions: Floats) -> Floats:
        return np.concatenate([weights.ravel(), np.log(transitions).ravel(), np.zeros(self.n_states)])


def scattered_start(states: States, static: Floats, index: int, rng: np.random.Generator) -> Floats:
    """The static weights plus noise. Later starts range more widely, and so do their dwell times."""
    n = states.n_states
    spread, stay = (
        (0.5, 0.95) if index == 0 else (rng.uniform(0.3, 1.5), rng.choice([0.8, 0.95, 0.98, 0.995]))
    )
    weights = static * rng.lognormal(0, spread / 2, (n, 1)) + rng.normal(0, spread, (n, len(static)))
    moves = _sticky(n, stay)
    if index % 4 == 3:
        weights[:-1] *= 1.5
        weights[-1], moves[-1] = _contrary(static, n, rng)
    return states.point(weights, moves)


def grown_start(
    states: States, weights: Floats, transitions: Floats, index: int, rng: np.random.Generator
) -> Floats:
    """A peak with one state fewer, with one of its states split in two, or with a new and rare one."""
    n, parent = states.n_states, index % len(weights)
    order = [*range(n - 1), parent]
    weights, moves = weights[order], transitions[np.ix_(order, order)]
    nudge = rng.normal(0, rng.uniform(0.3, 1.5), weights.shape[1]) + weights[-1] * rng.normal(0, 0.4)
    if index % 5 == 4:
        weights[-1], brief = _contrary(weights[np.abs(weights).sum(axis=1).argmax()] / 2, n, rng)
        moves[:, -1], moves[-1] = 0.03, brief
    elif index // (n - 1) % 2 == 0:
        weights[[parent, -1]] += [nudge / 2, -nudge / 2]
        moves[:, [parent, -1]] /= 2
        twins = np.ix_([parent, -1], [parent, -1])
        moves[twins] = transitions[parent, parent] * _sticky(2, rng.choice([0.6, 0.9, 0.98, 0.998]))
    else:
        weights[-1] += 2 * nudge
        moves[:, -1], moves[-1] = 0.003, _sticky(n, rng.choice([0.7, 0.95]))[-1]
    return states.point(weights, moves)


def race(states: States, starts: list[Floats]) -> Climb:
    """Climb from every start, dropping losers early, and give the winner at its peak."""
    climbs = [Climb(states, start) for start in starts]
    for steps, share in _ROUNDS if len(climbs) > 1 else ():
        climbs = sorted((climb.advance(steps, _ROUGH) for climb in climbs), key=lambda climb: -climb.value)
        climbs = _distinct(climbs)[: max(math.ceil(share * len(climbs)), 2)]
    return max((climb.advance(tolerance=_ROUGH / 10) for climb in climbs), key=lambda c: c.value).advance()


def _distinct(ranked: list[Climb]) -> list[Climb]:
    """Leave out those that have settled at the height of the one above: they are on its peak."""
    return [
        climb
        for above, climb in zip([None, *ranked], ranked, strict=False)
        if above is None or above.value - climb.value > 0.02 or climb.gain > 0.02
    ]


def _contrary(weights: Floats, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """A brief state that does the opposite. Bursts of errors make such a peak, and few starts reach it."""
    reversed_weights = -rng.uniform(0.2, 0.6) * weights + rng.normal(0, 0.3, len(weights))
    return reversed_weights, _sticky(n, rng.uniform(0.2, 0.7))[-1]


def _sticky(n: int, stay: float) -> Floats:
    return np.where(np.eye(n) > 0, stay, (1 - stay) / max(n - 1, 1))
