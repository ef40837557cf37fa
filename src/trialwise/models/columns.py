"""Each column's scale and origin, which free the default prior and the arithmetic from a predictor's unit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import types

from trialwise.arrays import Bools, Floats, Ints
from trialwise.compiled import kernel, reads, writes

_NO_INTERCEPT = -1  # In place of the intercept's column, where there is none.
_INTERCEPT_NOT_YET_FOUND = -2  # Asks the kernel to look for it.
_ALIASED = 1e-10  # A column is redundant if those before leave it no more than this share of its variance.
_NEGLIGIBLE_COEFFICIENT = 1e-6  # On scaled columns, a smaller multiple is rounding error.
_TILE = 256  # Transposing so many rows at a time stays within the cache.


@dataclass(frozen=True, eq=False)
class Columns:
    """The scored rows in the coordinates that solvers work in."""

    values: Floats  # (K, scored rows): X over `scale`, less `offset` times the intercept's column.
    scale: Floats  # Not finite where the column is not.
    constant: Bools  # Whether a column has one value on every scored row.
    offset: Floats  # Zero for a column that is not centred.
    intercept: int  # The first constant column that is not zero, or -1.

    def centring(self, which: Bools | bool) -> "Columns":
        """Return these columns with only `which` centred, and the others back where X has them."""
        undone_offset = np.where(which, 0.0, self.offset)
        if not undone_offset.any():
            return self
        shift = undone_offset * self.values[self.intercept, 0]
        return replace(self, values=self.values + shift[:, np.newaxis], offset=self.offset - undone_offset)

    @cached_property
    def basis(self) -> Floats:
        """The matrix that turns weights on these columns into weights on X."""
        basis = np.eye(len(self.scale))
        basis[self.intercept] -= self.offset
        return basis / self.scale[:, np.newaxis]

    def weights_on_x(self, weights: Floats) -> Floats:
        """Return each row of weights times `basis`. Unlike a matrix product, this keeps equal rows equal."""
        on_x = weights / self.scale
        if self.offset.any():
            on_x[..., self.intercept] = np.einsum("...k,k->...", weights, self.basis[self.intercept])
        return on_x

    @cached_property
    def absent(self) -> Bools:
        """The columns that are zero on every row."""
        return self.constant & (self.values[:, 0] == 0) & (self.offset == 0)


def scaled_columns(X: Floats, rows: Ints, whole: Columns | None = None) -> Columns:
    """Return some rows of X, scaled and, beside a constant column, centred.

    The scale is the gap of a two-valued column, the magnitude of a constant one (1 for zero), and
    otherwise twice the mean absolute deviation. A rare event's centred column can be constant, and tiny,
    within a training fold; the scale that it has in the `whole` table stops that from inflating its weight.
    """
    if whole is None:
        whole_scale = np.empty(0)
        intercept = _INTERCEPT_NOT_YET_FOUND
    else:
        whole_scale = whole.scale
        intercept = whole.intercept

    width = X.shape[1]
    values = np.empty((width, len(rows)))
    scale = np.empty(width)
    offset = np.empty(width)
    constant = np.empty(width, np.bool_)
    intercept = _gather_scaled(X, rows, whole_scale, intercept, values, scale, offset, constant)
    return Columns(values, scale, constant, offset, intercept)


def redundant_columns(columns: Columns) -> dict[int, list[int]]:
    """Map each column that is a sum of multiples of earlier ones to those. The intercept counts as first."""
    redundant = _redundant_constant_columns(columns) | _redundant_varying_columns(columns)
    return dict(sorted(redundant.items()))


def _redundant_constant_columns(columns: Columns) -> dict[int, list[int]]:
    """Map each further constant column that is not zero to the intercept."""
    intercept = [] if columns.intercept == _NO_INTERCEPT else [columns.intercept]
    nonzero_constants = np.flatnonzero(columns.constant & ~columns.absent).tolist()
    return {k: intercept for k in nonzero_constants if k != columns.intercept}


def _redundant_varying_columns(columns: Columns) -> dict[int, list[int]]:
    """Map each varying column that earlier ones explain to those, by elimination on the Gram matrix."""
    varying = np.flatnonzero(~columns.constant)
    gram = (columns.values @ columns.values.T)[np.ix_(varying, varying)]
    unexplained = gram.copy()  # The Gram matrix of what the independent columns so far leave of the rest.
    independent = []  # Places in `varying`.
    redundant = {}
    for j, k in enumerate(varying.tolist()):
        if unexplained[j, j] > _ALIASED * gram[j, j]:
            independent.append(j)
            later = slice(j + 1, None)
            slopes = unexplained[later, j] / unexplained[j, j]
            unexplained[later, later] -= np.outer(slopes, unexplained[j, later])
        else:
            independent_gram = gram[np.ix_(independent, independent)]
            coefficients = np.asarray(np.linalg.solve(independent_gram, gram[independent, j]), np.float64)
            redundant[k] = _columns_in_sum(columns, k, varying[independent], coefficients)
    return redundant


def _columns_in_sum(columns: Columns, k: int, earlier: Ints, coefficients: Floats) -> list[int]:
    """Return the columns of X that make up column k, given its regression on the `earlier` centred ones."""
    members = earlier[np.abs(coefficients) > _NEGLIGIBLE_COEFFICIENT].tolist()
    constant_term = columns.offset[k] - coefficients @ columns.offset[earlier]
    if columns.intercept != _NO_INTERCEPT and abs(constant_term) > _NEGLIGIBLE_COEFFICIENT:
        return [columns.intercept, *members]
    return members


def separating_columns(columns: Columns, y: Floats) -> Bools:
    """Mark the columns that separate the outcomes: only one occurs above some value, and the other below."""
    separating = ~columns.constant
    _find_separating(columns.values, y, separating)
    return separating


@kernel(
    reads(ndim=2),  # X
    reads(types.int64),  # rows
    reads(),  # whole_scale
    types.int64,  # intercept
    writes(ndim=2),  # values
    writes(),  # scale
    writes(),  # offset
    writes(types.bool_),  # constant
    fast=True,
)
def _gather_scaled(
    X: Floats,
    rows: Ints,
    whole_scale: Floats,
    intercept: int,
    values: Floats,
    scale: Floats,
    offset: Floats,
    constant: Bools,
) -> int:
    """Fill the arrays of `Columns`, and return the intercept's column.

    A constant column takes its scale from `whole_scale`, unless that is empty.
    """
    width, n_rows = values.shape

    # Copy the rows, transposed.
    for start in range(0, n_rows, _TILE):
        tile = rows[start : start + _TILE]
        for k in range(width):
            destination = values[k, start : start + _TILE]
            for i in range(len(tile)):
                destination[i] = X[np.uint64(tile[i]), k]

    # Measure each column. For now, `offset` holds its mean.
    for k in range(width):
        column = values[k]
        first_value = second_value = column[0]
        for i in range(n_rows):
            if column[i] != first_value:
                second_value = column[i]
                break
        total = 0.0
        n_other_values = 0
        for i in range(n_rows):
            total += column[i]
            n_other_values += (column[i] != first_value) & (column[i] != second_value)

        constant[k] = first_value == second_value
        if constant[k]:
            if len(whole_scale):
                column_scale = whole_scale[k]
            elif first_value != 0:
                column_scale = abs(first_value)
            else:
                column_scale = 1.0
        elif n_other_values:
            mean = total / n_rows
            total_deviation = 0.0
            for i in range(n_rows):
                total_deviation += abs(column[i] - mean)
            column_scale = 2 * total_deviation / n_rows
        else:
            column_scale = abs(first_value - second_value)
        column_mean = first_value if constant[k] else total / n_rows
        scale[k] = column_scale
        offset[k] = column_mean
        if intercept == _INTERCEPT_NOT_YET_FOUND and constant[k] and first_value != 0:
            intercept = k

    # Centre and scale. Without an intercept to take up the means, nothing is centred.
    scaled_intercept = offset[intercept] / scale[intercept] if intercept >= 0 else 1.0
    for k in range(width):
        column = values[k]
        column_scale = scale[k]
        origin = offset[k] if intercept >= 0 and k != intercept else 0.0
        for i in range(n_rows):
            column[i] = (column[i] - origin) / column_scale
        offset[k] = origin / column_scale / scaled_intercept
    return max(intercept, _NO_INTERCEPT)


@kernel(reads(ndim=2), reads(), writes(types.bool_))
def _find_separating(values: Floats, y: Floats, separating: Bools) -> None:
    """Unmark each column whose range where y is 1 overlaps its range where y is 0."""
    for k in range(len(values)):
        if not separating[k]:
            continue
        lowest_yes = lowest_no = np.inf
        highest_yes = highest_no = -np.inf
        for i in range(len(y)):
            x = values[k, i]
            if y[i]:
                lowest_yes = min(lowest_yes, x)
                highest_yes = max(highest_yes, x)
            else:
                lowest_no = min(lowest_no, x)
                highest_no = max(highest_no, x)
            if lowest_yes < highest_no and lowest_no < highest_yes:
                separating[k] = False
                break
