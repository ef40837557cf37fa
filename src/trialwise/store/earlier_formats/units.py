"""An earlier run's units, from its summary and each unit's own file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measure, Measurement
from trialwise.estimates.names import column_name
from trialwise.estimates.parameter_tables import STATES, TABLE_NAMES
from trialwise.estimates.reading import number, read_tables
from trialwise.exports.summary_reading import read_summary
from trialwise.models.info import BASELINE
from trialwise.results.judged import Judged
from trialwise.results.task import Task
from trialwise.results.unit import Convergence, SplitUsed, Status, TrialColumns, Unit
from trialwise.store.earlier_formats.judged import weights_in
from trialwise.store.formats import with_nan
from trialwise.store.migrations import unit_files
from trialwise.store.saved import MATCHED, SavedRun
from trialwise.store.units import record_file
from trialwise.tasks.licking.declaration import LICKING
from trialwise.tasks.licking.terms import OUTCOME
from trialwise.tasks.table.declaration import TABLE
from trialwise.tasks.table.timeline import WHOLE_TABLE
from trialwise.text import Json

_DESIGN_COLUMNS_KEPT = 30


def table_units(saved: SavedRun, printed: Json, judged: Judged) -> tuple[Unit, ...]:
    if not unit_files(saved.run):
        return (_table_of_format_1(saved, printed, judged),)
    units = units_with_records(saved, TABLE)
    if sum(unit.status is Status.OK for unit in units) > 1:
        return units
    return tuple(_with_ties(unit, printed) for unit in units)


def units_with_records(saved: SavedRun, task: Task) -> tuple[Unit, ...]:
    records = {
        name: with_nan(saved.json(record_file(table))) for name, table in unit_files(saved.run).items()
    }
    summary = saved.table("summary")
    if summary is None:  # A table that was fitted whole had no summary but its record's.
        rows = [{"unit": name, "group": name} | record["summary"] for name, record in records.items()]
        summary = pd.DataFrame(rows).infer_objects()
    settings = saved.run["settings"]
    labels = [name for name in (*settings["by"], *(settings.get("trend") or ())) if name in summary]
    matched = saved.json(MATCHED) if saved.has(MATCHED) else {}

    units = []
    for unit in read_summary(summary, task, labels).units:
        if unit.status is Status.OK:
            record = records[unit.name]
            if "details" in record:
                unit = _with_parameters(unit, record, matched.get(unit.name, {}), task)
            unit = _as_session(unit, settings) if task is LICKING else _as_table_unit(unit, record, settings)
        units.append(unit)
    return tuple(units)


def _with_parameters(unit: Unit, record: Json, matched: Json, task: Task) -> Unit:
    """Take whatever has a term or a state from the unit's tables, where no names can clash."""
    details = record["details"]
    estimates = [each for each in unit.estimates if each.measure.term is None and each.measure.state is None]
    for model, tables in record["tables"].items():
        estimates += read_tables(tables, model, unit.verdict_split)
        estimates.append(
            Measurement(Measure(q.LOG_EVIDENCE, model), number(details["fits"][model]["log_evidence"]))
        )
    if task is TABLE:
        estimates = [_marked_if_no_finding(each, record["summary"]) for each in estimates]

    own_tables = {
        model: {name: table for name, table in tables.items() if name not in TABLE_NAMES}
        for model, tables in record["tables"].items()
    }
    return replace(
        unit,
        estimates=Estimates(estimates),
        matched={
            model: tuple(tables[STATES.name]["matched_state"])
            for model, tables in matched.items()
            if STATES.name in tables
        },
        own_tables={model: tables for model, tables in own_tables.items() if tables},
        convergence={
            model: Convergence(fit["converged"], fit["folds_converged"])
            for model, fit in details["fits"].items()
        },
        scale={term: number(spread) for term, spread in details["scale"].items()},
    )


def _marked_if_no_finding(estimate: Measurement, row: Json) -> Measurement:
    """A baseline weight that stayed out of the means was blank in the summary."""
    measure = estimate.measure
    if measure.quantity == q.WEIGHT and measure.model == BASELINE and estimate.is_known:
        return estimate._replace(in_means=row[column_name(measure)] is not None)
    return estimate


def _as_session(unit: Unit, settings: Json) -> Unit:
    """A session's folds were never stored, so only their number is known."""
    n_folds = {
        "blocks": settings["n_blocks"],
        "random": settings["n_random_folds"],
        "forecast": settings["n_blocks"] - 1,
    }
    unit = replace(
        unit, splits=tuple(SplitUsed(name, name, (float("nan"),) * n) for name, n in n_folds.items())
    )
    held_out = [
        Measure(q.HELD_OUT_PROBABILITY, model, unit.split_key(split.name))
        for model in unit.estimates.models_with(q.AUC)
        for split in unit.splits
    ]
    columns = _named(unit, [*_series(unit), *held_out])
    return replace(unit, trial_columns=TrialColumns({Measure(q.OUTCOME): OUTCOME} | columns))


def _as_table_unit(unit: Unit, record: Json, settings: Json) -> Unit:
    details = record["details"]
    splits = [
        SplitUsed(name, details["cv"][name]["description"], tuple(details["cv"][name]["fold_rates"]))
        for name in details["splits"]
    ]
    unit = replace(unit, splits=tuple(splits), split_reason=details["reason"], notes=tuple(details["notes"]))

    measures = [Measure(q.OUTCOME)]
    if settings["session"] is not None:
        measures.append(Measure(q.SESSION))
    terms = list(details["scale"])[1:]
    kept = sorted(terms, key=lambda term: "[" in term)[:_DESIGN_COLUMNS_KEPT]
    measures += [Measure(q.PREDICTOR, term=term) for term in terms if term in kept]
    for split in unit.splits:
        key = unit.split_key(split.name)
        measures.append(Measure(q.FOLD, split=key))
        measures += [Measure(q.HELD_OUT_LOGIT, model, key) for model in unit.convergence]
    measures += [Measure(q.FULL_FIT_LOGIT, model) for model in unit.convergence]
    measures += [measure for measure in _series(unit) if column_name(measure) in details["values"]]
    return replace(unit, trial_columns=_named(unit, measures))


def _with_ties(unit: Unit, printed: Json) -> Unit:
    """The JSON has the ties of a table's only unit."""
    if unit.verdict is None:
        return unit
    return replace(unit, verdict=replace(unit.verdict, tied=tuple(printed["tied_models"])))


def _table_of_format_1(saved: SavedRun, printed: Json, judged: Judged) -> Unit:
    """Make as much of a unit as the files hold. Where each group was fitted apart, it has no weights."""
    weights = saved.table("weights")
    assert weights is not None
    by_group = "group" in weights
    estimates = [*judged.estimates.select(q.AUC), *([] if by_group else weights_in(weights))]
    entries = {entry["model"]: entry for entry in printed["models"]}
    estimates += [
        Measurement(Measure(q.LOG_EVIDENCE, name), number(entry["log_evidence"]))
        for name, entry in entries.items()
    ]
    first = entries[BASELINE]
    unit = Unit(
        name=WHOLE_TABLE,
        animal=WHOLE_TABLE,
        estimates=Estimates(estimates),
        own_tables={BASELINE: {"weights for each group": weights.to_dict("list")}} if by_group else {},
        splits=(SplitUsed(first["cv"], first["cv_description"], ()),),
        split_reason=first["cv_reason"],
        convergence={
            name: Convergence(entry["converged"], entry["converged"]) for name, entry in entries.items()
        },
        converged=all(entry["converged"] for entry in entries.values()),
    )
    columns = {Measure(q.OUTCOME): "observed", Measure(q.FOLD): "fold"}
    columns |= {Measure(q.HELD_OUT_PROBABILITY, model): f"{model}_prediction" for model in entries}
    read_trials = partial(_trials_of_format_1, saved, list(columns.values()))
    return replace(
        unit, trial_columns=TrialColumns(columns | _named(unit, _series(unit))), read_trials=read_trials
    )


def _trials_of_format_1(saved: SavedRun, columns: list[str]) -> pd.DataFrame:
    predictions = saved.table("predictions")
    assert predictions is not None
    return pd.concat([predictions[columns], saved.table("trial_weights")], axis=1)


def _series(unit: Unit) -> Iterator[Measure]:
    """Yield what had a value on each trial: weights that drift, with their SDs, and states."""
    drifts = [drift.measure for drift in unit.estimates.select(q.DRIFT)]
    for quantity in (q.WEIGHT, q.WEIGHT_SD):
        yield from (drift._replace(quantity=quantity) for drift in drifts)
    for occupancy in unit.estimates.select(q.OCCUPANCY):
        yield occupancy.measure._replace(quantity=q.STATE_PROBABILITY)


def _named(unit: Unit, measures: Iterable[Measure]) -> TrialColumns:
    return TrialColumns.named(measures, headline=unit.splits[0].name)
