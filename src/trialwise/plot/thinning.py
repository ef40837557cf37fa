"""Choose the few points of a long curve that draw the same picture."""

import numpy as np

from trialwise.arrays import Floats, Ints


def curve_points(x: Floats, y: Floats, cells: int = 2000) -> Ints:
    """Where a curve in the unit square enters and leaves each cell of a grid. It strays by a cell at most."""
    if len(x) <= 4 * cells:
        return np.arange(len(x))
    return cell_crossings(x, y, cells)


def cell_crossings(x: Floats, y: Floats, cells: int) -> Ints:
    cell = np.floor(x * cells) * (cells + 1) + np.floor(y * cells)
    keep = np.ones(len(x), bool)
    moves = cell[1:] != cell[:-1]
    keep[1:-1] = moves[1:] | moves[:-1]
    return np.flatnonzero(keep)


def series_points(*series: Floats, stretches: int = 1000) -> Ints:
    """The ends of some equally long series, and the lowest and highest point of each in every stretch."""
    n = len(series[0])
    if n <= 2 * stretches:
        return np.arange(n)
    width = -(-n // stretches)
    starts, kept = np.arange(0, n, width), [np.array([0, n - 1])]
    for values in series:
        rows = np.pad(values, (0, -n % width), mode="edge").reshape(-1, width)
        blank = np.isnan(rows)
        kept.append(starts + np.where(blank, np.inf, rows).argmin(axis=1))
        kept.append(starts + np.where(blank, -np.inf, rows).argmax(axis=1))
    return np.unique(np.concatenate(kept))
