"""The list of a study's units, and the view of each unit and each animal."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from trialwise.analysis.measures import models_in
from trialwise.analysis.population import Cohort
from trialwise.analysis.words.fits import odds_table
from trialwise.analysis.words.licking import leading_strategy, licking_lines, split_table, strategy_table
from trialwise.analysis.words.study import (
    Row,
    how_well,
    lost_bits_table,
    model_table,
    of_unit,
    unit_verdict,
)
from trialwise.analysis.words.text import Cell, Table, estimate, is_missing, joined, number
from trialwise.errors import counted
from trialwise.fan_out import available_cores
from trialwise.labels import cell_text
from trialwise.models.registry import BASELINE
from trialwise.options import worded
from trialwise.plot.hidden_states import model_with_states
from trialwise.plot.sources import models_with
from trialwise.report.page import Section, View
from trialwise.report.parameters import entry_of, other_tables, state_tables
from trialwise.report.unit_charts import animal_chart, unit_charts
from trialwise.store.results import Results

# The folders of a quoted absolute path, as in the operating system's messages. A report gets emailed.
_FOLDERS = re.compile(r"""(['"])(?:/|[A-Za-z]:[/\\]|\\\\)(?:(?!\1).)*[/\\]""")
_POINTS = 200_000  # For one series through time, over all units.
_MOST_READERS = 4
_NUMBERS = {
    "n_scored": ("Trials", ",.0f"),
    "n_sessions": ("Sessions", ",.0f"),
    "strategy_index": ("Strategy index", "+.2f"),
    "d_prime": ("d'", ".2f"),
    "fraction_engaged": ("Engaged", ".0%"),
}


class Roster:
    """A study's summary, with the names that its task gives to things."""

    def __init__(self, results: Results) -> None:
        self.results, self.rows = results, results.summary.to_dict("records")
        self.licking = "design" in results.summary
        self.key, self.animal = ("session", "mouse") if self.licking else ("unit", "group")
        self.analysed = [row for row in self.rows if row["status"] == "ok"]
        # Where each unit is a whole animal, the animal needs no view of its own.
        self.divided = self.licking or any(row["unit"] != row["group"] for row in self.rows)
        self.kind = "session" if self.licking else "part" if self.divided else "animal"
        summary, settings = results.summary, results.settings
        labels = ["session_type", *settings["by"], *(settings.get("trend") or ())]
        labels += ["design"] * (self.licking and summary["design"].nunique() > 1)
        self.labels = [
            name
            for name in dict.fromkeys(labels)
            if name in summary and name not in (self.key, self.animal) and summary[name].notna().any()
        ]

    def animals(self, cohorts: Sequence[Cohort]) -> Iterator[tuple[str, Cohort, pd.DataFrame]]:
        """Each animal that has units of its own, with those of each design."""
        for cohort in cohorts if self.divided else ():
            for name, units in cohort.units.groupby(self.animal, sort=False):
                yield cell_text(name), cohort, units

    def labels_of(self, rows: Sequence[Row], animal: bool = True) -> str:
        names = [*[self.animal] * (animal and self.divided), *self.labels]
        found = (cell_text(row[name]) for name in names for row in rows if not is_missing(row[name]))
        return ", ".join(dict.fromkeys(found))


def roster_section(roster: Roster) -> Section:
    lost = [row for row in roster.rows if row["status"] != "ok"]
    reasons = [[Cell(row[roster.key], row["status"]), Cell(remarks(row))] for row in lost]
    noted: dict[str, list[str]] = {}
    for row in roster.analysed:
        for note in filter(None, re.split(r"(?<=\.) (?=[A-Z'])", remarks(row))):
            noted.setdefault(note, []).append(row[roster.key])
    notes = [[Cell(joined(names, 3)), Cell(note)] for note, names in noted.items()]
    title = roster.kind.capitalize()
    tables = [
        unit_table(roster, roster.analysed) if len(roster.analysed) > 1 else None,
        Table("Not analysed.", [title, "Why"], reasons, len(reasons) > 10) if reasons else None,
        Table("Notes on the data and the fits.", [title, "Note"], notes, len(notes) > 10) if notes else None,
    ]
    return Section(f"{title}s" if len(roster.rows) > 1 else "Notes", tables=tables, kind=roster.kind)


def unit_table(roster: Roster, rows: Sequence[Row], numbered: bool = False) -> Table:
    first, models = rows[0], models_in(rows[0])
    animals = roster.divided and not numbered and any(not is_missing(row[roster.animal]) for row in rows)
    numbers = {name: look for name, look in _NUMBERS.items() if name in first}
    if roster.licking:
        del numbers["n_scored"]
    verdicts = len(models) > 1 and "best_model" in first
    body = [
        [
            Cell(row[roster.key], f"number {place}" * numbered, opens=True),
            *[Cell(name := cell_text(row[roster.animal]), opens=bool(name))] * animals,
            *(Cell(cell_text(row[name])) for name in roster.labels),
            *(estimate(row[f"{model}_auc"]) for model in models),
            *[Cell(cell_text(row.get("best_model")))] * verdicts,
            *(estimate(row[name], form=form) for name, (_, form) in numbers.items()),
            *([Cell(leading_strategy(row))] if roster.licking else []),
        ]
        for place, row in enumerate(rows, 1)
    ]
    head = [
        roster.kind.capitalize(),
        *["Mouse" if roster.licking else "Animal"] * animals,
        *("Type" if name == "session_type" else name for name in roster.labels),
        *(f"{model} AUC" for model in models),
        *["Best model"] * verdicts,
        *(title for title, _ in numbers.values()),
        *["Leads"] * roster.licking,
    ]
    caption = f"Each {roster.kind}, with its held-out AUCs. A name opens its own scores and figures."
    caption += " d' sets hits against false alarms; Engaged is a share of images." * roster.licking
    return Table(caption, head, body, sortable=True)


def views(roster: Roster, cohorts: Sequence[Cohort]) -> list[View]:
    """Parsing the tables of trials is much of a large report's time, and it frees the GIL."""
    if len(roster.rows) < 2:
        return []
    with ThreadPoolExecutor(min(available_cores(), _MOST_READERS)) as pool:
        units = list(pool.map(lambda row: _unit_view(roster, row), roster.rows))
    parts: dict[str, list[tuple[Cohort, pd.DataFrame]]] = {}
    for name, cohort, own in roster.animals(cohorts):
        parts.setdefault(name, []).append((cohort, own))
    return [*(_animal_view(roster, name, own) for name, own in parts.items()), *units]


def remarks(row: Row) -> str:
    text = " ".join(row[key] for key in ("message", "notes") if not is_missing(row.get(key)))
    return _FOLDERS.sub(r"\1", worded(text))


def counts(row: Row) -> str:
    if "design" not in row:
        sessions = f" in {counted(int(row['n_sessions']), 'session')}" * (row["n_sessions"] > 1)
        return f"{counted(int(row['n_scored']), 'trial')} with an outcome{sessions}, {row['positive_rate']:.1%} positive."
    return (
        f"{row['n_images']:,.0f} images, {row['n_scored']:,.0f} scored, {row['n_bouts']:,.0f} bouts. "
        f"Hit rate {number(row['hit_rate'], '.1%')}, false-alarm rate {number(row['false_alarm_rate'], '.1%')}."
    )


def _unit_view(roster: Roster, row: Row) -> View:
    name, labels = row[roster.key], roster.labels_of([row])
    title, notes = (
        f"{roster.kind.capitalize()} {name}" + f" ({labels})" * bool(labels),
        [*filter(None, [remarks(row)])],
    )
    if row["status"] != "ok":
        content = Section(title, paragraphs=[f"Not analysed: {row['status']}."], notes=notes)
        return View(roster.kind, name, labels, content)
    record, measures = roster.results.unit(name), of_unit(row)
    lines = [counts(row), f"{how_well(measures, [row], 'it').short}.", unit_verdict(row)]
    tables: list[Table | None] = [model_table(measures, [row])]
    if roster.licking:
        lines += licking_lines(measures, None, row)[1:]
        tables += [split_table(measures), strategy_table(measures, False)]
    else:
        tables.append(odds_table(entry_of(record, BASELINE)))
    tables += [lost_bits_table(measures), *other_tables(record)]
    if models_with(record, "states"):
        tables += state_tables(record, model_with_states(record, None))
    charts = unit_charts(record, _POINTS // len(roster.analysed))
    content = Section(title, paragraphs=[" ".join(lines)], charts=charts, tables=tables, notes=notes)
    return View(roster.kind, name, labels, content)


def _animal_view(roster: Roster, name: str, parts: Sequence[tuple[Cohort, pd.DataFrame]]) -> View:
    tables, charts, lines, every = list[Table](), [], [], list[Row]()
    for cohort, units in parts:
        rows = [row for row in roster.analysed if row[roster.key] in set(units[roster.key])]
        means = of_unit(units[list(cohort.estimates)].mean().to_dict())
        design = f" of the {cohort.design} design" * (len(parts) > 1)
        lines.append(f"It has {counted(len(rows), roster.kind)}{design}. Below their list are its means.")
        tables += [unit_table(roster, rows, numbered=True), model_table(means, rows)]
        tables += [strategy_table(means, False)] * roster.licking if roster.licking else []
        charts.append(animal_chart(units, roster.kind))
        every += rows
    labels, noun = roster.labels_of(every, animal=False), "Mouse" if roster.licking else "Animal"
    content = Section(f"{noun} {name}", paragraphs=lines, charts=charts, tables=tables, kind=roster.kind)
    return View("animal", name, labels, content)
