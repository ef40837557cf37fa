"""Make long curves cheap to draw, and easy to read."""

import numpy as np

from trialwise.arrays import Bools, Floats, Ints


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


def moving_mean(values: Floats, known: Bools, window: int) -> Floats:
    first = np.arange(len(values)) - window // 2
    ends = np.clip([first, first + window], 0, len(values))
    total, count = (
        np.diff(np.cumulative_sum(part, include_initial=True)[ends], axis=0)[0]
        for part in (np.where(known, values, 0), known)
    )
    return total / np.where(count > 0, count, np.nan)
