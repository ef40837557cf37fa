"""Draw series through time, each in a lane with a scale of its own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, Transform
from numpy.typing import ArrayLike

from trialwise.arrays import Floats, Ints
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure
from trialwise.plot.sources import OneUnit
from trialwise.plot.style import INK, PALE, Style, axes, with_minus_signs
from trialwise.plot.thinning import series_points

MOST_LANES = 7
_FILLED = 0.72  # Of a lane's height. Its name takes the rest.
_STRETCHES = 400


class Lane(NamedTuple):
    label: str
    values: Floats
    style: Style
    half_band: Floats | None = None
    truth: Floats | None = None
    from_zero: bool = False


def weight_paths(source: OneUnit, model: str | None = None) -> list[Measure]:
    """Return the weights that have a value and an SD on each trial: one model's, by default the first's."""
    paths = [
        path for path in source.trials.measures(q.WEIGHT, model) if band_of(path) in source.unit.trial_columns
    ]
    return [path for path in paths if path.model == paths[0].model]


def band_of(path: Measure) -> Measure:
    return path._replace(quantity=q.WEIGHT_SD)


def most_drifting(source: OneUnit, paths: Sequence[Measure]) -> list[int]:
    """Return the places of the known paths whose drift moves the log odds most, as many as have lanes."""
    design = source.trials.design.reindex(columns=[path.term for path in paths])
    scale = design.std().replace(0, 1).fillna(1).to_numpy(float)
    drift = np.array([source.trials.values(path).std() for path in paths]) * scale
    order = np.argsort(-drift, kind="stable")
    return sorted(order[~np.isnan(drift[order])][:MOST_LANES].tolist())


def session_starts(sessions: ArrayLike | None) -> Ints:
    """Return the rows, but for the first, on which a session begins."""
    labels = np.asarray([] if sessions is None else sessions)
    return np.flatnonzero(labels[1:] != labels[:-1]) + 1


def draw_lanes(lanes: Sequence[Lane], starts: Ints, ax: Axes | None, **labels: str) -> Axes:
    """Draw the lanes on one Axes, so that any `ax=` will do. Their lines keep the true values."""
    ax = axes(ax, (7.0, max(1.0 + 0.8 * len(lanes), 2.8)), **labels)
    places: list[float] = []
    texts: list[str] = []
    for floor, lane in enumerate(reversed(lanes)):
        low, high = _limits(lane)
        to_lane = Affine2D().translate(0, -low).scale(1, _FILLED / (high - low)).translate(0, floor + 0.04)
        _draw_lane(ax, lane, low, high, to_lane + ax.transData)
        ticks = [t for t in MaxNLocator(3, steps=[1, 2, 5]).tick_values(low, high) if low <= t <= high]
        places += [to_lane.transform((0, tick))[1] for tick in ticks]
        texts += [with_minus_signs(f"{tick:zg}") for tick in ticks]
        ax.text(
            0.008,
            floor + 0.97,
            lane.label,
            transform=ax.get_yaxis_transform(),
            va="top",
            size="small",
            color=INK,
            bbox={"facecolor": "white", "linewidth": 0, "pad": 0.8, "alpha": 0.85},
        )
    last = max(len(lanes[0].values) - 1, 1)
    ax.hlines(range(1, len(lanes)), 0, last, color=INK, linewidth=0.6)
    if len(starts):
        width = 0.6 if len(starts) < 100 else 0.25
        ax.vlines(starts - 0.5, 0, len(lanes), color=PALE, linewidth=width, zorder=0, label="new session")
    ax.set_yticks(places, texts, size="small")
    ax.set(xlim=(0, last), ylim=(0, len(lanes)))
    return ax


def _limits(lane: Lane) -> tuple[float, float]:
    """Return room for the line and most of its band, whose few widest stretches would flatten it."""
    series = [lane.values]
    if lane.truth is not None:
        series.append(lane.truth)
    if lane.half_band is not None and np.isfinite(lane.half_band).any():
        half = np.fmin(lane.half_band, 2 * np.nanmedian(lane.half_band))
        series += [lane.values - half, lane.values + half]
    low = 0.0 if lane.from_zero else float(np.nanmin(series))
    high = float(np.nanmax(series))
    if high - low > 1e-9 * abs(high):
        return low, high
    room = max(abs(low), 1)  # The line is flat.
    return low if lane.from_zero else low - room, high + room


def _draw_lane(ax: Axes, lane: Lane, low: float, high: float, transform: Transform) -> None:
    colour = lane.style["color"]
    keep = series_points(lane.values, stretches=_STRETCHES)
    if lane.half_band is not None:
        edges = np.clip([lane.values - lane.half_band, lane.values + lane.half_band], low, high)
        rows = series_points(*edges, stretches=_STRETCHES // 2)
        ax.fill_between(rows, *edges[:, rows], color=colour, alpha=0.2, linewidth=0, transform=transform)
    ax.plot(keep, lane.values[keep], label=lane.label, transform=transform, zorder=3, color=colour, lw=1.3)
    if lane.truth is not None:
        keep = series_points(lane.truth, stretches=_STRETCHES)
        ax.plot(keep, lane.truth[keep], ":", color=INK, linewidth=1.1, transform=transform, zorder=4)
    if low < 0 < high:
        ends = [0, len(lane.values) - 1]
        ax.plot(ends, [0, 0], "--", color="#999999", linewidth=0.6, transform=transform, zorder=1)
