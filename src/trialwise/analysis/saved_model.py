"""A table's fitted models as plain data, which predict new rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from trialwise.analysis.frames import as_frame, columns_of
from trialwise.analysis.record import UnitRecord
from trialwise.analysis.table_units import PreparedTable, Timeline
from trialwise.arrays import Bools, Floats, Ints
from trialwise.errors import InputError, counted, listing, warn
from trialwise.models.fit import sigmoid
from trialwise.models.predictor import Predictor
from trialwise.models.problem import session_starts
from trialwise.outcomes import as_outcomes
from trialwise.terms.encoding import Encoding, Trials
from trialwise.terms.values import Labels


class NewRows(NamedTuple):
    """Some rows of a new table that belong to one fitted unit."""

    unit: dict[str, Any]
    rows: Ints
    trials: Trials
    shown: Ints  # Those rows among the trials.
    new_session: Bools | None


@dataclass(frozen=True, eq=False)
class SavedModel:
    """The content of `model.json`."""

    saved: dict[str, Any]

    @classmethod
    def of(cls, table: PreparedTable, records: Sequence[UnitRecord]) -> Self:
        settings, named = table.settings, {unit.name: unit for unit in table.units}
        # A label that is the same on all of an animal's rows need not be in the new table.
        keys = [key for key in table.units[0].labels if _varies(key, table)]
        units = [
            {
                "name": record.name,
                "group": named[record.name].animal,
                "labels": {key: named[record.name].labels[key] for key in keys},
                **{key: record.details[key] for key in ("fills", "unseen", "last_session", "predictors")},
            }
            for record in records
        ]
        roles = {
            key: settings.to_dict()[key] for key in ("outcome", "positive", "negative", "session", "time")
        }
        roles["group"] = settings.group if settings.apart else None
        ordered = {model.name: model.needs_order for model in settings.all_models()}
        return cls(roles | {"needs_order": ordered, "encoding": table.encoding.to_dict(), "units": units})

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding.from_dict(self.saved["encoding"])

    @property
    def models(self) -> list[str]:
        return list(self.saved["needs_order"])

    @property
    def label_columns(self) -> list[str]:
        return [*filter(None, [self.saved["group"]]), *self.saved["units"][0]["labels"]]

    @property
    def order_columns(self) -> list[str]:
        return [*filter(None, [self.saved["session"]]), *self.saved["time"]]

    def predict(self, table: Any, models: Sequence[str]) -> dict[str, Floats]:
        """Each model's probability on each row, with a warning that counts the rows that have none."""
        self.check(models)
        frame = as_frame(table)
        learns = self.saved["outcome"] in frame and any(self.saved["needs_order"][name] for name in models)
        found = {name: np.full(len(frame), np.nan) for name in models}
        for new in self.rows_of(frame, learns):
            X, y = self.design(new, new.trials), new.trials.y[new.shown]
            for name in models:
                logits = Predictor.from_dict(new.unit["predictors"][name]).logits(X, y, new.new_session)
                found[name][new.rows] = sigmoid(logits)
        if unknown := int(np.isnan(found[models[0]]).sum()):
            warn(f"No prediction for {counted(unknown, 'row')} with a blank predictor or an unknown label.")
        return found

    def check(self, models: Sequence[str]) -> None:
        if unknown := [name for name in models if name not in self.models]:
            raise InputError(f"model must be {listing(self.models)}, not {unknown[0]!r}.")

    def design(self, new: NewRows, trials: Trials) -> Floats:
        """A level that this unit never saw is as unknown to it as one that no unit saw."""
        X = self.encoding.design(trials, new.unit["fills"])[new.shown]
        unseen = [self.encoding.names.index(name) for name in new.unit["unseen"]]
        X[X[:, unseen].any(axis=1)] = np.nan
        return X

    def rows_of(self, frame: pd.DataFrame, in_order: bool) -> Iterator[NewRows]:
        saved, outcome = self.saved, self.saved["outcome"]
        in_order = in_order or any(factor.lagged for factor in self.encoding.factors)
        session, time = (saved["session"], saved["time"]) if in_order else (None, [])
        watched = [outcome] * (in_order and outcome in frame)
        frame = columns_of(frame, [*self.encoding.columns, *self.label_columns, session, *time, *watched])
        y = np.full(len(frame), np.nan)
        if watched:
            y = as_outcomes(
                frame[outcome], saved["positive"], saved["negative"], f"The column {outcome!r}", known=True
            )
        timeline = Timeline.of(frame, y, saved["group"], session, time)
        animals = list(dict.fromkeys(unit["group"] for unit in saved["units"]))
        names = list(timeline.animals)
        places = Labels(np.arange(len(names)), tuple(names)).among(animals) if saved["group"] else [0]
        for place, rows in zip(places, timeline.animals.values(), strict=True):
            trials = timeline.trials(rows, self.encoding.columns)
            for unit in (unit for unit in saved["units"] if place >= 0 and unit["group"] == animals[place]):
                own = np.ones(len(rows), np.bool_)
                for column, label in unit["labels"].items():
                    labels = Labels.of(frame[column].iloc[rows])
                    own &= labels.codes < 0 if label is None else labels.among([label]) == 0
                if own.any():
                    starts = _session_starts(timeline, rows[own], unit["last_session"])
                    yield NewRows(unit, rows[own], trials, np.flatnonzero(own), starts)


def _varies(key: str, table: PreparedTable) -> bool:
    return len({(unit.animal, unit.labels[key]) for unit in table.units}) > len(
        {unit.animal for unit in table.units}
    )


def _session_starts(timeline: Timeline, rows: Ints, last: str | None) -> Bools | None:
    if timeline.sessions is None:
        return None
    codes = timeline.sessions.codes[rows]
    starts = session_starts(codes)
    starts[0] = timeline.sessions.names[codes[0]] != last
    return starts
