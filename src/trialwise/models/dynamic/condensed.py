"""A quick stand-in for a long walk: weights stand still within stretches, under a Gaussian likelihood."""

import numpy as np
from numba import types

from trialwise.arrays import Floats, Ints
from trialwise.compiled import kernel, reads, writes
from trialwise.models.dynamic.walk import Slope, Walk
from trialwise.models.solvers.newton import Expansion, Mode


class CondensedWalk(Walk):
    """The walk of some `weights` under one expansion, over at least `n_stretches` that span no two sessions.

    Rotating a stretch's rows leaves what they say of fixed weights, and puts it all in as many rows as there
    are weights. Those are this walk's rows. `middles` has each stretch's place among the original ones.
    """

    def __init__(
        self, walk: Walk, weights: Ints, curvature: Floats, target: Floats, n_stretches: float
    ) -> None:
        n_rows, width = len(target), len(weights)
        longest = max(int(n_rows / max(n_stretches, walk.n_steps[1])), 1)
        firsts = np.union1d(np.arange(0, n_rows, longest), np.flatnonzero(walk.steps[:, 1]))
        stops = np.append(firsts[1:], n_rows)
        self.middles = (firsts + stops - 1) // 2

        table = np.zeros((len(firsts), width + 1, longest))
        _whiten(walk.values, weights, curvature, target, firsts, stops, table)
        rotated = np.asarray(np.linalg.qr(table.mT, mode="r"))[:, :width]
        self.target, self.curvature = rotated[..., -1].flatten(), np.ones(rotated[..., -1].size)
        self.one_a_stretch = slice(None, None, rotated.shape[1])

        steps = np.zeros((len(self.target), 2))
        steps[self.one_a_stretch] = np.add.reduceat(
            walk.steps[: self.middles[-1] + 1], np.append(0, self.middles[:-1] + 1)
        )
        prior = np.ascontiguousarray(walk.prior[:, weights[:, np.newaxis], weights])
        if width < len(walk.values):
            prior[1] = np.linalg.inv(np.linalg.cholesky(prior[0]))
        values = np.ascontiguousarray(rotated[..., :-1].reshape(-1, width).T)
        super().__init__(values, steps, prior, walk.drift[:, weights])

    def mode(self, drift: Floats, y: Floats, start: Expansion, tolerance: float) -> Mode:
        """One solve is exact. The log posterior lacks a constant, and the expansions are just `start`."""
        self.drift = np.ascontiguousarray(drift)
        logits, penalty = self._smooth(self.curvature, self.target, True, self._no_rows)
        return Mode(start, start, float(np.sum(logits * (self.target - logits / 2)) - penalty / 2), 0.0, True)

    def slope(self, mode: Mode) -> Slope:
        _, information = self._logit_variances(self.curvature)
        overlap = np.einsum("ti,tk->ik", self.steps[self.one_a_stretch], self._pulls[self.one_a_stretch] ** 2)
        return Slope(self.log_evidence(mode), (overlap - information) / 2, information)


@kernel(
    *(reads(ndim=2), reads(types.int64), reads(), reads()),
    *(reads(types.int64), reads(types.int64), writes(ndim=3)),
)
def _whiten(
    values: Floats, weights: Ints, curvature: Floats, target: Floats, firsts: Ints, stops: Ints, table: Floats
) -> None:
    """Fill each stretch's table with its columns and then its targets, rescaled to a curvature of 1."""
    for stretch in range(len(firsts)):
        for i in range(stops[stretch] - firsts[stretch]):
            row = np.uint64(firsts[stretch] + i)
            root = np.sqrt(max(curvature[row], 1e-16))  # A vast target would drown the others in rounding.
            for k in range(len(weights)):
                table[stretch, k, i] = values[np.uint64(weights[k]), row] * root
            table[stretch, len(weights), i] = target[row] / root
