"""Kalman passes over weights that take a random walk, with one scalar observation a row.

For a few weights, each is compiled for their number K, so that its loops unroll and its state stays in
registers, and only lower triangles of symmetric matrices are used. One "wide" variant serves every larger
K: it works on whole matrices, four rows at a time, in loops that vectorise.

Shared arguments, with the letters that docs/methods.md gives them:

values   (K, T)  the columns of X
steps    (T, 2)  how many ordinary steps and how many session steps lead into each row
drift    (2, K)  the variance of one step of each kind
gains    (T, K)  g = P x, with P the covariance predicted from earlier rows
damping  (T,)    1 / f, where f = 1 + curvature * x·g
pulls    (T, K)  r: the most probable step into a row is its variance times r
prior    (2, K, K)  the first row's covariance, and a matrix that turns its weights into standard normals
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import types

from trialwise.arrays import Floats, Ints
from trialwise.compiled import Kernel, helper, kernel, local_array, reads, writes

MOST_WEIGHTS = 64
_MOST_UNROLLED = 8
_WALK = (reads(ndim=2), reads(ndim=2), reads(ndim=2), reads())


class Passes(NamedTuple):
    smooth: Kernel
    variances: Kernel


def passes(n_weights: int) -> Passes:
    """The kernels for so many weights, which must fit their local arrays."""
    assert n_weights <= MOST_WEIGHTS
    return _passes(n_weights if n_weights <= _MOST_UNROLLED else MOST_WEIGHTS)


@helper
def _in_fours(K: int) -> int:
    return (K + 3) // 4 * 4


@helper
def _multiply(matrix: Floats, vector: Floats, product: Floats, K: int, wide: bool) -> None:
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
                total += matrix[max(k, i), min(k, i)] * vector[i]
            product[k] = total


@helper
def _subtract_square(P: Floats, c: float, g: Floats, K: int, wide: bool) -> None:
    """P -= c g gᵀ, which may overwrite g."""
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
    """N += x hᵀ + h xᵀ."""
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
def _passes(room: int) -> Passes:
    """The local arrays have `room` for so many weights. What K leaves of it holds zeros."""
    wide = room > _MOST_UNROLLED

    @kernel(
        *_WALK,
        reads(),
        reads(ndim=3),
        types.bool_,
        writes(ndim=2),
        writes(),
        writes(ndim=2),
        writes(ndim=2),
        writes(ndim=2),
        writes(ndim=2),
        writes(),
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
        refactor: bool,
        gains: Floats,
        damping: Floats,
        last_covariance: Floats,
        pulls: Floats,
        overlap: Floats,
        weights: Floats,
        logits: Floats,
    ) -> float:
        """Maximise a quadratic expansion under the walk, and return twice the negative log prior.

        `weights` is filled if it has rows. Without `refactor`, the gains of the last call serve a new
        target, and its pulls are not replaced but multiplied by the new ones and summed into `overlap`.
        """
        K = len(values) if wide else room
        P = local_array(room, room)
        x, g = local_array(room), local_array(room)
        w, r = local_array(room), local_array(room)
        sums = local_array(2, room)
        for j in range(room):
            x[j] = w[j] = r[j] = sums[0, j] = sums[1, j] = 0.0
            for k in range(room):
                P[j, k] = prior[0, j, k] if max(j, k) < K else 0.0

        for t in range(len(logits)):
            predicted = 0.0
            for k in range(K):
                x[k] = values[k, t]
                predicted += x[k] * w[k]
            if refactor:
                for k in range(K):
                    P[k, k] += steps[t, 0] * drift[0, k] + steps[t, 1] * drift[1, k]
                _multiply(P, x, g, K, wide)
                spread = 0.0
                for k in range(K):
                    spread += x[k] * g[k]
                shrink = 1 / (1 + curvature[t] * spread)
                for k in range(K):
                    gains[t, k] = g[k]
                _subtract_square(P, curvature[t] * shrink, g, K, wide)
                damping[t] = shrink
            innovation = (target[t] - curvature[t] * predicted) * damping[t]
            for k in range(K):
                w[k] += gains[t, k] * innovation
            logits[t] = innovation
        if refactor:
            for j in range(K):
                for k in range(K):
                    last_covariance[j, k] = P[max(j, k), min(j, k)]

        # Undoing steps from the last row's weights never multiplies rounding error by the wide prior.
        penalty = 0.0
        for back in range(len(logits)):
            row = np.uint64(len(logits) - 1 - back)
            explained = logit = 0.0
            for k in range(K):
                x[k] = values[k, row]
                explained += gains[row, k] * r[k]
                logit += x[k] * w[k]
            residual = logits[row] - curvature[row] * damping[row] * explained
            if len(weights):
                for k in range(K):
                    weights[row, k] = w[k]
            cost = 0.0
            for k in range(K):
                r[k] += x[k] * residual
                step = (steps[row, 0] * drift[0, k] + steps[row, 1] * drift[1, k]) * r[k]
                w[k] -= step
                cost += step * r[k]
            if refactor:
                for k in range(K):
                    pulls[row, k] = r[k]
            else:
                for k in range(K):
                    sums[0, k] += steps[row, 0] * (pulls[row, k] * r[k])
                    sums[1, k] += steps[row, 1] * (pulls[row, k] * r[k])
            logits[row] = logit
            penalty += cost
        for k in range(K):
            overlap[0, k], overlap[1, k] = sums[0, k], sums[1, k]
            standard = 0.0
            for j in range(K):
                standard += prior[1, k, j] * w[j]
            penalty += standard * standard
        return penalty

    @kernel(
        *_WALK,
        reads(ndim=2),
        reads(),
        reads(ndim=2),
        reads(),
        reads(types.int64),
        writes(),
        writes(ndim=2),
        writes(ndim=2),
        writes(ndim=4),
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
        """Find each logit's variance, and N's diagonal summed over steps.

        If `weight_variance` has rows, it gets each weight's variance and then that of their `combination`,
        and `marked` gets P and N on the rows in `marks`.
        """
        K = len(values) if wide else room
        mark, combined = len(marks) - 1, 0.0
        N, P = local_array(room, room), local_array(room, room)
        x, g = local_array(room), local_array(room)
        h, smoothed = local_array(room), local_array(room)
        sums = local_array(2, room)
        for j in range(room):
            x[j] = g[j] = sums[0, j] = sums[1, j] = 0.0
            for k in range(room):
                N[j, k] = 0.0
        for j in range(K):
            smoothed[j] = last_covariance[j, j]
            for k in range(K):
                P[j, k] = last_covariance[j, k]
                combined += combination[j] * P[j, k] * combination[k]

        for back in range(len(damping)):
            row = np.uint64(len(damping) - 1 - back)
            for k in range(K):
                x[k], g[k] = values[k, row], gains[row, k]
            _multiply(N, g, h, K, wide)
            spread = learnt = 0.0
            for k in range(K):
                spread += x[k] * g[k]
                learnt += g[k] * h[k]
            shrink = damping[row]
            c = curvature[row] * shrink
            logit_variance[row] = (spread - learnt * shrink) * shrink
            for k in range(K):
                h[k] = c * (0.5 * (1 + c * learnt) * x[k] - h[k])
            _add_both_products(N, x, h, K, wide)
            for j in range(K):
                sums[0, j] += steps[row, 0] * N[j, j]
                sums[1, j] += steps[row, 1] * N[j, j]
            if len(weight_variance):
                # P is rebuilt backwards, not stored, and each variance follows from the next row's.
                for j in range(K):
                    shared = h[j] = 0.0
                    for k in range(K):
                        P[j, k] += c * g[j] * g[k]
                        shared += N[max(j, k), min(j, k)] * P[j, k]
                        h[j] += P[j, k] * combination[k]
                    q = steps[row, 0] * drift[0, j] + steps[row, 1] * drift[1, j]
                    weight_variance[row, j] = smoothed[j]
                    smoothed[j] += q * (2 * shared - 1 - q * N[j, j])
                    x[j] = q
                if mark >= 0 and marks[mark] == len(damping) - 1 - back:
                    for j in range(K):
                        for k in range(K):
                            marked[mark, 0, j, k], marked[mark, 1, j, k] = P[j, k], N[max(j, k), min(j, k)]
                    mark -= 1
                for j in range(K):
                    P[j, j] -= x[j]
                    x[j] *= combination[j]
                _multiply(N, x, g, K, wide)
                weight_variance[row, K] = combined
                for j in range(K):
                    combined += g[j] * (2 * h[j] - x[j]) - x[j] * combination[j]
        for k in range(K):
            information[0, k], information[1, k] = sums[0, k], sums[1, k]

    return Passes(smooth, variances)
