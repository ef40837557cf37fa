"""`summary.csv`: a row for each unit, and a column for each measure."""

import math
from typing import Any

import pandas as pd

from trialwise.estimates.measures import Measure
from trialwise.estimates.names import column_names
from trialwise.labels import kept_apart
from trialwise.results.result import DESIGN_LABEL, Result
from trialwise.results.unit import Status, Unit

INPUT_PREFIX = "input_"
_ALWAYS_TEXT = ("message", "notes", "best_model")


class Summary:
    """The layout of a result's summary, which every unit has a say in."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self.names = column_names(_summarised_measures(result))
        ours = self._our_columns()
        labels = dict.fromkeys(label for unit in result.units for label in unit.labels)
        self.label_names = {label: kept_apart(label, ours, INPUT_PREFIX) for label in labels}
        self.columns = result.task.summary_columns(ours, list(self.label_names.values()))

    def row(self, unit: Unit) -> dict[str, Any]:
        task = self.result.task
        cells: dict[str, Any] = {
            task.unit_column: unit.name,
            task.animal_column: unit.animal,
            DESIGN_LABEL: unit.design,
            "status": str(unit.status),
            "message": unit.message,
        }
        if unit.status is Status.OK:
            cells["cv"] = unit.splits[0].name
            cells["best_model"] = unit.best_model
            cells["converged"] = unit.converged
            cells["notes"] = " ".join(unit.notes) or None
        for estimate in unit.estimates:
            name = self.names.get(unit.as_matched(estimate.measure))
            if name is not None:
                cells[name] = estimate.value if estimate.in_means else math.nan
                for end in estimate.measure.quantity.column_ends:
                    cells[f"{name}_{end}"] = getattr(estimate, end)
        cells |= {self.label_names[label]: value for label, value in unit.labels.items()}
        return {column: cells.get(column) for column in self.columns}

    def to_frame(self) -> pd.DataFrame:
        if not self.result.units:
            return pd.DataFrame()
        frame = pd.DataFrame([self.row(unit) for unit in self.result.units], columns=self.columns)
        # A blank column comes back from a file as numbers, so it is that here too.
        blank = [column for column in frame.columns[frame.isna().all()] if column not in _ALWAYS_TEXT]
        return frame.astype(dict.fromkeys(blank, float))

    def in_order(self) -> dict[Measure, int]:
        """Return the place of each measure's column."""
        places = {column: place for place, column in enumerate(self.columns)}
        return {measure: places[name] for measure, name in self.names.items()}

    def _our_columns(self) -> list[str]:
        """Return the unit's names, its own measures, the verdict, the models' measures, and states last."""
        task = self.result.task
        before = [task.unit_column, task.animal_column]
        if any(unit.design is not None for unit in self.result.units):
            before.append(DESIGN_LABEL)
        before += ["status", "message", "cv"]
        of_models: list[str] = []
        of_states: list[str] = []
        for measure, name in self.names.items():
            columns = [name, *(f"{name}_{end}" for end in measure.quantity.column_ends)]
            if measure.state is not None:
                of_states += columns
            elif measure.model is not None or of_models:
                of_models += columns
            else:
                before += columns
        verdict = ["best_model"] if self.result.analysed else []
        return [*before, *verdict, *of_models, "converged", "notes", *of_states]


def _summarised_measures(result: Result) -> list[Measure]:
    """Return the measures that have a column, with states in the order of their matched numbers."""
    every = dict.fromkeys(
        unit.as_matched(each.measure) for unit in result.analysed for each in unit.estimates
    )
    models = {name: place for place, name in enumerate(result.model_names)}

    def place(measure: Measure) -> tuple[int, int]:
        if measure.state is None:
            return -1, 0
        return models.get(str(measure.model), len(models)), measure.state

    return sorted(filter(result.task.is_summarised, every), key=place)
