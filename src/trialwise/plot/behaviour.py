"""Pictures of what a mouse did over time."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from trialwise.arrays import Floats, as_column, as_floats, check_lengths, check_whole, is_number
from trialwise.errors import InputError
from trialwise.outcomes import as_outcomes
from trialwise.plot.paths import Lane, draw_lanes
from trialwise.plot.predictions import Predictions, as_scored
from trialwise.plot.sources import Results, has_trials, one_unit
from trialwise.plot.style import (
    COLOURS,
    INK,
    SKY,
    VERMILION,
    WIDE,
    Style,
    axes,
    legend_over_data,
    literal,
    note_below,
)
from trialwise.plot.thinning import moving_mean, series_points
from trialwise.tasks.licking.flags import table_flags
from trialwise.tasks.licking.session import IMAGE_PERIOD, Session

RATES = {
    "rolling_reward_rate": ("Rewards a second", SKY),
    "rolling_bout_rate": ("Bouts a second", VERMILION),
}


def licks(
    session: Session, start: float | None = None, stop: float | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the images, changes, omissions, licks, bout starts and rewards in a window of time.

    Parameters
    ----------
    session
        Licks and rewards are drawn if it has their times. A bout start is drawn at its image's onset.
    start, stop
        In seconds on the session's clock. By default from the first image, for a minute.
    ax
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import trialwise as tw
    >>> ax = tw.plot.licks(tw.make_mouse("visual", seed=0), 60, 120)
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['images', 'changes', 'omissions', 'bout starts']
    """
    if not isinstance(session, Session):
        raise InputError(f"licks takes a Session, as from read_session, not a {type(session).__name__}.")
    flags = table_flags(session.table)
    onsets = _onsets(session)
    first = float(np.nanmin(onsets))
    last = float(np.nanmax(onsets)) + IMAGE_PERIOD
    start, stop = _window(start, stop, first, last)
    events = {
        "images": (onsets[~flags["is_omission"]], "#bbbbbb"),
        "changes": (onsets[flags["is_change"]], COLOURS["visual"]),
        "omissions": (onsets[flags["is_omission"]], COLOURS["omission"]),
        "licks": (session.licks, INK),
        "bout starts": (onsets[flags["bout_start"] == 1], VERMILION),
        "rewards": (session.rewards, SKY),
    }
    rows = {
        name: (times[(times >= start) & (times <= stop)], colour)
        for name, (times, colour) in events.items()
        if times is not None
    }
    ax = axes(ax, (7.0, 2.6), xlabel="Time (s)")
    for row, (name, (times, colour)) in enumerate(rows.items()):
        ax.vlines(
            times, row - 0.35, row + 0.35, color=colour, linewidth=0.7 if name == "licks" else 1.8, label=name
        )
        if name in ("changes", "omissions"):
            ax.vlines(times, -0.5, len(rows) - 0.5, color=colour, linewidth=0.8, alpha=0.3, zorder=0)
    ax.set_yticks(range(len(rows)), rows)
    ax.set(xlim=(max(start, first - 60), min(stop, last + 60)), ylim=(len(rows) - 0.5, -0.5))
    return ax


def _onsets(session: Session) -> Floats:
    if "time" in session.table:
        return as_floats(session.table["time"].to_numpy(), "time")
    return np.arange(len(session.table), dtype=np.float64) * IMAGE_PERIOD


def _window(start: float | None, stop: float | None, first: float, last: float) -> tuple[float, float]:
    """Return the stretch of time to draw, which must overlap the session's."""
    if start is None:
        start = first
    if stop is None and is_number(start):
        stop = start + 60
    if stop is None or not (is_number(start) and is_number(stop) and max(start, first) < min(stop, last)):
        raise InputError(
            f"From {start!r} to {stop!r} is no stretch of this session, whose images run from "
            f"{first:.1f} to {last:.1f} s."
        )
    return start, stop


def bout_rate(
    probabilities: Predictions,
    y: ArrayLike | None = None,
    *,
    unit: str | None = None,
    window: int = 150,
    ax: Axes | None = None,
) -> Axes:
    """Draw predicted against observed bout rate over a session, as moving averages.

    Parameters
    ----------
    probabilities, y, unit, ax
        As for `roc`. Every line averages the same images: those with an outcome and all the predictions.
    window
        The width of the average, in images.

    Examples
    --------
    >>> import trialwise as tw
    >>> table = tw.make_mouse("dynamic", seed=0).table
    >>> ax = tw.plot.bout_rate(table["true_p_lick"], table["bout_start"])
    >>> [line.get_label() for line in ax.lines]
    ['observed', 'model']
    """
    check_whole(1, window=window)
    if has_trials(probabilities):
        probabilities = one_unit(probabilities, unit, "bout_rate")
    lines = as_scored(probabilities, y, unit)
    outcomes = [as_outcomes(line.cv.y if line.cv else line.y) for line in lines]
    observed = outcomes[0]
    if not all(np.array_equal(observed, other, equal_nan=True) for other in outcomes):
        raise InputError("These predictions are of different outcomes. Draw each on its own.")
    predicted = [as_floats(as_column(line.scores, "probabilities"), "probabilities") for line in lines]
    for p in predicted:
        check_lengths(probabilities=p, y=observed)
        if np.any((p < 0) | (p > 1)):
            raise InputError("probabilities must lie from 0 to 1. Convert logits or percentages first.")
    known = ~np.isnan(observed + np.sum(predicted, axis=0))
    if not known.any():
        raise InputError("No image has both an outcome and a prediction.")

    ax = axes(ax, WIDE, xlabel="Image", ylabel=f"Bout rate over {window:,} images")
    names = [line.name or "model" for line in lines]
    styles: list[Style] = [{"color": INK, "linewidth": 1.0, "zorder": 3}]
    styles += [line.style | {"linewidth": 1.2} for line in lines]
    handles: list[Artist] = []
    for name, values, style in zip(["observed", *names], [observed, *predicted], styles, strict=True):
        rate = moving_mean(values, known, window)
        keep = series_points(rate, stretches=400)
        handles += ax.plot(keep, rate[keep], label=literal(name), **style)
    ax.margins(x=0)
    ax.set_ylim(bottom=0)
    legend_over_data(ax, handles)
    return ax


def engagement(result: Results, *, unit: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the rates of rewards and bouts through a session, and shade where the mouse was disengaged.

    Parameters
    ----------
    result
        From `analyze`, `analyze_study` or `load_results`.
    unit
        The session to draw, where there are several.
    ax
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.plot.engagement(tw.analyze(tw.make_mouse("visual", n_images=1000))).get_xlabel()
    'Image'
    """
    trials = one_unit(result, unit, "engagement").trials.frame
    if not {"engaged", *RATES} <= set(trials):
        raise InputError("These results do not say when a mouse was engaged. That comes from analyze.")
    lanes = [
        Lane(name, trials[key].to_numpy(float), {"color": colour}, from_zero=True)
        for key, (name, colour) in RATES.items()
    ]
    ax = draw_lanes(lanes, np.array([], int), ax, xlabel="Image", ylabel="Rate")
    engaged = trials["engaged"].to_numpy(float) == 1
    edges = np.flatnonzero(np.diff(~engaged, prepend=False, append=False)).reshape(-1, 2)
    spans = [(start - 0.5, stop - start) for start, stop in edges]
    ax.broken_barh(spans, (0, len(lanes)), color="#e3e3e3", linewidth=0, zorder=0, label="disengaged")
    notes = [f"Engaged on {engaged.mean():.0%} of images."]
    if spans:
        notes.append("Shaded: disengaged.")
    note_below(ax, notes)
    return ax
