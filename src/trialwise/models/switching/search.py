"""The search for the best of a switching model's many peaks."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Floats
from trialwise.models.solvers.ascent import Climb
from trialwise.models.switching.posterior import States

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
