"""One unit's own rows, which are what a worker is sent, and the design that is made from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats, Ints
from trialwise.models.problem import Problem, as_problem, session_starts
from trialwise.outcomes import has_outcome
from trialwise.tasks.table.settings import TableSettings
from trialwise.tasks.table.units import PreparedTable, UnitRows
from trialwise.terms.encoding import Encoding, Fills, Trials
from trialwise.terms.values import Labels


@dataclass(frozen=True, eq=False)
class UnitDesign:
    name: str
    settings: TableSettings
    encoding: Encoding
    context: Trials  # Every trial of the unit's sessions.
    own: Ints  # The unit's own rows among those.
    sessions: pd.Categorical | None  # Their sessions.
    groups: pd.Categorical | None  # Their groups, if those are not fitted apart.

    @classmethod
    def of(cls, table: PreparedTable, unit: UnitRows) -> Self:
        timeline = table.timeline
        settings = table.settings
        if len(unit.rows) == len(unit.context):
            own = np.arange(len(unit.rows))
        else:
            own = np.flatnonzero(np.isin(unit.context, unit.rows))
        sessions = groups = None
        if timeline.sessions is not None:
            sessions = timeline.sessions.texts()[unit.rows].remove_unused_categories()
        if settings.group is not None and not settings.fits_each_animal:
            groups = Labels.of(timeline.frame[settings.group]).texts()
        context = timeline.trials(unit.context, table.encoding.columns)
        return cls(unit.name, settings, table.encoding, context, own, sessions, groups)

    @property
    def y(self) -> Floats:
        """The outcome of each of its own rows."""
        return self.context.y[self.own]

    @cached_property
    def fitted(self) -> Ints:
        """Which of its own rows reach the models.

        A row with no outcome keeps its place in time. Where there is no time, it must not move the folds.
        """
        return np.arange(len(self.own)) if self.settings.ordered else np.flatnonzero(has_outcome(self.y))

    @property
    def new_session(self) -> Bools | None:
        return None if self.sessions is None else session_starts(self.sessions.codes)

    @cached_property
    def X(self) -> Floats:
        """The design on each of its own rows."""
        return self._design(has_outcome(self.y[self.fitted]))

    @cached_property
    def problem(self) -> Problem:
        def redesign(training: Bools) -> Floats:
            return self._design(training)[self.fitted]

        problem = as_problem(
            self.X if len(self.fitted) == len(self.X) else self.X[self.fitted],
            self.y[self.fitted],
            None if self.sessions is None else self.sessions.codes,
            self.encoding.names,
            centred=self.settings.center,
            redesign=redesign if self.settings.missing == "median" else None,
        )
        return problem.identified

    def fills(self, training: Bools) -> Fills:
        """Return what stands for a blank in each column, learnt from the marked ones of the fitted rows."""
        rows = np.zeros(len(self.context.y), np.bool_)
        rows[self.own[self.fitted[training]]] = True
        return self.encoding.fills(self.context, rows)

    def on_own_rows(self, values: Floats) -> Floats:
        """Spread a value for each fitted row over all of the unit's rows."""
        if len(values) == len(self.own):
            return values
        spread = np.full(len(self.own), np.nan)
        spread[self.fitted] = values
        return spread

    def content(self) -> Iterator[bytes]:
        """Yield whatever the result depends on, beside the settings and the encoding."""
        labels = [pd.Series(column) for column in (self.sessions, self.groups) if column is not None]
        for columns in (self.context.frame, *labels):
            if columns.size:
                yield pd.util.hash_pandas_object(columns, index=False).to_numpy().tobytes()
        yield np.nan_to_num(self.context.y, nan=2).tobytes()
        yield self.context.first.tobytes()
        yield self.own.tobytes()

    def _design(self, training: Bools) -> Floats:
        X = self.encoding.design(self.context, self.fills(training))
        return X if len(X) == len(self.own) else X[self.own]
