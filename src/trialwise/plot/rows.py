"""Draw estimates with their intervals: weights, losses, scores, or their means over animals."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from trialwise.arrays import Floats, Ints
from trialwise.estimates.measures import Limits, Measurement
from trialwise.metrics.intervals import SDS_IN_95
from trialwise.plot.sources import Across
from trialwise.plot.style import (
    BLUE,
    COLOURS,
    GREY,
    GUIDE,
    INK,
    axes,
    dots,
    literals,
    spread,
    with_minus_signs,
)
from trialwise.results.population import Cohort
from trialwise.text import with_limits

MOST_ROWS = 40


class Rows(NamedTuple):
    """Named values with their limits."""

    names: Sequence[str]
    value: Floats
    low: Floats
    high: Floats
    points: Floats | None = None  # (names, animals): what each value is the mean of.

    @classmethod
    def of(cls, limits: Mapping[str, Limits]) -> "Rows":
        value, low, high = np.array(list(limits.values()), np.float64).reshape(-1, 3).T
        return cls(list(limits), value, low, high)

    @property
    def has_intervals(self) -> bool:
        return bool(np.isfinite(self.low).any())

    @property
    def interval_words(self) -> str:
        return ", with 95% interval" if self.has_intervals else ""

    def take(self, rows: Ints) -> "Rows":
        points = None if self.points is None else self.points[rows]
        return Rows(
            [self.names[row] for row in rows], self.value[rows], self.low[rows], self.high[rows], points
        )


def estimate_rows(estimates: Mapping[str, Measurement]) -> Rows:
    return Rows.of({name: estimate.limits for name, estimate in estimates.items()})


def weight_rows(weights: Mapping[str, Measurement]) -> Rows:
    """Return a weight's own limits, which allow for dependent rows, or else those that its SD gives."""

    def limits(weight: Measurement) -> Limits:
        if weight.basis is not None or weight.has_interval:
            return weight.limits
        return weight.value, weight.value - SDS_IN_95 * weight.sd, weight.value + SDS_IN_95 * weight.sd

    return Rows.of({name: limits(weight) for name, weight in weights.items()})


def mean_rows(cohort: Cohort, means: Mapping[str, Measurement]) -> Rows:
    """Return some of a cohort's means, each with the values that it is the mean of."""
    points = np.array([cohort.members[mean.measure] for mean in means.values()])
    return estimate_rows(means)._replace(points=points)


def mean_key(source: Across, rows: Rows, marks: str = "Points") -> list[str]:
    """Return the sentences that say what the marks of a figure of means are."""
    return [f"{marks}: {source.members}.", f"Diamonds: their mean{rows.interval_words}."]


def clearest(rows: Rows) -> Ints:
    """Return every row or, of too many, those that lie most interval widths from 0, in their own order."""
    widths = np.where(rows.high > rows.low, rows.high - rows.low, np.inf)
    widths_from_zero = np.nan_to_num(np.abs(rows.value) / widths, nan=-1)
    order = np.lexsort([-np.abs(rows.value), -widths_from_zero])
    return np.sort(order[:MOST_ROWS])


def row_axes(ax: Axes | None, names: Sequence[str], xlabel: str, row_height: float, out_of: int) -> Axes:
    labels = literals(names)
    width = 5.6 + 0.07 * max(map(len, labels))
    height = 1.0 + 0.2 * xlabel.count("\n") + row_height * len(names)
    ylabel = f"The clearest {len(names)} of {out_of:,}" if out_of > len(names) else ""
    ax = axes(ax, (width, height), xlabel=xlabel, ylabel=ylabel)
    ax.set_yticks(range(len(names)), labels)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.axvline(0, **GUIDE)
    return ax


def draw_rows(every_row: Rows, xlabel: str, absent: str, ax: Axes | None, bars: bool = False) -> Axes:
    """Draw the rows with their numbers, which one axis cannot show for predictors in different units."""
    rows = every_row.take(clearest(every_row))
    ax = row_axes(ax, rows.names, xlabel, 0.3 if rows.points is None else 0.45, len(every_row.names))
    places = np.arange(len(rows.names))
    colours = [COLOURS.get(name, BLUE) for name in rows.names]
    if bars:
        ax.barh(places, np.nan_to_num(rows.value), height=0.6, color=colours)
        ax.hlines(places, rows.low, rows.high, colors=INK, linewidth=1.2)
        ax.use_sticky_edges = False
    else:
        draw_marks(ax, rows, places, colours, 0.6)
    for row in range(len(rows.names)):
        ax.annotate(
            _numbers_of(rows, row, absent),
            (1, row),
            (6, 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            va="center",
            size="small",
            color=GREY if np.isnan(rows.value[row]) else INK,
        )
    return ax


def draw_marks(ax: Axes, rows: Rows, places: Floats | Ints, colours: Sequence[str], height: float) -> None:
    if rows.points is None:
        ax.hlines(places, rows.low, rows.high, colors=colours)
        ax.scatter(rows.value, places, c=colours, s=25, zorder=3)
        return
    for place, points, colour in zip(places, rows.points, colours, strict=True):
        ax.plot(points, place + height * spread(len(points)), color=colour, **dots(len(points)))
    ax.hlines(places, rows.low, rows.high, colors=INK, linewidth=1.6, zorder=3)
    ax.scatter(rows.value, places, c=colours, marker="D", s=24, edgecolors=INK, zorder=4)


def draw_animals(ax: Axes, x: Iterable[Floats], y: Iterable[Floats]) -> None:
    """Draw a line for each animal, through the points that it has."""
    lines = [np.column_stack([xs, ys])[np.isfinite(xs + ys)] for xs, ys in zip(x, y, strict=True)]
    alpha = 0.7
    if len(lines) > 100:
        alpha = 0.25
    elif len(lines) > 15:
        alpha = 0.45
    ax.add_collection(
        LineCollection(lines, colors=GREY, linewidths=0.7, alpha=alpha, label="animals", zorder=1)
    )
    ax.autoscale_view()


def draw_means(ax: Axes, places: ArrayLike, rows: Rows, colours: str | Sequence[str]) -> None:
    ax.vlines(places, rows.low, rows.high, colors=INK, linewidth=1.6, zorder=3, label="intervals")
    ax.scatter(places, rows.value, c=colours, marker="D", s=36, edgecolors=INK, zorder=4, label="means")


def _numbers_of(rows: Rows, row: int, absent: str) -> str:
    limits = rows.value[row], rows.low[row], rows.high[row]
    if np.isnan(rows.value[row]):
        return absent
    text = with_minus_signs(with_limits(*limits, _form(limits)))
    if rows.points is not None:
        known = np.isfinite(rows.points[row])
        if not known.all():
            text += f", n = {known.sum():,}"
    return text


def _form(limits: Limits) -> str:
    """Return a format with three figures of the largest, and as many decimals for the others."""
    size = np.nanmax(np.abs(limits)) or 1.0
    if not 1e-3 <= size < 1e6:
        return ".2g"
    return f"z.{max(2 - int(np.floor(np.log10(size))), 0)}f"
