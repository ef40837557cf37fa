"""Kalman passes over weights that take a random walk, with one scalar observation a row.

For a few weights, each is compiled for their number K, so that its loops unroll and its state stays in
registers, and only lower triangles of symmetric matrices are used. One "wide" variant serves every larger
K: it works on whole matrices, four rows at a time, in loops that vectorise. Indices are made unsigned where
the compiler would otherwise check them for a negative value.

Shared arguments:

values   (K, T)  the columns of X
steps    (T, 2)  how many ordinary steps and how many session steps lead into each row
drift    (2, K)  the variance of one step of each kind
gains    (T, K)  each row's g
damping  (T,)    each row's 1 / f
pulls    (T, K)  each row's r
prior    (2, K, K)  the first row's covariance, and a matrix that turns its weights into standard normals

The letters are those of the recursions in docs/methods.md. On one row:

x  the row of X
w  the weights
q  the variance of each weight's step into the row
P  the weights' covariance, predicted from the earlier rows
g  P x, the covariance of the weights with the logit
f  1 + curvature * x·g, the factor by which the row's outcome divides its logit's variance
c  curvature / f
r  the pull of this row and the later ones: the most probable step into the row is q r
N  their information: given every row, the weights' covariance is P - P N P
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import types

from trialwise.arrays import Floats, Ints
from trialwise.compiled import Kernel, helper, kernel, local_array, reads, writes

MOST_WEIGHTS = 64  # The room in the wide variant's local arrays.
_MOST_UNROLLED = 8  # Up to so many, each number of weights has a variant of its own.


class Passes(NamedTuple):
    """The two kernels of one variant. `variances` reads what `smooth` wrote."""

    smooth: Kernel
    variances: Kernel


def passes(n_weights: int) -> Passes:
    """Return the kernels for so many weights, which must fit their local arrays."""
    assert n_weights <= MOST_WEIGHTS
    room = n_weights if n_weights <= _MOST_UNROLLED else MOST_WEIGHTS
    return Passes(_smooth_kernel(room), _variances_kernel(room))


@helper
def _in_fours(K: int) -> int:
    """Return K rounded up to a multiple of four."""
    return (K + 3) // 4 * 4


@helper
def _multiply(matrix: Floats, vector: Floats, product: Floats, K: int, wide: bool) -> None:
    """Fill `product` with a symmetric matrix times a vector."""
    if wide:
        for k in range(_in_fours(K)):
            product[k] = 0.0
        for first in range(0, K, 4):
            for k in range(_in_fours(K)):
                for i in range(4):
                    j = np.uint64(first + i)
                    product[k] += matrix[j, k] * vector[j]
    else:
        for k in range(K):
            total = 0.0
            for i in range(K):
                total += matrix[max(k, i), min(k, i)] * vector[i]  # From the lower triangle.
            product[k] = total


@helper
def _subtract_square(P: Floats, c: float, g: Floats, K: int, wide: bool) -> None:
    """Subtract c g gᵀ from P. This may overwrite g."""
    if wide:
        for k in range(_in_fours(K)):
            g[k] *= np.sqrt(c)  # Keeps P exactly symmetric: no later row would correct it.
        for first in range(0, K, 4):
            for k in range(_in_fours(K)):
                for i in range(4):
                    j = np.uint64(first + i)
                    P[j, k] -= g[j] * g[k]
    else:
        for i in range(K):
            for k in range(K):
                if k <= i:
                    P[i, k] -= c * g[i] * g[k]


@helper
def _add_both_products(N: Floats, x: Floats, h: Floats, K: int, wide: bool) -> None:
    """Add x hᵀ + h xᵀ to N."""
    if wide:
        for first in range(0, K, 4):
            for k in range(_in_fours(K)):
                for i in range(4):
                    j = np.uint64(first + i)
                    N[j, k] += x[j] * h[k] + h[j] * x[k]
    else:
        for i in range(K):
            for k in range(K):
                if k <= i:
                    N[i, k] += x[i] * h[k] + h[i] * x[k]


@cache
def _smooth_kernel(room: int) -> Kernel:
    """Return the smoother whose local arrays have `room` for so many weights. Zeros fill what K leaves."""
    wide = room > _MOST_UNROLLED

    @kernel(
        reads(ndim=2),  # values
        reads(ndim=2),  # steps
        reads(ndim=2),  # drift
        reads(),  # curvature
        reads(),  # target
        reads(ndim=3),  # prior
        types.bool_,  # new_gains
        writes(ndim=2),  # gains
        writes(),  # damping
        writes(ndim=2),  # last_covariance
        writes(ndim=2),  # pulls
        writes(ndim=2),  # pull_products
        writes(ndim=2),  # weights
        writes(),  # logits
        variant=str(room),
        fast=True,
    )
    def smooth(
        values: Floats,
        steps: Floats,
        drift: Floats,
        curvature: Floats,
        target: Floats,
        prior: Floats,
        new_gains: bool,
        gains: Floats,
        damping: Floats,
        last_covariance: Floats,
        pulls: Floats,
        pull_products: Floats,
        weights: Floats,
        logits: Floats,
    ) -> float:
        """Fill the `logits` that maximise an expansion under the walk. Return twice their negative log prior.

        `weights` is filled if it has rows. Without `new_gains`, the gains of the last call serve a new
        target, and its pulls are not replaced but multiplied by the new ones. `pull_products` then gets
        those products, summed over the steps of each kind.
        """
        K = len(values) if wide else room
        P = local_array(room, room)
        x = local_array(room)
        g = local_array(room)
        w = local_array(room)
        r = local_array(room)
        product_sums = local_array(2, room)
        for j in range(room):
            x[j] = w[j] = r[j] = product_sums[0, j] = product_sums[1, j] = 0.0
            for k in range(room):
                P[j, k] = prior[0, j, k] if max(j, k) < K else 0.0

        # Forward: filter, so that w is the mean given the rows so far.
        for t in range(len(logits)):
            predicted_logit = 0.0
            for k in range(K):
                x[k] = values[k, t]
                predicted_logit += x[k] * w[k]
            if new_gains:
                for k in range(K):
                    P[k, k] += steps[t, 0] * drift[0, k] + steps[t, 1] * drift[1, k]
                _multiply(P, x, g, K, wide)
                predicted_variance = 0.0
                for k in range(K):
                    predicted_variance += x[k] * g[k]
                row_damping = 1 / (1 + curvature[t] * predicted_variance)
                for k in range(K):
                    gains[t, k] = g[k]
                _subtract_square(P, curvature[t] * row_damping, g, K, wide)
                damping[t] = row_damping
            innovation = (target[t] - curvature[t] * predicted_logit) * damping[t]
            for k in range(K):
                w[k] += gains[t, k] * innovation
            logits[t] = innovation  # Kept here until the backward pass puts the logit in its place.
        if new_gains:
            for j in range(K):
                for k in range(K):
                    last_covariance[j, k] = P[max(j, k), min(j, k)]

        # Backward: undo each most probable step, so that w is the mean given every row. Starting from the
        # last row's weights never multiplies rounding error by the wide prior.
        penalty = 0.0
        for back in range(len(logits)):
            row = np.uint64(len(logits) - 1 - back)
            later_pull = logit = 0.0  # The first is g·r: how far the later rows move the predicted logit.
            for k in range(K):
                x[k] = values[k, row]
                later_pull += gains[row, k] * r[k]
                logit += x[k] * w[k]
            innovation = logits[row]
            residual = innovation - curvature[row] * damping[row] * later_pull
            if len(weights):
                for k in range(K):
                    weights[row, k] = w[k]
            step_penalty = 0.0
            for k in range(K):
                r[k] += x[k] * residual
                q = steps[row, 0] * drift[0, k] + steps[row, 1] * drift[1, k]
                step = q * r[k]
                w[k] -= step
                step_penalty += step * r[k]
            if new_gains:
                for k in range(K):
                    pulls[row, k] = r[k]
            else:
                for k in range(K):
                    product_sums[0, k] += steps[row, 0] * (pulls[row, k] * r[k])
                    product_sums[1, k] += steps[row, 1] * (pulls[row, k] * r[k])
            logits[row] = logit
            penalty += step_penalty

        # Now w is the weights before any step, which have a prior of their own.
        for k in range(K):
            pull_products[0, k] = product_sums[0, k]
            pull_products[1, k] = product_sums[1, k]
            standardised = 0.0
            for j in range(K):
                standardised += prior[1, k, j] * w[j]
            penalty += standardised * standardised
        return penalty

    return smooth


@cache
def _variances_kernel(room: int) -> Kernel:
    """Return the backward pass for variances, with `room` as in `_smooth_kernel`."""
    wide = room > _MOST_UNROLLED

    @kernel(
        reads(ndim=2),  # values
        reads(ndim=2),  # steps
        reads(ndim=2),  # drift
        reads(),  # curvature
        reads(ndim=2),  # gains
        reads(),  # damping
        reads(ndim=2),  # last_covariance
        reads(),  # combination
        reads(types.int64),  # marks
        writes(),  # logit_variance
        writes(ndim=2),  # information
        writes(ndim=2),  # weight_variance
        writes(ndim=4),  # marked
        variant=str(room),
        fast=True,
    )
    def variances(
        values: Floats,
        steps: Floats,
        drift: Floats,
        curvature: Floats,
        gains: Floats,
        damping: Floats,
        last_covariance: Floats,
        combination: Floats,
        marks: Ints,
        logit_variance: Floats,
        information: Floats,
        weight_variance: Floats,
        marked: Floats,
    ) -> None:
        """Fill each logit's variance, and `information` with N's diagonal summed over each kind of step.

        If `weight_variance` has rows, it gets each weight's variance and then that of their `combination`,
        and `marked` gets P and N on the rows in `marks`, which must ascend.
        """
        K = len(values) if wide else room
        mark = len(marks) - 1  # The next one that the pass will meet.
        combination_variance = 0.0
        N = local_array(room, room)
        P = local_array(room, room)
        x = local_array(room)
        g = local_array(room)
        h = local_array(room)
        smoothed_variance = local_array(room)
        information_sums = local_array(2, room)
        for j in range(room):
            x[j] = g[j] = information_sums[0, j] = information_sums[1, j] = 0.0
            for k in range(room):
                N[j, k] = 0.0
        for j in range(K):
            smoothed_variance[j] = last_covariance[j, j]
            for k in range(K):
                P[j, k] = last_covariance[j, k]
                combination_variance += combination[j] * P[j, k] * combination[k]

        for back in range(len(damping)):
            row = np.uint64(len(damping) - 1 - back)
            for k in range(K):
                x[k] = values[k, row]
                g[k] = gains[row, k]

            # The logit's variance is the predicted one, less what this row and the later ones explain.
            _multiply(N, g, h, K, wide)
            predicted_variance = explained_later = 0.0
            for k in range(K):
                predicted_variance += x[k] * g[k]
                explained_later += g[k] * h[k]
            row_damping = damping[row]
            c = curvature[row] * row_damping
            logit_variance[row] = (predicted_variance - explained_later * row_damping) * row_damping

            # N = c x xᵀ + (I - c x gᵀ) N (I - c g xᵀ), which with this h is N + x hᵀ + h xᵀ.
            for k in range(K):
                h[k] = c * (0.5 * (1 + c * explained_later) * x[k] - h[k])
            _add_both_products(N, x, h, K, wide)
            for j in range(K):
                information_sums[0, j] += steps[row, 0] * N[j, j]
                information_sums[1, j] += steps[row, 1] * N[j, j]

            if len(weight_variance):
                # P is rebuilt backwards, not stored: undo the row's outcome here, and its step below. Each
                # weight's variance on the row before follows from that on this one.
                # To spare local arrays, h now takes P @ combination, and x takes q.
                for j in range(K):
                    NP_diagonal = h[j] = 0.0
                    for k in range(K):
                        P[j, k] += c * g[j] * g[k]
                        NP_diagonal += N[max(j, k), min(j, k)] * P[j, k]
                        h[j] += P[j, k] * combination[k]
                    q = steps[row, 0] * drift[0, j] + steps[row, 1] * drift[1, j]
                    weight_variance[row, j] = smoothed_variance[j]
                    smoothed_variance[j] += q * (2 * NP_diagonal - 1 - q * N[j, j])
                    x[j] = q
                if mark >= 0 and marks[mark] == len(damping) - 1 - back:
                    for j in range(K):
                        for k in range(K):
                            marked[mark, 0, j, k] = P[j, k]
                            marked[mark, 1, j, k] = N[max(j, k), min(j, k)]
                    mark -= 1

                # The same recursion for the combination, with x = q * combination and g = N x.
                for j in range(K):
                    P[j, j] -= x[j]
                    x[j] *= combination[j]
                _multiply(N, x, g, K, wide)
                weight_variance[row, K] = combination_variance
                for j in range(K):
                    combination_variance += g[j] * (2 * h[j] - x[j]) - x[j] * combination[j]

        for k in range(K):
            information[0, k] = information_sums[0, k]
            information[1, k] = information_sums[1, k]

    return variances
