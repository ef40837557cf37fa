"""What a model is fitted to: X, y and sessions, checked once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, as_array, as_codes, as_floats, check_lengths
from trialwise.errors import InputError, counted
from trialwise.models.columns import Columns, scaled_columns
from trialwise.outcomes import as_outcomes

MAX_COLUMNS = 1_000


@dataclass(frozen=True, eq=False)
class Problem:
    """A design and its outcomes. `X` is finite on the scored rows, those where `y` is not NaN."""

    X: Floats
    y: Floats
    names: tuple[str, ...]
    new_session: Bools | None = None
    whole: "Problem | None" = None  # The problem that this one is a training fold of.

    @cached_property
    def scored(self) -> Ints:
        return np.flatnonzero(self.y == self.y)

    @cached_property
    def outcomes(self) -> Floats:
        """Those of the scored rows."""
        return self.y if len(self.scored) == len(self.y) else self.y[self.scored]

    @cached_property
    def columns(self) -> Columns:
        """The scored rows, each column divided by its scale."""
        return scaled_columns(self.X, self.scored, self.whole.columns.scale if self.whole else None)

    def training_on(self, rows: Bools) -> Self:
        """Mask every other row; each keeps its place in time."""
        return replace(self, y=np.where(rows, self.y, np.nan), whole=self)

    def rows(self, span: slice) -> Self:
        """Keep one stretch of time."""
        new_session = None if self.new_session is None else self.new_session[span]
        return replace(self, X=self.X[span], y=self.y[span], new_session=new_session, whole=self)

    def without(self, column: int) -> Self:
        """Zero a column. That equals dropping it, and leaves per-weight settings and kernels valid."""
        X = self.X.copy()
        X[:, column] = 0
        return replace(self, X=X)


def as_design(X: ArrayLike) -> Floats:
    """Convert to a C-ordered float64 matrix; a single sequence is one column."""
    array = as_array(X, "X")
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.ndim != 2 or 0 in array.shape:
        raise InputError(f"X must have a row a trial and a column a weight, but its shape is {array.shape}.")
    return as_floats(array, "X")


def as_problem(
    X: ArrayLike, y: ArrayLike, sessions: ArrayLike | None = None, names: list[str] | None = None
) -> Problem:
    """Check the arguments of a fit. Columns take their names from `names`, or else from a DataFrame."""
    design, outcomes = as_design(X), as_outcomes(y)
    codes = None if sessions is None else as_codes(sessions, "sessions")
    check_lengths(X=design, y=outcomes, sessions=codes)
    width = design.shape[1]
    if width > MAX_COLUMNS:
        raise InputError(f"X has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    labels = getattr(X, "columns", [f"x{k}" for k in range(width)]) if names is None else names
    if len(labels) != width:
        raise InputError(f"X has {counted(width, 'column')}, but {len(labels)} names were given.")
    new_session = None if codes is None else np.diff(codes, prepend=codes[0]) != 0
    problem = Problem(design, outcomes, tuple(map(str, labels)), new_session)
    if not len(problem.scored):
        raise InputError("There is nothing to fit: y is blank on every row.")
    if not np.isfinite(problem.columns.scale).all():
        _refuse_blanks(problem)
    return problem


def _refuse_blanks(problem: Problem) -> None:
    counts = np.count_nonzero(~np.isfinite(problem.X[problem.scored]), axis=0)
    if not counts.any():
        raise InputError("X holds numbers too large to add up. Change their unit.")
    faults = [f"{name!r} on {counted(n, 'row')}" for name, n in zip(problem.names, counts, strict=True) if n]
    raise InputError(
        f"X is blank or infinite where there is an outcome: {', '.join(faults)}. "
        "Fill those cells, or set y to NaN to leave the rows out."
    )
