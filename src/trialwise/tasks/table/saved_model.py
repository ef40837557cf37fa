"""A table's fitted models as plain data, which predict new rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats, Ints
from trialwise.errors import InputError, counted, listing, warn
from trialwise.frames import as_frame, columns_of, optional_text
from trialwise.models.fit import no_predictor
from trialwise.models.predictor import Predictor, SavedPredictor, sigmoid
from trialwise.models.problem import session_starts
from trialwise.outcomes import as_outcomes
from trialwise.results.unit import Unit
from trialwise.tasks.table.timeline import Timeline
from trialwise.tasks.table.units import PreparedTable
from trialwise.terms.encoding import Encoding, Trials
from trialwise.terms.values import Labels


@dataclass(frozen=True)
class SavedUnit:
    """One fitted unit. The last four fields are those of `NextTrials`."""

    name: str
    group: str
    labels: dict[str, str | None]  # Those that tell it from its animal's other units.
    fills: dict[str, float | str]
    unseen: list[str]
    last_session: str | None
    predictors: dict[str, SavedPredictor]


class NewRows(NamedTuple):
    """Some rows of a new table that belong to one fitted unit."""

    unit: SavedUnit
    rows: Ints  # In the table, in time order.
    context: Trials  # All of its animal's rows.
    own: Ints  # Its rows among those.
    new_session: Bools | None


@dataclass(frozen=True, eq=False)
class SavedModel:
    """The content of `model.json`."""

    outcome: str
    positive: str | None
    negative: str | None
    session: str | None
    time: Sequence[str]
    group: str | None  # None unless each animal was fitted on its own.
    needs_order: dict[str, bool]  # For each model.
    encoding: Encoding
    units: list[SavedUnit]

    @classmethod
    def of(cls, table: PreparedTable, analysed: Sequence[Unit]) -> Self:
        # A label that is the same on all of an animal's rows need not be in the new table.
        n_animals = len({unit.animal for unit in table.units})
        dividing = [
            column
            for column in table.units[0].labels
            if len({(unit.animal, unit.labels[column]) for unit in table.units}) > n_animals
        ]
        units = []
        for unit in analysed:
            assert unit.next_trials is not None and unit.animal is not None
            labels = {column: unit.labels[column] for column in dividing}
            next_trials = unit.next_trials
            units.append(
                SavedUnit(
                    name=unit.name,
                    group=unit.animal,
                    labels=labels,
                    fills=next_trials.fills,
                    unseen=next_trials.unseen,
                    last_session=next_trials.last_session,
                    predictors=next_trials.predictors,
                )
            )
        settings = table.settings
        return cls(
            outcome=settings.outcome,
            positive=optional_text(settings.positive),
            negative=optional_text(settings.negative),
            session=settings.session,
            time=settings.time,
            group=settings.group if settings.fits_each_animal else None,
            needs_order={model.name: model.needs_order for model in settings.all_models()},
            encoding=table.encoding,
            units=units,
        )

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        try:
            units = [SavedUnit(**unit) for unit in saved["units"]]
            return cls(**{**saved, "encoding": Encoding.from_dict(saved["encoding"]), "units": units})
        except (KeyError, TypeError):
            raise InputError("The saved model is damaged. Fit it again.") from None

    def to_dict(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "positive": self.positive,
            "negative": self.negative,
            "session": self.session,
            "time": self.time,
            "group": self.group,
            "needs_order": self.needs_order,
            "encoding": self.encoding.to_dict(),
            "units": [asdict(unit) for unit in self.units],
        }

    @property
    def models(self) -> list[str]:
        """Those that can predict new rows."""
        return [name for name in self.needs_order if name in self.units[0].predictors]

    @property
    def label_columns(self) -> list[str]:
        """The columns that say which unit a row belongs to."""
        labels = list(self.units[0].labels)
        return labels if self.group is None else [self.group, *labels]

    def predict(self, table: Any, models: Sequence[str]) -> dict[str, Floats]:
        """Return each model's probability on each row, with a warning that counts the rows that have none."""
        self.check(models)
        frame = as_frame(table)
        uses_outcomes = any(
            Predictor.from_dict(self.units[0].predictors[name]).uses_outcomes for name in models
        )
        probabilities = {name: np.full(len(frame), np.nan) for name in models}
        for new in self.rows_of(frame, in_order=uses_outcomes and self.outcome in frame):
            X = self.design(new, new.context)
            y = new.context.y[new.own]
            for name in models:
                predictor = Predictor.from_dict(new.unit.predictors[name])
                probabilities[name][new.rows] = sigmoid(predictor.logits(X, y, new.new_session))
        n_unknown = int(np.isnan(probabilities[models[0]]).sum())
        if n_unknown:
            warn(f"No prediction for {counted(n_unknown, 'row')} with a blank predictor or an unknown label.")
        return probabilities

    def check(self, models: Sequence[str]) -> None:
        for name in models:
            if name in self.needs_order and name not in self.models:
                raise no_predictor(name)
            if name not in self.models:
                raise InputError(f"model must be {listing(self.models)}, not {name!r}.")

    def design(self, new: NewRows, context: Trials) -> Floats:
        """Return X for a unit's new rows. A level that it never saw is as unknown as one that no unit saw."""
        X = self.encoding.design(context, new.unit.fills)[new.own]
        unseen = [self.encoding.names.index(name) for name in new.unit.unseen]
        X[X[:, unseen].any(axis=1)] = np.nan
        return X

    def rows_of(self, frame: pd.DataFrame, in_order: bool) -> Iterator[NewRows]:
        """Yield each fitted unit's rows in a new table. They are put in time order if `prev()` needs that."""
        timeline = self._timeline(frame, in_order or any(factor.lagged for factor in self.encoding.factors))
        units_of: dict[str, list[SavedUnit]] = {}
        for unit in self.units:
            units_of.setdefault(unit.group, []).append(unit)
        fitted = list(units_of)
        places = Labels(np.arange(len(timeline.animals)), tuple(timeline.animals)).among(fitted)

        for place, rows in zip(places, timeline.animals.values(), strict=True):
            context = timeline.trials(rows, self.encoding.columns)
            if place < 0:
                continue
            for unit in units_of[fitted[place]]:
                own = np.flatnonzero(_has_labels(timeline.frame, rows, unit.labels))
                if len(own):
                    starts = _session_starts(timeline, rows[own], unit.last_session)
                    yield NewRows(unit, rows[own], context, own, starts)

    def _timeline(self, frame: pd.DataFrame, in_order: bool) -> Timeline:
        session = self.session if in_order else None
        time = self.time if in_order else []
        outcome = self.outcome if in_order and self.outcome in frame else None
        frame = columns_of(frame, [*self.encoding.columns, *self.label_columns, session, *time, outcome])
        y = np.full(len(frame), np.nan)
        if outcome is not None:
            y = as_outcomes(
                frame[outcome], self.positive, self.negative, f"The column {outcome!r}", known=True
            )
        return Timeline.of(frame, y, self.group, session, time)


def _has_labels(frame: pd.DataFrame, rows: Ints, labels: Mapping[str, str | None]) -> Bools:
    matches = np.ones(len(rows), np.bool_)
    for column, label in labels.items():
        values = Labels.of(frame[column].iloc[rows])
        matches &= values.codes < 0 if label is None else values.among([label]) == 0
    return matches


def _session_starts(timeline: Timeline, rows: Ints, last_fitted: str | None) -> Bools | None:
    """Mark where sessions start. The first row starts one unless it carries on the last that was fitted."""
    if timeline.sessions is None:
        return None
    codes = timeline.sessions.codes[rows]
    starts = session_starts(codes)
    starts[0] = timeline.sessions.names[codes[0]] != last_fitted
    return starts
