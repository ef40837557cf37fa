"""Turn a table's terms into the columns of a design. What was learnt for that is plain data, and is saved."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from trialwise.arrays import Bools, Floats, Ints
from trialwise.errors import InputError, counted, listing
from trialwise.models.problem import MAX_COLUMNS
from trialwise.outcomes import as_outcomes
from trialwise.terms.expressions import Factor
from trialwise.terms.formula import Term, term_name
from trialwise.terms.values import BLANK, NONE, Labels, Values, is_blank, values_of

MISSING = ("error", "drop", "zero", "median")
MAX_LEVELS = 200
MAX_CELLS = 200_000_000
BLANK_LEVEL = "(blank)"
INTERCEPT = "intercept"

Fills = Mapping[str, float | str]


@dataclass(frozen=True, eq=False)
class Trials:
    """Rows in time order, with what `prev` needs to know of them."""

    frame: pd.DataFrame
    y: Floats
    first: Ints  # For each row, the first row of its animal's session.
    absent: Mapping[str, Bools] = field(default_factory=dict)  # Rows on which a column has no level at all.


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
        """The encoding, and the rows that `missing="drop"` leaves out. By default a blank is an error."""
        if missing not in MISSING:
            raise InputError(f"missing must be one of {listing(MISSING)}, not {missing!r}.")
        encoding, scored = cls(outcome, terms, missing), ~np.isnan(trials.y)
        if outcome in encoding.current:
            raise InputError(
                f"The outcome {outcome!r} cannot predict itself: each column has one role. "
                f"For its value on the trial before, write prev({outcome})."
            )
        rows = _Rows(encoding, trials, {})
        blanks = {name: is_blank(rows.column(name, False)) & scored for name in encoding.current}
        if missing == "median":
            encoding = replace(encoding, marked=[name for name, blank in blanks.items() if blank.any()])
            rows = _Rows(encoding, trials, encoding.fills(trials, scored))
        values = {factor.text: factor.values(rows) for factor in encoding.factors}
        faults = {} if missing in ("zero", "median") else blanks
        known = ~np.logical_or.reduce([np.zeros_like(scored), *faults.values()])
        undefined = {text: is_blank(found) & scored & known for text, found in values.items()}
        if missing != "drop":
            _refuse_blanks(
                faults, ", missing='zero' reads such a cell as 0, and missing='median' fills it in"
            )
            _refuse_blanks(undefined, "")
        dropped = np.logical_or.reduce([~known, *undefined.values()])
        for text, found in values.items():
            if isinstance(found, Labels):
                encoding.levels[text] = _levels(text, found, scored & ~dropped)
        encoding._check_size(len(scored))
        return encoding, dropped

    @property
    def factors(self) -> list[Factor]:
        return list({factor.text: factor for term in self.terms for factor in term}.values())

    @property
    def columns(self) -> list[str]:
        """Those of the table that are read, the outcome included if `prev` reads it."""
        return list(dict.fromkeys(name for factor in self.factors for name in factor.columns))

    @property
    def current(self) -> list[str]:
        """Those that are read on the row itself."""
        return list(dict.fromkeys(name for factor in self.factors for name in factor.current))

    @cached_property
    def names(self) -> list[str]:
        return [INTERCEPT, *itertools.chain(*self._names_by_term.values())]

    @property
    def columns_by_term(self) -> dict[str, list[int]]:
        place = itertools.count(1)
        return {term: [next(place) for _ in names] for term, names in self._names_by_term.items()}

    def fills(self, trials: Trials, training: Bools) -> Fills:
        """Under `missing="median"`, what stands for a blank in each column, learnt from these rows."""
        rows, fills = _Rows(self, trials, {}), dict[str, float | str]()
        for name in self.columns if self.missing == "median" else ():
            if name != self.outcome:
                values = rows.column(name, False)
                if isinstance(values, Labels):
                    counts = np.bincount(
                        values.codes[training & (values.codes >= 0)], minlength=len(values.names)
                    )
                    fills |= {name: values.names[counts.argmax()]} if counts.any() else {}
                else:
                    known = values[training & ~np.isnan(values)]
                    fills[name] = float(np.median(known)) if len(known) else 0.0
        return fills

    def design(self, trials: Trials, fills: Fills) -> Floats:
        """The design, intercept first. A row with an unusable cell or an unknown level is NaN."""
        rows, X = _Rows(self, trials, fills), np.ones((len(trials.y), len(self.names)))
        values, unusable = dict[str, Any](), np.zeros(len(X), np.bool_)
        for factor in self.factors:
            found: Any = factor.values(rows)
            if factor.text in self.levels:
                found = Labels.of(found).among(self.levels[factor.text])
                unusable |= found == BLANK
            values[factor.text] = found
        for k, parts in enumerate((parts for term in self.terms for parts in self._products(term)), 1):
            for text, level in parts:
                with np.errstate(all="ignore"):
                    X[:, k] *= values[text] if level is None else values[text] == level
        for k, name in enumerate(self.marked, X.shape[1] - len(self.marked)):
            X[:, k] = is_blank(rows.column(name, False))
        X[unusable | ~np.isfinite(X).all(axis=1)] = np.nan
        return X

    def to_dict(self) -> dict[str, Any]:
        terms = [[{"text": f.text, "is_column": f.is_column} for f in term] for term in self.terms]
        return {item.name: getattr(self, item.name) for item in fields(self)} | {"terms": terms}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """What was saved is checked as if it had been typed: it may be anyone's."""
        try:
            terms = [tuple(Factor(**factor) for factor in term) for term in saved["terms"]]
            encoding = cls(**{**saved, "terms": terms})
            encoding._check_size(0)
        except (TypeError, LookupError, AttributeError) as error:
            raise InputError(f"The saved terms are damaged ({error!r}).") from None
        return encoding

    @cached_property
    def _present(self) -> set[frozenset[str]]:
        return {frozenset(), *(frozenset(factor.text for factor in term) for term in self.terms)}

    def _choices(self, term: Term) -> Iterator[list[tuple[str, int | None]]]:
        """As in R, a factor keeps its first level unless the term without it is in the model too."""
        for factor in term:
            first = int(frozenset(other.text for other in term if other is not factor) in self._present)
            levels = self.levels.get(factor.text)
            yield [(factor.text, k) for k in ([None] if levels is None else range(first, len(levels)))]

    def _products(self, term: Term) -> Iterator[tuple[tuple[str, int | None], ...]]:
        return itertools.product(*self._choices(term))

    @cached_property
    def _names_by_term(self) -> dict[str, list[str]]:
        def named(text: str, level: int | None) -> str:
            return text if level is None else f"{text}[{self.levels[text][level]}]"

        names = {
            term_name(term): [":".join(itertools.starmap(named, parts)) for parts in self._products(term)]
            for term in self.terms
        }
        return names | {f"blank({name})": [f"blank({name})"] for name in self.marked}

    def _check_size(self, n_rows: int) -> None:
        width = 1 + len(self.marked) + sum(math.prod(map(len, self._choices(term))) for term in self.terms)
        if width > MAX_COLUMNS or width * n_rows > MAX_CELLS:
            raise InputError(
                f"The predictors make {width:,} columns on {n_rows:,} rows. "
                f"The limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells."
            )
        if len(set(self.names)) < width:
            raise InputError(f"Two weights would share a name among {listing(self.names)}. Rename a column.")


class _Rows:
    """Gives expressions their columns. The first to see a column records its kind in the encoding."""

    def __init__(self, encoding: Encoding, trials: Trials, fills: Fills) -> None:
        self.encoding, self.trials, self.fills = encoding, trials, fills
        self._read: dict[str, Values] = {}

    def column(self, name: str, filled: bool) -> Values:
        if name not in self._read:
            self._read[name] = self._as_fitted(name)
        values, zero = self._read[name], self.encoding.missing == "zero" and name != self.encoding.outcome
        if not filled or not (zero or name in self.fills):
            return values
        if not isinstance(values, Labels):
            return np.where(np.isnan(values), self.fills.get(name, 0.0), values)
        label = str(self.fills.get(name, BLANK_LEVEL))
        names = tuple(dict.fromkeys([*values.names, label]))
        return Labels(np.where(values.codes == BLANK, names.index(label), values.codes), names)

    def earlier(self, key: str, column: str | None, values: Callable[[], Values], lag: int) -> Values:
        found = 2 * self.trials.y - 1 if column == self.encoding.outcome else self._signed(key, values())
        source = np.arange(len(self.trials.y)) - lag
        exists, source = source >= self.trials.first, np.maximum(source, 0)
        if isinstance(found, Labels):
            return replace(
                found, codes=np.where(exists & (found.codes[source] >= 0), found.codes[source], NONE)
            )
        return np.where(exists & np.isfinite(found[source]), found[source], 0.0)

    def _signed(self, key: str, values: Values) -> Values:
        if self.encoding.signed.get(key) is False:
            return values
        try:
            yes = as_outcomes(values.texts() if isinstance(values, Labels) else values)
        except InputError:
            if self.encoding.signed.setdefault(key, False):
                raise InputError(
                    f"In prev(), {key} was fitted as yes or no, but now holds other values."
                ) from None
            return values
        self.encoding.signed[key] = True
        return 2 * yes - 1

    def _as_fitted(self, name: str) -> Values:
        column, coded = self.trials.frame[name], any(factor.coded == name for factor in self.encoding.factors)
        if name == self.encoding.outcome:  # Only inside prev(), where a masked outcome is a blank.
            column = column.astype(object).where(~np.isnan(self.trials.y))
            numbers = pd.to_numeric(column, errors="coerce")
            column, coded = (numbers, False) if numbers.count() == column.count() else (column, True)
        values = values_of(column, coded or self.encoding.numeric.get(name) is False)
        if self.encoding.numeric.setdefault(name, not isinstance(values, Labels)):
            if isinstance(values, Labels) and not coded and name != self.encoding.outcome:
                raise InputError(f"The predictor {name!r} was fitted as numbers, but now holds text.")
            return values
        values = Labels.of(values)
        absent = self.trials.absent.get(name)
        return values if absent is None else replace(values, codes=np.where(absent, NONE, values.codes))


def _refuse_blanks(blanks: dict[str, Bools], other_fixes: str) -> None:
    faults = [
        f"{name!r} is blank or infinite on {counted(int(blank.sum()), 'row')} with an outcome"
        for name, blank in blanks.items()
        if blank.any()
    ]
    if faults:
        raise InputError(
            f"{'; '.join(faults)}. Say what that means: missing='drop' leaves those rows out{other_fixes}."
        )


def _levels(text: str, labels: Labels, scored: Bools) -> list[str]:
    found = [labels.names[code] for code in np.unique(labels.codes[scored]) if code >= 0]
    if len(found) > MAX_LEVELS or len(found) > max(10, scored.sum() / 2):
        raise InputError(
            f"The predictor {text!r} has {len(found):,} different labels on {scored.sum():,} rows, "
            f"like an id or a date. The limit is {MAX_LEVELS} levels, with two rows a level on "
            "average. Leave it out, or pass it as group=."
        )
    if labels.base is not None and labels.base not in found:
        raise InputError(
            f"In {text}, the base {labels.base!r} never occurs. The levels are {listing(found)}."
        )
    return sorted(found, key=lambda level: level != labels.base)
