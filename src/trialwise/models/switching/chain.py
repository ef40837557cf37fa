"""Kernels for a hidden Markov chain of states, each with its own logistic weights.

signed     (K, U)  the distinct rows of X, negated where the outcome is 0, and zero where it is masked
kinds      (T,)    which of those each row is; most tasks have a few dozen, however many trials
emissions  (S, U)  each state's probability of the outcome; on a masked row, the same for every state
visits     (S, U)  the expected number of rows of each kind in each state
ends       (T,)    whether a row is the last of its session
"""

from functools import cache

import numpy as np
from numba import types

from trialwise.arrays import Bools, Floats, Ints
from trialwise.compiled import Kernel, helper, kernel, local_array, reads, writes

MAX_STATES = 8
_TILE = 512
_LARGEST_LOGIT = 36.0


@helper
def _sigmoid(z: float) -> float:
    """By a series and six squarings, right to ten digits. Unlike a call to exp, this vectorises."""
    x = -min(max(z, -_LARGEST_LOGIT), _LARGEST_LOGIT) / 64
    x2 = x * x
    even = 1 + x2 * (1 / 2 + x2 * (1 / 24 + x2 * (1 / 720 + x2 * (1 / 40320 + x2 * (1 / 3628800)))))
    odd = 1 + x2 * (1 / 6 + x2 * (1 / 120 + x2 * (1 / 5040 + x2 * (1 / 362880 + x2 * (1 / 39916800)))))
    power = even + x * odd
    for _ in range(6):
        power *= power
    return 1 / (1 + power)


@kernel(reads(ndim=2), reads(), writes(ndim=2), fast=True)
def emit(signed: Floats, weights: Floats, emissions: Floats) -> None:
    """`weights` starts with the (S, K) weights, flattened."""
    width, n = signed.shape
    for start in range(0, n, _TILE):
        for s in range(len(emissions)):
            z = emissions[s, start : start + _TILE]
            for t in range(len(z)):
                z[t] = 0.0
            for k in range(0, width, 2):
                pair = min(k + 1, width - 1)
                a, b = signed[k, start : start + _TILE], signed[pair, start : start + _TILE]
                first, second = weights[s * width + k], weights[s * width + pair] * (pair > k)
                for t in range(len(z)):
                    z[t] += first * a[t] + second * b[t]
            for t in range(len(z)):
                z[t] = _sigmoid(z[t])


@kernel(reads(ndim=2), reads(ndim=2), reads(ndim=2), reads(), reads(), writes(), fast=True)
def weight_gradient(
    signed: Floats,
    emissions: Floats,
    visits: Floats,
    prior_precision: Floats,
    point: Floats,
    gradient: Floats,
) -> float:
    """Fill the start of `gradient`, and return the log prior of the weights."""
    (width, n), log_prior = signed.shape, 0.0
    for s in range(len(emissions)):
        for k in range(width):
            gradient[s * width + k] = -prior_precision[k] * point[s * width + k]
            log_prior += gradient[s * width + k] * point[s * width + k] / 2
    for start in range(0, n, 4 * _TILE):
        stop = start + 4 * _TILE
        for s in range(len(emissions)):
            right, share = emissions[s, start:stop], visits[s, start:stop]
            for k in range(0, width, 2):
                pair = min(k + 1, width - 1)
                a, b, first, second = signed[k, start:stop], signed[pair, start:stop], 0.0, 0.0
                for t in range(len(a)):
                    residual = share[t] * (1 - right[t])
                    first, second = first + residual * a[t], second + residual * b[t]
                gradient[s * width + k] += first
                gradient[s * width + pair] += second * (pair > k)
    return log_prior


@kernel(reads(ndim=2), reads(ndim=2), reads(ndim=2), reads(), writes(ndim=3), fast=True)
def weight_information(
    signed: Floats, emissions: Floats, visits: Floats, prior_precision: Floats, information: Floats
) -> None:
    """Add to each state's (K, K) zeros the information on its weights, if the states were seen."""
    width, n = signed.shape
    for s in range(len(emissions)):
        for j in range(width):
            information[s, j, j] = prior_precision[j]
        for start in range(0, n, 4 * _TILE):
            stop = start + 4 * _TILE
            right, share = emissions[s, start:stop], visits[s, start:stop]
            for j in range(width):
                for k in range(j + 1):
                    a, b, total = signed[j, start:stop], signed[k, start:stop], 0.0
                    for t in range(len(a)):
                        total += share[t] * right[t] * (1 - right[t]) * a[t] * b[t]
                    information[s, k, j] = information[s, j, k] = information[s, j, k] + total


@kernel(reads(), writes(ndim=2))
def softmax_rows(logits: Floats, moves: Floats) -> None:
    """Fill the (S + 1, S) probabilities of each transition, and then of each first state."""
    states = moves.shape[1]
    for i in range(len(moves)):
        top, total = -np.inf, 0.0
        for j in range(states):
            top = max(top, logits[i * states + j])
        for j in range(states):
            moves[i, j] = np.exp(max(logits[i * states + j] - top, -30.0))
            total += moves[i, j]
        for j in range(states):
            moves[i, j] /= total


@kernel(reads(ndim=2), reads(), writes(ndim=2), writes())
def move_gradient(moves: Floats, pseudocounts: Floats, counts: Floats, gradient: Floats) -> float:
    """Add the prior to the counts, fill the gradient of the logits, and return their log prior."""
    states, log_prior = moves.shape[1], 0.0
    for i in range(len(moves)):
        total = 0.0
        for j in range(states):
            counts[i, j] += pseudocounts[i]
            total += counts[i, j]
            log_prior += pseudocounts[i] * np.log(moves[i, j])
        for j in range(states):
            gradient[i * states + j] = counts[i, j] - moves[i, j] * total
    return log_prior


@cache
def forward_backward(S: int) -> Kernel:
    """Compiled for each number of states, so that its loops unroll and its state stays in registers."""

    @kernel(
        *(reads(ndim=2), reads(types.int64), reads(types.bool_), reads(ndim=2), reads(), types.bool_),
        *(writes(ndim=2), writes(), writes(ndim=2), writes(ndim=2)),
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

        `occupancy` gets each row's state probabilities given all outcomes, and `counts` the expected number
        of each of `moves`. Without `smooth` it is given the outcomes so far, and is not normalised.
        """
        A, pairs = local_array(S, S), local_array(S, S)
        ahead, now = local_array(S), local_array(S)
        for i in range(S):
            ahead[i], counts[S, i] = first[i], 0.0
            for j in range(S):
                A[i, j], pairs[i, j] = moves[i, j], 0.0
            for u in range(visits.shape[1]):
                visits[i, u] = 0.0

        log_likelihood, product = 0.0, 1.0
        for t in range(len(ends)):
            total, kind = 0.0, np.uint64(kinds[t])
            for j in range(S):
                now[j] = ahead[j] * emissions[j, kind]
                total += now[j]
            scales[t] = 1.0
            if ends[t] or t & 7 == 0:  # Eight rows cannot underflow, and a division would hold up each one.
                scales[t] = 1 / total
                product *= total
                if product < 1e-150:
                    log_likelihood, product = log_likelihood + np.log(product), 1.0
                for j in range(S):
                    now[j] *= scales[t]
            for j in range(S):
                occupancy[j, t] = now[j]
                total = 0.0
                for i in range(S):
                    total += now[i] * A[i, j]
                ahead[j] = total
            if ends[t]:
                for j in range(S):
                    ahead[j] = moves[S, j]

        for back in range(len(ends) if smooth else 0):
            row = np.uint64(len(ends) - 1 - back)
            if ends[row]:
                for i in range(S):
                    now[i] = 1.0
                    counts[S, i] += occupancy[i, row + np.uint64(1)] if back else 0.0
            else:
                for i in range(S):
                    total = 0.0
                    for j in range(S):
                        total += A[i, j] * ahead[j]
                        pairs[i, j] += occupancy[i, row] * ahead[j]
                    now[i] = total
            kind, scale = np.uint64(kinds[row]), scales[row]
            for j in range(S):
                ahead[j] = (emissions[j, kind] * scale) * now[j]
                now[j] *= occupancy[j, row]
            for j in range(S):
                occupancy[j, row] = now[j]
                visits[j, kind] += now[j]
        for i in range(S):
            counts[S, i] += occupancy[i, 0]
            for j in range(S):
                counts[i, j] = pairs[i, j] * A[i, j]
        return log_likelihood + np.log(product)

    return run
