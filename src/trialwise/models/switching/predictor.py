"""Predict each trial from the states that the trials before it suggest."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from trialwise.arrays import Bools, Floats
from trialwise.models.predictor import Predictor, predict_logits
from trialwise.models.switching import chain

_SUREST_LOGIT = 36  # So that no outcome rules out every state.
_LARGEST_LOGIT = 600  # So that a mixture's odds stay finite.


@dataclass(frozen=True, eq=False)
class FilteredStates(Predictor):
    weights: Floats
    moves: Floats  # The transition matrix, and below it the first states' probabilities.
    last: Floats  # The state probabilities on the last row that was fitted.

    def well_formed(self) -> bool:
        n_states = len(self.weights)
        shapes_agree = self.moves.shape == (n_states + 1, n_states) and self.last.shape == (n_states,)
        return n_states <= chain.MAX_STATES and shapes_agree

    def logits(self, X: Floats, y: Floats, new_session: Bools | None) -> Floats:
        starts = np.zeros(len(y), np.bool_) if new_session is None else new_session
        transitions = self.moves[:-1]
        initial = self.moves[-1]
        first = initial if starts[0] else self.last @ transitions

        by_state = logits_by_state(self.weights, X)
        filtered = self._filtered(by_state, y, starts, first)
        ahead = np.empty(by_state.shape)
        ahead[:, 0] = first
        ahead[:, 1:] = np.einsum("it,ij->jt", filtered[:, :-1], transitions)
        ahead[:, starts] = initial[:, np.newaxis]
        return mixed_logits(by_state, ahead)

    def _filtered(self, by_state: Floats, y: Floats, starts: Bools, first: Floats) -> Floats:
        """Return the (S, T) probabilities of the states, given the outcomes up to and on each row."""
        margins = (by_state * (2 * y - 1)).clip(-_SUREST_LOGIT, _SUREST_LOGIT)
        emissions = np.nan_to_num(expit(margins), nan=1.0)  # A row with no outcome favours no state.
        ends = np.append(starts[1:], True)
        filtered = np.empty(by_state.shape)
        # The kernel wants room for a backward pass too, which is not run.
        unused = np.empty(len(y)), np.empty(by_state.shape), np.empty(self.moves.shape)
        run = chain.forward_backward(len(first))
        run(emissions, np.arange(len(y)), ends, self.moves, first, False, filtered, *unused)
        return filtered


def logits_by_state(weights: Floats, X: Floats) -> Floats:
    """Return the (S, T) logits of each row in each state."""
    return np.array([predict_logits(state, X) for state in weights])


def mixed_logits(by_state: Floats, shares: Floats) -> Floats:
    """Return the logits of a mixture of states, whose shares need not sum to 1."""
    bounded = by_state.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)
    yes = (shares * expit(bounded)).sum(axis=0)
    no = (shares * expit(-bounded)).sum(axis=0)
    return np.log(yes) - np.log(no)
