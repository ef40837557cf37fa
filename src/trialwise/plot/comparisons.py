"""Pictures of claims about animals: a difference between groups, and a slope on a number."""

from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from trialwise.analysis.frames import as_numbers
from trialwise.analysis.population import Population, population
from trialwise.analysis.words.study import measure_title
from trialwise.analysis.words.text import is_missing, with_limits
from trialwise.errors import InputError, counted, no_such_column
from trialwise.plot.estimates import draw_animals, draw_means
from trialwise.plot.sources import (
    Results,
    chosen,
    members,
    numbers,
    summary_of,
)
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
)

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
    found, rows = _claims(result, "by", by, design, measure)
    by, measure, design = rows.iloc[0][["by", "measure", "design"]]
    groups = [
        c
        for c in found.cohorts
        if c.by == by and c.level in {*rows["a"], *rows["b"]} and c.design in (design, None)
    ]
    shown = rows.loc[sorted(rows.sort_values("p", kind="stable").index[:_MOST_DIFFERENCES])]
    levels, key = _short_names([str(c.level) for c in groups])
    values = pd.concat([members(c)[0][measure] for c in groups], axis=1).to_numpy(float)
    mean, low, high = numbers([c.estimates[measure][:3] for c in groups]).T
    count = len(groups) + len(shown)

    size = (min(max(5.4, 1.6 + 0.7 * count), 14), 4.3 + 0.15 * len(key))
    ax = axes(ax, size, xlabel=literal(by), ylabel=_title(measure, groups[0].estimates))
    places, colours = np.arange(len(groups)), [style["color"] for style in line_styles(list(levels))]
    x = places - 0.1 + 0.25 * spread(len(values))[:, np.newaxis]
    linked = np.isfinite(values).sum(axis=1) > 1
    draw_animals(ax, x[linked], values[linked])
    for k, label in enumerate(levels.values()):
        ax.plot(x[:, k], values[:, k], color=colours[k], label=label, **dots(len(values)))
    draw_means(ax, places + 0.2, mean, low, high, colours)

    # With its zero at the mean that is taken away, a lone difference stands level with the other mean.
    zero = float(mean[list(levels).index(shown["b"].iloc[-1])])
    difference, lowest, highest = zero + shown[["difference", "low", "high"]].to_numpy(float).T
    draw_means(ax, np.arange(len(groups), count), difference, lowest, highest, INK)
    ax.plot([len(groups) - 0.45, count - 0.4], [zero, zero], **GUIDE)
    ax.axvline(len(groups) - 0.45, color=PALE, linewidth=0.8)
    ax.secondary_yaxis(
        "right", functions=(lambda y: np.subtract(y, zero), lambda y: np.add(y, zero)), ylabel="Difference"
    )
    pairs = [f"{levels[a]} − {levels[b]}" for a, b in zip(shown["a"], shown["b"], strict=True)]
    animals = counted(int(np.isfinite(values).any(axis=1).sum()), "animal")
    label_ticks(ax, [*levels.values(), *pairs])
    notes = [
        f"Points: {animals}{', each joined by a line' * bool(linked.any())}.",
        f"Diamonds: means{', with 95% intervals' * bool(np.isfinite(low).any())}.",
    ]
    if len(rows) == 1:
        notes += _claim("Difference", rows.iloc[0], "difference")
    elif len(shown) < len(rows):
        notes.append(f"These are the clearest {len(shown)} of {len(rows)} differences.")
    note_below(ax, key + notes)
    return ax


def _short_names(levels: list[str]) -> tuple[dict[str, str], list[str]]:
    """Each level's label. Long names, whose differences would be twice as long, become letters with a key."""
    if max(map(len, levels)) <= _LONGEST_LEVEL:
        return {level: literal(level) for level in levels}, []
    letters = dict(zip(levels, ascii_uppercase, strict=False))
    return letters, [f"{letter}: {literal(level, 64)}." for level, letter in letters.items()]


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
    found, rows = _claims(result, "trend", on, design, measure)
    row = rows.iloc[0]
    cohort = next(c for c in found.cohorts if c.by is None and c.design in (row["design"], None))
    units = cohort.units
    points = pd.DataFrame(
        {"x": as_numbers(units[row["trend"]], "on="), "y": units[row["measure"]].to_numpy(float)}
    )
    points["animal"] = units["mouse" if "design" in units or "group" not in units else "group"].to_numpy()
    animals = points.dropna().sort_values("x").groupby("animal")
    means, within = animals[["x", "y"]].mean(), row["within_animals"]
    drawn = points.dropna() if within else means
    if drawn.empty:
        raise InputError(f"No animal has both {row['trend']!r} and {row['measure']!r}.")

    ax = axes(ax, OBLONG, xlabel=literal(row["trend"]), ylabel=_title(row["measure"], cohort.estimates))
    if within:
        draw_animals(ax, *zip(*(own[["x", "y"]].to_numpy().T for _, own in animals), strict=True))
    ax.plot(drawn["x"], drawn["y"], color=BLUE, **dots(len(drawn)))
    centre = means.mean()
    x = np.array([drawn["x"].min(), centre["x"], drawn["x"].max()])
    line, *fan = (centre["y"] + row[key] * (x - centre["x"]) for key in ("slope", "low", "high"))
    ax.fill_between(x, *fan, color=INK, alpha=0.15, linewidth=0)
    ax.plot(x, line, color=INK, linewidth=1.8, label="slope", zorder=3)
    notes = ["Grey lines join an animal's points." if within else "Points: animals."]
    notes += ["Shaded: the slope's 95% interval."] * (not is_missing(row["low"]))
    how = f"{'Mean slope within' if within else 'Slope across'} {counted(row['n'], 'animal')}"
    note_below(ax, [*notes, *_claim(how, row, "slope")])
    return ax


def _claims(
    result: Results, key: str, column: object, design: object, measure: object
) -> tuple[Population, pd.DataFrame]:
    """A population, and its contrasts (`key` is "by") or trends for one column, design and measure."""
    plot, keyword = ("contrast", "by") if key == "by" else ("trend", "on")
    summary = summary_of(result, plot)
    found = result if isinstance(result, Population) else getattr(result, "population", None)

    def table(of: Population) -> pd.DataFrame:
        return of.contrasts if key == "by" else of.trends

    if column is None:
        if not isinstance(found, Population) or table(found).empty:
            raise InputError(f"These results hold no {plot}. Name a column of their summary with {keyword}=.")
        column = table(found)[key].iloc[0]
    if not isinstance(column, str):
        raise InputError(f"{keyword}= must be the name of one column, not {column!r}.")
    if not isinstance(found, Population) or column not in set(table(found)[key]):
        found = population(summary, column) if key == "by" else population(summary, trend=column)
    rows = table(found)[table(found)[key] == column]
    if rows.empty:
        raise InputError(f"There is no {plot} for {column!r}: it needs animals' ids, and values that differ.")
    designs = rows["design"].dropna().unique().tolist()
    if design is not None or len(designs) > 1:
        rows = rows[rows["design"] == chosen(design, designs, "design")]
    if measure is None:
        order = rows.assign(blank=rows["difference" if key == "by" else "slope"].isna())
        measure = order.sort_values(["blank", "main", "p"], ascending=[True, False, True])["measure"].iloc[0]
    if not isinstance(measure, str) or measure not in set(rows["measure"]):
        raise InputError(no_such_column(str(measure), rows["measure"].unique()))
    return found, rows[rows["measure"] == measure]


def _claim(what: str, row: pd.Series, key: str) -> list[str]:
    text = with_limits(row[key], row["low"], row["high"], "+#.3g").replace("-", "−")
    return [
        f"{what}: {text}.",
        *[f"Adjusted p = {row['p_adjusted']:.2g}."] * (not is_missing(row["p_adjusted"])),
    ]


def _title(measure: str, known: Any) -> str:
    title = measure_title(measure, known).removeprefix("the ").partition(" (how")[0]
    return literal(title if title.startswith("d'") else title[0].upper() + title[1:], 48)
