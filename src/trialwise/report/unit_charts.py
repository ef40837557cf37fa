"""The charts in an animal's or a session's view, from the same numbers as the figures of `trialwise.plot`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis.measures import models_in, weights_in
from trialwise.analysis.record import UnitRecord
from trialwise.analysis.words.study import measure_title
from trialwise.analysis.words.text import joined, with_limits
from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError
from trialwise.labels import cell_text
from trialwise.metrics.intervals import SDS_IN_95
from trialwise.plot import psychometric_curves
from trialwise.plot.behaviour import RATES
from trialwise.plot.curves import roc_points
from trialwise.plot.hidden_states import model_with_states, readable, state_probabilities
from trialwise.plot.paths import MOST_LANES, path_names, paths_to_draw, session_starts
from trialwise.plot.predictions import as_scored
from trialwise.plot.sources import step_name
from trialwise.plot.style import GREY, INK, line_styles, state_colour
from trialwise.plot.thinning import moving_mean
from trialwise.report.charts import Chart, Mark, Panel, mark
from trialwise.report.figures import FIGURES, STATES_LOST, unit_traits

_ROC_POINTS = 81
_WINDOW = 150  # Images.
_SMOOTH = 6  # Slow series need this many times fewer points than states, which flip.
_FEWEST_POINTS, _MOST_SMOOTH_POINTS = 120, 1000


def unit_charts(record: UnitRecord, points: int) -> list[Chart]:
    """`points` is as many as a series through time may have."""
    makers: dict[str, Callable[[UnitRecord, int], dict[str, Any]]] = {
        "psychometric": _psychometric,
        "roc": _roc,
        "engagement": _engagement,
        "psychometric_by_state": _by_state,
        "states": _states,
        "weight_paths": _paths,
        "bout_rate": _bout_rate,
    }
    has, charts = unit_traits(record), []
    for name, make in makers.items():
        title, caption, _, needs = FIGURES[name]
        with suppress(InputError):  # These results hold nothing for it.
            if has.issuperset(needs.split()):
                parts = make(record, points)
                charts.append(Chart(name, title, f"{caption} {parts.pop('key', '')}", **parts))
    return charts


def animal_chart(units: pd.DataFrame, noun: str) -> Chart:
    """One animal's measures in each of its units, which are numbered as they are listed."""
    models, places = models_in(units.columns), np.arange(len(units))

    def points(measure: str, label: str, style: dict[str, Any], shift: float = 0) -> Mark:
        ends = {end: units[f"{measure}_{end}"] for end in ("low", "high") if f"{measure}_{end}" in units}
        return mark("points", label, style, x=places + shift, y=units[measure], **ends)

    shifts = 0.4 * ((np.arange(len(models)) + 0.5) / len(models) - 0.5)
    looks = zip(models, line_styles(models), shifts, strict=True)
    aucs = [points(f"{model}_auc", model, style, shift) for model, style, shift in looks]
    licking = [name for name in ("strategy_index", "fraction_engaged") if name in units]
    panels = [Panel("the held-out AUC", aucs, guide=0.5)] + [
        Panel(measure_title(name, units.columns), [points(name, "", {"color": INK})], guide=0)
        for name in licking or list(weights_in(units.columns).values())[:MOST_LANES]
    ]
    panels = [panel._replace(title=panel.title.removeprefix("the ")) for panel in panels]
    caption = "Bars are 95% intervals. The numbers are those of the table below."
    numbers = [str(place + 1) for place in places]
    limits = (-0.5, len(units) - 0.5)
    return Chart(f"{noun}s", f"Each {noun}", caption, noun.capitalize(), limits, panels, x_names=numbers)


def _roc(record: UnitRecord, points: int) -> dict[str, Any]:
    marks = []
    for scored in as_scored(record, None):
        fpr, tpr, is_mean = roc_points(scored, _ROC_POINTS)
        label = f"{scored.name}: AUC {with_limits(*(scored.auc or ()))}"
        marks.append(mark("line", label, scored.style, x=fpr, y=tpr))
    return {
        "x_label": "False-positive rate",
        "x_limits": (0, 1),
        "panels": [Panel("True-positive rate", marks, (0, 1))],
        "shape": "square",
        "key": "Each curve is the mean over folds. " * is_mean + "Brackets hold 95% intervals.",
    }


def _psychometric(record: UnitRecord, points: int) -> dict[str, Any]:
    found = psychometric_curves.by_model([record])
    key = "Points are the data, with 95% intervals; lines are mean held-out predictions."
    return _curves([found], [INK], line_styles(list(found.curves))) | {"key": key}


def _by_state(record: UnitRecord, points: int) -> dict[str, Any]:
    model = model_with_states(record, None)
    parts = psychometric_curves.by_state(record, model)
    colours = [state_colour(k) for k in range(len(parts))]
    key = f"Points are the data, with 95% intervals; lines are the {model} model's."
    return _curves(parts, colours, [{"color": colour} for colour in colours]) | {"key": key}


def _curves(
    parts: Sequence[psychometric_curves.Psychometric],
    colours: Sequence[str],
    styles: Sequence[dict[str, Any]],
) -> dict[str, Any]:
    x, curves = parts[0].x, [item for part in parts for item in part.curves.items()]
    marks = [mark("line", name, style, x=x, y=y) for (name, y), style in zip(curves, styles, strict=True)]
    marks += [
        mark("points", "", {"color": colour}, x=x, y=part.rate, low=part.low, high=part.high)
        for part, colour in zip(parts, colours, strict=True)
    ]
    return {
        "x_label": parts[0].predictor,
        "x_limits": (np.nanmin(x), np.nanmax(x)),
        "panels": [Panel("Share of positive outcomes", marks, (0, 1))],
        "shape": "oblong",
    }


def _states(record: UnitRecord, points: int) -> dict[str, Any]:
    model = model_with_states(record, None)
    values, rows, window = state_probabilities(record, model), _rows(record, points), 1
    if record.sessions is None:  # Otherwise the reader can choose one session, and needs every trial.
        (values, window), rows = readable(values), _smooth_rows(record, points)
    if (step := len(values) // len(rows)) > window:
        every, window = np.ones(len(values), np.bool_), step
        values = np.column_stack([moving_mean(column, every, window) for column in values.T])
    key = f"The {model} model{f', averaged over {window:,} trials' * (window > 1)}."
    totals = enumerate(values[rows].cumsum(axis=1).T)
    marks = [mark("area", f"state {k + 1}", {"color": state_colour(k)}, y=total) for k, total in totals]
    key += f" {STATES_LOST}" * ("states_lost" in unit_traits(record))
    return _through_time(record, rows, [Panel("Probability, stacked", marks, (0, 1))], key)


def _paths(record: UnitRecord, points: int) -> dict[str, Any]:
    names, rows = path_names(record), _smooth_rows(record, points)
    styles, panels = dict(zip(names, line_styles(names), strict=True)), []
    for name in names if len(names) <= MOST_LANES else paths_to_draw(record):
        path, sd = (_column(record, f"{kind}_{name}")[rows] for kind in ("weight", "sd"))
        if np.isfinite(path).any():
            panels.append(Panel(name, [mark("line", "", styles[name], y=path, half=SDS_IN_95 * sd)], guide=0))
    if not panels:
        raise InputError("No weight was estimated.")
    absent = [name for name in names if name not in [panel.title for panel in panels]]
    why = "drifting less" if len(panels) == MOST_LANES else "having no weight"
    others = f" Not drawn, {why}: {joined(absent)}." * bool(absent)
    return _through_time(record, rows, panels, f"Bands are 95% intervals.{others}")


def _bout_rate(record: UnitRecord, points: int) -> dict[str, Any]:
    series = {"observed": record.outcomes} | {model: record.held_out(model) for model in record.models}
    known, rows = np.isfinite(sum(series.values())), _smooth_rows(record, points)
    marks = [
        mark("line", name, style, y=moving_mean(values, known, _WINDOW)[rows])
        for (name, values), style in zip(
            series.items(), [{"color": INK}, *line_styles(record.models)], strict=True
        )
    ]
    return _through_time(record, rows, [Panel(f"Rate over {_WINDOW} images", marks, guide=0)], "")


def _engagement(record: UnitRecord, points: int) -> dict[str, Any]:
    if "engaged" not in record.trials:
        raise InputError("These results do not say when the mouse was engaged.")
    rows = _smooth_rows(record, points)
    idle = 1 - _column(record, "engaged")[rows]
    shade = mark("shade", "disengaged" * bool(idle.any()), {"color": GREY}, y=idle)
    panels = [
        Panel(title, [shade, mark("line", "", {"color": colour}, y=_column(record, name)[rows])], guide=0)
        for name, (title, colour) in RATES.items()
    ]
    return _through_time(record, rows, panels, "") | {"shape": "oblong"}


def _through_time(record: UnitRecord, rows: Ints, panels: Sequence[Panel], key: str) -> dict[str, Any]:
    labels, sessions = record.sessions, []
    if labels is not None:
        sessions = [(cell_text(labels[row]), row) for row in [0, *session_starts(labels).tolist()]]
    key += " Upright lines part the sessions." * (len(sessions) > 1)
    key += f" Drawn at {len(rows):,} evenly spaced points." * (len(rows) < len(record.trials))
    limits = (0, len(record.trials) - 1)
    return {
        "x_label": step_name(record),
        "x_limits": limits,
        "panels": panels,
        "sessions": sessions,
        "key": key,
    }


def _smooth_rows(record: UnitRecord, points: int) -> Ints:
    return _rows(record, min(points // _SMOOTH, _MOST_SMOOTH_POINTS))


def _rows(record: UnitRecord, points: int) -> Ints:
    count = len(record.trials)
    return np.linspace(0, count - 1, min(max(points, _FEWEST_POINTS), count)).round().astype(np.int64)


def _column(record: UnitRecord, name: str) -> Floats:
    return record.trials[name].to_numpy(np.float64, na_value=np.nan)
