"""The view of each unit and each animal: its own scores and charts."""

from collections.abc import Mapping, Sequence

from trialwise.analysis.population import narrowed
from trialwise.errors import counted
from trialwise.estimates import quantities as q
from trialwise.plot.hidden_states import model_with_states
from trialwise.plot.sources import OneUnit
from trialwise.report.page import Section, View
from trialwise.report.roster import label_columns, labels_text, remarks_on, unit_table, units_by_animal
from trialwise.report.unit_charts import animal_chart, unit_charts
from trialwise.results.result import Result
from trialwise.results.unit import Status, Unit
from trialwise.text import Table
from trialwise.words import models
from trialwise.words.headline import how_well
from trialwise.words.notes import unit_counts
from trialwise.words.verdict import brief_verdict

ANIMAL = "animal"  # The kind of an animal's view, whatever its task calls it.
_POINTS = 300_000  # For one series through time, over all units.


def unit_views(result: Result) -> list[View]:
    if len(result.units) < 2:
        return []
    labels = label_columns(result)
    animals = [_animal_view(result, name, units, labels) for name, units in units_by_animal(result).items()]
    return [*animals, *(_unit_view(result, unit, labels) for unit in result.units)]


def _unit_view(result: Result, unit: Unit, label_names: Sequence[str]) -> View:
    kind = result.unit_noun
    labels = labels_text(result, [unit], label_names)
    title = f"{kind.capitalize()} {unit.name}"
    if labels:
        title += f" ({labels})"
    remarks = remarks_on(unit)
    notes = [remarks] if remarks else []
    if unit.status is not Status.OK:
        return View(
            kind, unit.name, labels, Section(title, paragraphs=[f"Not analysed: {unit.status}."], notes=notes)
        )

    paragraphs = [
        unit_counts(result, unit),
        f"{how_well(result, unit).short}. {brief_verdict(result, unit)}",
        " ".join(result.task.closing_lines(unit, brief=True)),
    ]
    charts = unit_charts(OneUnit.of(result, unit), _POINTS // len(result.analysed))
    content = Section(
        title, paragraphs=paragraphs, notes=notes, charts=charts, tables=_unit_tables(result, unit)
    )
    return View(kind, unit.name, labels, content)


def _unit_tables(result: Result, unit: Unit) -> list[Table | None]:
    tables = [
        models.model_table(result, unit),
        *result.task.score_tables(unit),
        *models.weight_tables(result, unit),
        models.ablation_table(unit),
        *models.lapse_tables(unit),
        *models.unworded_tables(unit),
    ]
    if unit.estimates.select(q.OCCUPANCY):
        model = model_with_states(unit)
        tables += [*models.state_tables(unit, only=model), models.transition_table(unit, model)]
    return tables


def _animal_view(
    result: Result, name: str, by_design: Mapping[str | None, list[Unit]], label_names: Sequence[str]
) -> View:
    noun = result.unit_noun
    paragraphs = []
    tables = []
    charts = []
    for design, units in by_design.items():
        which = f" of the {design} design" if len(by_design) > 1 else ""
        paragraphs.append(f"It has {counted(len(units), noun)}{which}.")
        claims = narrowed(result, units).claims
        assert claims is not None
        means = claims.cohorts[0]
        averaged = [models.model_table(result, means), result.task.weight_table(means, explained=False)]
        tables.append(unit_table(result, units, label_names, numbered=True))
        tables += [
            table._replace(caption=f"Means over its {noun}s. {table.caption}") for table in averaged if table
        ]
        charts.append(animal_chart(result, units))

    every_unit = [unit for units in by_design.values() for unit in units]
    title = f"{result.task.animal_noun.capitalize()} {name}"
    content = Section(title, paragraphs=paragraphs, charts=charts, tables=tables, kind=noun)
    return View(ANIMAL, name, labels_text(result, every_unit, label_names, with_animal=False), content)
