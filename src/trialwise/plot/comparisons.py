"""Pictures of claims about animals: a difference between groups, and a slope on a number."""

import math
from collections.abc import Sequence
from string import ascii_uppercase

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from trialwise.analysis.cohorts import Values
from trialwise.analysis.population import narrowed, numbers_in
from trialwise.errors import InputError, counted, no_such_column
from trialwise.estimates.measures import Measure, Measurement
from trialwise.exports.summary import Summary
from trialwise.exports.summary_reading import read_summary
from trialwise.plot.rows import Rows, draw_animals, draw_means, estimate_rows
from trialwise.plot.sources import Results, chosen, result_in
from trialwise.plot.style import (
    BLUE,
    GUIDE,
    INK,
    OBLONG,
    PALE,
    axes,
    dots,
    label_ticks,
    line_styles,
    literal,
    note_below,
    spread,
    with_minus_signs,
)
from trialwise.results.population import Claims, Contrast, Test, Trend
from trialwise.results.result import Result
from trialwise.text import capitalised, with_limits
from trialwise.words.groups import p_order
from trialwise.words.names import measure_title

_MOST_DIFFERENCES = 6
_LONGEST_LEVEL = 14


def contrast(
    result: Results,
    measure: str | None = None,
    *,
    by: str | None = None,
    design: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a measure for each animal of each group, the groups' means, and their differences, with intervals.

    Lines join an animal that is in several groups. Differences are on the same scale, read on the right.
    Of more than six, the clearest are drawn.

    Parameters
    ----------
    result
        From `fit_table`, `analyze_study` or `load_results`; a `Population`; or a summary.
    measure
        A column of the summary. By default the main measure that differs most clearly.
    by
        The column that holds the groups. By default the first that the results were grouped by.
    design
        "paper" or "course", for a licking study that has both.
    ax
        Where to draw. By default a new figure.

    Examples
    --------
    >>> import pandas as pd, trialwise as tw
    >>> summary = pd.DataFrame({"group": [*"abcdef"], "genotype": ["ko"] * 3 + ["wt"] * 3, "status": "ok"})
    >>> summary["hit_rate"] = [0.5, 0.6, 0.55, 0.8, 0.7, 0.9]
    >>> [label.get_text() for label in tw.plot.contrast(summary, by="genotype").get_xticklabels()]
    ['ko', 'wt', 'ko − wt']
    """
    whole = result_in(result, "contrast", labels=[by] if isinstance(by, str) else [])
    by = _column(by, [each.by for each in _claims(whole).contrasts], "contrast", "by")
    if not any(each.by == by for each in _claims(whole).contrasts):
        whole = _with_label(whole, by)
        whole = narrowed(whole, whole.analysed, by=[by])
    of_column = [each for each in _claims(whole).contrasts if each.by == by]
    return draw_contrast(whole, _of_one_measure(whole, of_column, by, design, measure, "contrast"), ax)


def trend(
    result: Results,
    measure: str | None = None,
    *,
    on: str | None = None,
    design: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a measure against a number, such as days of training, with its slope and the slope's 95% interval.

    `on` is the column of numbers, by default the results' first `trend`. The rest is as for `contrast`.

    Examples
    --------
    >>> import pandas as pd, trialwise as tw
    >>> summary = pd.DataFrame({"group": [*"abcd"], "age": [1, 2, 3, 4], "status": "ok"})
    >>> tw.plot.trend(summary.assign(hit_rate=[0.5, 0.7, 0.7, 0.9]), on="age").get_ylabel()
    'Hit rate'
    """
    whole = result_in(result, "trend", labels=[on] if isinstance(on, str) else [])
    on = _column(on, [each.on for each in _claims(whole).trends], "trend", "on")
    if not any(each.on == on for each in _claims(whole).trends):
        whole = _with_label(whole, on)
        whole = narrowed(whole, whole.analysed, trend=[on])
    of_column = [each for each in _claims(whole).trends if each.on == on]
    return draw_trend(whole, _of_one_measure(whole, of_column, on, design, measure, "trend"), ax)


def draw_contrast(result: Result, contrasts: Sequence[Contrast], ax: Axes | None) -> Axes:
    """Draw the contrasts of one measure between the levels of one column."""
    first = contrasts[0]
    measure = first.difference.measure
    compared = {level for each in contrasts for level in (each.a, each.b)}
    groups = [
        each for each in _claims(result).of_design(first.design).levels(first.by) if each.level in compared
    ]
    clearest = sorted(contrasts, key=lambda each: p_order(each.difference))[:_MOST_DIFFERENCES]
    drawn = [each for each in contrasts if each in clearest]
    labels, key = _short_names([str(group.level) for group in groups])
    n_places = len(groups) + len(drawn)
    size = (min(max(5.4, 1.6 + 0.7 * n_places), 14), 4.3 + 0.15 * len(key))
    ax = axes(ax, size, xlabel=literal(first.by), ylabel=_title(result, measure))

    by_level = [pd.Series(group.members[measure], group.animals) for group in groups]
    values = pd.concat(by_level, axis=1).to_numpy(float)
    places = np.arange(len(groups))
    colours = [style["color"] for style in line_styles(list(labels))]
    x = places - 0.1 + 0.25 * spread(len(values))[:, np.newaxis]
    in_several = np.isfinite(values).sum(axis=1) > 1
    draw_animals(ax, x[in_several], values[in_several])
    for k, label in enumerate(labels.values()):
        ax.plot(x[:, k], values[:, k], color=colours[k], label=label, **dots(len(values)))
    means = estimate_rows({str(group.level): group.estimates[measure] for group in groups})
    draw_means(ax, places + 0.2, means, colours)

    # With its zero at the mean that is taken away, a lone difference stands level with the other mean.
    zero = float(means.value[means.names.index(drawn[-1].b)])
    _draw_differences(ax, drawn, len(groups), zero)
    label_ticks(ax, [*labels.values(), *(f"{labels[each.a]} − {labels[each.b]}" for each in drawn)])

    animals = counted(int(np.isfinite(values).any(axis=1).sum()), "animal")
    notes = [
        f"Points: {animals}, each joined by a line." if in_several.any() else f"Points: {animals}.",
        "Diamonds: means, with 95% intervals." if means.has_intervals else "Diamonds: means.",
    ]
    if len(contrasts) == 1:
        notes += _test_sentences("Difference", first.difference)
    elif len(drawn) < len(contrasts):
        notes.append(f"These are the clearest {len(drawn)} of {len(contrasts)} differences.")
    note_below(ax, key + notes)
    return ax


def draw_trend(result: Result, trends: Sequence[Trend], ax: Axes | None) -> Axes:
    """Draw the trend of one measure on one column, of which there is just one."""
    (line,) = trends
    slope = line.slope
    units = [unit for unit in result.analysed if unit.design == line.design]
    values = Values.of(units)
    points = pd.DataFrame(
        {
            "x": numbers_in(result, units, line.on, "on="),
            "y": values.table[:, values.measures.index(slope.measure)],
            "animal": [unit.animal for unit in units],
        }
    ).dropna()
    if points.empty:
        raise InputError(f"No animal has both {line.on!r} and {Summary(result).names[slope.measure]!r}.")
    by_animal = points.sort_values("x").groupby("animal")
    means = by_animal[["x", "y"]].mean()
    drawn = points if line.within_animals else means

    ax = axes(ax, OBLONG, xlabel=literal(line.on), ylabel=_title(result, slope.measure))
    if line.within_animals:
        draw_animals(
            ax,
            [rows["x"].to_numpy() for _, rows in by_animal],
            [rows["y"].to_numpy() for _, rows in by_animal],
        )
    ax.plot(drawn["x"], drawn["y"], color=BLUE, **dots(len(drawn)))
    centre = means.mean()
    x = np.array([drawn["x"].min(), centre["x"], drawn["x"].max()])
    fitted, shallowest, steepest = (centre["y"] + each * (x - centre["x"]) for each in slope.limits)
    ax.fill_between(x, shallowest, steepest, color=INK, alpha=0.15, linewidth=0)
    ax.plot(x, fitted, color=INK, linewidth=1.8, label="slope", zorder=3)

    notes = ["Grey lines join an animal's points." if line.within_animals else "Points: animals."]
    if slope.has_interval:
        notes.append("Shaded: the slope's 95% interval.")
    kind = "Mean slope within" if line.within_animals else "Slope across"
    note_below(ax, [*notes, *_test_sentences(f"{kind} {counted(slope.n_animals or 0, 'animal')}", slope)])
    return ax


def _draw_differences(ax: Axes, contrasts: Sequence[Contrast], first_place: int, zero: float) -> None:
    """Draw differences to the right of the groups, on an axis of their own that has its 0 at `zero`."""
    value, low, high = zero + np.array([each.difference.limits for each in contrasts]).T
    end = first_place + len(contrasts)
    draw_means(ax, np.arange(first_place, end), Rows([], value, low, high), INK)
    ax.plot([first_place - 0.45, end - 0.4], [zero, zero], **GUIDE)
    ax.axvline(first_place - 0.45, color=PALE, linewidth=0.8)
    ax.secondary_yaxis(
        "right", functions=(lambda y: np.subtract(y, zero), lambda y: np.add(y, zero)), ylabel="Difference"
    )


def _claims(result: Result) -> Claims:
    return result.claims or Claims()


def _column(asked: object, tested: list[str], plot: str, keyword: str) -> str:
    """Return the column that was asked for, or else the first that was tested."""
    if asked is None:
        if not tested:
            raise InputError(f"These results hold no {plot}. Name a column of their summary with {keyword}=.")
        return tested[0]
    if not isinstance(asked, str):
        raise InputError(f"{keyword}= must be the name of one column, not {asked!r}.")
    return asked


def _with_label(result: Result, column: str) -> Result:
    """Return a result whose units have this label, which may be any column of its summary."""
    if any(column in unit.labels for unit in result.analysed):
        return result
    summary = Summary(result).to_frame()
    if column not in summary:
        raise InputError(no_such_column(column, summary.columns))
    return read_summary(summary, result.task, [column])


def _of_one_measure(
    result: Result, tests: list[Test], column: str, design: object, measure: object, plot: str
) -> list[Test]:
    """Return the tests of one design and one measure, by default the main one that is clearest."""
    if not tests:
        raise InputError(f"There is no {plot} for {column!r}: it needs animals' ids, and values that differ.")
    designs = [name for name in dict.fromkeys(test.design for test in tests) if name is not None]
    if design is not None or len(designs) > 1:
        design = chosen(design, designs, "design")
        tests = [test for test in tests if test.design == design]

    names = Summary(result).names
    tested = {names[test.estimate.measure]: test.estimate.measure for test in tests}
    if measure is None:
        clearest = min(
            tests, key=lambda test: (not test.estimate.is_known, not test.main, p_order(test.estimate))
        )
        wanted = clearest.estimate.measure
    elif isinstance(measure, str) and measure in tested:
        wanted = tested[measure]
    else:
        raise InputError(no_such_column(str(measure), tested))
    return [test for test in tests if test.estimate.measure == wanted]


def _short_names(levels: list[str]) -> tuple[dict[str, str], list[str]]:
    """Return each level's label. Long names become letters with a key, since a difference holds two."""
    if max(map(len, levels)) <= _LONGEST_LEVEL:
        return {level: literal(level) for level in levels}, []
    letters = dict(zip(levels, ascii_uppercase, strict=False))
    return letters, [f"{letter}: {literal(level, 64)}." for level, letter in letters.items()]


def _test_sentences(what: str, test: Measurement) -> list[str]:
    sentences = [f"{what}: {with_minus_signs(with_limits(*test.limits, '+#.3g'))}."]
    if not math.isnan(test.p_adjusted):
        sentences.append(f"Adjusted p = {test.p_adjusted:.2g}.")
    return sentences


def _title(result: Result, measure: Measure) -> str:
    """Return an axis's label. A symbol, which needs a gloss, keeps its case."""
    title = measure_title(result, measure)
    return literal(title if measure.quantity.gloss else capitalised(title), 48)
