"""How the outcome depends on one predictor: in the data, in each model, and in each state."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from trialwise.errors import InputError, counted
from trialwise.estimates import quantities as q
from trialwise.frames import as_list
from trialwise.plot import psychometric_curves
from trialwise.plot.hidden_states import model_with_states
from trialwise.plot.psychometric_curves import Psychometric
from trialwise.plot.sources import Results, animal_codes, chosen, every_unit, one_unit
from trialwise.plot.style import (
    INK,
    Style,
    axes,
    legend,
    line_styles,
    literal,
    note_below,
    probability_axis,
    state_colour,
)


def psychometric(
    result: Results,
    x: str | ArrayLike | None = None,
    *,
    unit: str | None = None,
    models: str | Sequence[str] | None = None,
    by_state: bool | str = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the share of positive outcomes against a predictor, with 95% intervals, and each model's curve.

    A curve is the model's mean prediction for the same trials, so the other predictors are as they were in
    the data. Predictions are held out, except those of a bare `Fit` and those by state. Intervals are over
    animals; for one animal they are Wilson's, widened where its sessions disagree.

    Parameters
    ----------
    result
        A `Fit`, or the result of `fit_table` or `load_results`.
    x
        A column of the design or, for one unit, a value for each of its rows. By default the column that
        goes most with the outcome, among those of over three values if any. Over 15 values are binned.
    unit
        The animal to draw. By default the mean over animals.
    models
        Those to draw. By default all.
    by_state
        True, or the name of a model with states, for a curve a state. Each trial counts towards a state by
        its probability of being in it.
    ax
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import numpy as np, pandas as pd, trialwise as tw
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"bias": 1.0, "contrast": rng.choice([-1, -0.25, 0, 0.25, 1], 500)})
    >>> fit = tw.LapseModel().fit(X, rng.logistic(4 * X["contrast"]) > 0)
    >>> tw.plot.psychometric(fit).get_xlabel()
    'contrast'
    """
    if not isinstance(by_state, bool | np.bool_ | str):
        raise InputError(f"by_state must be True, False or a model's name, not {by_state!r}.")
    if by_state:
        if models is not None:
            raise InputError("A curve for each state is of one model. Name it with by_state=, not models=.")
        source = one_unit(result, unit, "psychometric by state")
        model = model_with_states(source.unit, by_state if isinstance(by_state, str) else None)
        states = psychometric_curves.by_state(source, model, x)
        colours = [state_colour(k) for k in range(len(states))]
        lines = f"the {literal(model)} model, with trials weighted by state"
        return _draw(states, colours, [{"color": colour} for colour in colours], "the data", lines, ax)

    units = list(every_unit(result, unit, "psychometric"))
    first = units[0]
    if len(units) > 1 and not first.trials.measures(q.PREDICTOR):
        task = first.result.task
        raise InputError(
            f"For {task.name}, choose a {task.unit_noun} with unit=, and pass x with a value for each "
            f"{task.trial_noun}."
        )
    animals = animal_codes(result, unit)
    names = [chosen(model, first.models, "models") for model in as_list(models)]
    data = psychometric_curves.by_model(units, x, names, animals)
    points = f"the mean of {counted(len(set(animals)), 'animal')}" if len(units) > 1 else "the data"
    lines = f"mean {'fitted' if first.is_bare_fit else 'held-out'} predictions for the same trials"
    return _draw([data], [INK], line_styles(list(data.curves)), points, lines, ax)


def _draw(
    sets: Sequence[Psychometric],
    colours: Sequence[str],
    styles: Sequence[Style],
    points: str,
    lines: str,
    ax: Axes | None,
) -> Axes:
    """Draw each set's points in its colour and each curve in its style. `points` and `lines` name them."""
    first = sets[0]
    ax = axes(ax, (5.2, 4.4), xlabel=literal(first.predictor, 60), ylabel="Share of positive outcomes")
    probability_axis(ax)
    ax.locator_params("x", nbins=5)
    handles: list[Artist] = []
    curves = [named for data in sets for named in data.curves.items()]
    for (name, curve), style in zip(curves, styles, strict=True):
        handles += ax.plot(first.x, curve, label=literal(name), linewidth=1.4, **style)
    for data, colour in zip(sets, colours, strict=True):
        ax.vlines(data.x, data.low, data.high, color=colour, linewidth=1, zorder=3, label="intervals")
        ax.plot(data.x, data.rate, "o", color=colour, markersize=4, zorder=4, label="data")

    if first.binned:
        points += " in bins"
    if np.isfinite(first.low).any():
        points += ", with 95% intervals"
    notes = [f"Points: {points}.", f"Lines: {lines}."]
    if first.left_out:
        notes.append(f"Left out: {counted(first.left_out, 'value')} that most animals lack.")
    note_below(ax, notes)
    legend(ax, handles, loc="best")
    return ax
