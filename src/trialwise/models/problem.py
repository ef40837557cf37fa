"""What a model is fitted to: X, y and sessions, checked once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, as_array, as_codes, as_floats, check_aligned, check_lengths
from trialwise.errors import InputError, counted
from trialwise.models.columns import Columns, redundant_columns, scaled_columns
from trialwise.outcomes import as_outcomes, has_outcome

MAX_COLUMNS = 1_000


@dataclass(frozen=True, eq=False)
class Problem:
    """A design and its outcomes. `X` is finite on the scored rows, those where `y` is not NaN."""

    X: Floats
    y: Floats
    names: tuple[str, ...]
    new_session: Bools | None = None
    whole: "Problem | None" = None  # The problem that this one is a training fold of.
    centred: bool = False  # Whether every prior and drift takes the intercept at the other columns' means.
    redesign: Callable[[Bools], Floats] | None = None  # Makes X anew, with what it learns from some rows.
    zeroed: tuple[int, ...] = ()
    left_out: dict[int, list[int]] = field(default_factory=dict)  # The redundant ones among those.

    @cached_property
    def scored(self) -> Ints:
        return np.flatnonzero(has_outcome(self.y))

    @cached_property
    def outcomes(self) -> Floats:
        """Those of the scored rows."""
        return self.y[self.scored]

    @cached_property
    def columns(self) -> Columns:
        return scaled_columns(self.X, self.scored, self.whole.columns if self.whole else None)

    @cached_property
    def workings(self) -> dict[str, Any]:
        """Where models keep what others that are fitted to this problem can use."""
        return {}

    @cached_property
    def redundant(self) -> dict[int, list[int]]:
        """Each column that says nothing beyond some others, with those."""
        return redundant_columns(self.columns)

    @cached_property
    def identified(self) -> Self:
        """This problem without its redundant columns."""
        return replace(self.without(self.redundant), left_out=self.redundant) if self.redundant else self

    def training_on(self, rows: Bools) -> Self:
        """Mask every other row; each keeps its place in time."""
        y = np.where(rows, self.y, np.nan)
        X = self.X if self.redesign is None else _zeroing(self.redesign(~np.isnan(y)), self.zeroed)
        return replace(self, X=X, y=y, whole=self)

    def rows(self, span: slice) -> Self:
        """Keep one stretch of time."""
        new_session = None if self.new_session is None else self.new_session[span]
        whole = self.whole or self
        return replace(
            self, X=self.X[span], y=self.y[span], new_session=new_session, whole=whole, redesign=None
        )

    def without(self, columns: Iterable[int]) -> Self:
        """Zero some columns. That equals dropping them, and leaves per-weight settings and kernels valid."""
        zeroed = (*self.zeroed, *columns)
        return replace(self, X=_zeroing(self.X, zeroed), zeroed=zeroed)


def _zeroing(X: Floats, columns: tuple[int, ...]) -> Floats:
    X = X.copy()
    X[:, list(columns)] = 0
    return X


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
    **options: Any,
) -> Problem:
    """Check the arguments of a fit. Columns take their names from `names`, or else from a DataFrame."""
    check_aligned(X=X, y=y, sessions=sessions)
    design, outcomes = as_design(X), as_outcomes(y)
    codes = None if sessions is None else as_codes(sessions, "sessions")
    check_lengths(X=design, y=outcomes, sessions=codes)
    width = design.shape[1]
    if width > MAX_COLUMNS:
        raise InputError(f"X has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    labels = getattr(X, "columns", [f"x{k}" for k in range(width)]) if names is None else names
    if len(labels) != width:
        raise InputError(f"X has {counted(width, 'column')}, but {len(labels)} names were given.")
    new_session = None if codes is None else session_starts(codes)
    problem = Problem(design, outcomes, tuple(map(str, labels)), new_session, **options)
    if not len(problem.scored):
        raise InputError("There is nothing to fit: y is blank on every row.")
    if not np.isfinite(problem.columns.scale).all():
        _refuse_blanks(problem)
    return problem


def session_starts(codes: Ints) -> Bools:
    """Mark the rows whose session differs from that of the row before."""
    return np.diff(codes, prepend=codes[:1]) != 0


def _refuse_blanks(problem: Problem) -> None:
    counts = np.count_nonzero(~np.isfinite(problem.X[problem.scored]), axis=0)
    if not counts.any():
        raise InputError("X holds numbers too large to add up. Change their unit.")
    faults = [f"{name!r} on {counted(n, 'row')}" for name, n in zip(problem.names, counts, strict=True) if n]
    raise InputError(
        f"X is blank or infinite where there is an outcome: {', '.join(faults)}. "
        "Fill those cells, or set y to NaN to leave the rows out."
    )
