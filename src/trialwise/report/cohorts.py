"""The sections about one unit or a cohort of them, whichever the task."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from trialwise import plot
from trialwise.analysis.population import Cohort, Population
from trialwise.analysis.record import UnitRecord
from trialwise.analysis.words.licking import split_table, strategy_table, which_strategy
from trialwise.analysis.words.study import (
    claim_tables,
    cohort_answers,
    level_table,
    lost_bits_table,
    main_rows,
    measure_title,
    model_table,
    of_cohort,
    of_unit,
    weight_table,
)
from trialwise.analysis.words.text import Answer, Table, is_missing
from trialwise.report import figures
from trialwise.report.page import Section
from trialwise.report.parameters import matched_state_tables, other_tables, state_tables
from trialwise.report.pictures import Picture, drawn, picture
from trialwise.store.results import Results

_MOST_CLAIMS = 4  # Figures for each column that is contrasted, or has a trend.


class Members:
    """One design's units, as the plots take them."""

    def __init__(self, results: Results, together: Population, whole: Cohort) -> None:
        self._results, self.summary = results, whole.units
        self.unit_names = whole.units.iloc[:, 0].tolist()
        own = tuple(cohort for cohort in together.cohorts if cohort.design == whole.design)
        tests = (
            t[t["design"] == whole.design] if whole.design and len(t) else t
            for t in (together.contrasts, together.trends)
        )
        self.population = Population(own, *tests)

    def unit(self, name: str | None = None) -> UnitRecord:
        return self._results.unit(name or self.unit_names[0])


def shared_sections(
    source: Any,
    has: set[str],
    models: Sequence[Table | None],
    weights: Sequence[Table | None],
    states: Sequence[Table],
    prefix: str = "",
) -> list[Section]:
    """The figures that apply to `source`, each group above its tables."""
    parts = [
        ("Models", figures.MODELS, models),
        ("Strategies" if "licking" in has else "Weights", figures.WEIGHTS, weights),
        ("States", figures.STATES, states),
        ("Engagement", figures.ENGAGEMENT, ()),
    ]
    return [
        Section(title, pictures=figures.pictures(wanted, source, has, prefix), tables=tables)
        for title, wanted, tables in parts
    ]


def cohort_sections(members: Members, outcome: str, more: Sequence[Answer], prefix: str) -> list[Section]:
    together = members.population
    whole, rows = together.cohorts[0], members.summary.to_dict("records")
    answers = cohort_answers(together.cohorts, together.contrasts, together.trends, outcome)
    source: Any = members
    if len(rows) == 1:
        source, measures = members.unit(), of_unit(rows[0])
        has, weights, states = figures.unit_traits(source), other_tables(source), state_tables(source)
    else:
        measures, has = of_cohort(whole), figures.traits("cohort", members.summary.columns)
        weights, states = [] if whole.design else [weight_table(whole)], matched_state_tables(whole)
    models = [model_table(measures, rows)]
    if whole.design:
        answers.append(which_strategy(measures, rows, whole.identity))
        models, weights = [*models, split_table(measures)], [strategy_table(measures), *weights]
    return [
        Section("The answer", [*answers, *more], notes=[whole.note] * bool(whole.note and len(rows) > 1)),
        *shared_sections(source, has, models, [*weights, lost_bits_table(measures)], states, prefix),
        _groups(together, prefix),
    ]


def _groups(together: Population, prefix: str) -> Section:
    whole, *levels = together.cohorts
    columns = dict.fromkeys(level.by for level in levels)
    tables = [level_table([level for level in levels if level.by == by]) for by in columns]
    pictures = _claims(together, together.contrasts, "by", prefix) + _claims(
        together, together.trends, "trend", prefix
    )
    return Section(
        "Groups",
        pictures=pictures,
        tables=[*tables, *claim_tables(together.contrasts, together.trends, whole)],
    )


def _claims(together: Population, tests: pd.DataFrame, key: str, prefix: str) -> list[Picture]:
    """For each column, its clearest measures: all that are clear, and two in any case."""
    whole, found = together.cohorts[0], []
    rows = sorted(main_rows(tests, whole), key=lambda row: 2 if is_missing(row["p"]) else row["p"])
    draw, keyword, joint = (plot.contrast, "by", "by") if key == "by" else (plot.trend, "on", "against")
    for column in dict.fromkeys(tests[key]):
        own = [row for row in rows if row[key] == column]
        clear = len({row["measure"] for row in own if row["p_adjusted"] < 0.05})
        measures = list(dict.fromkeys(row["measure"] for row in own))
        shown = measures[: min(max(clear + clear % 2, 2), _MOST_CLAIMS)]
        caption = f"One of the {len(shown)} clearest of {len(measures)} measures. The tables have them all."
        for measure in shown:
            name = measure_title(measure, whole.estimates).partition(" (how")[0]
            title = f"{name[0].upper()}{name[1:]} {joint} {column}"
            words = f"{prefix}{measure}_{joint}_{column}", title, caption
            found.append(picture(*words, draw, together, measure, **{keyword: column}))
    return drawn(found)
