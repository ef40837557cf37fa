"""From a table to its units: the whole table or, under `ordered` with `group`, each animal in time order."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError, counted, listing
from trialwise.frames import as_numbers, check_roles, columns_of, outcomes_of, require_both_outcomes
from trialwise.outcomes import has_outcome
from trialwise.tasks.table.settings import TableSettings
from trialwise.tasks.table.timeline import Timeline, order_notes, places_of
from trialwise.terms.encoding import Encoding
from trialwise.terms.formula import parse_terms
from trialwise.terms.values import BLANK, Labels

_ROWS_A_UNIT = 20  # With fewer on average, a column cannot have been meant to make units.


class UnitRows(NamedTuple):
    """Rows that are fitted together."""

    name: str
    animal: str
    labels: dict[str, str | None]  # Its value of each `by` and `trend` column, and of the metadata's.
    rows: Ints  # In the table, in time order.
    context: Ints  # All rows of its sessions, which `prev` looks back at.


@dataclass(frozen=True, eq=False)
class PreparedTable:
    settings: TableSettings
    timeline: Timeline
    encoding: Encoding
    units: list[UnitRows]
    n_dropped: int  # Rows with an outcome and an unusable predictor.
    order_notes: list[str]


def prepare(
    frame: pd.DataFrame, settings: TableSettings, offered: Sequence[str], from_metadata: Sequence[str]
) -> PreparedTable:
    """Return a table's units, having checked everything that can be checked without fitting.

    The predictor `.` chooses among the `offered` columns. Those `from_metadata` label each animal.
    """
    roles = [settings.outcome, settings.group, settings.session]
    check_roles(*roles)
    dividing = [*settings.by, *settings.trend]
    unused = [name for name in offered if name not in (*roles, *settings.time, *dividing)]
    terms = parse_terms(settings.predictors, list(frame.columns), unused)
    factors = [factor for term in terms for factor in term]
    settings = settings.completed(uses_history=any(factor.lagged for factor in factors))
    predictors = [name for factor in factors for name in factor.columns]
    frame = columns_of(frame, [*roles, *predictors, *settings.time, *dividing, *from_metadata])
    y = _checked_outcomes(frame, settings, predictors)

    group = settings.group if settings.fits_each_animal else None
    timeline = Timeline.of(frame, y, group, settings.session, settings.time)
    notes = order_notes(timeline, settings, predictors) if settings.ordered else []
    order = timeline.order
    encoding, dropped = Encoding.learn(
        settings.outcome, terms, settings.missing, timeline.trials(order, list(frame))
    )
    y = y.copy()
    y[order[dropped]] = np.nan
    require_both_outcomes(y, settings.outcome)
    for model in settings.all_models():
        model.check(encoding.names, has_sessions=settings.session is not None)

    timeline = replace(timeline, y=y)
    labelling = [*dividing, *from_metadata] if settings.fits_each_animal else dividing
    units = _units_with_outcomes(timeline, labelling, dividing)
    return PreparedTable(settings, timeline, encoding, units, int(dropped.sum()), notes)


def _checked_outcomes(frame: pd.DataFrame, settings: TableSettings, predictors: Sequence[str]) -> Floats:
    """Return the outcomes, once each column is known to suit its role."""
    if settings.outcome in (*settings.time, *settings.by, *settings.trend):
        raise InputError(f"The outcome {settings.outcome!r} cannot also order or divide the rows.")
    if settings.group in predictors:
        raise InputError(
            f"The column {settings.group!r} cannot be both the group and a predictor: it has one role."
        )
    y = outcomes_of(frame[settings.outcome], settings.positive, settings.negative)
    require_both_outcomes(y, settings.outcome)
    if settings.group is not None:
        n_blank = int(np.count_nonzero((Labels.of(frame[settings.group]).codes == BLANK) & has_outcome(y)))
        if n_blank:
            raise InputError(
                f"The column {settings.group!r} is blank on {counted(n_blank, 'row')} with an outcome."
            )
    for name in settings.trend:
        as_numbers(frame[name], "trend=")
    return y


def _units_with_outcomes(
    timeline: Timeline, labelling: Sequence[str], dividing: Sequence[str]
) -> list[UnitRows]:
    columns = {name: Labels.of(timeline.frame[name]) for name in labelling}
    every_unit = (unit for animal in timeline.animals for unit in _units_of(animal, timeline, columns))
    too_many = len(timeline.animals) + len(timeline.y) // _ROWS_A_UNIT + 1
    units = list(itertools.islice(every_unit, too_many))
    if len(units) == too_many:
        raise InputError(f"{listing(dividing)} has too many values: each leaves a few trials to fit.")
    return [unit for unit in units if has_outcome(timeline.y[unit.rows]).any()]


def _units_of(animal: str, timeline: Timeline, columns: Mapping[str, Labels]) -> Iterator[UnitRows]:
    """Yield the whole animal or, if some columns vary within it, a part for each of their values."""
    rows = timeline.animals[animal]

    def labels_on(row: int) -> dict[str, str | None]:
        codes = {name: labels.codes[row] for name, labels in columns.items()}
        return {name: None if code == BLANK else columns[name].names[code] for name, code in codes.items()}

    varying = [name for name, labels in columns.items() if np.ptp(labels.codes[rows]) > 0]
    if not varying:
        yield UnitRows(animal, animal, labels_on(rows[0]), rows, rows)
        return

    sessions = timeline.session_number[rows]
    codes = np.array([columns[name].codes[rows] for name in varying])
    for _, places in places_of(np.unique(codes, axis=1, return_inverse=True)[1].ravel()):
        labels = labels_on(rows[places[0]])
        name = ", ".join([animal, *(f"{column} {labels[column] or '(blank)'}" for column in varying)])
        yield UnitRows(name, animal, labels, rows[places], rows[np.isin(sessions, sessions[places])])
