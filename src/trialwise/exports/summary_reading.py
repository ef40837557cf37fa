"""Read an exported summary back: one that a user hands us, or one that an earlier release stored.

This is the only way in for a wide table, and so the only place where its names are taken apart.
"""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from trialwise.analysis.cohorts import odds_ratio_of
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measure, Measurement
from trialwise.estimates.names import TERM_QUOTE, column_name
from trialwise.estimates.quantity import undeclared
from trialwise.estimates.reading import number
from trialwise.labels import cell_text
from trialwise.models.info import BASELINE, DRIFTING, ModelInfo
from trialwise.models.registry import info_named
from trialwise.models.switching.chain import MAX_STATES
from trialwise.results.result import DESIGN_LABEL, About, Result
from trialwise.results.task import Task
from trialwise.results.unit import SplitUsed, Status, Unit, Verdict
from trialwise.tasks.licking.declaration import LICKING
from trialwise.tasks.table.declaration import TABLE

_IN_SAMPLE = "_auc_in_sample"
_OTHER_SPLITS = ("random", "forecast")
_NOT_LABELS = ("status", "message", "cv", "best_model", "converged", "notes")
_ANY_TERM = "\0"
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z'])")

Row = dict[str, Any]


def task_of(summary: pd.DataFrame) -> Task:
    """Return the task whose summary this is. One of a table opens with its units, and has no designs."""
    opens_as_table = list(summary.columns[:2]) == [TABLE.unit_column, TABLE.animal_column]
    if opens_as_table or (TABLE.animal_column in summary and DESIGN_LABEL not in summary):
        return TABLE
    return LICKING


def read_summary(summary: pd.DataFrame, task: Task, labels: Collection[str] = ()) -> Result:
    """Return the result that a summary shows. Columns of numbers are measures, but for these `labels`."""
    summary = summary.rename(columns=str)
    is_ok = summary["status"] == Status.OK if "status" in summary else pd.Series(True, summary.index)
    numeric = summary[is_ok.to_numpy()].infer_objects().select_dtypes("number").columns
    naming = (task.unit_column, task.animal_column)
    measured = [column for column in numeric if column not in (*naming, *labels, *_NOT_LABELS)]
    reader = _Reader(task, measured, [*summary.columns])
    label_columns = [
        column
        for column in summary.columns
        if column not in (*naming, *reader.design_column)
        and (column in labels or column not in (*measured, *_NOT_LABELS))
    ]
    units = tuple(
        reader.unit(row, str(place), label_columns)
        for place, row in zip(summary.index, summary.to_dict("records"), strict=True)
    )
    models = tuple(info_named(name) or ModelInfo(name) for name in reader.models)
    return Result(task, About(outcome="the outcome", models=models), units)


class _Reader:
    def __init__(self, task: Task, measured: list[str], columns: list[str]) -> None:
        self.task = task
        self.design_column = [DESIGN_LABEL] if task is LICKING else []
        self.models = _models_in(measured)
        has_forecasts = column_name(Measure(q.BITS, BASELINE, "forecast")) in columns
        self.verdict_split = "forecast" if has_forecasts else None
        self.measures = self._measures(measured)
        self.other_splits = list(
            dict.fromkeys(m.split for m in self.measures.values() if m.split is not None)
        )

    def unit(self, row: Row, place: str, label_columns: list[str]) -> Unit:
        status = _text(row.get("status", Status.OK))
        unit = Unit(
            name=_text(row.get(self.task.unit_column)) or place,
            animal=_text(row.get(self.task.animal_column)),
            design=_text(row.get(DESIGN_LABEL)) if self.design_column else None,
            labels={column: _text(row[column]) for column in label_columns},
            status=Status(status) if status in list(Status) else Status.SKIPPED,
            message=_text(row.get("message")),
        )
        if unit.status is not Status.OK:
            return unit
        estimates = Estimates(self._estimates(row))
        splits = [_text(row.get("cv")) or "blocks", *self.other_splits]
        notes = _text(row.get("notes"))
        return replace(
            unit,
            estimates=estimates,
            splits=tuple(SplitUsed(name, name, ()) for name in splits),
            verdict_split=self.verdict_split,
            verdict=self._verdict(_text(row.get("best_model")), estimates),
            converged=bool(row.get("converged", True)),
            notes=tuple(_SENTENCE_END.split(notes)) if notes else (),
        )

    def _estimates(self, row: Row) -> Iterator[Measurement]:
        for column, measure in self.measures.items():
            ends = {end: _number(row.get(f"{column}_{end}")) for end in measure.quantity.column_ends}
            value = _number(row[column])
            estimate = Measurement(
                measure, value, ends.get("low", math.nan), ends.get("high", math.nan), ends.get("p", math.nan)
            )
            yield estimate
            if measure.quantity == q.WEIGHT and self.task is TABLE:
                yield odds_ratio_of(estimate)
            if measure.quantity == q.INDEX:  # An index is the evidence lost, as a percentage.
                evidence = _number(row.get(column_name(Measure(q.LOG_EVIDENCE, measure.model))))
                yield Measurement(measure._replace(quantity=q.EVIDENCE_LOSS), -value * evidence / 100)

    def _verdict(self, best: str | None, estimates: Estimates) -> Verdict | None:
        """A summary names the best model, but not those that were tied with it."""
        bits = [each for each in estimates.select(q.BITS) if each.measure.split == self.verdict_split]
        known = [each for each in bits if each.is_known]
        if len(known) < 2:
            return None
        leader = str(max(known, key=lambda each: each.value).measure.model)
        harmful = [str(gain.measure.model) for gain in estimates.select(q.BITS_GAIN) if gain.high < 0]
        return Verdict(best, leader, harmful=tuple(harmful))

    def _measures(self, columns: list[str]) -> dict[str, Measure]:
        """Return the measure in each column, but for those that only hold another's limits."""
        exact = {column_name(measure): measure for measure in self._without_terms()}
        patterns = [(column_name(measure).split(_ANY_TERM), measure) for measure in self._with_terms()]

        def measure_in(column: str) -> Measure:
            if column in exact:
                return exact[column]
            for (prefix, suffix), measure in patterns:
                if (
                    column.startswith(prefix)
                    and column.endswith(suffix)
                    and len(column) > len(prefix + suffix)
                ):
                    return measure._replace(term=_unquoted(column[len(prefix) : len(column) - len(suffix)]))
            return Measure(undeclared(column, averaged=not column.startswith("n_")))

        measures = {column: measure_in(column) for column in columns}
        for column in columns:
            measure = measures.get(column)
            if measure is None:
                continue
            ends = measure.quantity.column_ends
            if measure.quantity.undeclared and f"{column}_low" in measures:
                ends = (*q.LIMITS, "p")
            for end in ends:
                measures.pop(f"{column}_{end}", None)
        return measures

    def _without_terms(self) -> Iterator[Measure]:
        for quantity in (q.N_TRIALS, q.N_SCORED, q.N_SESSIONS, q.POSITIVE_RATE, *self.task.measures):
            splits = (None, *_OTHER_SPLITS) if quantity.held_out else (None,)
            yield from (Measure(quantity, split=split) for split in splits)
        for model in self._likely_models():
            yield from (Measure(quantity, model) for quantity in (q.AUC_IN_SAMPLE, q.LOG_EVIDENCE, *q.LAPSES))
            yield Measure(q.BITS_GAIN, model, self.verdict_split)
            for split in (None, *_OTHER_SPLITS):
                yield from (Measure(quantity, model, split) for quantity in (q.AUC, q.AUC_POOLED, q.BITS))
            for state in range(1, MAX_STATES + 1):
                yield from (Measure(quantity, model, state=state) for quantity in (q.OCCUPANCY, q.DWELL_TIME))

    def _with_terms(self) -> Iterator[Measure]:
        """Yield the measures that each term has. Those whose names open with no model's come last."""
        for model in sorted(self._likely_models(), key=lambda model: model == DRIFTING):
            yield Measure(q.BITS_LOSS, model, self.verdict_split, _ANY_TERM)
            for state in (*range(1, MAX_STATES + 1), None):
                yield Measure(q.WEIGHT, model, term=_ANY_TERM, state=state)
            yield Measure(q.DRIFT, model, term=_ANY_TERM)
        index = Measure(q.INDEX, DRIFTING, term=_ANY_TERM)
        if self.task.is_summarised(index):
            yield index

    def _likely_models(self) -> list[str]:
        """A user may have dropped the columns that name the models, and kept their other measures."""
        return list(dict.fromkeys([*self.models, BASELINE, DRIFTING]))


def _models_in(columns: list[str]) -> list[str]:
    """A model has an in-sample AUC and a pooled one, which no predictor's name can bring about by itself."""
    names = [column.removesuffix(_IN_SAMPLE) for column in columns if column.endswith(_IN_SAMPLE)]
    return [name for name in names if info_named(name) or column_name(Measure(q.AUC_POOLED, name)) in columns]


def _unquoted(term: str) -> str:
    """Remove the backticks that keep clashing columns apart. A term's own come in pairs inside it."""
    inner = term[1:-1]
    is_quoted = term == f"{TERM_QUOTE}{inner}{TERM_QUOTE}" and TERM_QUOTE not in inner
    return inner if is_quoted else term


def _text(cell: Any) -> str | None:
    return None if pd.isna(cell) else cell_text(cell)


def _number(cell: Any) -> float:
    return math.nan if pd.isna(cell) else number(cell)
