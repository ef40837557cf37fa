"""What a model is fitted to: X, y and sessions, checked once."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, as_array, as_codes, as_floats, check_aligned, check_lengths
from trialwise.errors import InputError, counted
from trialwise.labels import numbered_names
from trialwise.models.columns import Columns, redundant_columns, scaled_columns
from trialwise.outcomes import as_outcomes, has_outcome

MAX_COLUMNS = 1_000

Redesign = Callable[[Bools], Floats]  # Makes X anew, with what it learns from the marked rows.


@dataclass(frozen=True, eq=False)
class Problem:
    """A design and its outcomes. `X` is finite on the scored rows, those where `y` is not NaN."""

    X: Floats
    y: Floats
    names: tuple[str, ...]
    new_session: Bools | None = None
    whole: "Problem | None" = None  # The problem that this one is a training fold of.
    centred: bool = False  # Whether every prior and drift takes the intercept at the other columns' means.
    redesign: Redesign | None = None
    zeroed: tuple[int, ...] = ()
    left_out: dict[int, list[int]] = field(default_factory=dict)  # The redundant ones among those.

    @cached_property
    def scored(self) -> Ints:
        """The rows that have an outcome."""
        return np.flatnonzero(has_outcome(self.y))

    @cached_property
    def outcomes(self) -> Floats:
        """The outcomes of the scored rows."""
        return self.y[self.scored]

    @cached_property
    def columns(self) -> Columns:
        """The scored rows of X, scaled for fitting."""
        return scaled_columns(self.X, self.scored, self.whole.columns if self.whole else None)

    @cached_property
    def workings(self) -> dict[Hashable, Any]:
        """Where models keep what others that are fitted to this problem can use."""
        return {}

    @cached_property
    def redundant(self) -> dict[int, list[int]]:
        """Each column that says nothing beyond some others, with those."""
        return redundant_columns(self.columns)

    @cached_property
    def identified(self) -> Self:
        """This problem without its redundant columns."""
        if not self.redundant:
            return self
        return replace(self.without(self.redundant), left_out=self.redundant)

    def starts_from_first_row(self) -> Bools:
        """Mark the rows on which a session starts, the very first included."""
        starts = np.zeros(len(self.y), np.bool_) if self.new_session is None else self.new_session.copy()
        starts[0] = True
        return starts

    def training_on(self, rows: Bools) -> Self:
        """Return the problem with every other row masked. Each keeps its place in time."""
        y = np.where(rows, self.y, np.nan)
        X = self.X if self.redesign is None else _zeroing(self.redesign(has_outcome(y)), self.zeroed)
        return replace(self, X=X, y=y, whole=self)

    def rows(self, span: slice) -> Self:
        """Return the problem of one stretch of time."""
        new_session = None if self.new_session is None else self.new_session[span]
        whole = self.whole or self
        return replace(
            self, X=self.X[span], y=self.y[span], new_session=new_session, whole=whole, redesign=None
        )

    def without(self, columns: Iterable[int]) -> Self:
        """Zero some columns. That equals dropping them, and leaves per-weight settings and kernels valid."""
        zeroed = (*self.zeroed, *columns)
        return replace(self, X=_zeroing(self.X, zeroed), zeroed=zeroed)


def as_design(X: ArrayLike) -> Floats:
    """Convert to a C-ordered float64 matrix; a single sequence is one column."""
    array = as_array(X, "X")
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.ndim != 2 or 0 in array.shape:
        raise InputError(f"X must have a row a trial and a column a weight, but its shape is {array.shape}.")
    return as_floats(array, "X")


def as_problem(
    X: ArrayLike,
    y: ArrayLike,
    sessions: ArrayLike | None = None,
    names: list[str] | None = None,
    *,
    centred: bool = False,
    redesign: Redesign | None = None,
) -> Problem:
    """Check the arguments of a fit. Columns take their names from `names`, or else from a DataFrame."""
    check_aligned(X=X, y=y, sessions=sessions)
    design = as_design(X)
    outcomes = as_outcomes(y)
    codes = None if sessions is None else as_codes(sessions, "sessions")
    check_lengths(X=design, y=outcomes, sessions=codes)

    width = design.shape[1]
    if width > MAX_COLUMNS:
        raise InputError(f"X has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    labels = getattr(X, "columns", [f"x{k}" for k in range(width)]) if names is None else names
    if len(labels) != width:
        raise InputError(f"X has {counted(width, 'column')}, but {len(labels)} names were given.")

    new_session = None if codes is None else session_starts(codes)
    problem = Problem(design, outcomes, _distinct(labels), new_session, centred=centred, redesign=redesign)
    if not len(problem.scored):
        raise InputError("There is nothing to fit: y is blank on every row.")
    if not np.isfinite(problem.columns.scale).all():
        _refuse_blanks(problem)
    return problem


def session_starts(codes: Ints) -> Bools:
    """Mark the rows whose session differs from that of the row before."""
    return np.diff(codes, prepend=codes[:1]) != 0


def _distinct(labels: Iterable[object]) -> tuple[str, ...]:
    """Return the labels as text. A weight is known by its name, so one that repeats is numbered."""
    names: dict[str, None] = {}
    for label in map(str, labels):
        if label in names:
            label = next(name for name in numbered_names(label) if name not in names)
        names[label] = None
    return tuple(names)


def _zeroing(X: Floats, columns: tuple[int, ...]) -> Floats:
    X = X.copy()
    X[:, list(columns)] = 0
    return X


def _refuse_blanks(problem: Problem) -> None:
    counts = np.count_nonzero(~np.isfinite(problem.X[problem.scored]), axis=0)
    if not counts.any():
        raise InputError("X holds numbers too large to add up. Change their unit.")
    faults = [f"{name!r} on {counted(n, 'row')}" for name, n in zip(problem.names, counts, strict=True) if n]
    raise InputError(
        f"X is blank or infinite where there is an outcome: {', '.join(faults)}. "
        "Fill those cells, or set y to NaN to leave the rows out."
    )
