"""The view of each unit and each animal: its own scores and charts."""

from collections.abc import Sequence

import pandas as pd

from trialwise.analysis.population import Cohort
from trialwise.analysis.words.fits import odds_table
from trialwise.analysis.words.licking import licking_lines, split_table, strategy_table
from trialwise.analysis.words.scores import Entries
from trialwise.analysis.words.study import Row, how_well, lost_bits_table, model_table, of_unit, unit_verdict
from trialwise.analysis.words.text import Table
from trialwise.errors import counted
from trialwise.models.registry import BASELINE
from trialwise.plot.hidden_states import model_with_states
from trialwise.plot.sources import models_with
from trialwise.report.page import Section, View
from trialwise.report.parameters import entries_in, other_tables, state_tables
from trialwise.report.roster import Roster, counts, remarks, unit_table
from trialwise.report.unit_charts import animal_chart, unit_charts
from trialwise.store.results import TableResults

_POINTS = 300_000  # For one series through time, over all units.


def views(roster: Roster) -> list[View]:
    if len(roster.rows) < 2:
        return []
    units = [_unit_view(roster, row) for row in roster.rows]
    parts: dict[str, list[tuple[Cohort, pd.DataFrame]]] = {}
    for name, cohort, own in roster.animals():
        parts.setdefault(name, []).append((cohort, own))
    return [*(_animal_view(roster, name, own) for name, own in parts.items()), *units]


def _unit_view(roster: Roster, row: Row) -> View:
    name, labels, notes = row[roster.key], roster.labels_of([row]), [*filter(None, [remarks(row)])]
    title = f"{roster.kind.capitalize()} {name}" + f" ({labels})" * bool(labels)
    if row["status"] != "ok":
        content = Section(title, paragraphs=[f"Not analysed: {row['status']}."], notes=notes)
        return View(roster.kind, name, labels, content)
    record, measures = roster.results.unit(name), of_unit(row)
    lines = [counts(row), f"{how_well(measures, [row], 'it').short}. {unit_verdict(row)}"]
    tables: list[Table | None] = [model_table(measures, [row])]
    if isinstance(roster.results, TableResults):
        entries: Entries = {e["model"]: e | e["groups"][name] for e in roster.results.result["models"]}
        tables.append(odds_table(entries[BASELINE]))
    else:
        entries = entries_in(record)
        lines.append(" ".join(licking_lines(measures, None, row)[1:]))
        tables += [split_table(measures), strategy_table(measures, False)]
    tables += [lost_bits_table(measures), *other_tables(record, entries)]
    if models_with(record, "states"):
        tables += state_tables(record, entries, model_with_states(record, None))
    charts = unit_charts(record, _POINTS // len(roster.analysed))
    content = Section(title, paragraphs=lines, notes=notes, charts=charts, tables=tables)
    return View(roster.kind, name, labels, content)


def _animal_view(roster: Roster, name: str, parts: Sequence[tuple[Cohort, pd.DataFrame]]) -> View:
    tables, charts, lines, every = list[Table](), [], [], list[Row]()
    for cohort, units in parts:
        names = set(units[roster.key])
        rows = [row for row in roster.analysed if row[roster.key] in names]
        means = of_unit(pd.DataFrame(rows, columns=list(cohort.estimates), dtype=float).mean().to_dict())
        design = f" of the {cohort.design} design" * (len(parts) > 1)
        lines.append(f"It has {counted(len(rows), roster.kind)}{design}.")
        averaged = [model_table(means, rows), *([strategy_table(means, False)] if roster.licking else [])]
        tables.append(unit_table(roster, rows, numbered=True))
        tables += [t._replace(caption=f"Means over its {roster.kind}s. {t.caption}") for t in averaged]
        charts.append(animal_chart(units, roster.kind))
        every += rows
    title = f"{roster.animal_noun} {name}"
    content = Section(title, paragraphs=lines, charts=charts, tables=tables, kind=roster.kind)
    return View("animal", name, roster.labels_of(every, animal=False), content)
