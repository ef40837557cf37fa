"""A study's units and animals, and the tables that list them."""

import re
from collections.abc import Sequence

from trialwise.estimates import quantities as q
from trialwise.options import worded
from trialwise.report.page import Section
from trialwise.results.result import DESIGN_LABEL, Result
from trialwise.results.unit import Unit
from trialwise.text import Cell, Table, joined, number_cell
from trialwise.words.models import bare_cell
from trialwise.words.notes import units_by_note

# The folders of a quoted absolute path, as in the operating system's messages. A report gets emailed.
_FOLDERS = re.compile(r"""(['"])(?:/|[A-Za-z]:[/\\]|\\\\)(?:(?!\1).)*[/\\]""")
_MOST_WEIGHTS = 24
_MOST_NAMED = 3
_SHORT = 10  # Rows. A longer table sorts and scrolls.


def roster_section(result: Result) -> Section:
    title = result.unit_noun.capitalize()
    reasons = [[Cell(unit.name, unit.status), Cell(remarks_on(unit))] for unit in result.left_out]
    tables = [Table("Not analysed.", [title, "Why"], reasons).sortable_over(_SHORT)]
    if len(result.analysed) > 1:
        tables.append(unit_table(result, result.analysed, label_columns(result)))
        # A table's notes are with its answer, which leaves room here for its weights.
        tables.append(_note_table(result) if result.judged is None else _weight_table(result))
    return Section(f"{title}s", tables=[table for table in tables if table.rows], kind=result.unit_noun)


def unit_table(result: Result, units: Sequence[Unit], labels: Sequence[str], numbered: bool = False) -> Table:
    """Return a row for each unit. They are `numbered` where they are one animal's, as in its chart."""
    task = result.task
    names = [
        Cell(unit.name, f"number {place}" if numbered else "", opens=True)
        for place, unit in enumerate(units, 1)
    ]
    columns = [(result.unit_noun.capitalize(), names)]
    if result.is_divided and not numbered and any(unit.animal is not None for unit in units):
        animals = [Cell(unit.animal or "", opens=unit.animal is not None) for unit in units]
        columns.append((task.animal_noun.capitalize(), animals))
    for label in labels:
        columns.append(
            (task.usual_labels.get(label, label), [Cell(result.label(unit, label) or "") for unit in units])
        )
    for model in result.model_names:
        columns.append((f"{model} AUC", [bare_cell(unit.estimates.get(q.AUC, model)) for unit in units]))
    if len(result.about.models) > 1 and units[0].estimates.select(q.BITS):
        columns.append(("Best model", [Cell(unit.best_model or "") for unit in units]))
    for quantity in task.listed:
        columns.append(
            (quantity.heading or quantity.words, [bare_cell(unit.estimates.get(quantity)) for unit in units])
        )
    columns += task.unit_columns(units)

    caption = f"Each {result.unit_noun}, with its held-out AUCs. A name opens its own scores and figures."
    return Table.of_columns(f"{caption} {task.listed_note}".strip(), columns)._replace(sortable=True)


def label_columns(result: Result) -> list[str]:
    """Return the labels that are shown beside a unit's name: the task's usual ones, and those compared."""
    task = result.task
    labels = [*task.usual_labels, *result.about.by, *result.about.trend]
    if result.claims is not None and len(result.claims.wholes) > 1:
        labels.append(DESIGN_LABEL)
    return [
        label
        for label in dict.fromkeys(labels)
        if any(result.label(unit, label) is not None for unit in result.units)
        and not _only_names(result, label)
    ]


def labels_text(
    result: Result, units: Sequence[Unit], labels: Sequence[str], with_animal: bool = True
) -> str:
    """Return the values that some units have of these labels, each once."""
    values = [unit.animal for unit in units] if with_animal and result.is_divided else []
    values += [result.label(unit, label) for label in labels for unit in units]
    return ", ".join(value for value in dict.fromkeys(values) if value)


def units_by_animal(result: Result) -> dict[str, dict[str | None, list[Unit]]]:
    """Return each animal's units, by design. Where each unit is a whole animal, there are none to list."""
    animals: dict[str, dict[str | None, list[Unit]]] = {}
    if result.is_divided and result.claims is not None:
        for whole in result.claims.wholes:
            for unit in whole.units:
                if unit.animal is not None:
                    animals.setdefault(unit.animal, {}).setdefault(whole.design, []).append(unit)
    return animals


def remarks_on(unit: Unit) -> str:
    """Return why a unit was left out, or else its notes."""
    return _fit_to_share(unit.message or " ".join(unit.notes))


def _fit_to_share(text: str) -> str:
    return _FOLDERS.sub(r"\1", worded(text))


def _only_names(result: Result, label: str) -> bool:
    """Tell whether a label is just the unit's or the animal's name, which have columns already."""
    return label not in result.units[0].labels and label in (
        result.task.unit_column,
        result.task.animal_column,
    )


def _note_table(result: Result) -> Table:
    rows = [
        [Cell(joined(names, _MOST_NAMED), opens=len(names) == 1), Cell(_fit_to_share(note))]
        for note, names in units_by_note(result.analysed).items()
    ]
    return Table(
        "Notes on the data and the fits.", [result.unit_noun.capitalize(), "Note"], rows
    ).sortable_over(_SHORT)


def _weight_table(result: Result) -> Table:
    model = result.task.weights_model
    every_term = list(result.analysed[0].estimates.by_term(q.WEIGHT, model))
    terms = every_term[:_MOST_WEIGHTS]
    rows = []
    for unit in result.analysed:
        weights = [unit.estimates.get(q.WEIGHT, model, term=term) for term in terms]
        cells = [bare_cell(weight) if weight.in_means else number_cell(None) for weight in weights]
        rows.append([Cell(unit.name, opens=True), *cells])
    caption = f"Each {result.unit_noun}'s weights in the {model} model."
    if len(terms) < len(every_term):
        caption += f" These are the first {len(terms)} of {len(every_term):,}."
    return Table(caption, [result.unit_noun.capitalize(), *terms], rows, sortable=True)
