"""How far drifting weights may be off, once the uncertainty of a learnt drift is counted.

For each weight in turn, its drift runs over a grid, with a flat prior on sigma and the other drifts held.
The paths' variances, and their spread about the fitted path, are averaged by the evidence of each.
What that adds changes slowly, so it is found on stretches of rows within which the weights stand still.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats, Ints
from trialwise.models.search import expected_stiffness, least_visible_drift
from trialwise.models.walk import Walk

_REFITTED = 6  # With more weights than this, those least related to the one in hand stay on their paths.
_NEGLIGIBLE = 3.5  # The fall in log posterior at which a grid ends.
_MOST_STEPS = 12
# Stretches number at least so many, and so many for each degree of freedom of the liveliest weight.
FEWEST_STRETCHES, STRETCHES_PER_DEGREE = 100, 6


def averaged_variance(
    walk: Walk, curvature: Floats, target: Floats, combination: Floats, learnt: Bools, ceiling: Floats
) -> Floats:
    """The (T, K + 1) variances of `Walk.spread`, over the `learnt` entries of the drift."""
    path, _ = walk.path(curvature, target)
    variance, _, information = walk.spread(curvature, combination)
    if not learnt.any():
        return variance
    floor = least_visible_drift(walk, curvature, ceiling)
    stride = np.minimum(1.5 / expected_stiffness(walk, information, floor), 1.2)
    degrees = np.sum(information * walk.drift, axis=0)
    logits, rows = np.einsum("kt,tk->t", walk.values, path), np.arange(len(path))
    for related, members in _related_weights(walk.values, curvature, learnt[0] | learnt[1]).items():
        block = np.array(related)
        held = logits - np.einsum("kt,tk->t", walk.values[block], path[:, block])
        stretches = _stretches(walk, max(FEWEST_STRETCHES, STRETCHES_PER_DEGREE * degrees[block].max()))
        grid = _Grid(
            *_condensed(walk, block, curvature, target - curvature * held, stretches), combination[block]
        )
        for k in members:
            for kind in np.flatnonzero(learnt[:, k]).tolist():
                added = grid.added_variance(
                    kind, related.index(k), floor[kind, k], stride[kind, k], ceiling[kind, k]
                )
                for total, part in zip((variance[:, k], variance[:, -1]), added, strict=True):
                    total += np.maximum(np.interp(rows, stretches.middles, part), -total / 2)
    return variance


def _related_weights(values: Floats, curvature: Floats, wanted: Bools) -> dict[tuple[int, ...], list[int]]:
    """Each set of weights that are refitted together, with the wanted ones that it serves."""
    precision = (values * curvature) @ values.T
    likeness = np.abs(precision) / np.maximum(np.sqrt(precision.diagonal()), 1e-300)
    np.fill_diagonal(likeness, np.inf)
    sets = defaultdict(list)
    for k in np.flatnonzero(wanted).tolist():
        sets[tuple(sorted(np.argsort(-likeness[k], kind="stable")[:_REFITTED].tolist()))].append(k)
    return sets


class _Stretches(NamedTuple):
    rows: Ints  # (stretches, longest); a short stretch repeats its last row.
    own: Bools  # False for those repeats.
    middles: Ints


def _stretches(walk: Walk, wanted: float) -> _Stretches:
    """At least so many stretches, none of which spans two sessions."""
    n_rows = len(walk.steps)
    longest = max(int(n_rows / max(wanted, walk.n_steps[1])), 1)
    firsts = np.union1d(np.arange(0, n_rows, longest), np.flatnonzero(walk.steps[:, 1]))
    lasts = np.append(firsts[1:], n_rows) - 1
    rows = firsts[:, np.newaxis] + np.arange(longest)
    return _Stretches(
        np.minimum(rows, lasts[:, np.newaxis]), rows <= lasts[:, np.newaxis], (firsts + lasts) // 2
    )


def _condensed(
    walk: Walk, block: Ints, curvature: Floats, target: Floats, stretches: _Stretches
) -> tuple[Walk, Floats]:
    """A walk of the `block`'s weights, and (stretches, rows) targets for it at a curvature of 1.

    Rotating a stretch's rows leaves what they say of fixed weights, and puts all of it in the first few.
    """
    root = np.sqrt(np.maximum(curvature, 1e-16))
    table = np.vstack([walk.values[block] * root, target / root]).take(stretches.rows, axis=1) * stretches.own
    rotated = np.asarray(np.linalg.qr(table.transpose(1, 2, 0), mode="r"))[:, : len(block)]
    steps = np.zeros((*rotated.shape[:2], 2))
    steps[:, 0] = np.diff(walk.steps.cumsum(axis=0)[stretches.middles], axis=0, prepend=0)
    prior = np.ascontiguousarray(walk.prior[:, block[:, np.newaxis], block])
    if len(block) < len(walk.values):
        prior[1] = np.linalg.inv(np.linalg.cholesky(prior[0]))
    values = np.ascontiguousarray(rotated[..., :-1].reshape(-1, len(block)).T)
    return Walk(values, steps.reshape(-1, 2), prior, walk.drift[:, block]), rotated[..., -1]


class _Refit(NamedTuple):
    log_evidence: float
    means: Floats  # (stretches, weights + 1): of each weight, and then of their combination.
    variances: Floats


class _Grid:
    """Refits of a few weights, as the drift of one of them changes."""

    def __init__(self, walk: Walk, targets: Floats, combination: Floats) -> None:
        self.walk, self.combination = walk, combination
        self.target, self.curvature = targets.ravel(), np.ones(targets.size)
        self.one_a_stretch = slice(None, None, targets.shape[1])
        self.centre = self._refit()

    def added_variance(self, kind: int, k: int, floor: float, stride: float, ceiling: float) -> Floats:
        """(2, stretches): for weight k itself, and for the combination."""
        fitted = self.walk.drift[kind, k]
        start, top = np.log1p(fitted / floor), np.log1p(ceiling / floor)
        refits = {fitted: self.centre}
        for direction, end in ((1, top), (-1, 0.0)):
            u = start
            for _ in range(_MOST_STEPS):
                if direction * (end - u) < 1e-6:
                    break
                u = min(max(u + direction * stride, 0), top)
                self.walk.drift[kind, k] = drift = floor * np.expm1(u)
                refits[drift] = self._refit()
                if refits[drift].log_evidence - self.centre.log_evidence + (u - start) / 2 < -_NEGLIGIBLE:
                    break
        self.walk.drift[kind, k] = fitted

        drifts = sorted(refits)
        log_evidences, means, variances = map(np.array, zip(*(refits[d] for d in drifts), strict=True))
        widths = np.diff(np.sqrt([drifts[0], *drifts, drifts[-1]]))
        masses = (widths[1:] + widths[:-1] + 1e-300) * np.exp(log_evidences - log_evidences.max())
        added = variances - self.centre.variances + (means - self.centre.means) ** 2
        return np.einsum("g,gsi->is", masses / masses.sum(), added[..., [k, -1]])

    def _refit(self) -> _Refit:
        path, log_evidence = self.walk.path(self.curvature, self.target)
        variance = self.walk.spread(self.curvature, self.combination).variance
        path = path[self.one_a_stretch]
        means = np.column_stack([path, np.einsum("sk,k->s", path, self.combination)])
        return _Refit(log_evidence, means, variance[self.one_a_stretch])
