"""Pictures of a model with hidden states: when each holds, its weights, and the moves between them."""

import math
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError, listing
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates
from trialwise.labels import cell_text
from trialwise.plot.paths import session_starts
from trialwise.plot.rows import Rows, clearest, draw_marks, mean_key, mean_rows, row_axes, weight_rows
from trialwise.plot.sources import (
    Across,
    OneUnit,
    Results,
    across,
    chosen,
    has_trials,
    is_several,
    one_unit,
    wrong_kind,
)
from trialwise.plot.style import (
    GREY,
    INK,
    WIDE,
    axes,
    legend_over_data,
    literal,
    note_below,
    probability_axis,
    state_colour,
    swatch,
)
from trialwise.plot.thinning import moving_mean, series_points
from trialwise.results.population import Subject

_MOST_SWITCHES = 40


def states(
    result: Results,
    *,
    unit: str | None = None,
    model: str | None = None,
    session: object = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the probability of each state through a session, given all the data.

    Where the likeliest state changes over 40 times, the lines are moving means, and the figure says so.

    Parameters
    ----------
    result
        A `Fit` with states, or the result of `fit_table`, `analyze` or `load_results`.
    unit
        The animal or licking session to draw, where there are several.
    model
        One with states, such as "switching_3". By default the best, or else that with most held-out bits.
    session
        A session's label; those of a bare `Fit` count from 1. By default, the one whose shares of the states
        are nearest the animal's overall.
    ax
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import numpy as np, trialwise as tw
    >>> y = np.random.default_rng(0).random(600) < np.repeat([0.1, 0.9, 0.1], 200)
    >>> ax = tw.plot.states(tw.SwitchingModel(n_states=2).fit(np.ones((600, 1)), y))
    >>> [line.get_label() for line in ax.lines]
    ['state 1', 'state 2']
    """
    source = one_unit(result, unit, "states")
    model = model_with_states(source.unit, model)
    probabilities = source.trials.state_probabilities(model)
    rows, label = _session_rows(source, probabilities, session)
    where = "" if label is None else f" in session {literal(label)}"
    ax = axes(ax, WIDE, xlabel=source.step_name + where, ylabel="Probability of the state")
    lines, window = readable(probabilities[rows])
    for k, values in enumerate(lines.T):
        keep = series_points(values, stretches=400)
        ax.plot(keep, values[keep], color=state_colour(k), linewidth=1.4, label=f"state {k + 1}")
    ax.margins(x=0)
    probability_axis(ax)
    legend_over_data(ax, list(ax.lines))

    notes = [_of_model(model)]
    if session is None and len(rows) < len(probabilities):
        notes.append("This session's mix of states is the most typical.")
    if window > 1:
        noun = source.result.task.trial_noun
        notes.append(f"States switch too fast to see, so each line is a mean over {window} {noun}s.")
    note_below(ax, notes)
    return ax


def state_weights(
    result: Results, *, unit: str | None = None, model: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each state's weights with their 95% intervals, and in the legend its share of the trials.

    The arguments are those of `states`. Several animals are drawn with their mean, their states matched.

    Examples
    --------
    >>> import numpy as np, trialwise as tw
    >>> y = np.random.default_rng(0).random(600) < np.repeat([0.1, 0.9, 0.1], 200)
    >>> ax = tw.plot.state_weights(tw.SwitchingModel(n_states=2).fit(np.ones((600, 1)), y))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['state 1 (66%)', 'state 2 (34%)']
    """
    if is_several(result, unit):
        animals = across(result, "state_weights")
        return draw_mean_state_weights(animals, model_with_states(animals.cohort, model), ax)
    source = one_unit(result, unit, "state_weights")
    return draw_state_weights(source, model_with_states(source.unit, model), None, ax)


def transitions(
    result: Results, *, unit: str | None = None, model: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the probability of moving from each state to each other on the next trial.

    The arguments are those of `states`. Of several animals, this is the mean, their states matched.

    Examples
    --------
    >>> import numpy as np, trialwise as tw
    >>> y = np.random.default_rng(0).random(600) < np.repeat([0.1, 0.9, 0.1], 200)
    >>> ax = tw.plot.transitions(tw.SwitchingModel(n_states=2).fit(np.ones((600, 1)), y))
    >>> [text.get_text() for text in ax.texts[:2]]
    ['0.995', '0.005']
    """
    subject: Subject
    if is_several(result, unit):
        if not has_trials(result):  # A summary has no transitions.
            raise wrong_kind("transitions", result)
        animals = across(result, "transitions")
        subject = animals.cohort
        whose = f": the mean of {animals.members}, their states matched"
    else:
        subject = one_unit(result, unit, "transitions").unit
        whose = ""
    model = model_with_states(subject, model)
    n_states = len(subject.estimates.select(q.OCCUPANCY, model))
    matrix = np.reshape(
        [move.value for move in subject.estimates.select(q.TRANSITION, model)], (n_states, n_states)
    )

    side = 2.4 + 0.5 * n_states
    ax = axes(ax, (side, side + 0.2), xlabel="State on the next trial", ylabel="State")
    shades = np.sqrt(matrix)  # Staying is far likelier than moving, so a linear shade would show only that.
    edges = np.arange(n_states + 1) + 0.5
    ax.pcolormesh(edges, edges, shades, cmap="Blues", vmin=0, vmax=1.15, edgecolors="white", linewidth=1)
    for (row, column), value in np.ndenumerate(matrix):
        colour = "white" if shades[row, column] > 0.7 else INK
        ax.text(column + 1, row + 1, f"{value:.3f}", ha="center", va="center", color=colour, size="small")
    ticks = range(1, n_states + 1)
    ax.set(xticks=ticks, yticks=ticks, ylim=edges[[-1, 0]])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    note_below(ax, [_of_model(model, whose)])
    return ax


def model_with_states(subject: Subject, asked: object = None) -> str:
    """Return the model that was asked for, or else the best, or else the one with states and most bits."""
    options = subject.estimates.models_with(q.OCCUPANCY)
    if not options:
        raise InputError("No model here has states. Fit one with models='switching'.")
    if asked is not None:
        return chosen(asked, options, "model")
    if subject.best_model is not None and subject.best_model in options:
        return subject.best_model

    def bits(model: str) -> float:
        held_out = subject.estimates.get(q.BITS, model, split=subject.verdict_split)
        return held_out.value if held_out.is_known else -math.inf

    return max(options, key=bits)


def readable(probabilities: Floats) -> tuple[Floats, int]:
    """Return the (T, S) probabilities, or moving means where they would smear; and the means' width."""
    n_switches = np.count_nonzero(np.diff(probabilities.argmax(axis=1)))
    if n_switches <= _MOST_SWITCHES:
        return probabilities, 1
    window = len(probabilities) // 50 * 2 + 3
    return smoothed(probabilities, window), window


def smoothed(probabilities: Floats, window: int) -> Floats:
    every_row = np.ones(len(probabilities), np.bool_)
    return np.column_stack([moving_mean(values, every_row, window) for values in probabilities.T])


def draw_state_weights(source: OneUnit, model: str, names: Sequence[str] | None, ax: Axes | None) -> Axes:
    shares = _shares(source.estimates, model)
    by_state = [weight_rows(source.estimates.by_term(q.WEIGHT, model, state)) for state in shares]
    if names is not None:
        by_state = [rows._replace(names=names) for rows in by_state]
    xlabel = f"Weight{by_state[0].interval_words}"
    ax = _draw_by_state(by_state, shares, xlabel, source.result.task.absent_weight, ax)
    note_below(ax, [_of_model(model)])
    return ax


def draw_mean_state_weights(source: Across, model: str, ax: Axes | None) -> Axes:
    cohort = source.cohort
    shares = _shares(cohort.estimates, model)
    by_state = [mean_rows(cohort, cohort.estimates.by_term(q.WEIGHT, model, state)) for state in shares]
    ax = _draw_by_state(by_state, shares, "Weight", "never estimated", ax)
    note_below(ax, [_of_model(model, ", its states matched across animals"), *mean_key(source, by_state[0])])
    return ax


def _shares(estimates: Estimates, model: str) -> dict[int | None, float]:
    """Return each state's share of the trials, by its number."""
    return {occupancy.measure.state: occupancy.value for occupancy in estimates.select(q.OCCUPANCY, model)}


def _draw_by_state(
    by_state: list[Rows], shares: dict[int | None, float], xlabel: str, absent: str, ax: Axes | None
) -> Axes:
    first = by_state[0]
    kept = clearest(first)
    n_states = len(by_state)
    row_height = n_states * (0.14 if first.points is None else 0.22) + 0.1 + 0.5 / len(kept)
    ax = row_axes(ax, first.take(kept).names, xlabel, row_height, len(first.names))
    height = 0.75 / n_states
    for k, rows in enumerate(by_state):
        places: Floats = np.arange(len(kept), dtype=np.float64) + (k - (n_states - 1) / 2) * height
        draw_marks(ax, rows.take(kept), places, [state_colour(k)] * len(kept), 0.7 * height)
    for row in np.flatnonzero(np.isnan(first.value[kept])).tolist():
        ax.annotate(
            absent, (0, row), (5, 0), textcoords="offset points", va="center", size="small", color=GREY
        )
    for row in range(1, len(kept)):
        ax.axhline(row - 0.5, color="#e5e5e5", linewidth=0.6, zorder=0)
    keys = [
        swatch(state_colour(k), f"state {state} ({share:.0%})")
        for k, (state, share) in enumerate(shares.items())
    ]
    legend_over_data(ax, keys)
    return ax


def _session_rows(source: OneUnit, probabilities: Floats, session: object) -> tuple[Ints, str | None]:
    """Return the rows of a session, by default the most typical, and its label."""
    sessions = source.trials.sessions
    every_row = np.arange(len(probabilities))
    if sessions is None:
        if session is not None:
            raise InputError("These rows have no sessions, so leave out session=.")
        return every_row, None
    rows_of_each = np.split(every_row, session_starts(sessions))
    labels = [cell_text(label) for label in pd.Series(sessions).iloc[[rows[0] for rows in rows_of_each]]]
    if session is None:
        overall = probabilities.mean(axis=0)
        index = int(
            np.argmin([np.abs(probabilities[rows].mean(axis=0) - overall).sum() for rows in rows_of_each])
        )
    elif isinstance(session, Hashable) and cell_text(session) in labels:
        index = labels.index(cell_text(session))
    else:
        raise InputError(f"There is no session {session!r}. The sessions are {listing(labels)}.")
    return rows_of_each[index], labels[index]


def _of_model(model: str, more: str = "") -> str:
    return f"The {literal(model)} model{more}."
