"""How far drifting weights may be off, once the uncertainty of a learnt drift is counted.

For each weight in turn, its drift runs over a grid, with a flat prior on sigma and the other drifts held.
The paths' variances, and their spread about the fitted path, are averaged by the evidence of each.
What that adds changes slowly, so it is found on a condensed walk.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats
from trialwise.models.dynamic.condensed import CondensedWalk
from trialwise.models.dynamic.search import expected_stiffness, least_visible_drift
from trialwise.models.dynamic.walk import Walk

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
        n_stretches = max(FEWEST_STRETCHES, STRETCHES_PER_DEGREE * degrees[block].max())
        condensed = CondensedWalk(walk, block, curvature, target - curvature * held, n_stretches)
        grid = _Grid(condensed, combination[block])
        for k in members:
            for kind in np.flatnonzero(learnt[:, k]).tolist():
                added = grid.added_variance(
                    kind, related.index(k), floor[kind, k], stride[kind, k], ceiling[kind, k]
                )
                for total, part in zip((variance[:, k], variance[:, -1]), added, strict=True):
                    total += np.maximum(np.interp(rows, condensed.middles, part), -total / 2)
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


class _Refit(NamedTuple):
    log_evidence: float
    means: Floats  # (stretches, weights + 1): of each weight, and then of their combination.
    variances: Floats


class _Grid:
    """Refits of a few weights, as the drift of one of them changes."""

    def __init__(self, walk: CondensedWalk, combination: Floats) -> None:
        self.walk, self.combination = walk, combination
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
        path, log_evidence = self.walk.path(self.walk.curvature, self.walk.target)
        variance = self.walk.spread(self.walk.curvature, self.combination).variance
        path = path[self.walk.one_a_stretch]
        means = np.column_stack([path, np.einsum("sk,k->s", path, self.combination)])
        return _Refit(log_evidence, means, variance[self.walk.one_a_stretch])
