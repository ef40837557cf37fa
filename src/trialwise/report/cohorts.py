"""The sections about one unit or a cohort of them, whichever the task."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from trialwise import plot
from trialwise.analysis.measures import main_measures
from trialwise.analysis.population import Cohort, Population
from trialwise.analysis.words import study
from trialwise.analysis.words.licking import split_table, strategy_table, which_strategy
from trialwise.analysis.words.text import Answer, Cell, Table, is_missing, joined
from trialwise.errors import counted
from trialwise.options import worded
from trialwise.report import figures
from trialwise.report.page import Section
from trialwise.report.parameters import (
    entries_in,
    matched_state_tables,
    mean_lapse_tables,
    other_tables,
    state_tables,
)
from trialwise.report.pictures import Picture, drawn, picture
from trialwise.report.roster import remarks
from trialwise.store.results import Results

_MOST_CLAIMS = 4  # Figures for each column that is contrasted, or has a trend.
_MOST_SIDE_BY_SIDE = 4
# What is explained beneath the answers, if they use the word.
_TERMS = {
    " to ": "A range in brackets is a 95% interval.",
    "AUC": "An AUC runs from 0.5, for guessing, to 1, for a perfect ranking.",
    "held-out": "Held-out data were kept from the model while it was fitted.",
    "forecasts": "A forecast predicts each trial from the earlier ones.",
    " bits": "Bits measure how true the predicted chances are: 0 is no better than knowing the overall rate.",
}


def of_design(results: Results, whole: Cohort) -> Results:
    """The same results, as if the analysed units of one design were all that there is."""
    together, key = results.population, "sessions" if whole.design else "units"
    assert together is not None
    own = replace(results, run=results.run | {key: {n: results.run[key][n] for n in whole.units.iloc[:, 0]}})
    tests = (
        table[table["design"] == whole.design] if whole.design and len(table) else table
        for table in (together.contrasts, together.trends)
    )
    cohorts = tuple(cohort for cohort in together.cohorts if cohort.design == whole.design)
    vars(own).update(summary=whole.units, population=Population(cohorts, *tests))
    return own


def answer_section(answers: Sequence[Answer], notes: Sequence[str]) -> Section:
    said = " ".join(text for answer in answers for text in (answer.short, *answer.sentences))
    key = " ".join(meaning for word, meaning in _TERMS.items() if word in said)
    return Section("The answer", answers, key=key, notes=[worded(note) for note in notes if note])


def shared_sections(
    source: Any,
    has: set[str],
    models: Sequence[Table | None],
    weights: Sequence[Table | None],
    states: Sequence[Table],
    prefix: str = "",
) -> list[Section]:
    """The figures that apply to `source`, each group above its tables."""
    drawings = partial(figures.pictures, source=source, has=has, prefix=prefix)
    title = "Strategies" if "licking" in has else "Weights"
    doubt = [figures.STATES_LOST] * ("states_lost" in has)
    return [
        Section("Models", pictures=drawings(figures.MODELS), tables=models),
        Section(title, pictures=drawings(figures.WEIGHTS), tables=weights),
        Section("States", notes=doubt, pictures=drawings(figures.STATES), tables=states),
        Section("Engagement", pictures=drawings(figures.ENGAGEMENT)),
    ]


def cohort_sections(
    members: Results, outcome: str, more: Sequence[Answer] = (), notes: Sequence[str] = (), prefix: str = ""
) -> list[Section]:
    """`members` are of one design."""
    together = members.population
    assert together is not None
    whole, rows = together.cohorts[0], members.summary.to_dict("records")
    answers = [*study.cohort_answers(together.cohorts, together.contrasts, together.trends, outcome), *more]
    source: Any = members
    if len(rows) == 1:
        source, measures, notes = members.unit(), study.of_unit(rows[0]), [*notes, remarks(rows[0])]
        has, entries = figures.unit_traits(source), entries_in(source)
        weights, states = other_tables(source, entries), state_tables(source, entries)
    else:
        measures, has = study.of_cohort(whole), figures.cohort_traits(whole)
        weights, states = [] if whole.design else [study.weight_table(whole)], matched_state_tables(whole)
        weights, notes = weights + mean_lapse_tables(whole), [whole.note, *notes]
    models = [study.model_table(measures, rows)]
    if whole.design:
        answers.append(which_strategy(measures, rows, whole.identity))
        models, weights = [*models, split_table(measures)], [strategy_table(measures), *weights]
    compared, weighed, *others = shared_sections(
        source, has, models, [*weights, study.lost_bits_table(measures)], states, prefix
    )
    weighed = replace(weighed, notes=_over_fewer(whole))
    return [answer_section(answers, notes), compared, weighed, *others, _groups(together, prefix)]


def _over_fewer(cohort: Cohort) -> list[str]:
    """Name the means that some units have no part in."""
    lacking: dict[int, list[str]] = {}
    for name in main_measures(cohort.estimates):
        if 0 < (count := cohort.estimates[name].n_sessions) < cohort.n_sessions:
            lacking.setdefault(count, []).append(_title(name, cohort))
    whole = counted(cohort.n_sessions, study.noun_of(cohort.units.iloc[0]))
    where = f" with {cohort.group}" if cohort.group else ""
    return [
        f"Only {count:,} of the {whole}{where} can give {joined(names)}, so those means are over fewer."
        for count, names in lacking.items()
    ]


def _groups(together: Population, prefix: str) -> Section:
    whole, *levels = together.cohorts
    columns = dict.fromkeys(level.by for level in levels)
    tables = [_upright(study.level_table([level for level in levels if level.by == by])) for by in columns]
    tables += map(_named_by_measure, study.claim_tables(together.contrasts, together.trends, whole))
    pictures = _claims(together, together.contrasts, "by", prefix)
    pictures += _claims(together, together.trends, "trend", prefix)
    notes = [note for level in levels for note in _over_fewer(level)]
    return Section("Groups", pictures=pictures, tables=tables, notes=notes)


def _upright(table: Table) -> Table:
    """A few levels are easier to compare side by side."""
    if len(table.rows) > _MOST_SIDE_BY_SIDE:
        return table
    levels, *columns = zip(*table.rows, strict=True)
    rows = [[Cell(title), *cells] for title, cells in zip(table.head[1:], columns, strict=True)]
    return Table(table.caption, [table.head[0], *(level.text for level in levels)], rows)


def _named_by_measure(table: Table) -> Table:
    """Only the first column stays in sight as a table scrolls, so it must say all of which row is which."""
    rows = [[Cell(measure.text, claim.text), *others] for claim, measure, *others in table.rows]
    return table._replace(head=table.head[1:], rows=rows)


def _claims(together: Population, tests: pd.DataFrame, key: str, prefix: str) -> list[Picture]:
    """For each column, its clearest measures: those that are clear, and two in any case."""
    whole, found = together.cohorts[0], []
    rows = sorted(study.main_rows(tests, whole), key=lambda row: 2 if is_missing(row["p"]) else row["p"])
    draw, keyword, joint = (plot.contrast, "by", "by") if key == "by" else (plot.trend, "on", "against")
    for column in dict.fromkeys(tests[key]):
        own = [row for row in rows if row[key] == column]
        clear = {row["measure"] for row in own if row["p_adjusted"] < 0.05}
        measures = list(dict.fromkeys(row["measure"] for row in own))
        for measure in measures[: 2 if len(clear) <= 2 else _MOST_CLAIMS]:
            title = f"{re.sub('^the ', 'The ', _title(measure, whole))} {joint} {column}"
            caption = f"{'Clear' if measure in clear else 'Not clear'}, allowing for the number of tests."
            words = f"{prefix}{measure}_{joint}_{column}", title, f"{caption} The tables have every measure."
            found.append(picture(*words, draw, together, measure, **{keyword: column}))
    return drawn(found)


def _title(measure: str, cohort: Cohort) -> str:
    return study.measure_title(measure, cohort.estimates).partition(" (how")[0]
