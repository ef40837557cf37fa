"""Draw estimates with their intervals: weights, losses, scores, or their means over animals."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from trialwise.analysis.population import Cohort
from trialwise.analysis.words.text import with_limits
from trialwise.arrays import Floats
from trialwise.metrics.intervals import SDS_IN_95
from trialwise.plot.sources import members, numbers
from trialwise.plot.style import BLUE, COLOURS, GREY, GUIDE, INK, axes, dots, literals, spread

MOST_ROWS = 40


class Estimates(NamedTuple):
    names: Sequence[str]
    value: Floats
    low: Floats
    high: Floats
    points: Floats | None = None  # (names, animals): what each value is the mean of.

    def take(self, rows: Any) -> "Estimates":
        points = None if self.points is None else self.points[rows]
        return Estimates(
            [self.names[k] for k in rows], self.value[rows], self.low[rows], self.high[rows], points
        )


def from_weights(table: Mapping[str, Any]) -> Estimates:
    """A table of weights has limits of its own where the rows' dependence was allowed for."""
    value = numbers(table["weight"])
    if "low" in table:
        return Estimates(list(table["column"]), value, numbers(table["low"]), numbers(table["high"]))
    half = SDS_IN_95 * numbers(table["sd"])
    return Estimates(list(table["column"]), value, value - half, value + half)


def from_cohort(cohort: Cohort, measures: Mapping[str, str]) -> Estimates:
    """The means over animals of some measures, by the names to show."""
    value, low, high = numbers([cohort.estimates[measure][:3] for measure in measures.values()]).T
    points = members(cohort)[0][list(measures.values())].to_numpy(float).T
    return Estimates(list(measures), value, low, high, points)


def interval_words(found: Estimates) -> str:
    return ", with 95% interval" if np.isfinite(found.low).any() else ""


def across_words(cohort: Cohort, found: Estimates, marks: str = "Points") -> list[str]:
    return [f"{marks}: {members(cohort)[1]}.", f"Diamonds: their mean{interval_words(found)}."]


def clearest(found: Estimates) -> Any:
    """Where there are too many rows, those that lie most interval widths from 0, in their own order."""
    widths = np.where(found.high > found.low, found.high - found.low, np.inf)
    order = np.lexsort([-np.abs(found.value), -np.nan_to_num(np.abs(found.value) / widths, nan=-1)])
    return np.sort(order[:MOST_ROWS])


def row_axes(ax: Axes | None, names: Sequence[str], xlabel: str, row_height: float, of: int) -> Axes:
    labels = literals(names)
    size = (5.6 + 0.07 * max(map(len, labels)), 1.0 + 0.2 * xlabel.count("\n") + row_height * len(names))
    ax = axes(ax, size, xlabel=xlabel, ylabel=f"The clearest {len(names)} of {of:,}" * (of > len(names)))
    ax.set_yticks(range(len(names)), labels)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.axvline(0, **GUIDE)
    return ax


def draw_rows(found: Estimates, xlabel: str, absent: str, ax: Axes | None, bars: bool = False) -> Axes:
    """Each row also gives its numbers, which one axis cannot show for predictors in different units."""
    shown = found.take(clearest(found))
    ax = row_axes(ax, shown.names, xlabel, 0.3 if found.points is None else 0.45, len(found.names))
    rows, colours = np.arange(len(shown.names)), [COLOURS.get(name, BLUE) for name in shown.names]
    if bars:
        ax.barh(rows, np.nan_to_num(shown.value), height=0.6, color=colours)
        ax.hlines(rows, shown.low, shown.high, colors=INK, linewidth=1.2)
        ax.use_sticky_edges = False
    else:
        draw_marks(ax, shown, rows, colours, 0.6)
    for row, limits in enumerate(zip(shown.value, shown.low, shown.high, strict=True)):
        blank = np.isnan(limits[0])
        text = absent if blank else with_limits(*limits, _form(limits)).replace("-", "−")
        if shown.points is not None and 0 < (known := np.isfinite(shown.points[row])).sum() < len(known):
            text += f", n = {known.sum():,}"
        ax.annotate(
            text,
            (1, row),
            (6, 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            va="center",
            size="small",
            color=GREY if blank else INK,
        )
    return ax


def draw_marks(ax: Axes, found: Estimates, rows: Any, colours: Sequence[str], height: float) -> None:
    if found.points is None:
        ax.hlines(rows, found.low, found.high, colors=colours)
        ax.scatter(found.value, rows, c=colours, s=25, zorder=3)
        return
    for row, points, colour in zip(rows, found.points, colours, strict=True):
        ax.plot(points, row + height * spread(len(points)), color=colour, **dots(len(points)))
    ax.hlines(rows, found.low, found.high, colors=INK, linewidth=1.6, zorder=3)
    ax.scatter(found.value, rows, c=colours, marker="D", s=24, edgecolors=INK, zorder=4)


def _form(limits: Sequence[float]) -> str:
    """Three figures of the largest, and as many decimals for the others."""
    size = np.nanmax(np.abs(limits)) or 1.0
    return f"z.{max(2 - int(np.floor(np.log10(size))), 0)}f" if 1e-3 <= size < 1e6 else ".2g"


def draw_animals(ax: Axes, x: Any, y: Any) -> None:
    """A line for each row, through the points that it has."""
    lines = [np.column_stack([a, b])[np.isfinite(a + b)] for a, b in zip(x, y, strict=True)]
    alpha = 0.25 if len(lines) > 100 else 0.45 if len(lines) > 15 else 0.7
    ax.add_collection(
        LineCollection(lines, colors=GREY, linewidths=0.7, alpha=alpha, label="animals", zorder=1)
    )
    ax.autoscale_view()


def draw_means(ax: Axes, places: Any, value: Floats, low: Floats, high: Floats, colours: Any) -> None:
    ax.vlines(places, low, high, colors=INK, linewidth=1.6, zorder=3, label="intervals")
    ax.scatter(places, value, c=colours, marker="D", s=36, edgecolors=INK, zorder=4, label="means")
