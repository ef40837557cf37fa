"""What is kept of a unit's analysis: plain data, the same whether it is fresh or read from a folder."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis.measures import models_in
from trialwise.analysis.rows import Row
from trialwise.arrays import Floats
from trialwise.errors import InputError, listing
from trialwise.models.fit import Tables, sigmoid
from trialwise.models.model import Model
from trialwise.validation.splits import Blocks

DESIGN = "x_"  # Before the name of a design's column.


@dataclass(frozen=True, eq=False, repr=False)
class UnitRecord:
    """One analysed unit: a licking session, an animal, or a whole table.

    Attributes
    ----------
    name : str
    row : dict
        Its row of the summary.
    tables : dict
        For each model, its tables of parameters, each a dict of columns.
    """

    name: str
    row: Row
    tables: dict[str, Tables]
    details: dict[str, Any]  # The splits' names, each column's scale, and whatever else its task needs.
    read_trials: Callable[[], pd.DataFrame] = field(default=pd.DataFrame)

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row a trial."""
        return self.read_trials()

    @property
    def models(self) -> list[str]:
        return models_in(self.row)

    @property
    def splits(self) -> list[str]:
        """The headline first."""
        return list(self.details["splits"])

    @property
    def outcomes(self) -> Floats:
        return self._column("observed" if "observed" in self.trials else "bout_start")

    @property
    def sessions(self) -> Any:
        """Each trial's session, if the unit has several."""
        several = "observed" in self.trials and "session" in self.trials
        return self.trials["session"].to_numpy() if several else None

    @property
    def design(self) -> pd.DataFrame:
        """A table's design, on the user's own scale. Licking has none, and at most 30 columns are kept."""
        names = [name for name in self.trials if name.startswith(DESIGN)]
        return self.trials[names].rename(columns=lambda name: name.removeprefix(DESIGN))

    def held_out(self, model: str, split: str | None = None) -> Floats:
        """Each trial's held-out probability; NaN where it has none."""
        if model not in self.models or split not in (None, *self.splits):
            raise InputError(
                f"There are the models {listing(self.models)} and splits {listing(self.splits)}."
            )
        name = f"{model}_{split or self.splits[0]}"
        return self._column(name) if name in self.trials else sigmoid(self._column(f"{name}_logit"))

    def folds(self) -> Floats:
        """The headline split's fold of each trial, from 0; NaN where it was never held out."""
        if (name := f"fold_{self.splits[0]}") in self.trials:
            return self._column(name)
        sizes = [len(fold.test) for fold in Blocks(self.details["n_blocks"]).folds(self.outcomes)]
        return np.repeat(np.arange(len(sizes), dtype=np.float64), sizes)

    def _column(self, name: str) -> Floats:
        return self.trials[name].to_numpy(np.float64, na_value=np.nan)

    def __repr__(self) -> str:
        return f"The unit {self.name!r}, with the models {listing(self.models)}"


def unit_named(name: object, names: list[str]) -> str:
    """Check the name of a unit, which may be left out if there is only one."""
    if name is None and len(names) == 1:
        return names[0]
    if name is None or str(name) not in names:
        fault = "Name a session or animal" if name is None else f"No session or animal {name!r} was analysed"
        raise InputError(f"{fault}. There are {listing(names) or 'none'}.")
    return str(name)


def add_shared_measures(records: list[UnitRecord], models: tuple[Model, ...]) -> dict[str, Any]:
    """Complete each record with what needs them all, such as states that are matched across animals.

    Gives the tables that this changed, by unit and model.
    """
    changed: dict[str, Any] = {}
    if not records:
        return changed
    scale = mean_scale(records)
    for model in models:
        found = model.across_units([record.tables[model.name] for record in records], scale)
        for record, measures in zip(records, found, strict=True):
            record.row.update(measures)
            if measures:
                changed.setdefault(record.name, {})[model.name] = record.tables[model.name]
    return changed


def mean_scale(records: Iterable[UnitRecord]) -> dict[str, float]:
    """Each column's scale, over the units that have it."""
    return dict(pd.DataFrame([record.details["scale"] for record in records]).mean().dropna().to_dict())


def parameter_frames(
    records: list[UnitRecord], labels: Callable[[UnitRecord], Mapping[str, Any]]
) -> dict[str, pd.DataFrame]:
    """Each kind of table, such as "weights" or "transitions", over all models and units."""
    rows: dict[str, list[Row]] = {}
    for model in records[0].tables if records else ():
        for record in records:
            for kind, table in record.tables[model].items():
                own = ({"model": model, **labels(record), **row} for row in rows_of(table))
                rows.setdefault(kind, []).extend(own)
    return {kind: pd.DataFrame(found) for kind, found in rows.items()}


def rows_of(table: Mapping[str, Any]) -> list[Row]:
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]
