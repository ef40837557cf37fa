"""Read estimates from an export: tables of parameters that were stored, or that a user's model made."""

import re
from typing import Any

from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure, Measurement
from trialwise.estimates.parameter_tables import (
    LAPSE_FIELDS,
    LAPSE_SIDES,
    LAPSES,
    LAYOUTS,
    Layout,
    Tables,
    rows_of,
)
from trialwise.estimates.quantity import Quantity
from trialwise.metrics.basis import NO_BASIS, Basis, Source


def read_tables(tables: Tables, model: str, verdict_split: str | None = None) -> list[Measurement]:
    """Return the estimates in one model's tables. Tables and columns of other kinds are passed over."""
    measurements = []
    for layout in LAYOUTS:
        for row in rows_of(tables.get(layout.name, {})):
            measurements += _read_row(row, layout, model, verdict_split)

    quantity_of = {side: quantity for quantity, side in LAPSE_SIDES.items()}
    for row in rows_of(tables.get(LAPSES, {})):
        fields = {field: number(row[heading]) for heading, field in LAPSE_FIELDS.items() if heading in row}
        measurements.append(_measurement(Measure(quantity_of[row["side"]], model), fields))
    return measurements


def read_basis(wording: str) -> Basis:
    """Return the basis that `str` words so."""
    counted = re.fullmatch(r"([\d,]+) (.*)", wording)
    parts = int(counted[1].replace(",", "")) if counted else None
    readings = (Basis(source, parts) for source in Source)
    return next((basis for basis in readings if str(basis) == wording), NO_BASIS)


def number(cell: Any) -> float:
    """Return a stored cell as a number. A blank is NaN, and a large whole number keeps its digits."""
    if cell is None:
        return float("nan")
    return cell if type(cell) is int else float(cell)


def _read_row(
    row: dict[str, Any], layout: Layout, model: str, verdict_split: str | None
) -> list[Measurement]:
    fields_of: dict[Quantity, dict[str, Any]] = {}
    for column in layout.columns:
        if column.heading in row:
            cell = _read_cell(row[column.heading], column.field)
            fields_of.setdefault(column.quantity, {})[column.field] = cell

    place: dict[str, Any] = {}
    for field, heading in layout.keys.items():
        if heading in row:
            place[field] = str(row[heading]) if field == "term" else int(row[heading])
    return [
        _measurement(Measure(quantity, model, verdict_split if quantity.held_out else None, **place), fields)
        for quantity, fields in fields_of.items()
    ]


def _read_cell(cell: Any, field: str) -> Any:
    if field == "basis":
        return read_basis(str(cell))
    return bool(cell) if field == "set_by_prior" else number(cell)


def _measurement(measure: Measure, fields: dict[str, Any]) -> Measurement:
    """Limits that were sought keep their columns even where there are none. A state's are its model's own."""
    if q.LIMITS[0] in fields and measure.state is None:
        fields.setdefault("basis", NO_BASIS)
    return Measurement(measure, **fields)
