"""Each column's scale and origin, which free the default prior and the arithmetic from a predictor's unit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import types

from trialwise.arrays import Bools, Floats, Ints
from trialwise.compiled import kernel, reads, writes

_ALIASED = 1e-10  # The share of a column's variance that is left to it by the columns before.
_STILL_TO_FIND = -2  # Of the intercept, where -1 says that there is none.


@dataclass(frozen=True, eq=False)
class Columns:
    """The scored rows in the coordinates that solvers work in."""

    values: Floats  # (K, scored rows): divided by the scale, less `offset` times the intercept's column.
    scale: Floats  # Not finite where the column is not.
    constant: Bools
    offset: Floats
    intercept: int  # The first constant column that is not zero, or -1.

    def centring(self, which: Bools | bool) -> "Columns":
        """Put the other columns back where X has them."""
        back = np.where(which, 0.0, self.offset)
        if not back.any():
            return self
        values = self.values + (back * self.values[self.intercept, 0])[:, np.newaxis]
        return replace(self, values=values, offset=self.offset - back)

    @cached_property
    def basis(self) -> Floats:
        """The matrix that turns weights on these columns into weights on X."""
        basis = np.eye(len(self.scale))
        basis[self.intercept] -= self.offset
        return basis / self.scale[:, np.newaxis]

    def weights_on_x(self, weights: Floats) -> Floats:
        """Apply `basis` to each row of weights, so that equal rows stay equal."""
        moved = weights / self.scale
        if self.offset.any():
            moved[..., self.intercept] = np.einsum("...k,k->...", weights, self.basis[self.intercept])
        return moved

    @cached_property
    def absent(self) -> Bools:
        """The columns that are zero on every row."""
        return self.constant & (self.values[:, 0] == 0) & (self.offset == 0)


def scaled_columns(X: Floats, rows: Ints, whole: Columns | None = None) -> Columns:
    """Gather and scale some rows of X and, beside a constant column, centre them.

    The scale is the gap of a two-valued column, the magnitude of a constant one (1 for zero), and
    otherwise twice the mean absolute deviation. A rare event's centred column can be constant, and tiny,
    within a training fold; the scale that it has in the `whole` table stops that from inflating its weight.
    """
    values = np.empty((X.shape[1], len(rows)))
    (scale, offset), constant = np.empty((2, len(values))), np.empty(len(values), np.bool_)
    known = (scale[:0], _STILL_TO_FIND) if whole is None else (whole.scale, whole.intercept)
    intercept = _gather_scaled(X, rows, *known, values, scale, offset, constant)
    return Columns(values, scale, constant, offset, intercept)


def redundant_columns(columns: Columns) -> dict[int, list[int]]:
    """Each column that is a sum of multiples of earlier ones, with those. The intercept counts as first."""
    varying = np.flatnonzero(~columns.constant)
    anchor = [columns.intercept] if columns.intercept >= 0 else []
    found = {
        k: anchor for k in np.flatnonzero(columns.constant & ~columns.absent).tolist() if k not in anchor
    }
    gram = (columns.values @ columns.values.T)[np.ix_(varying, varying)]
    left, kept = gram.copy(), []
    for j, k in enumerate(varying.tolist()):
        if left[j, j] > _ALIASED * gram[j, j]:
            left[j + 1 :, j + 1 :] -= np.outer(left[j + 1 :, j] / left[j, j], left[j, j + 1 :])
            kept.append(j)
            continue
        parts = np.linalg.solve(gram[np.ix_(kept, kept)], gram[kept, j])
        shifted = abs(columns.offset[k] - parts @ columns.offset[varying[kept]]) > 1e-6
        found[k] = anchor * bool(shifted) + varying[kept][np.abs(parts) > 1e-6].tolist()
    return dict(sorted(found.items()))


@kernel(
    *(reads(ndim=2), reads(types.int64), reads(), types.int64),
    *(writes(ndim=2), writes(), writes(), writes(types.bool_)),
    fast=True,
)
def _gather_scaled(
    X: Floats,
    rows: Ints,
    constant_scale: Floats,
    intercept: int,
    values: Floats,
    scale: Floats,
    offset: Floats,
    constant: Bools,
) -> int:
    """Returns the intercept's column. Without a `constant_scale`, a constant column's is its magnitude."""
    width, n = values.shape
    for start in range(0, n, 256):  # Transposing in tiles stays within the cache.
        tile = rows[start : start + 256]
        for k in range(width):
            target = values[k, start : start + 256]
            for i in range(len(tile)):
                target[i] = X[np.uint64(tile[i]), k]
    for k in range(width):
        column = values[k]
        first = second = column[0]
        for i in range(n):
            if column[i] != first:
                second = column[i]
                break
        total, others = 0.0, 0
        for i in range(n):
            total += column[i]
            others += (column[i] != first) & (column[i] != second)
        constant[k] = first == second
        if constant[k]:
            size = constant_scale[k] if len(constant_scale) else abs(first) if first else 1.0
        elif others:
            mean, spread = total / n, 0.0
            for i in range(n):
                spread += abs(column[i] - mean)
            size = 2 * spread / n
        else:
            size = abs(first - second)
        scale[k], offset[k] = size, first if constant[k] else total / n
        if intercept == _STILL_TO_FIND and constant[k] and first:
            intercept = k
    unit = offset[intercept] / scale[intercept] if intercept >= 0 else 1.0
    for k in range(width):
        column, size = values[k], scale[k]
        origin = offset[k] if intercept >= 0 and k != intercept else 0.0
        for i in range(n):
            column[i] = (column[i] - origin) / size
        offset[k] = origin / size / unit
    return max(intercept, -1)


@kernel(reads(ndim=2), reads(), writes(types.bool_))
def _find_separating(values: Floats, y: Floats, separating: Bools) -> None:
    for k in range(len(values)):
        low_yes = low_no = np.inf
        high_yes = high_no = -np.inf
        for i in range(len(y) if separating[k] else 0):
            x = values[k, i]
            if y[i]:
                low_yes, high_yes = min(low_yes, x), max(high_yes, x)
            else:
                low_no, high_no = min(low_no, x), max(high_no, x)
            if low_yes < high_no and low_no < high_yes:
                separating[k] = False
                break


def separating_columns(columns: Columns, y: Floats) -> Bools:
    """Which columns have a value beyond which only one outcome occurs, and short of which only the other."""
    separating = ~columns.constant
    _find_separating(columns.values, y, separating)
    return separating
