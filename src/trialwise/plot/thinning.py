"""Make long curves cheap to draw, and easy to read."""

import math

import numpy as np

from trialwise.arrays import Bools, Floats, Ints


def curve_points(x: Floats, y: Floats, cells: int = 2000) -> Ints:
    """Return enough points of a curve in the unit square that it strays by one cell of a grid at most."""
    if len(x) <= 4 * cells:
        return np.arange(len(x))
    return cell_crossings(x, y, cells)


def cell_crossings(x: Floats, y: Floats, cells: int) -> Ints:
    """Return the points at which a curve enters and leaves each cell of a grid."""
    cell = np.floor(x * cells) * (cells + 1) + np.floor(y * cells)
    moves = cell[1:] != cell[:-1]
    keep = np.ones(len(x), bool)
    keep[1:-1] = moves[1:] | moves[:-1]
    return np.flatnonzero(keep)


def series_points(*series: Floats, stretches: int = 1000) -> Ints:
    """Return the ends of some equally long series, and the lowest and highest of each in every stretch."""
    n = len(series[0])
    if n <= 2 * stretches:
        return np.arange(n)
    width = math.ceil(n / stretches)
    starts = np.arange(0, n, width)
    kept = [np.array([0, n - 1])]
    for values in series:
        by_stretch = np.pad(values, (0, -n % width), mode="edge").reshape(-1, width)
        blank = np.isnan(by_stretch)
        kept.append(starts + np.where(blank, np.inf, by_stretch).argmin(axis=1))
        kept.append(starts + np.where(blank, -np.inf, by_stretch).argmax(axis=1))
    return np.unique(np.concatenate(kept))


def moving_mean(values: Floats, known: Bools, window: int) -> Floats:
    """Return the mean of the known values in a window about each row."""
    first = np.arange(len(values)) - window // 2
    start, stop = np.clip([first, first + window], 0, len(values))

    def moving_sum(terms: Floats | Bools) -> Floats:
        running = np.cumulative_sum(terms, include_initial=True)
        return running[stop] - running[start]

    count = moving_sum(known)
    return moving_sum(np.where(known, values, 0)) / np.where(count > 0, count, np.nan)
