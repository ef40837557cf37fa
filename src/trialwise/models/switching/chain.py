"""Kernels for a hidden Markov chain of S states, each with its own K logistic weights.

signed     (K, U)  the distinct rows of X, negated where the outcome is 0, and zero where it is masked
kinds      (T,)    which of those each row is; most tasks have a few dozen, however many trials
emissions  (S, U)  each state's probability of the outcome; on a masked row, the same for every state
visits     (S, U)  the expected number of rows of each kind in each state
ends       (T,)    whether a row is the last of its session
moves      (S + 1, S)  the transition matrix, and below it the probabilities of a session's first state
counts     (S + 1, S)  the expected number of each of `moves`
"""

from functools import cache

import numpy as np
from numba import types

from trialwise.arrays import Bools, Floats, Ints
from trialwise.compiled import Kernel, helper, kernel, local_array, reads, writes

MAX_STATES = 8
_TILE = 512  # Emissions are found for so many rows at a time, which stay in the cache.
_SUM_TILE = 2048  # Likewise for sums over rows.
_LARGEST_LOGIT = 36.0  # Beyond this a probability would round to 1.
_LOWEST_MOVE_LOGIT = -30.0  # Against the likeliest move from the same state, so that none is impossible.
_SQUARINGS = 6  # exp(x) is exp(x / 64), squared so many times.
_RESCALE_EVERY = 8  # So many rows cannot underflow, and a division would hold up each one.
_LEAST_PRODUCT = 1e-150  # A running product of likelihoods moves into their log before it can underflow.


@helper
def _sigmoid(z: float) -> float:
    """Return the sigmoid of z, right to ten digits. Unlike a call to exp, this vectorises."""
    x = -min(max(z, -_LARGEST_LOGIT), _LARGEST_LOGIT) / (1 << _SQUARINGS)
    # The series of exp(x) up to the 11th power, as its even terms plus x times its odd ones.
    x2 = x * x
    even = 1 + x2 * (1 / 2 + x2 * (1 / 24 + x2 * (1 / 720 + x2 * (1 / 40320 + x2 * (1 / 3628800)))))
    odd = 1 + x2 * (1 / 6 + x2 * (1 / 120 + x2 * (1 / 5040 + x2 * (1 / 362880 + x2 * (1 / 39916800)))))
    odds_against = even + x * odd
    for _ in range(_SQUARINGS):
        odds_against *= odds_against
    return 1 / (1 + odds_against)


@kernel(reads(ndim=2), reads(), writes(ndim=2), fast=True)
def emit(signed: Floats, weights: Floats, emissions: Floats) -> None:
    """Fill `emissions`. `weights` starts with the (S, K) weights, flattened."""
    width, n_kinds = signed.shape
    for start in range(0, n_kinds, _TILE):
        for s in range(len(emissions)):
            logits = emissions[s, start : start + _TILE]  # The probabilities will take their place.
            for t in range(len(logits)):
                logits[t] = 0.0
            # Two columns at a time halve the passes. An odd last one pairs with itself, and counts once.
            for k in range(0, width, 2):
                partner = min(k + 1, width - 1)
                column = signed[k, start : start + _TILE]
                partner_column = signed[partner, start : start + _TILE]
                weight = weights[s * width + k]
                partner_weight = weights[s * width + partner] * (partner > k)
                for t in range(len(logits)):
                    logits[t] += weight * column[t] + partner_weight * partner_column[t]
            for t in range(len(logits)):
                logits[t] = _sigmoid(logits[t])


@kernel(reads(ndim=2), reads(ndim=2), reads(ndim=2), reads(), reads(), writes(), fast=True)
def weight_gradient(
    signed: Floats,
    emissions: Floats,
    visits: Floats,
    prior_precision: Floats,
    point: Floats,
    gradient: Floats,
) -> float:
    """Fill the log posterior's gradient in the weights, and return their log prior.

    Both `point` and `gradient` start with the (S, K) weights, flattened.
    """
    width, n_kinds = signed.shape
    log_prior = 0.0
    for s in range(len(emissions)):
        for k in range(width):
            gradient[s * width + k] = -prior_precision[k] * point[s * width + k]
            log_prior += gradient[s * width + k] * point[s * width + k] / 2

    for start in range(0, n_kinds, _SUM_TILE):
        stop = start + _SUM_TILE
        for s in range(len(emissions)):
            p_outcome = emissions[s, start:stop]
            state_visits = visits[s, start:stop]
            for k in range(0, width, 2):  # Two columns at a time, as in `emit`.
                partner = min(k + 1, width - 1)
                column = signed[k, start:stop]
                partner_column = signed[partner, start:stop]
                total = partner_total = 0.0
                for t in range(len(column)):
                    residual = state_visits[t] * (1 - p_outcome[t])
                    total += residual * column[t]
                    partner_total += residual * partner_column[t]
                gradient[s * width + k] += total
                gradient[s * width + partner] += partner_total * (partner > k)
    return log_prior


@kernel(reads(ndim=2), reads(ndim=2), reads(ndim=2), reads(), writes(ndim=3), fast=True)
def weight_information(
    signed: Floats, emissions: Floats, visits: Floats, prior_precision: Floats, information: Floats
) -> None:
    """Fill the (S, K, K) zeros of `information` with that on each state's weights, were the states seen."""
    width, n_kinds = signed.shape
    for s in range(len(emissions)):
        for j in range(width):
            information[s, j, j] = prior_precision[j]
        for start in range(0, n_kinds, _SUM_TILE):
            stop = start + _SUM_TILE
            p_outcome = emissions[s, start:stop]
            state_visits = visits[s, start:stop]
            for j in range(width):
                for k in range(j + 1):
                    x_j = signed[j, start:stop]
                    x_k = signed[k, start:stop]
                    total = 0.0
                    for t in range(len(x_j)):
                        total += state_visits[t] * p_outcome[t] * (1 - p_outcome[t]) * x_j[t] * x_k[t]
                    entry = information[s, j, k] + total
                    information[s, k, j] = entry
                    information[s, j, k] = entry


@kernel(reads(), writes(ndim=2))
def softmax_rows(logits: Floats, moves: Floats) -> None:
    """Fill each row of `moves` with the softmax of its part of the flattened `logits`."""
    n_states = moves.shape[1]
    for i in range(len(moves)):
        largest = -np.inf
        total = 0.0
        for j in range(n_states):
            largest = max(largest, logits[i * n_states + j])
        for j in range(n_states):
            moves[i, j] = np.exp(max(logits[i * n_states + j] - largest, _LOWEST_MOVE_LOGIT))
            total += moves[i, j]
        for j in range(n_states):
            moves[i, j] /= total


@kernel(reads(ndim=2), reads(), writes(ndim=2), writes())
def move_gradient(moves: Floats, pseudocounts: Floats, counts: Floats, gradient: Floats) -> float:
    """Fill the log posterior's gradient in the logits of `moves`, and return their log prior.

    The prior is a pseudocount for each row, which is added to `counts` in place.
    """
    n_states = moves.shape[1]
    log_prior = 0.0
    for i in range(len(moves)):
        total = 0.0
        for j in range(n_states):
            counts[i, j] += pseudocounts[i]
            total += counts[i, j]
            log_prior += pseudocounts[i] * np.log(moves[i, j])
        for j in range(n_states):
            gradient[i * n_states + j] = counts[i, j] - moves[i, j] * total
    return log_prior


@cache
def forward_backward(S: int) -> Kernel:
    """Return the kernel for S states. With S fixed, its loops unroll and its state stays in registers."""

    @kernel(
        reads(ndim=2),  # emissions
        reads(types.int64),  # kinds
        reads(types.bool_),  # ends
        reads(ndim=2),  # moves
        reads(),  # first
        types.bool_,  # smooth
        writes(ndim=2),  # occupancy
        writes(),  # scales
        writes(ndim=2),  # visits
        writes(ndim=2),  # counts
        variant=str(S),
        fast=True,
    )
    def run(
        emissions: Floats,
        kinds: Ints,
        ends: Bools,
        moves: Floats,
        first: Floats,
        smooth: bool,
        occupancy: Floats,
        scales: Floats,
        visits: Floats,
        counts: Floats,
    ) -> float:
        """Return the log-likelihood. `first` has the state probabilities before the first outcome.

        With `smooth`, the (S, T) `occupancy` gets each row's state probabilities given all outcomes, and
        `visits` and `counts` are filled. Without it, `occupancy` is given the outcomes so far, and is not
        normalised. `scales` is working memory.
        """
        transitions = local_array(S, S)
        pair_sums = local_array(S, S)  # Times `transitions`, the expected number of each.
        message = local_array(S)  # What a pass carries from one row to the next.
        current = local_array(S)  # What it makes of that on the row in hand.
        for i in range(S):
            message[i] = first[i]
            counts[S, i] = 0.0
            for j in range(S):
                transitions[i, j] = moves[i, j]
                pair_sums[i, j] = 0.0
            for u in range(visits.shape[1]):
                visits[i, u] = 0.0

        # Forward. `message` predicts the state from earlier rows, and `current` adds the row's own outcome:
        # it is the usual alpha.
        log_likelihood = 0.0
        product = 1.0
        for t in range(len(ends)):
            total = 0.0
            kind = np.uint64(kinds[t])
            for j in range(S):
                current[j] = message[j] * emissions[j, kind]
                total += current[j]
            scales[t] = 1.0
            if ends[t] or t % _RESCALE_EVERY == 0:
                scales[t] = 1 / total
                product *= total
                if product < _LEAST_PRODUCT:
                    log_likelihood += np.log(product)
                    product = 1.0
                for j in range(S):
                    current[j] *= scales[t]
            for j in range(S):
                occupancy[j, t] = current[j]
                total = 0.0
                for i in range(S):
                    total += current[i] * transitions[i, j]
                message[j] = total
            if ends[t]:  # The next session starts afresh.
                for j in range(S):
                    message[j] = moves[S, j]

        # Backward. `current` is first the usual beta: each state's likelihood of the session's later rows.
        # `message` adds the row's own outcome, for the row before.
        n_smoothed = len(ends) if smooth else 0
        for back in range(n_smoothed):
            row = np.uint64(len(ends) - 1 - back)
            if ends[row]:
                for i in range(S):
                    current[i] = 1.0
                    # Any next row is the first of a session.
                    counts[S, i] += occupancy[i, row + np.uint64(1)] if back else 0.0
            else:
                for i in range(S):
                    total = 0.0
                    for j in range(S):
                        total += transitions[i, j] * message[j]
                        pair_sums[i, j] += occupancy[i, row] * message[j]
                    current[i] = total
            kind = np.uint64(kinds[row])
            scale = scales[row]
            for j in range(S):
                message[j] = (emissions[j, kind] * scale) * current[j]
                current[j] *= occupancy[j, row]  # Beta times alpha: the state's probability.
            for j in range(S):
                occupancy[j, row] = current[j]
                visits[j, kind] += current[j]

        for i in range(S):
            counts[S, i] += occupancy[i, 0]
            for j in range(S):
                counts[i, j] = pair_sums[i, j] * transitions[i, j]
        return log_likelihood + np.log(product)

    return run
