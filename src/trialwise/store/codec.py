"""Results as JSON, and back. The records' own fields are the format, so to change one is to change that."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from typing import Any, TypeVar

import cattrs
import numpy as np
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override
from cattrs.preconf.json import make_converter

from trialwise.estimates import quantities
from trialwise.estimates.measures import Cutoff, Estimates, Measure, Measurement
from trialwise.estimates.quantity import Quantity
from trialwise.metrics.basis import Basis, Source
from trialwise.results.judged import Judged
from trialwise.results.result import About, Result
from trialwise.results.task import Task
from trialwise.results.unit import TrialColumns, Unit
from trialwise.store.formats import strict, with_nan
from trialwise.tasks.registry import TASKS, task_named
from trialwise.text import Json

T = TypeVar("T")

_NUMBERS = ("value", "low", "high", "p", "p_adjusted", "sd")
_OTHER_FIELDS = ("note", "n_animals", "n_units", "set_by_prior", "in_means")


@dataclass(frozen=True)
class Findings:
    """The content of `findings.json`: all of a result but its trials, and the means that follow from it."""

    task: Task
    about: About
    units: tuple[Unit, ...]
    judged: Judged | None

    @classmethod
    def of(cls, result: Result) -> "Findings":
        units = tuple(replace(unit, next_trials=None) for unit in result.units)  # `model.json` has those.
        return cls(result.task, result.about, units, result.judged)


def to_json(record: object) -> Json:
    return _converter().unstructure(record)


def from_json(saved: Json, kind: type[T]) -> T:
    """Return a record of this kind. A `ValueError` says that the JSON is not one."""
    try:
        return _converter().structure(saved, kind)
    except (cattrs.BaseValidationError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"it is no {kind.__name__.lower()} record") from error


def compact(saved: Json) -> bytes:
    """Return JSON without indents, which is many times as quick to write."""
    return json.dumps(saved, separators=(",", ":"), allow_nan=False, default=np.generic.item).encode()


@cache
def _converter() -> cattrs.Converter:
    converter = make_converter()

    def register(kind: Any, write: Callable[[Any], Any], read: Callable[[Any], Any]) -> None:
        converter.register_unstructure_hook_func(lambda other: other is kind, write)
        converter.register_structure_hook_func(lambda other: other is kind, lambda saved, _: read(saved))

    converter.register_unstructure_hook(float, _write_number)
    converter.register_structure_hook(float, lambda saved, _: _read_number(saved))
    register(Any, strict, with_nan)
    register(Quantity, _write_quantity, _read_quantity)
    register(Measurement, _write_measurement, _read_measurement)
    register(
        Estimates,
        lambda estimates: [_write_measurement(each) for each in estimates],
        lambda saved: Estimates(map(_read_measurement, saved)),
    )
    register(
        TrialColumns,
        lambda columns: {name: _write_measure(measure) for measure, name in columns.items()},
        lambda saved: TrialColumns({_read_measure(measure): name for name, measure in saved.items()}),
    )
    read_task = make_dict_structure_fn(Task, converter)
    # A task that is not registered keeps its declaration, and loses only the words of its methods.
    register(
        Task,
        make_dict_unstructure_fn(Task, converter),
        lambda saved: task_named(saved["name"]) if saved["name"] in TASKS else read_task(saved, Task),
    )
    trials_apart = override(omit=True)
    converter.register_unstructure_hook(
        Unit, make_dict_unstructure_fn(Unit, converter, read_trials=trials_apart)
    )
    converter.register_structure_hook(Unit, make_dict_structure_fn(Unit, converter, read_trials=trials_apart))
    return converter


def _write_number(value: float) -> float | str | None:
    if math.isfinite(value):
        return value
    return None if math.isnan(value) else str(value)


def _read_number(saved: float | str | None) -> float:
    """A whole number stays one, since a float may not hold all its digits."""
    if saved is None:
        return math.nan
    return float(saved) if isinstance(saved, str) else saved


def _write_measurement(estimate: Measurement) -> Json:
    """Whatever is unknown, or as it is by default, is left out."""
    saved = _write_measure(estimate.measure)
    for name in _NUMBERS:
        value = getattr(estimate, name)
        if not math.isnan(value):
            saved[name] = _write_number(value)
    if estimate.basis is not None:
        saved["basis"] = [estimate.basis.source.name, estimate.basis.parts]
    for name in _OTHER_FIELDS:
        if getattr(estimate, name) != Measurement._field_defaults[name]:
            saved[name] = getattr(estimate, name)
    return saved


def _read_measurement(saved: Json) -> Measurement:
    given: Json = {name: _read_number(saved[name]) for name in _NUMBERS if name in saved}
    given |= {name: saved[name] for name in _OTHER_FIELDS if name in saved}
    if "basis" in saved:
        source, parts = saved["basis"]
        given["basis"] = Basis(Source[source], parts)
    return Measurement(_read_measure(saved), **given)


def _write_measure(measure: Measure) -> Json:
    saved: Json = {name: value for name, value in measure._asdict().items() if value is not None}
    saved["quantity"] = _write_quantity(measure.quantity)
    if measure.cutoff is not None:
        saved["cutoff"] = measure.cutoff.name
    return saved


def _read_measure(saved: Json) -> Measure:
    given = {name: saved[name] for name in Measure._fields if name in saved}
    given["quantity"] = _read_quantity(saved["quantity"])
    if "cutoff" in saved:
        given["cutoff"] = Cutoff[saved["cutoff"]]
    return Measure(**given)


@cache
def _declared(name: str) -> Quantity | None:
    """Return the quantity of this name that every task shares, or else that one of our tasks declares."""
    shared = [*vars(quantities).values(), *quantities.DIFFERENCE_IN.values()]
    of_tasks = (quantity for task in TASKS for quantity in task_named(task).measures)
    named = (each for each in chain(shared, of_tasks) if isinstance(each, Quantity) and each.name == name)
    return next(named, None)


def _write_quantity(quantity: Quantity) -> str | Json:
    """One of ours is saved by name. Any other takes its declaration with it."""
    ours = _declared(quantity.name)
    if ours is quantity or (ours is not None and vars(quantity) == vars(ours)):
        return quantity.name
    return _declarations()[0](quantity)


def _read_quantity(saved: str | Json) -> Quantity:
    if not isinstance(saved, str):
        return _declarations()[1](saved, Quantity)
    ours = _declared(saved)
    if ours is None:
        raise LookupError(saved)
    return ours


@cache
def _declarations() -> tuple[Callable[[Quantity], Json], Callable[[Json, type], Quantity]]:
    """Return the functions that write a quantity's declaration, and that read one."""
    return make_dict_unstructure_fn(Quantity, _converter()), make_dict_structure_fn(Quantity, _converter())
