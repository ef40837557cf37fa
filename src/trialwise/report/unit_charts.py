"""The charts in an animal's or a session's view, from the same numbers as the figures of `trialwise.plot`."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure
from trialwise.labels import cell_text
from trialwise.metrics.intervals import SDS_IN_95
from trialwise.plot import psychometric_curves
from trialwise.plot.behaviour import RATES
from trialwise.plot.curves import roc_points
from trialwise.plot.hidden_states import model_with_states, readable, smoothed
from trialwise.plot.paths import MOST_LANES, band_of, most_drifting, session_starts, weight_paths
from trialwise.plot.predictions import as_scored
from trialwise.plot.psychometric_curves import Psychometric
from trialwise.plot.sources import OneUnit
from trialwise.plot.style import GREY, INK, Style, line_styles, state_colour
from trialwise.plot.thinning import moving_mean
from trialwise.report.charts import Chart, Drawing, Mark, Panel, mark
from trialwise.report.figures import FIGURES, STATES_LOST, Shown
from trialwise.results.result import Result
from trialwise.results.unit import Unit
from trialwise.text import joined, with_limits
from trialwise.words.names import measure_title

_ROC_POINTS = 81
_WINDOW = 150  # Images.
_SMOOTH = 6  # Slow series need this many times fewer points than states, which flip.
_FEWEST_POINTS = 120
_MOST_SMOOTH_POINTS = 1000


def unit_charts(source: OneUnit, points: int) -> list[Chart]:
    """Return each chart that applies to a unit. `points` is as many as a series through time may have."""
    makers: dict[str, Callable[[OneUnit, int], Drawing]] = {
        "psychometric": _psychometric,
        "roc": _roc,
        "engagement": _engagement,
        "psychometric_by_state": _by_state,
        "states": _states,
        "weight_paths": _paths,
        "bout_rate": _bout_rate,
    }
    shown = Shown.of(source)
    charts = []
    for name, make in makers.items():
        figure = FIGURES[name]
        if shown.has(name):
            with suppress(InputError):  # These results hold nothing for it.
                drawing = make(source, points)
                charts.append(Chart(name, figure.title, f"{figure.caption} {drawing.key}", drawing))
    return charts


def animal_chart(result: Result, units: Sequence[Unit]) -> Chart:
    """Return one animal's measures in each of its units, which are numbered as they are listed."""
    places = np.arange(len(units))

    def points(measure: Measure, label: str, style: Style, shift: float = 0) -> Mark:
        estimates = [unit.estimates[measure] for unit in units]
        values = [each.value if each.in_means else np.nan for each in estimates]
        ends = {end: [getattr(each, end) for each in estimates] for end in measure.quantity.column_ends}
        return mark("points", label, style, x=places + shift, y=values, **ends)

    models = result.model_names
    shifts = 0.4 * ((np.arange(len(models)) + 0.5) / len(models) - 0.5)
    looks = zip(models, line_styles(models), shifts, strict=True)
    panels = [
        Panel(
            q.AUC.words,
            [points(Measure(q.AUC, model), model, style, shift) for model, style, shift in looks],
            guide=0.5,
        )
    ]

    followed = [Measure(quantity) for quantity in result.task.followed]
    if not followed:
        followed = [
            weight.measure for weight in units[0].estimates.select(q.WEIGHT, result.task.weights_model)
        ]
    for measure in followed[:MOST_LANES]:
        panels.append(Panel(measure_title(result, measure), [points(measure, "", {"color": INK})], guide=0))

    noun = result.unit_noun
    numbers = [str(place + 1) for place in places]
    drawing = Drawing(noun.capitalize(), (-0.5, len(units) - 0.5), panels, x_names=numbers)
    return Chart(
        f"{noun}s",
        f"Each {noun}",
        "Bars are 95% intervals. The numbers are those of the table below.",
        drawing,
    )


def _roc(source: OneUnit, points: int) -> Drawing:
    lines = as_scored(source, None)
    curves = [roc_points(line, _ROC_POINTS) for line in lines]
    marks = []
    for line, curve in zip(lines, curves, strict=True):
        auc = source.estimates.get(q.AUC, line.name)
        marks.append(
            mark("line", f"{line.name}: AUC {with_limits(*auc.limits)}", line.style, x=curve.fpr, y=curve.tpr)
        )
    key = "Brackets hold 95% intervals."
    if curves[0].is_mean:
        key = f"Each curve is the mean over folds. {key}"
    return Drawing("False-positive rate", (0, 1), [Panel("True-positive rate", marks, (0, 1))], "square", key)


def _psychometric(source: OneUnit, points: int) -> Drawing:
    data = psychometric_curves.by_model([source])
    key = "Points are the data, with 95% intervals; lines are mean held-out predictions."
    return _curves([data], [INK], line_styles(list(data.curves)), key)


def _by_state(source: OneUnit, points: int) -> Drawing:
    model = model_with_states(source.unit)
    states = psychometric_curves.by_state(source, model)
    colours = [state_colour(k) for k in range(len(states))]
    key = f"Points are the data, with 95% intervals; lines are the {model} model's."
    return _curves(states, colours, [{"color": colour} for colour in colours], key)


def _curves(
    sets: Sequence[Psychometric], colours: Sequence[str], styles: Sequence[Style], key: str
) -> Drawing:
    x = sets[0].x
    curves = [named for data in sets for named in data.curves.items()]
    marks = [mark("line", name, style, x=x, y=y) for (name, y), style in zip(curves, styles, strict=True)]
    for data, colour in zip(sets, colours, strict=True):
        marks.append(mark("points", "", {"color": colour}, x=x, y=data.rate, low=data.low, high=data.high))
    panel = Panel("Share of positive outcomes", marks, (0, 1))
    return Drawing(sets[0].predictor, (np.nanmin(x), np.nanmax(x)), [panel], "oblong", key)


def _states(source: OneUnit, points: int) -> Drawing:
    model = model_with_states(source.unit)
    probabilities = source.trials.state_probabilities(model)
    if source.trials.sessions is None:
        probabilities, window = readable(probabilities)
        rows = _smooth_rows(source, points)
    else:  # The reader can choose one session, and then needs every trial.
        window = 1
        rows = _rows(source, points)
    step = len(probabilities) // len(rows)
    if step > window:
        window = step
        probabilities = smoothed(probabilities, window)

    key = f"The {model} model, averaged over {window:,} trials." if window > 1 else f"The {model} model."
    if not Shown.of(source).states_won:
        key += f" {STATES_LOST}"
    stacked = enumerate(probabilities[rows].cumsum(axis=1).T)
    marks = [mark("area", f"state {k + 1}", {"color": state_colour(k)}, y=total) for k, total in stacked]
    return _through_time(source, rows, [Panel("Probability, stacked", marks, (0, 1))], key)


def _paths(source: OneUnit, points: int) -> Drawing:
    paths = weight_paths(source)
    names = [str(path.term) for path in paths]
    styles = line_styles(names)
    rows = _smooth_rows(source, points)
    candidates = range(len(paths)) if len(paths) <= MOST_LANES else most_drifting(source, paths)
    panels = {}
    for k in candidates:
        values = source.trials.values(paths[k])[rows]
        half_band = SDS_IN_95 * source.trials.values(band_of(paths[k]))[rows]
        if np.isfinite(values).any():
            panels[names[k]] = Panel(
                names[k], [mark("line", "", styles[k], y=values, half=half_band)], guide=0
            )
    if not panels:
        raise InputError("No weight was estimated.")

    key = "Bands are 95% intervals."
    absent = [name for name in names if name not in panels]
    if absent:
        why = "drifting less" if len(panels) == MOST_LANES else "having no weight"
        key += f" Not drawn, {why}: {joined(absent)}."
    return _through_time(source, rows, list(panels.values()), key)


def _bout_rate(source: OneUnit, points: int) -> Drawing:
    series = [source.trials.outcomes, *(source.trials.held_out(model) for model in source.models)]
    known = np.isfinite(np.sum(series, axis=0))
    rows = _smooth_rows(source, points)
    lines = zip(
        ["observed", *source.models], series, [{"color": INK}, *line_styles(source.models)], strict=True
    )
    marks = [
        mark("line", name, style, y=moving_mean(values, known, _WINDOW)[rows])
        for name, values, style in lines
    ]
    return _through_time(source, rows, [Panel(f"Rate over {_WINDOW} images", marks, guide=0)], "")


def _engagement(source: OneUnit, points: int) -> Drawing:
    images = source.trials.frame
    if "engaged" not in images:
        raise InputError("These results do not say when the mouse was engaged.")
    rows = _smooth_rows(source, points)

    def on_rows(column: str) -> Floats:
        return images[column].to_numpy(np.float64, na_value=np.nan)[rows]

    idle = 1 - on_rows("engaged")
    shade = mark("shade", "disengaged" if idle.any() else "", {"color": GREY}, y=idle)
    panels = [
        Panel(title, [shade, mark("line", "", {"color": colour}, y=on_rows(column))], guide=0)
        for column, (title, colour) in RATES.items()
    ]
    return _through_time(source, rows, panels, "")._replace(shape="oblong")


def _through_time(source: OneUnit, rows: Ints, panels: Sequence[Panel], key: str) -> Drawing:
    labels = source.trials.sessions
    sessions = []
    if labels is not None:
        sessions = [(cell_text(labels[row]), row) for row in [0, *session_starts(labels).tolist()]]
    n_trials = len(source.trials.frame)
    if len(sessions) > 1:
        key += " Upright lines part the sessions."
    if len(rows) < n_trials:
        key += f" Drawn at {len(rows):,} evenly spaced points."
    return Drawing(source.step_name, (0, n_trials - 1), panels, key=key, sessions=sessions)


def _smooth_rows(source: OneUnit, points: int) -> Ints:
    return _rows(source, min(points // _SMOOTH, _MOST_SMOOTH_POINTS))


def _rows(source: OneUnit, points: int) -> Ints:
    """Return so many evenly spaced rows."""
    n_trials = len(source.trials.frame)
    return np.linspace(0, n_trials - 1, min(max(points, _FEWEST_POINTS), n_trials)).round().astype(np.int64)
