"""Turn a table's predictors, numeric or categorical, into the columns of a design."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats
from trialwise.errors import InputError, counted, listing
from trialwise.models.problem import MAX_COLUMNS

MISSING = ("error", "drop", "zero")
MAX_LEVELS = 200
MAX_CELLS = 200_000_000
BLANK = "(blank)"
INTERCEPT = "intercept"


@dataclass(frozen=True)
class Encoding:
    """A numeric predictor is one column. A categorical one has a 0/1 column for each level but its first."""

    levels: dict[str, tuple[str, ...] | None]
    fill_blanks: bool

    @classmethod
    def learn(cls, predictors: pd.DataFrame, scored: Bools, fill_blanks: bool) -> Self:
        levels: dict[str, tuple[str, ...] | None] = dict.fromkeys(predictors)
        for name, column in predictors.items():
            if _numbers(column) is not None:
                continue
            labels = column[scored]
            count = labels.nunique()
            if count > MAX_LEVELS or count > max(10, len(labels) / 2):
                raise InputError(
                    f"The predictor {name!r} has {count:,} different labels on {len(labels):,} rows, "
                    f"like an id or a date. The limit is {MAX_LEVELS} levels, with two rows a level on "
                    "average. Leave it out, or pass it as --group."
                )
            found = sorted({str(label) for label in labels.dropna().unique()})
            levels[name] = (*found, BLANK) if fill_blanks and labels.isna().any() else tuple(found)
        encoding = cls(levels, fill_blanks)
        width = len(encoding.names)
        if width > MAX_COLUMNS or width * len(predictors) > MAX_CELLS:
            raise InputError(
                f"The predictors make {width:,} columns on {len(predictors):,} rows. "
                f"The limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells."
            )
        if len(set(encoding.names)) < width:
            raise InputError(
                f"Two weights would share a name among {listing(encoding.names)}. Rename a column."
            )
        return encoding

    @property
    def names(self) -> list[str]:
        names = [INTERCEPT]
        for name, levels in self.levels.items():
            names += [str(name)] if levels is None else [f"{name}[{level}]" for level in levels[1:]]
        return names

    def design(self, predictors: pd.DataFrame) -> Floats:
        """The design, intercept first. A row with an unusable cell or an unknown level is NaN."""
        X, k = np.ones((len(predictors), len(self.names))), 1
        for name, levels in self.levels.items():
            column = predictors[name]
            if levels is None:
                numbers = _numbers(column)
                if numbers is None:
                    raise InputError(f"The predictor {name!r} was fitted as numbers, but now holds text.")
                X[:, k] = np.where(np.isfinite(numbers), numbers, 0.0 if self.fill_blanks else np.nan)
                k += 1
            else:
                codes = pd.Index(levels).get_indexer(column.astype(object).fillna(BLANK).astype(str))
                X[codes < 0, 0] = np.nan
                for code in range(1, len(levels)):
                    X[:, k] = codes == code
                    k += 1
        X[np.isnan(X).any(axis=1)] = np.nan
        return X


def unusable_rows(predictors: pd.DataFrame, scored: Bools, missing: str) -> Bools:
    """The scored rows that `missing="drop"` leaves out. By default a blank is an error: it is ambiguous."""
    if missing not in MISSING:
        raise InputError(f"missing must be one of {listing(MISSING)}, not {missing!r}.")
    unusable, faults = np.zeros(len(scored), np.bool_), []
    for name, column in predictors.items():
        numbers = _numbers(column)
        blank = scored & (column.isna().to_numpy() if numbers is None else ~np.isfinite(numbers))
        if blank.any():
            unusable |= blank
            faults.append(
                f"{name!r} is blank or infinite on {counted(int(blank.sum()), 'row')} with an outcome"
            )
    if faults and missing == "error":
        raise InputError(
            f"{'; '.join(faults)}. Say what that means: --missing drop leaves those rows out, "
            "and --missing zero reads such a cell as 0."
        )
    return unusable & (missing == "drop")


def _numbers(column: pd.Series) -> Floats | None:
    """The column as floats, or None if it holds labels."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    kind = pd.api.types.infer_dtype(column)
    if kind in ("floating", "integer", "mixed-integer-float", "integer-na", "decimal", "boolean", "empty"):
        return column.to_numpy(np.float64, na_value=np.nan)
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
            "Convert it with pandas.to_numeric or, if they are labels, with .astype('category')."
        )
    return None
