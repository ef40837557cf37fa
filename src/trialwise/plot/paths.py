"""Draw series through time, each in a lane with a scale of its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from trialwise.arrays import Floats, Ints
from trialwise.plot.sources import Unit
from trialwise.plot.style import INK, PALE, axes
from trialwise.plot.thinning import series_points

MOST_LANES = 7
_FILLED = 0.72  # Of a lane's height. Its name takes the rest.
_STRETCHES = 400


class Lane(NamedTuple):
    label: str
    values: Floats
    style: dict[str, Any]
    half_band: Floats | None = None
    truth: Floats | None = None
    from_zero: bool = False


def most_drifting(values: Floats, scale: Floats, most: int = MOST_LANES) -> Ints:
    """The known columns of (T, K) weights whose drift moves the log odds most, in their own order."""
    drift = values.std(axis=0) * scale
    order = np.argsort(-drift, kind="stable")
    return np.sort(order[~np.isnan(drift[order])][:most])


def path_names(own: Unit) -> list[str]:
    """The weights that have a value on each trial."""
    names = [name.removeprefix("weight_") for name in own.trials if name.startswith("weight_")]
    return [name for name in names if f"sd_{name}" in own.trials]


def paths_to_draw(own: Unit) -> list[str]:
    names = path_names(own)
    values = own.trials[[f"weight_{name}" for name in names]].to_numpy(float)
    scale = own.design.reindex(columns=names).std().replace(0, 1).fillna(1).to_numpy(float)
    return [names[k] for k in most_drifting(values, scale)]


def session_starts(sessions: Any) -> Ints:
    """The rows, but for the first, on which a session begins."""
    labels = np.asarray([] if sessions is None else sessions)
    return np.flatnonzero(labels[1:] != labels[:-1]) + 1


def draw_lanes(lanes: Sequence[Lane], starts: Ints, ax: Axes | None, **labels: str) -> Axes:
    """The lanes share one Axes, so that any `ax=` will do. Their lines keep the true values."""
    ax = axes(ax, (7.0, max(1.0 + 0.8 * len(lanes), 2.8)), **labels)
    places, texts = list[float](), list[str]()
    for floor, lane in enumerate(reversed(lanes)):
        low, high = _limits(lane)
        to_lane = Affine2D().translate(0, -low).scale(1, _FILLED / (high - low)).translate(0, floor + 0.04)
        _draw_lane(ax, lane, low, high, to_lane + ax.transData)
        ticks = [t for t in MaxNLocator(3, steps=[1, 2, 5]).tick_values(low, high) if low <= t <= high]
        places += [to_lane.transform((0, tick))[1] for tick in ticks]
        texts += [f"{tick:zg}".replace("-", "−") for tick in ticks]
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
    """Room for the line and most of its band, whose few widest stretches would flatten it."""
    ends = [lane.values, *([] if lane.truth is None else [lane.truth])]
    if lane.half_band is not None and np.isfinite(lane.half_band).any():
        half = np.fmin(lane.half_band, 2 * np.nanmedian(lane.half_band))
        ends += [lane.values - half, lane.values + half]
    low, high = 0.0 if lane.from_zero else float(np.nanmin(ends)), float(np.nanmax(ends))
    room = 0 if high - low > 1e-9 * abs(high) else max(abs(low), 1)
    return low - room * (not lane.from_zero), high + room


def _draw_lane(ax: Axes, lane: Lane, low: float, high: float, transform: Any) -> None:
    colour, keep = lane.style["color"], series_points(lane.values, stretches=_STRETCHES)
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
