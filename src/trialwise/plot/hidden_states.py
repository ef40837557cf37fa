"""Pictures of a model with hidden states: when each holds, its weights, and the moves between them."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from trialwise.analysis.measures import models_in, verdict_suffix
from trialwise.analysis.population import Cohort
from trialwise.arrays import Floats
from trialwise.errors import InputError, listing
from trialwise.labels import cell_text
from trialwise.plot.estimates import (
    Estimates,
    across_words,
    clearest,
    draw_marks,
    from_cohort,
    from_weights,
    interval_words,
    row_axes,
)
from trialwise.plot.paths import session_starts
from trialwise.plot.sources import (
    Results,
    Unit,
    animal_codes,
    chosen,
    cohort_of,
    every_unit,
    is_results,
    is_several,
    members,
    models_with,
    numbers,
    one_unit,
    step_name,
    why_absent,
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
    own = one_unit(result, unit, "states")
    model = model_with_states(own, model)
    probabilities = state_probabilities(own, model)
    rows, label = _session_rows(own, probabilities, session)
    where = "" if label is None else f" in session {literal(label)}"
    ax = axes(ax, WIDE, xlabel=step_name(own) + where, ylabel="Probability of the state")
    shown, window = readable(probabilities[rows])
    for k, values in enumerate(shown.T):
        keep = series_points(values, stretches=400)
        ax.plot(keep, values[keep], color=state_colour(k), linewidth=1.4, label=f"state {k + 1}")
    ax.margins(x=0)
    probability_axis(ax)
    legend_over_data(ax, list(ax.lines))
    notes = [_of_model(model)]
    if session is None and len(rows) < len(probabilities):
        notes.append("This session's mix of states is the most typical.")
    if window > 1:
        notes.append(
            f"States switch too fast to see, so each line is a mean over {window} {step_name(own).lower()}s."
        )
    note_below(ax, notes)
    return ax


def readable(probabilities: Floats) -> tuple[Floats, int]:
    """The (T, S) probabilities or, where they would be a smear, their moving means; and the means' width."""
    switches = np.count_nonzero(np.diff(probabilities.argmax(axis=1)))
    if switches <= _MOST_SWITCHES:
        return probabilities, 1
    window, every = len(probabilities) // 50 * 2 + 3, np.ones(len(probabilities), bool)
    return np.column_stack([moving_mean(values, every, window) for values in probabilities.T]), window


def _session_rows(own: Unit, probabilities: Floats, session: object) -> tuple[Any, str | None]:
    if own.sessions is None:
        if session is not None:
            raise InputError("These rows have no sessions, so leave out session=.")
        return np.arange(len(probabilities)), None
    parts = np.split(np.arange(len(probabilities)), session_starts(own.sessions))
    labels = [cell_text(label) for label in pd.Series(own.sessions).iloc[[rows[0] for rows in parts]]]
    if session is None:
        overall = probabilities.mean(axis=0)
        index = int(np.argmin([np.abs(probabilities[rows].mean(axis=0) - overall).sum() for rows in parts]))
    elif isinstance(session, Hashable) and cell_text(session) in labels:
        index = labels.index(cell_text(session))
    else:
        raise InputError(f"There is no session {session!r}. The sessions are {listing(labels)}.")
    return parts[index], labels[index]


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
    if not is_several(result, unit):
        own = one_unit(result, unit, "state_weights")
        return draw_state_weights(own, model_with_states(own, model), None, ax)
    cohort = cohort_of(result, "state_weights")
    model, known = _shared_model(cohort, model), cohort.estimates
    found, shares = list[Estimates](), list[float]()
    while f"{(state := f'{model}_state_{len(found) + 1}')}_occupancy" in known:
        prefix = f"{state}_weight_"
        found.append(from_cohort(cohort, {m.removeprefix(prefix): m for m in known if m.startswith(prefix)}))
        shares.append(known[f"{state}_occupancy"].mean)
    ax = _draw_by_state(found, shares, "Weight", "never estimated", ax)
    note_below(ax, [_of_model(model, ", its states matched across animals"), *across_words(cohort, found[0])])
    return ax


def draw_state_weights(own: Unit, model: str, names: Sequence[str] | None, ax: Axes | None) -> Axes:
    tables = own.tables[model]
    every, numbered = from_weights(tables["weights"]), np.array(tables["weights"]["state"])
    found = [every.take(np.flatnonzero(numbered == state)) for state in tables["states"]["state"]]
    found = [part._replace(names=names or part.names) for part in found]
    ax = _draw_by_state(
        found, tables["states"]["occupancy"], f"Weight{interval_words(every)}", why_absent(own), ax
    )
    note_below(ax, [_of_model(model)])
    return ax


def _draw_by_state(
    found: list[Estimates], shares: Sequence[float], xlabel: str, absent: str, ax: Axes | None
) -> Axes:
    kept, height = clearest(found[0]), 0.75 / len(found)
    names = found[0].take(kept).names
    row_height = len(found) * (0.14 if found[0].points is None else 0.22) + 0.1 + 0.5 / len(kept)
    ax = row_axes(ax, names, xlabel, row_height, len(found[0].names))
    for k, part in enumerate(found):
        rows = np.arange(len(kept)) + (k - (len(found) - 1) / 2) * height
        draw_marks(ax, part.take(kept), rows, [state_colour(k)] * len(kept), 0.7 * height)
    for row in np.flatnonzero(np.isnan(found[0].value[kept])).tolist():
        ax.annotate(
            absent, (0, row), (5, 0), textcoords="offset points", va="center", size="small", color=GREY
        )
    for row in range(1, len(kept)):
        ax.axhline(row - 0.5, color="#e5e5e5", linewidth=0.6, zorder=0)
    keys = [swatch(state_colour(k), f"state {k + 1} ({share:.0%})") for k, share in enumerate(shares)]
    legend_over_data(ax, keys)
    return ax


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
    if is_several(result, unit):
        if not is_results(result):
            raise wrong_kind("transitions", result)
        cohort = cohort_of(result, "transitions")
        model, over = (
            _shared_model(cohort, model),
            f": the mean of {members(cohort)[1]}, their states matched",
        )
        matrix = _mean_transitions(result, model)
    else:
        own = one_unit(result, unit, "transitions")
        model, over = model_with_states(own, model), ""
        moves = pd.DataFrame(own.tables[model]["transitions"])
        matrix = moves.pivot(index="state", columns="to_state", values="probability").to_numpy(float)

    side = 2.4 + 0.5 * len(matrix)
    ax = axes(ax, (side, side + 0.2), xlabel="State on the next trial", ylabel="State")
    # Staying is far likelier than moving, so a linear shade would show the diagonal alone.
    shades = np.sqrt(matrix)
    edges = np.arange(len(matrix) + 1) + 0.5
    ax.pcolormesh(edges, edges, shades, cmap="Blues", vmin=0, vmax=1.15, edgecolors="white", linewidth=1)
    for (row, column), value in np.ndenumerate(matrix):
        colour = "white" if shades[row, column] > 0.7 else INK
        ax.text(column + 1, row + 1, f"{value:.3f}", ha="center", va="center", color=colour, size="small")
    ticks = range(1, len(matrix) + 1)
    ax.set(xticks=ticks, yticks=ticks, ylim=edges[[-1, 0]])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    note_below(ax, [_of_model(model, over)])
    return ax


def _mean_transitions(result: Results, model: str) -> Floats:
    """Each animal counts once, however many units it has."""
    units = zip(every_unit(result, None, "transitions"), animal_codes(result, None), strict=True)
    moves = pd.concat(pd.DataFrame(own.tables[model]["transitions"]).assign(animal=k) for own, k in units)
    ends = ["matched_state", "matched_to_state"]
    by_animal = moves.groupby([*ends, "animal"])["probability"].mean()
    return by_animal.groupby(level=ends).mean().unstack().to_numpy(float)


def model_with_states(own: Unit, model: object) -> str:
    return _preferred(models_with(own, "states"), model, own.row.get("best_model"), own.row)


def _shared_model(cohort: Cohort, model: object) -> str:
    means = {name: mean.mean for name, mean in cohort.estimates.items()}
    options = [name for name in models_in(means) if f"{name}_state_1_occupancy" in means]
    return _preferred(options, model, cohort.verdict.best if cohort.verdict else None, means)


def _preferred(options: list[str], model: object, best: object, scores: dict[str, Any]) -> str:
    if not options:
        raise InputError("No model here has states. Fit one with models='switching'.")
    if model is None and best not in options:
        bits = numbers([scores.get(f"{name}_bits{verdict_suffix(scores)}") for name in options])
        best = options[int(np.nan_to_num(bits, nan=-np.inf).argmax())]
    return chosen(best if model is None else model, options, "model")


def state_probabilities(own: Unit, model: str) -> Floats:
    return own.trials[[f"{model}_state_{n}" for n in own.tables[model]["states"]["state"]]].to_numpy(float)


def _of_model(model: str, more: str = "") -> str:
    return f"The {literal(model)} model{more}."
