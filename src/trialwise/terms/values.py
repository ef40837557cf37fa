"""A column of a user's table as numbers, or as labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats, Ints
from trialwise.errors import InputError, listing
from trialwise.labels import cell_text, folded, tidy_label
from trialwise.outcomes import label_key

# The code of a missing label.
BLANK = -1
# The code of a row that has no label at all, as before a session's first trial.
NONE = -2
# What pandas' `infer_dtype` calls the columns that can be read as numbers.
_NUMERIC_KINDS = ("floating", "integer", "mixed-integer-float", "integer-na", "decimal", "boolean", "empty")


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's index into `names`, which are in the order of the levels."""

    codes: Ints
    names: tuple[str, ...]
    base: str | None = None

    @classmethod
    def of(cls, column: Any, base: object = None) -> "Labels":
        """Return a column as labels, with this `base` level if one is given.

        Labels are text, in which 1, 1.0 and '1' agree. Only a pandas category has an order of its own.
        """
        labels = column if isinstance(column, Labels) else _labels_of_series(pd.Series(column))
        if base is None:
            return labels
        return replace(labels, base=label_text(base))

    def among(self, levels: tuple[str, ...] | list[str]) -> Ints:
        """Return each row's index among other labels, or BLANK. Case is ignored where that is unambiguous."""
        exact_index = {level: index for index, level in enumerate(levels)}
        folded_index: dict[str, int] = {}
        for index, level in enumerate(levels):
            is_ambiguous = folded(level) in folded_index
            folded_index[folded(level)] = BLANK if is_ambiguous else index
        # If 'a' is matched exactly, then an 'A' beside it is another label, and not a misspelling.
        matched_exactly = {folded(name) for name in self.names if name in exact_index}

        new_codes = []
        for name in self.names:
            if name in exact_index:
                new_codes.append(exact_index[name])
            elif folded(name) in matched_exactly:
                new_codes.append(BLANK)
            else:
                new_codes.append(folded_index.get(folded(name), BLANK))
        # NONE and BLANK are -2 and -1, so as indices they pick themselves from the end.
        return np.array([*new_codes, NONE, BLANK])[self.codes]

    def equals(self, other: Any) -> Floats:
        """Compare with another column or a constant. Returns 1, 0, or NaN where either is blank."""
        if isinstance(other, str | float):
            other = Labels(np.zeros(len(self.codes), np.int64), (label_text(other),))
        other = Labels.of(other)
        same = (self.among(other.names) == other.codes) & (self.codes >= 0)
        either_is_blank = (self.codes == BLANK) | (other.codes == BLANK)
        return np.where(either_is_blank, np.nan, same)

    def texts(self) -> pd.Categorical:
        """Return each row's label, which is missing if it is blank or there is none."""
        return pd.Categorical.from_codes(np.maximum(self.codes, BLANK), self.names)


Values = Floats | Labels


def label_text(value: object) -> str:
    """Return a cell as the text of a label, which is empty if the cell is blank."""
    return tidy_label(cell_text(value))


def _labels_of_series(series: pd.Series) -> Labels:
    value_codes, distinct_values = pd.factorize(series)
    texts = [label_text(value) for value in distinct_values.tolist()]
    names = _in_level_order(set(texts) - {""}, series)
    code_of_name = {name: code for code, name in enumerate(names)}
    code_of_value = [code_of_name.get(text, BLANK) for text in texts]
    code_of_value.append(BLANK)  # pandas gives a missing value the code -1.
    return Labels(np.array(code_of_value)[value_codes], tuple(names))


def _in_level_order(names: set[str], series: pd.Series) -> list[str]:
    """Sort a column's labels: as its categories are if those were put in order, by number, or as text."""
    if hasattr(series, "cat"):
        categories = [label_text(category) for category in series.cat.categories.tolist()]
        if categories != sorted(categories):
            return [name for name in dict.fromkeys(categories) if name in names]

    alphabetical = sorted(names)
    number_of_name = {}
    for name in alphabetical:
        number = label_key(name)
        if not isinstance(number, float):
            return alphabetical
        number_of_name[name] = number
    return sorted(alphabetical, key=lambda name: number_of_name[name])


def values_of(column: pd.Series, coded: bool = False) -> Values:
    """Return a column as floats, with NaN for what is blank or infinite, or else as labels.

    A column that is neither numbers nor words is refused, unless it is `coded`, which makes it labels.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Labels.of(column)
    kind = pd.api.types.infer_dtype(column)
    if kind in _NUMERIC_KINDS:
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        return np.where(np.isfinite(numbers), numbers, np.nan)
    if coded:
        return Labels.of(column)
    if kind != "string":
        raise InputError(
            f"The predictor {column.name!r} must hold numbers or labels, but its values are {kind}."
        )
    _refuse_numbers_as_text(column)
    return Labels.of(column)


def _refuse_numbers_as_text(column: pd.Series) -> None:
    """Raise if most of a column's distinct texts are numbers."""
    texts = pd.Series(column.dropna().unique())
    words = texts[pd.to_numeric(texts, errors="coerce").isna()]
    if len(words) < len(texts) / 2:
        stray_words = f", beside {listing(words)}" if len(words) else ""
        raise InputError(
            f"The predictor {column.name!r} holds numbers as text{stray_words}. "
            f"Convert it with pandas.to_numeric or, if they are labels, write C({column.name})."
        )


def is_blank(values: Values) -> Bools:
    """Return the rows whose label is missing, or whose number is not finite."""
    if isinstance(values, Labels):
        return values.codes == BLANK
    return ~np.isfinite(values)
