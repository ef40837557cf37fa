"""Turn a table's terms into the columns of a design. What was learnt for that is plain data, and is saved."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from trialwise.arrays import Bools, Floats, Ints
from trialwise.errors import InputError, counted, listing
from trialwise.models.problem import MAX_COLUMNS
from trialwise.outcomes import has_outcome
from trialwise.terms.expressions import Factor
from trialwise.terms.formula import Term, term_name
from trialwise.terms.trials import ColumnReader, Fills, Trials
from trialwise.terms.values import BLANK, Labels, Values, is_blank

# What `missing` may say of a blank cell.
MISSING = ("error", "drop", "zero", "median")
INTERCEPT = "intercept"
# A factor with more levels than this is taken for an id or a date.
MAX_LEVELS = 200
# So many levels are allowed however few the rows are.
_LEVELS_ALWAYS_ALLOWED = 10
# A design of this many float64 cells takes 1.6 GB.
MAX_CELLS = 200_000_000


class _Multiplier(NamedTuple):
    """One of the things whose product is a column of the design."""

    factor: str  # The factor's text.
    level: int | None  # None for a factor's own numbers. Otherwise it is 1 on this level, and 0 on the rest.


@dataclass(frozen=True, eq=False)
class Encoding:
    """A numeric factor is one column. A categorical one has a 0/1 column for each level but its first."""

    outcome: str
    terms: Sequence[Term]
    missing: str
    numeric: dict[str, bool] = field(default_factory=dict)  # For each column that is read.
    levels: dict[str, list[str]] = field(default_factory=dict)  # For each categorical factor.
    signed: dict[str, bool] = field(default_factory=dict)  # Whether what `prev` looks back at is yes or no.
    marked: Sequence[str] = ()  # The columns that get another, which marks their blanks.

    @classmethod
    def learn(cls, outcome: str, terms: Sequence[Term], missing: str, trials: Trials) -> tuple[Self, Bools]:
        """Return the encoding, and the rows that `missing="drop"` leaves out.

        By default a blank is an error.
        """
        if missing not in MISSING:
            raise InputError(f"missing must be one of {listing(MISSING)}, not {missing!r}.")
        encoding = cls(outcome, terms, missing)
        scored = has_outcome(trials.y)
        if outcome in encoding.current:
            raise InputError(
                f"The outcome {outcome!r} cannot predict itself: each column has one role. "
                f"For its value on the trial before, write prev({outcome})."
            )

        reader = encoding._reader(trials, fills={})
        blanks = {name: is_blank(reader.column(name, filled=False)) & scored for name in encoding.current}
        if missing == "median":
            encoding = replace(encoding, marked=[name for name, blank in blanks.items() if blank.any()])
            reader = encoding._reader(trials, encoding.fills(trials, scored))
        factor_values = {factor.text: factor.values(reader) for factor in encoding.factors}
        dropped = _dropped_rows(blanks, factor_values, scored, missing)

        for text, values in factor_values.items():
            if isinstance(values, Labels):
                encoding.levels[text] = _levels(text, values, scored & ~dropped)
        encoding._check_size(len(scored))
        return encoding, dropped

    @property
    def factors(self) -> list[Factor]:
        """The factors of all the terms, each once."""
        factors_by_text = {factor.text: factor for term in self.terms for factor in term}
        return list(factors_by_text.values())

    @property
    def columns(self) -> list[str]:
        """The table's columns that are read, the outcome included if `prev` reads it."""
        return list(dict.fromkeys(name for factor in self.factors for name in factor.columns))

    @property
    def current(self) -> list[str]:
        """The table's columns that are read on the row itself."""
        return list(dict.fromkeys(name for factor in self.factors for name in factor.current))

    @cached_property
    def names(self) -> list[str]:
        """The name of each column of the design."""
        names = [INTERCEPT]
        for term_names in self._names_by_term.values():
            names.extend(term_names)
        return names

    @property
    def columns_by_term(self) -> dict[str, list[int]]:
        """The columns of the design that each term makes."""
        columns_by_term = {}
        start = 1  # The intercept comes first.
        for term, names in self._names_by_term.items():
            columns_by_term[term] = list(range(start, start + len(names)))
            start += len(names)
        return columns_by_term

    def fills(self, trials: Trials, training: Bools) -> Fills:
        """Return what stands for a blank in each column under `missing="median"`, learnt from these rows."""
        if self.missing != "median":
            return {}
        reader = self._reader(trials, fills={})
        fills = {}
        for name in self.columns:
            if name == self.outcome:
                continue
            fill = _typical_value(reader.column(name, filled=False), training)
            if fill is not None:
                fills[name] = fill
        return fills

    def design(self, trials: Trials, fills: Fills) -> Floats:
        """Return the design, intercept first. A row with an unusable cell or an unknown level is NaN."""
        reader = self._reader(trials, fills)
        X = np.ones((len(trials.y), len(self.names)))

        numbers: dict[str, Floats] = {}
        level_codes: dict[str, Ints] = {}
        unknown_level = np.zeros(len(X), np.bool_)
        for factor in self.factors:
            values = factor.values(reader)
            if factor.text in self.levels:
                level_codes[factor.text] = Labels.of(values).among(self.levels[factor.text])
                unknown_level |= level_codes[factor.text] == BLANK
            elif isinstance(values, Labels):
                raise InputError(f"The predictor {factor.text!r} was fitted as numbers, but now holds text.")
            else:
                numbers[factor.text] = values

        products = [product for term in self.terms for product in self._products(term)]
        with np.errstate(all="ignore"):
            for column, product in enumerate(products, start=1):
                for text, level in product:
                    if level is None:
                        X[:, column] *= numbers[text]
                    else:
                        X[:, column] *= level_codes[text] == level

        first_marker = X.shape[1] - len(self.marked)
        for column, name in enumerate(self.marked, start=first_marker):
            X[:, column] = is_blank(reader.column(name, filled=False))
        X[unknown_level | ~np.isfinite(X).all(axis=1)] = np.nan
        return X

    def to_dict(self) -> dict[str, Any]:
        """Return the encoding as plain data, which can be saved as JSON."""
        saved = {item.name: getattr(self, item.name) for item in fields(self)}
        saved["terms"] = [_term_as_data(term) for term in self.terms]
        return saved

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """Return a saved encoding. It is checked as if it had been typed, since it may be anyone's."""
        try:
            terms = [tuple(Factor(**factor) for factor in term) for term in saved["terms"]]
            encoding = cls(**{**saved, "terms": terms})
            encoding._check_size(n_rows=0)
        except (TypeError, LookupError, AttributeError) as error:
            raise InputError(f"The saved terms are damaged ({error!r}).") from None
        return encoding

    def _reader(self, trials: Trials, fills: Fills) -> ColumnReader:
        return ColumnReader(
            trials,
            fills,
            outcome=self.outcome,
            blank_is_zero=self.missing == "zero",
            coded={factor.coded for factor in self.factors},
            numeric=self.numeric,
            signed=self.signed,
        )

    @cached_property
    def _factor_sets(self) -> set[frozenset[str]]:
        """Each term of the model as the set of its factors' texts. The intercept's set is empty."""
        factor_sets = {frozenset(factor.text for factor in term) for term in self.terms}
        return factor_sets | {frozenset()}

    def _multipliers(self, factor: Factor, term: Term) -> list[_Multiplier]:
        """Return what a factor can put into a column of this term: its numbers, or one of its levels.

        As in R, a factor keeps its first level unless the term without it is in the model too.
        """
        levels = self.levels.get(factor.text)
        if levels is None:
            return [_Multiplier(factor.text, level=None)]
        term_without_factor = frozenset(other.text for other in term if other is not factor)
        first_level = 1 if term_without_factor in self._factor_sets else 0
        return [_Multiplier(factor.text, level) for level in range(first_level, len(levels))]

    def _products(self, term: Term) -> Iterator[tuple[_Multiplier, ...]]:
        """Yield the multipliers of each of a term's columns, one from each factor."""
        multipliers_by_factor = [self._multipliers(factor, term) for factor in term]
        return itertools.product(*multipliers_by_factor)

    def _n_columns(self, term: Term) -> int:
        """Count a term's columns without making them, as they may be far too many."""
        return math.prod(len(self._multipliers(factor, term)) for factor in term)

    def _column_name(self, product: tuple[_Multiplier, ...]) -> str:
        """Return a name such as 'contrast:side[left]'."""
        names = []
        for text, level in product:
            if level is None:
                names.append(text)
            else:
                names.append(f"{text}[{self.levels[text][level]}]")
        return ":".join(names)

    @cached_property
    def _names_by_term(self) -> dict[str, list[str]]:
        """The names of each term's columns. A column that marks blanks counts as a term of its own."""
        names_by_term = {}
        for term in self.terms:
            names_by_term[term_name(term)] = [self._column_name(product) for product in self._products(term)]
        for name in self.marked:
            marker = f"blank({name})"
            names_by_term[marker] = [marker]
        return names_by_term

    def _check_size(self, n_rows: int) -> None:
        """Raise if the design would be too large, or two of its columns would have one name."""
        width = 1 + len(self.marked) + sum(self._n_columns(term) for term in self.terms)
        if width > MAX_COLUMNS or width * n_rows > MAX_CELLS:
            raise InputError(
                f"The predictors make {width:,} columns on {n_rows:,} rows. "
                f"The limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells."
            )
        if len(set(self.names)) < width:
            raise InputError(f"Two weights would share a name among {listing(self.names)}. Rename a column.")


def _term_as_data(term: Term) -> list[dict[str, str | bool]]:
    return [{"text": factor.text, "is_column": factor.is_column} for factor in term]


def _typical_value(values: Values, training: Bools) -> float | str | None:
    """Return the median number on the training rows, or the commonest label. None if they have no label."""
    if isinstance(values, Labels):
        codes = values.codes[training & (values.codes >= 0)]
        if len(codes) == 0:
            return None
        return values.names[np.bincount(codes).argmax()]
    numbers = values[training & ~np.isnan(values)]
    if len(numbers) == 0:
        return 0.0
    return float(np.median(numbers))


def _dropped_rows(
    blanks: dict[str, Bools], factor_values: dict[str, Values], scored: Bools, missing: str
) -> Bools:
    """Return the scored rows that have no value for some factor. Any is an error unless `missing="drop"`.

    `blanks` has the scored rows on which each column is blank. A factor can also be undefined, as log(0) is.
    """
    unfilled_blanks = {} if missing in ("zero", "median") else blanks
    has_blank = _in_any(unfilled_blanks.values(), len(scored))
    undefined = {text: is_blank(values) & scored & ~has_blank for text, values in factor_values.items()}
    if missing != "drop":
        ways_to_fill = ", missing='zero' reads such a cell as 0, and missing='median' fills it in"
        _refuse_blanks(unfilled_blanks, other_fixes=ways_to_fill)
        _refuse_blanks(undefined, other_fixes="")
    return has_blank | _in_any(undefined.values(), len(scored))


def _in_any(masks: Iterable[Bools], n_rows: int) -> Bools:
    """Return the rows that are in any of the masks."""
    union = np.zeros(n_rows, np.bool_)
    for mask in masks:
        union |= mask
    return union


def _refuse_blanks(blanks: dict[str, Bools], other_fixes: str) -> None:
    """Raise if any of these columns or factors is blank on any row."""
    faults = []
    for name, blank in blanks.items():
        if blank.any():
            rows = counted(int(blank.sum()), "row")
            faults.append(f"{name!r} is blank or infinite on {rows} with an outcome")
    if faults:
        raise InputError(
            f"{'; '.join(faults)}. Say what that means: missing='drop' leaves those rows out{other_fixes}."
        )


def _levels(text: str, labels: Labels, scored: Bools) -> list[str]:
    """Return the labels that occur on the scored rows, with any chosen base first."""
    levels = [labels.names[code] for code in np.unique(labels.codes[scored]) if code >= 0]
    n_rows = scored.sum()
    if len(levels) > MAX_LEVELS or len(levels) > max(_LEVELS_ALWAYS_ALLOWED, n_rows / 2):
        raise InputError(
            f"The predictor {text!r} has {len(levels):,} different labels on {n_rows:,} rows, "
            f"like an id or a date. The limit is {MAX_LEVELS} levels, with two rows a level on "
            "average. Leave it out, or pass it as group=."
        )
    if labels.base is None:
        return levels
    if labels.base not in levels:
        raise InputError(
            f"In {text}, the base {labels.base!r} never occurs. The levels are {listing(levels)}."
        )
    others = [level for level in levels if level != labels.base]
    return [labels.base, *others]
