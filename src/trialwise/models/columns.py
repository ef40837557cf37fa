"""Each column's scale, which frees the default prior and the arithmetic from a predictor's unit."""

from typing import NamedTuple

import numpy as np
from numba import types

from trialwise.arrays import Bools, Floats, Ints
from trialwise.compiled import kernel, reads, writes


class Columns(NamedTuple):
    values: Floats  # (K, scored rows), divided by the scale
    scale: Floats  # Not finite where the column is not.
    constant: Bools


def scaled_columns(X: Floats, rows: Ints, constant_scale: Floats | None = None) -> Columns:
    """Gather and scale some rows of X.

    The scale is the gap of a two-valued column, the magnitude of a constant one (1 for zero), and
    otherwise twice the mean absolute deviation. A rare event's centred column can be constant, and tiny,
    within a training fold; `constant_scale` stops that from inflating its weight.
    """
    values = np.empty((X.shape[1], len(rows)))
    scale, constant = np.empty(len(values)), np.empty(len(values), np.bool_)
    _gather_scaled(X, rows, scale[:0] if constant_scale is None else constant_scale, values, scale, constant)
    return Columns(values, scale, constant)


@kernel(reads(ndim=2), reads(types.int64), reads(), writes(ndim=2), writes(), writes(types.bool_), fast=True)
def _gather_scaled(
    X: Floats, rows: Ints, constant_scale: Floats, values: Floats, scale: Floats, constant: Bools
) -> None:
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
        scale[k] = size
        for i in range(n):
            column[i] /= size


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
