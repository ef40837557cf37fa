"""`weights.csv` and the other tables of parameters, over all models and units."""

from typing import Any

import pandas as pd

from trialwise.estimates.parameter_tables import WEIGHTS, Tables, parameter_tables, rows_of
from trialwise.results.result import Result
from trialwise.results.unit import Unit

_FIRST_OF_WEIGHTS = ("model", "group", "unit", "column", "weight", "sd", "sigma", "session_sigma")


def unit_tables(unit: Unit, model: str) -> Tables:
    """Return one model's tables for a unit, in which each state also has its matched number."""
    tables = parameter_tables(unit.estimates, model)
    for name, table in unit.own_tables.get(model, {}).items():
        tables[name] = tables.get(name, {}) | table
    numbers = unit.matched.get(model)
    if numbers is not None:
        for table in tables.values():
            for heading in ("state", "to_state"):
                if heading in table:
                    table[f"matched_{heading}"] = [numbers[state - 1] for state in table[heading]]
    return tables


def parameter_frames(result: Result) -> dict[str, pd.DataFrame]:
    """Return each kind of table, such as "weights" or "transitions", by name."""
    rows: dict[str, list[dict[str, Any]]] = {}
    is_divided = len({unit.animal for unit in result.analysed}) < len(result.analysed)
    for model in result.model_names:
        for unit in result.analysed:
            whose = {"model": model} | _naming(result, unit, is_divided)
            for name, table in unit_tables(unit, model).items():
                rows.setdefault(name, []).extend(whose | row for row in rows_of(table))
    frames = {name: pd.DataFrame(table) for name, table in rows.items()}
    if result.task.units_are_animals:
        weights = frames[WEIGHTS.name]
        first = [column for column in _FIRST_OF_WEIGHTS if column in weights]
        frames[WEIGHTS.name] = weights[list(dict.fromkeys([*first, *weights]))]
    return frames


def _naming(result: Result, unit: Unit, is_divided: bool) -> dict[str, str | None]:
    """Return the columns that say whose a row is."""
    task = result.task
    if not task.units_are_animals:
        return {task.unit_column: unit.name}
    if not result.about.has_animals:
        return {}
    if is_divided:
        return {task.animal_column: unit.animal, task.unit_column: unit.name}
    return {task.animal_column: unit.animal}
