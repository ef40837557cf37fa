"""Tables of what models have beside one set of weights, found from what each one saved."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from trialwise.analysis.measures import models_in
from trialwise.analysis.population import Cohort
from trialwise.analysis.record import UnitRecord
from trialwise.analysis.table_result import fit_entry
from trialwise.analysis.words.fits import parameter_tables
from trialwise.analysis.words.scores import Entries
from trialwise.analysis.words.text import Cell, Table, estimate
from trialwise.labels import cell_text
from trialwise.models.lapse.model import SIDES
from trialwise.plot.sources import models_with

_WORDED = {"weights", "ablation", "lapses", "states", "transitions"}
_STATE_MEASURES = {"occupancy": ("share of trials", ".0%"), "dwell_time": ("trials a visit", ",.0f")}


def entries_in(record: UnitRecord) -> Entries:
    """A licking session's models that have lapses or states, as the JSON of `fit` would give them."""
    models = [*models_with(record, "lapses"), *models_with(record, "states")]
    return {model: {"model": model} | fit_entry(record, model) for model in models}


def state_tables(record: UnitRecord, entries: Entries, only: str | None = None) -> list[Table]:
    """Those of each model with states. `only` names one, whose moves between states are then given too."""
    models = [only] if only else models_with(record, "states")
    tables = [table for model in models for table in parameter_tables(entries[model])]
    if only and (moves := record.tables[only].get("transitions")):
        rows: dict[int, list[Cell]] = {}
        for state, probability in zip(moves["state"], moves["probability"], strict=True):
            rows.setdefault(state, [Cell(f"from state {state}")]).append(estimate(probability))
        head = [f"In {only}", *(f"To state {state}" for state in rows)]
        tables.append(Table("The chance of each state on the next trial.", head, list(rows.values())))
    return tables


def other_tables(record: UnitRecord, entries: Entries) -> list[Table]:
    """Lapses, and any table of a kind that has no wording of its own, as it stands."""
    lapses = [table for model in models_with(record, "lapses") for table in parameter_tables(entries[model])]
    return lapses + unworded_tables(record)


def unworded_tables(record: UnitRecord) -> list[Table]:
    return [
        plain_table(f"The {model} model's {kind}.", table)
        for model, tables in record.tables.items()
        for kind, table in tables.items()
        if kind not in _WORDED
    ]


def plain_table(caption: str, columns: Mapping[str, Sequence[Any]]) -> Table:
    """The leading columns of text together name a row, so that they all stay in sight as it scrolls."""
    width = max(len([*takewhile(lambda values: isinstance(values[0], str), columns.values())]), 1)
    rows = [
        [Cell(", ".join(map(cell_text, row[:width]))), *map(_cell, row[width:])]
        for row in zip(*columns.values(), strict=True)
    ]
    head = list(columns)
    return Table(caption, [", ".join(head[:width]), *head[width:]], rows, len(rows) > 20)


def mean_lapse_tables(cohort: Cohort) -> list[Table]:
    means = {side: cohort.estimates[name] for side in SIDES if (name := f"lapse_{side}") in cohort.estimates}
    lapses = [{"side": side, "rate": m.mean, "low": m.low, "high": m.high} for side, m in means.items()]
    tables = parameter_tables({"model": "", "lapses": lapses})
    return [table._replace(caption=f"{table.caption} These are means.") for table in tables]


def matched_state_tables(cohort: Cohort) -> list[Table]:
    """For each model with states, the means over animals of whatever was measured in each state."""
    tables = []
    for model in models_in(cohort.estimates):
        by_state: dict[str, dict[str, Cell]] = {}
        for name, mean in cohort.estimates.items():
            if name.startswith(prefix := f"{model}_state_"):
                state, _, measure = name.removeprefix(prefix).partition("_")
                title, form = _STATE_MEASURES.get(measure, (measure.removeprefix("weight_"), "+#.3g"))
                by_state.setdefault(state, {})[title] = estimate(*mean[:3], form)
        if by_state:
            rows = [[Cell(title), *(own[title] for own in by_state.values())] for title in by_state["1"]]
            caption = "Each state's share of trials and weights: means over animals, with 95% intervals."
            tables.append(Table(caption, [f"In {model}", *(f"State {state}" for state in by_state)], rows))
    return tables


def _cell(value: Any) -> Cell:
    return estimate(value, form=".4g") if isinstance(value, float) else Cell(cell_text(value))
