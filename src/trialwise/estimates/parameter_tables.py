"""Lay one model's estimates out as its tables of parameters, as in `weights.csv` and `states.csv`."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measure, Measurement
from trialwise.estimates.quantity import Quantity

Columns = dict[str, Any]  # A table, as a sequence of cells under each heading.
Tables = dict[str, Columns]


class Column(NamedTuple):
    """A column of a table: one field of each estimate of a quantity."""

    heading: str
    quantity: Quantity
    field: str = "value"


class Layout(NamedTuple):
    """A table that has a row for each term or state."""

    name: str
    keys: dict[str, str]  # The heading of each field of `Measure` that tells its rows apart.
    columns: tuple[Column, ...]


def _with_limits(heading: str, quantity: Quantity) -> tuple[Column, ...]:
    ends = (Column(f"{heading}_{end}", quantity, end) for end in q.LIMITS)
    return (Column(heading, quantity), *ends)


WEIGHTS = Layout(
    "weights",
    {"term": "column", "state": "state"},
    (
        Column("weight", q.WEIGHT),
        Column("sd", q.WEIGHT, "sd"),
        Column("sigma", q.DRIFT),
        Column("session_sigma", q.SESSION_DRIFT),
        Column("low", q.WEIGHT, "low"),
        Column("high", q.WEIGHT, "high"),
        Column("p", q.WEIGHT, "p"),
        Column("errors_from", q.WEIGHT, "basis"),
        Column("set_by_prior", q.WEIGHT, "set_by_prior"),
        *_with_limits("odds_ratio", q.ODDS_RATIO),
    ),
)
STATES = Layout(
    "states",
    {"state": "state"},
    (
        Column("occupancy", q.OCCUPANCY),
        Column("most_probable", q.MOST_PROBABLE),
        Column("dwell_time", q.DWELL_TIME),
        Column("initial", q.INITIAL),
    ),
)
TRANSITIONS = Layout(
    "transitions",
    {"state": "state", "to_state": "to_state"},
    (Column("probability", q.TRANSITION), Column("sd", q.TRANSITION, "sd")),
)
ABLATION = Layout(
    "ablation",
    {"term": "term"},
    (
        Column("evidence_loss", q.EVIDENCE_LOSS),
        *_with_limits("index", q.INDEX),
        Column("held_out_loss", q.LOG_LIKELIHOOD_LOSS),
        *_with_limits("bits_loss", q.BITS_LOSS),
    ),
)
LAYOUTS = (WEIGHTS, STATES, TRANSITIONS, ABLATION)

# The table of lapses has a row for each quantity.
LAPSES = "lapses"
LAPSE_SIDES = {q.LAPSE_FLOOR: "floor", q.LAPSE_CEILING_GAP: "ceiling_gap"}
LAPSE_FIELDS = {"rate": "value", "sd": "sd", "low": "low", "high": "high"}

TABLE_NAMES = (WEIGHTS.name, LAPSES, STATES.name, TRANSITIONS.name, ABLATION.name)


def parameter_tables(estimates: Estimates, model: str | None) -> Tables:
    """Return each table for which a model has estimates, by name."""
    tables = {layout.name: table_of(layout, estimates, model) for layout in LAYOUTS}
    tables[LAPSES] = _lapse_table(estimates, model)
    return {name: tables[name] for name in TABLE_NAMES if tables[name]}


def table_of(layout: Layout, estimates: Estimates, model: str | None) -> Columns:
    """Return one table, without the columns that the model does not have."""
    rows = [each.measure for each in estimates.select(layout.columns[0].quantity, model)]
    table: Columns = {}
    for field, heading in layout.keys.items():
        if any(getattr(row, field) is not None for row in rows):
            table[heading] = [getattr(row, field) for row in rows]

    for column in layout.columns:
        measurements = estimates.select(column.quantity, model)
        if _applies(column.field, measurements):
            by_row = {_place(each.measure): _cell(each, column.field) for each in measurements}
            table[column.heading] = [by_row.get(_place(row), math.nan) for row in rows]
    return table


def rows_of(table: Columns) -> list[dict[str, Any]]:
    """Return a table as a dict for each row."""
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]


def _lapse_table(estimates: Estimates, model: str | None) -> Columns:
    lapses = [each for quantity in LAPSE_SIDES for each in estimates.select(quantity, model)]
    if not lapses:
        return {}
    table: Columns = {"side": [LAPSE_SIDES[lapse.measure.quantity] for lapse in lapses]}
    for heading, field in LAPSE_FIELDS.items():
        if _applies(field, lapses):
            table[heading] = [_cell(lapse, field) for lapse in lapses]
    return table


def _place(measure: Measure) -> tuple[str | None, int | None, int | None]:
    return measure.term, measure.state, measure.to_state


def _applies(field: str, measurements: Sequence[Measurement]) -> bool:
    """Tell whether these estimates have such a field, even if its values are all unknown."""
    if field in q.LIMITS:
        return any(each.basis is not None or each.has_interval for each in measurements)
    if field in ("p", "basis"):
        return any(each.basis is not None for each in measurements)
    return any(getattr(each, field) is not None for each in measurements)


def _cell(measurement: Measurement, field: str) -> Any:
    return str(measurement.basis) if field == "basis" else getattr(measurement, field)
