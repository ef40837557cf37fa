"""Ways to hold rows out. Each answers its own question."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, as_codes, as_column, check_lengths, check_whole, is_number
from trialwise.errors import InputError, counted
from trialwise.models.problem import session_starts
from trialwise.outcomes import has_outcome


class Fold(NamedTuple):
    train: Bools
    test: Ints


class Split(ABC):
    # Whether folds share no stretch of time and no group, so that their spread measures the error.
    separate_folds: ClassVar[bool] = True
    # What a held-out row is predicted from: "training" rows only, or also the rows before it, "all" of them
    # or those of its "session".
    sees: ClassVar[str] = "training"

    @abstractmethod
    def folds(self, y: Floats) -> Iterator[Fold]:
        """The training and test rows of each fold."""


def _complement(test: Ints, n_rows: int) -> Fold:
    train = np.ones(n_rows, np.bool_)
    train[test] = False
    return Fold(train, test)


@dataclass(frozen=True)
class _Folded(Split):
    n_folds: int = 5

    def __post_init__(self) -> None:
        check_whole(2, n_folds=self.n_folds)

    def _check_size(self, n_rows: int) -> None:
        if n_rows < self.n_folds:
            raise InputError(f"{counted(n_rows, 'row')} cannot be split into {self.n_folds:,} folds.")

    def _blocks(self, n_rows: int) -> list[Ints]:
        self._check_size(n_rows)
        return np.array_split(np.arange(n_rows), self.n_folds)


@dataclass(frozen=True)
class Blocks(_Folded):
    """Does the model hold for a stretch it never saw? Contiguous blocks of all rows, masked ones included.

    Examples
    --------
    >>> [fold.test.tolist() for fold in Blocks(2).folds(np.zeros(5))]
    [[0, 1, 2], [3, 4]]
    """

    def folds(self, y: Floats) -> Iterator[Fold]:
        return (_complement(block, len(y)) for block in self._blocks(len(y)))

    def __str__(self) -> str:
        return f"{self.n_folds} contiguous blocks"


@dataclass(frozen=True)
class Forecast(_Folded):
    """Does the model predict the next trial?

    For each block but the first, the model is fitted to the rows before it. It then predicts each row
    before updating on it. A scikit-learn classifier does not update within a block.

    Examples
    --------
    >>> [fold.test.tolist() for fold in Forecast(3).folds(np.zeros(6))]
    [[2, 3], [4, 5]]
    """

    sees: ClassVar[str] = "all"

    def folds(self, y: Floats) -> Iterator[Fold]:
        return (Fold(np.arange(len(y)) < block[0], block) for block in self._blocks(len(y))[1:])

    def __str__(self) -> str:
        return f"forecasts of the last {self.n_folds - 1} of {self.n_folds} blocks"


@dataclass(frozen=True)
class RandomFolds(_Folded):
    """Does the model fill in a missing trial? Scored rows are dealt at random, each outcome evenly.

    Examples
    --------
    >>> y = np.array([0, 0, 0, 0, 1, 1])
    >>> [int(y[fold.test].sum()) for fold in RandomFolds(2, seed=0).folds(y)]
    [1, 1]
    """

    n_folds: int = 10
    seed: int = 0
    separate_folds: ClassVar[bool] = False

    def folds(self, y: Floats) -> Iterator[Fold]:
        check_whole(0, seed=self.seed)
        generator = np.random.default_rng(self.seed)
        deck = np.concatenate([generator.permutation(np.flatnonzero(y == outcome)) for outcome in (1, 0)])
        self._check_size(len(deck))
        return (_complement(np.sort(deck[k :: self.n_folds]), len(y)) for k in range(self.n_folds))

    def __str__(self) -> str:
        return f"{self.n_folds} stratified random folds"


@dataclass(frozen=True, eq=False)
class WholeSessions(_Folded):
    """Does the model predict a session that it never saw, trial by trial?

    Sessions are dealt at random into `n_folds`, or as many folds as there are sessions, unless `assignment`
    gives each row's fold. A held-out trial is predicted from the earlier trials of its own session.

    Examples
    --------
    >>> [fold.test.tolist() for fold in WholeSessions(seed=0).folds(np.zeros(5), sessions=[1, 1, 2, 2, 2])]
    [[0, 1], [2, 3, 4]]
    """

    seed: int = 0
    assignment: ArrayLike | None = field(default=None, repr=False)
    separate_folds: ClassVar[bool] = False
    sees: ClassVar[str] = "session"

    def folds(self, y: Floats, sessions: ArrayLike | None = None) -> Iterator[Fold]:
        check_whole(0, seed=self.seed)
        if sessions is None:
            raise InputError("Holding out whole sessions needs sessions=, a label for each row.")
        session = np.cumsum(session_starts(as_codes(sessions, "sessions")))
        if self.assignment is None:
            fold_of = np.random.default_rng(self.seed).permutation(session[-1] + 1)[session] % self.n_folds
        else:
            fold_of = as_codes(self.assignment, "assignment")
            check_lengths(y=y, assignment=fold_of)
            if np.any((np.diff(fold_of) != 0) & (np.diff(session) == 0)):
                raise InputError("assignment must give every row of a session the same fold.")
        if not fold_of.any():
            raise InputError("Holding out whole sessions needs at least two sessions, in different folds.")
        return (_complement(np.flatnonzero(fold_of == k), len(y)) for k in range(fold_of.max() + 1))

    def __str__(self) -> str:
        return "held-out sessions"


@dataclass(frozen=True, eq=False)
class Groups(Split):
    """Does the model carry to a new session or animal? Whole groups are held out, in at most `n_folds`.

    Examples
    --------
    >>> [fold.test.tolist() for fold in Groups(["a", "b", "a"]).folds(np.zeros(3))]
    [[0, 2], [1]]
    """

    labels: ArrayLike = field(repr=False)
    n_folds: int = 10

    def folds(self, y: Floats) -> Iterator[Fold]:
        check_whole(2, n_folds=self.n_folds)
        scored, codes = _named_groups(self.labels, y, "labels")
        counts = np.array([np.bincount(codes, y[scored] == outcome) for outcome in (0, 1)]).T
        # The largest group goes to the fold with least of its outcomes. Row order changes nothing.
        shares = counts / np.maximum(counts.sum(axis=0), 1)
        load, fold_of = np.zeros((min(self.n_folds, len(counts)), 2)), np.empty(len(counts), np.int64)
        for turn, group in enumerate(np.argsort(-counts.sum(axis=1), kind="stable")):
            fold_of[group] = turn if turn < len(load) else (load @ shares[group]).argmin()
            load[fold_of[group]] += shares[group]
        return (_complement(scored[fold_of[codes] == k], len(y)) for k in range(len(load)))

    def __str__(self) -> str:
        return "held-out groups"


@dataclass(frozen=True)
class Holdout(Split):
    """One random train/test split.

    Examples
    --------
    >>> [len(fold.test) for fold in Holdout(0.25, seed=74).folds(np.zeros(1231))]
    [308]
    """

    test_fraction: float = 0.25
    seed: int = 0
    separate_folds: ClassVar[bool] = False

    def folds(self, y: Floats) -> Iterator[Fold]:
        if not (is_number(self.test_fraction) and 0 < self.test_fraction < 1):
            raise InputError(f"The test fraction must lie between 0 and 1, not {self.test_fraction!r}.")
        check_whole(0, seed=self.seed)
        order = np.random.default_rng(self.seed).permutation(len(y))
        n_train = int((1 - self.test_fraction) * len(y) + 1e-9)  # 1 - 0.9 falls just short of 0.1.
        yield _complement(np.sort(order[n_train:]), len(y))

    def __str__(self) -> str:
        return f"a random holdout of {100 * self.test_fraction:.3g}% of rows"


def _named_groups(labels: ArrayLike, y: Floats, name: str) -> tuple[Ints, Ints]:
    """The scored rows, and the group of each, numbered in the order of their names."""
    check_lengths(y=y, **{name: as_column(labels, name)})
    scored = np.flatnonzero(has_outcome(y))
    codes = as_codes(labels, name, has_outcome(y))
    first = np.unique(codes, return_index=True)[1]
    if len(first) < 2:
        raise InputError("Holding out whole groups needs at least two groups with outcomes.")
    names = as_column(labels, name)[scored[first]].astype(str)
    return scored, np.argsort(np.argsort(names, kind="stable"))[codes]


def make_folds(split: Any, y: Floats, new_session: Bools | None, groups: ArrayLike | None) -> Iterator[Fold]:
    """The folds of one of our splits, or of a scikit-learn splitter, which is shown the scored rows only."""
    if isinstance(split, WholeSessions):
        return split.folds(y, None if new_session is None else np.cumsum(new_session))
    if isinstance(split, Split):
        return split.folds(y)
    if not hasattr(split, "get_n_splits"):
        raise InputError(f"split must be a split such as Blocks(5), or a scikit-learn splitter: {split!r}")
    scored = has_outcome(y)
    # A PredefinedSplit numbers the rows itself, masked ones included.
    shown = np.arange(len(y)) if len(getattr(split, "test_fold", ())) == len(y) else np.flatnonzero(scored)
    labels = None if groups is None else as_column(groups, "groups")[shown]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            pairs = list(split.split(shown[:, np.newaxis], (y[shown] == 1).astype(int), labels))
        rows = [(shown[train], np.sort(shown[test])) for train, test in pairs]
    except (ValueError, IndexError) as error:
        raise InputError(f"{type(split).__name__} cannot split these rows: {error}") from None
    return (Fold(np.isin(np.arange(len(y)), train), test[scored[test]]) for train, test in rows)


def keeps_groups_whole(folds: Iterable[Fold], y: Floats, groups: ArrayLike) -> bool:
    scored, codes = has_outcome(y), np.full(len(y), -1)
    codes[scored] = as_codes(groups, "groups", scored)
    return not any(np.isin(codes[fold.test], codes[fold.train & scored]).any() for fold in folds)


def folds_of_groups(split: Any, y: Floats, groups: ArrayLike) -> Iterator[Fold]:
    """Split the groups as if each were one row, with its commoner outcome."""
    if isinstance(split, WholeSessions) or hasattr(split, "test_fold"):
        raise InputError(
            f"{type(split).__name__} would test on rows whose group it has trained on. Split by group or, "
            "if rows are in time order and that is the point, pass ordered=True."
        )
    scored, codes = _named_groups(groups, y, "groups")
    if not isinstance(split, RandomFolds | Holdout):  # Stretches follow the table's own order.
        codes = as_codes(codes, "groups")
    commoner = np.round(np.bincount(codes, y[scored]) / np.bincount(codes))
    if isinstance(split, _Folded):
        split = replace(split, n_folds=min(split.n_folds, len(commoner)))
    for fold in make_folds(split, commoner, None, None):
        train = np.zeros(len(y), np.bool_)
        train[scored] = fold.train[codes]
        yield Fold(train, scored[np.isin(codes, fold.test)])
