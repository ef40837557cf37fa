"""A column of a user's table as numbers, or as labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError, listing
from trialwise.labels import cell_text, folded, tidy_label
from trialwise.outcomes import label_key

BLANK, NONE = -1, -2  # Codes: a missing label; and none at all, as before a session's first trial.


@dataclass(frozen=True, eq=False)
class Labels:
    """Each row's index into `names`, which are in the order of the levels."""

    codes: Ints
    names: tuple[str, ...]
    base: str | None = None

    @classmethod
    def of(cls, column: Any, base: object = None) -> "Labels":
        """Labels are text, in which 1, 1.0 and '1' agree. Only a pandas category has an order of its own."""
        if not isinstance(column, Labels):
            series = pd.Series(column)
            codes, values = pd.factorize(series)
            texts = [label_text(value) for value in values.tolist()]
            names = sorted(set(texts) - {""})
            own = [*map(label_text, series.cat.categories.tolist())] if hasattr(series, "cat") else []
            if own != sorted(own):
                names = [name for name in dict.fromkeys(own) if name in set(names)]
            elif all(isinstance(label_key(name), float) for name in names):
                names.sort(key=label_key)  # type: ignore[arg-type]
            number = {name: k for k, name in enumerate(names)}
            column = cls(np.array([*(number.get(text, BLANK) for text in texts), BLANK])[codes], tuple(names))
        return column if base is None else replace(column, base=label_text(base))

    def among(self, levels: "tuple[str, ...] | list[str]") -> Ints:
        """Each row's index among other labels, ignoring case where that is unambiguous, or else BLANK."""
        loose: dict[str, int] = {}
        for k, level in enumerate(levels):
            loose[folded(level)] = BLANK if folded(level) in loose else k
        exact = {level: k for k, level in enumerate(levels)}
        twins = {folded(name) for name in self.names if name in exact}
        found = [
            exact.get(n, BLANK if folded(n) in twins else loose.get(folded(n), BLANK)) for n in self.names
        ]
        return np.array([*found, NONE, BLANK])[self.codes]

    def equals(self, other: Any) -> Floats:
        """1, 0, or NaN where either is blank."""
        if isinstance(other, str | float):
            other = Labels(np.zeros(len(self.codes), np.int64), (label_text(other),))
        other = Labels.of(other)
        same = (self.among(other.names) == other.codes) & (self.codes >= 0)
        return np.where((self.codes == BLANK) | (other.codes == BLANK), np.nan, same)

    def texts(self) -> Any:
        return pd.Categorical.from_codes(np.maximum(self.codes, BLANK), self.names)


Values = Floats | Labels


def label_text(value: object) -> str:
    return tidy_label(cell_text(value))


def values_of(column: pd.Series, coded: bool = False) -> Values:
    """Floats, with NaN for what is blank or infinite; or labels. Any column can be `coded` as labels."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Labels.of(column)
    kind = pd.api.types.infer_dtype(column)
    if kind in ("floating", "integer", "mixed-integer-float", "integer-na", "decimal", "boolean", "empty"):
        numbers = column.to_numpy(np.float64, na_value=np.nan)
        return np.where(np.isfinite(numbers), numbers, np.nan)
    if coded:
        return Labels.of(column)
    if kind != "string":
        raise InputError(
            f"The predictor {column.name!r} must hold numbers or labels, but its values are {kind}."
        )
    labels = pd.Series(column.dropna().unique())
    words = labels[pd.to_numeric(labels, errors="coerce").isna()]
    if len(words) < len(labels) / 2:
        stray = f", beside {listing(words)}" if len(words) else ""
        raise InputError(
            f"The predictor {column.name!r} holds numbers as text{stray}. "
            f"Convert it with pandas.to_numeric or, if they are labels, write C({column.name})."
        )
    return Labels.of(column)


def is_blank(values: Values) -> Any:
    return values.codes == BLANK if isinstance(values, Labels) else ~np.isfinite(values)
