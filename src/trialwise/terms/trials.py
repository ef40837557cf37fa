"""A table of trials, and its columns as an expression sees them: filled in, or from an earlier trial."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats, Ints
from trialwise.errors import InputError
from trialwise.outcomes import as_outcomes, has_outcome
from trialwise.terms.values import BLANK, NONE, Labels, Values, values_of

# Under `missing="zero"`, a blank label becomes this level.
BLANK_LEVEL = "(blank)"

# What stands for a blank in each column.
Fills = Mapping[str, float | str]


@dataclass(frozen=True, eq=False)
class Trials:
    """Rows in time order, with what `prev` needs to know of them."""

    frame: pd.DataFrame
    y: Floats
    first: Ints  # For each row, the first row of its animal's session.
    absent: Mapping[str, Bools] = field(default_factory=dict)  # Rows on which a column has no level at all.


@dataclass(eq=False)
class ColumnReader:
    """Gives expressions their columns, each as the kind of values that it was fitted as.

    `numeric` and `signed` belong to the `Encoding`. The first reader to see a column records its kind there.
    """

    trials: Trials
    fills: Fills
    outcome: str
    blank_is_zero: bool
    coded: Container[str | None]  # The columns that stand in a plain `C(column)`.
    numeric: dict[str, bool]
    signed: dict[str, bool]
    _already_read: dict[str, Values] = field(default_factory=dict, init=False)

    def column(self, name: str, filled: bool) -> Values:
        """Return a column. If `filled`, its blanks are replaced wherever the encoding says by what."""
        if name not in self._already_read:
            self._already_read[name] = self._as_fitted(name)
        values = self._already_read[name]
        has_fill = name in self.fills or (self.blank_is_zero and name != self.outcome)
        if not (filled and has_fill):
            return values
        if isinstance(values, Labels):
            return _with_blanks_as(values, str(self.fills.get(name, BLANK_LEVEL)))
        return np.where(np.isnan(values), self.fills.get(name, 0.0), values)

    def earlier(self, key: str, column: str | None, evaluate: Callable[[], Values], lag: int) -> Values:
        """Return the values of `prev`'s argument from `lag` trials before, in the same session.

        The argument is spelt `key`, is worked out by `evaluate`, and is this `column` if it is just one.
        Where there is no such trial, or it is blank, a number is 0 and a label has no level.
        """
        if column == self.outcome:
            values: Values = _as_signs(self.trials.y)
        else:
            values = self._signed_if_yes_or_no(key, evaluate())
        earlier_rows = np.arange(len(self.trials.y)) - lag
        in_session = earlier_rows >= self.trials.first
        earlier_rows = np.maximum(earlier_rows, 0)
        if isinstance(values, Labels):
            codes = values.codes[earlier_rows]
            return replace(values, codes=np.where(in_session & (codes >= 0), codes, NONE))
        numbers = values[earlier_rows]
        return np.where(in_session & np.isfinite(numbers), numbers, 0.0)

    def _signed_if_yes_or_no(self, key: str, values: Values) -> Values:
        """Return yes-or-no values as +1 and -1, and any others as they are."""
        fitted_as_signed = self.signed.get(key)  # None if this is the fit.
        if fitted_as_signed is False:
            return values
        try:
            outcomes = as_outcomes(values.texts() if isinstance(values, Labels) else values)
        except InputError:
            if fitted_as_signed:
                raise InputError(
                    f"In prev(), {key} was fitted as yes or no, but now holds other values."
                ) from None
            self.signed.setdefault(key, False)
            return values
        self.signed[key] = True
        return _as_signs(outcomes)

    def _as_fitted(self, name: str) -> Values:
        """Return a column as numbers or as labels, whichever it was when it was first seen."""
        if name == self.outcome:
            column, may_be_labels = self._outcome_column()
        else:
            column = self.trials.frame[name]
            may_be_labels = name in self.coded
        fitted_as_labels = self.numeric.get(name) is False
        values = values_of(column, coded=may_be_labels or fitted_as_labels)
        self.numeric.setdefault(name, not isinstance(values, Labels))

        if self.numeric[name]:
            if isinstance(values, Labels) and not may_be_labels and name != self.outcome:
                raise InputError(f"The predictor {name!r} was fitted as numbers, but now holds text.")
            return values
        labels = Labels.of(values)
        if name in self.trials.absent:
            return replace(labels, codes=np.where(self.trials.absent[name], NONE, labels.codes))
        return labels

    def _outcome_column(self) -> tuple[pd.Series, bool]:
        """Return the outcome's column, and whether it holds words.

        It is read only inside `prev`, where a masked outcome is a blank.
        """
        column = self.trials.frame[self.outcome].astype(object).where(has_outcome(self.trials.y))
        numbers = pd.to_numeric(column, errors="coerce")
        if numbers.count() == column.count():
            return numbers, False
        return column, True


def _as_signs(outcomes: Floats) -> Floats:
    """Turn 1 and 0 into +1 and -1."""
    return 2 * outcomes - 1


def _with_blanks_as(labels: Labels, name: str) -> Labels:
    """Return the labels with this one in place of each blank. If it is new, it becomes the last level."""
    names = tuple(dict.fromkeys([*labels.names, name]))
    return Labels(np.where(labels.codes == BLANK, names.index(name), labels.codes), names)
