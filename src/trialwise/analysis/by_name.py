"""What a user's model gives by name alone, where it overrides `tables`, `measures` or `trial_values`."""

from dataclasses import replace

import numpy as np

from trialwise.arrays import Floats
from trialwise.estimates.measures import Estimates, Measure, Measurement
from trialwise.estimates.parameter_tables import Tables, parameter_tables
from trialwise.estimates.quantity import undeclared
from trialwise.metrics.dependence import Dependence
from trialwise.models.fit import Fit
from trialwise.models.model import Model
from trialwise.results.unit import Unit


def own_tables(fit: Fit, dependence: Dependence | None) -> Tables:
    """Return the tables of a fit that lays its own out, as lists."""
    if type(fit).tables is Fit.tables:
        return {}
    return {
        name: {heading: np.asarray(cells).tolist() for heading, cells in table.items()}
        for name, table in fit.tables(dependence).items()
    }


def own_measures(fit: Fit) -> list[Measurement]:
    """Return the measures that a fit adds to those of its estimates."""
    if type(fit).measures is Fit.measures:
        return []
    declared = Fit.measures(fit)
    return _named({name: value for name, value in fit.measures().items() if name not in declared}, fit.model)


def own_series(fit: Fit) -> dict[Measure, Floats]:
    """Return the values on each row that a fit adds to its series."""
    if type(fit).trial_values is Fit.trial_values:
        return {}
    declared = Fit.trial_values(fit)
    added = {name: values for name, values in fit.trial_values().items() if name not in declared}
    return {Measure(undeclared(name), fit.model): values for name, values in added.items()}


def with_measures_across(units: list[Unit], model: Model, scale: dict[str, float]) -> list[Unit]:
    """Return the units with the measures that a model takes from all their tables together."""
    if type(model).across_units is Model.across_units:
        return units
    tables = [
        parameter_tables(unit.estimates, model.name) | unit.own_tables.get(model.name, {}) for unit in units
    ]
    return [
        replace(unit, estimates=Estimates([*unit.estimates, *_named(measures, model.name)]))
        for unit, measures in zip(units, model.across_units(tables, scale), strict=True)
    ]


def _named(values: dict[str, float], model: str) -> list[Measurement]:
    return [Measurement(Measure(undeclared(name), model), float(value)) for name, value in values.items()]
