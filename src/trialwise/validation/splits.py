"""Ways to hold rows out. Each answers its own question."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialwise.arrays import Bools, Floats, Ints, as_codes, as_column, check_lengths, check_whole, is_number
from trialwise.errors import InputError, counted
from trialwise.models.problem import session_starts
from trialwise.outcomes import has_outcome

# Added before rounding down, since 1 - 0.9 falls just short of 0.1.
_ROUNDING = 1e-9


class Fold(NamedTuple):
    """A mask of the rows to train on, and the indices of the rows to test on."""

    train: Bools
    test: Ints


class Sees(StrEnum):
    """What a held-out row is predicted from, beside the training rows."""

    TRAINING = "training"  # Nothing more.
    ALL = "all"  # Every row before it.
    SESSION = "session"  # The rows before it in its own session.


class Split(ABC):
    """A way to hold rows out."""

    # Whether folds share no stretch of time and no group, so that their spread measures the error.
    separate_folds: ClassVar[bool] = True
    sees: ClassVar[Sees] = Sees.TRAINING

    @abstractmethod
    def folds(self, y: Floats) -> Iterator[Fold]:
        """Yield the training and test rows of each fold."""


def _holding_out(test: Ints, n_rows: int) -> Fold:
    """Return the fold that tests on these rows, and trains on all the others."""
    train = np.ones(n_rows, np.bool_)
    train[test] = False
    return Fold(train, test)


@dataclass(frozen=True)
class _Folded(Split):
    """A split into a chosen number of folds."""

    n_folds: int = 5

    def __post_init__(self) -> None:
        check_whole(2, n_folds=self.n_folds)

    def _check_size(self, n_rows: int) -> None:
        if n_rows < self.n_folds:
            raise InputError(f"{counted(n_rows, 'row')} cannot be split into {self.n_folds:,} folds.")

    def _blocks(self, n_rows: int) -> list[Ints]:
        """Return the rows of each of `n_folds` contiguous blocks."""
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
        blocks = self._blocks(len(y))
        return (_holding_out(block, len(y)) for block in blocks)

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

    sees: ClassVar[Sees] = Sees.ALL

    def folds(self, y: Floats) -> Iterator[Fold]:
        later_blocks = self._blocks(len(y))[1:]
        return (Fold(train=np.arange(len(y)) < block[0], test=block) for block in later_blocks)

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
        positives = generator.permutation(np.flatnonzero(y == 1))
        negatives = generator.permutation(np.flatnonzero(y == 0))
        deck = np.concatenate([positives, negatives])
        self._check_size(len(deck))
        hands = [deck[fold :: self.n_folds] for fold in range(self.n_folds)]
        return (_holding_out(np.sort(hand), len(y)) for hand in hands)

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
    sees: ClassVar[Sees] = Sees.SESSION

    def folds(self, y: Floats, sessions: ArrayLike | None = None) -> Iterator[Fold]:
        check_whole(0, seed=self.seed)
        if sessions is None:
            raise InputError("Holding out whole sessions needs sessions=, a label for each row.")
        session_of_row = np.cumsum(session_starts(as_codes(sessions, "sessions")))
        if self.assignment is None:
            n_sessions = session_of_row[-1] + 1
            fold_of_session = np.random.default_rng(self.seed).permutation(n_sessions) % self.n_folds
            fold_of_row = fold_of_session[session_of_row]
        else:
            fold_of_row = as_codes(self.assignment, "assignment")
            check_lengths(y=y, assignment=fold_of_row)
            fold_changes = np.diff(fold_of_row) != 0
            session_goes_on = np.diff(session_of_row) == 0
            if np.any(fold_changes & session_goes_on):
                raise InputError("assignment must give every row of a session the same fold.")
        if np.all(fold_of_row == 0):
            raise InputError("Holding out whole sessions needs at least two sessions, in different folds.")
        n_folds = fold_of_row.max() + 1
        return (_holding_out(np.flatnonzero(fold_of_row == fold), len(y)) for fold in range(n_folds))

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
        scored_rows, codes = _named_groups(self.labels, y, "labels")
        negatives = np.bincount(codes, weights=y[scored_rows] == 0)
        positives = np.bincount(codes, weights=y[scored_rows] == 1)
        counts = np.array([negatives, positives]).T
        n_folds = min(self.n_folds, len(counts))
        fold_of_group = _balanced_folds(counts, n_folds)
        return (_holding_out(scored_rows[fold_of_group[codes] == fold], len(y)) for fold in range(n_folds))

    def __str__(self) -> str:
        return "held-out groups"


def _balanced_folds(counts: NDArray[Any], n_folds: int) -> Ints:
    """Return a fold for each group, given its counts of negatives and positives as (groups, 2).

    Largest first, each group goes to the fold that has least of its outcomes. Row order changes nothing.
    """
    group_shares = counts / np.maximum(counts.sum(axis=0), 1)
    fold_shares = np.zeros((n_folds, 2))
    fold_of_group = np.empty(len(counts), np.int64)
    largest_first = np.argsort(-counts.sum(axis=1), kind="stable")
    for turn, group in enumerate(largest_first):
        if turn < n_folds:  # No fold stays empty.
            fold = turn
        else:
            overlaps = fold_shares @ group_shares[group]
            fold = int(overlaps.argmin())
        fold_of_group[group] = fold
        fold_shares[fold] += group_shares[group]
    return fold_of_group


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
        n_train = int((1 - self.test_fraction) * len(y) + _ROUNDING)
        yield _holding_out(np.sort(order[n_train:]), len(y))

    def __str__(self) -> str:
        return f"a random holdout of {100 * self.test_fraction:.3g}% of rows"


def _named_groups(labels: ArrayLike, y: Floats, name: str) -> tuple[Ints, Ints]:
    """Return the scored rows, and the group of each, numbered in the order of the groups' names."""
    column = as_column(labels, name)
    check_lengths(y=y, **{name: column})
    scored = has_outcome(y)
    scored_rows = np.flatnonzero(scored)
    codes = as_codes(labels, name, scored)
    _, first_of_each = np.unique(codes, return_index=True)
    if len(first_of_each) < 2:
        raise InputError("Holding out whole groups needs at least two groups with outcomes.")
    names = column[scored_rows[first_of_each]].astype(str)
    rank_of_name = np.argsort(np.argsort(names, kind="stable"))
    return scored_rows, rank_of_name[codes]


def make_folds(split: Any, y: Floats, new_session: Bools | None, groups: ArrayLike | None) -> Iterator[Fold]:
    """Return the folds of one of our splits, or of a scikit-learn splitter."""
    if isinstance(split, WholeSessions):
        sessions = None if new_session is None else np.cumsum(new_session)
        return split.folds(y, sessions)
    if isinstance(split, Split):
        return split.folds(y)
    if not hasattr(split, "get_n_splits"):
        raise InputError(f"split must be a split such as Blocks(5), or a scikit-learn splitter: {split!r}")
    return _scikit_learn_folds(split, y, groups)


def _scikit_learn_folds(splitter: Any, y: Floats, groups: ArrayLike | None) -> Iterator[Fold]:
    """Return the folds of a scikit-learn splitter, which is given the scored rows only."""
    scored = has_outcome(y)
    all_rows = np.arange(len(y))
    # A PredefinedSplit numbers the rows itself, masked ones included.
    numbers_all_rows = len(getattr(splitter, "test_fold", ())) == len(y)
    rows = all_rows if numbers_all_rows else np.flatnonzero(scored)
    labels = None if groups is None else as_column(groups, "groups")[rows]
    outcomes = (y[rows] == 1).astype(int)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
            index_pairs = list(splitter.split(rows[:, np.newaxis], outcomes, labels))
        row_pairs = [(rows[train], np.sort(rows[test])) for train, test in index_pairs]
    except (ValueError, IndexError) as error:
        raise InputError(f"{type(splitter).__name__} cannot split these rows: {error}") from None
    return (Fold(train=np.isin(all_rows, train), test=test[scored[test]]) for train, test in row_pairs)


def keeps_groups_whole(folds: Iterable[Fold], y: Floats, groups: ArrayLike) -> bool:
    """Tell whether no fold tests on a group that it also trains on."""
    scored = has_outcome(y)
    codes = np.full(len(y), -1)
    codes[scored] = as_codes(groups, "groups", scored)
    for fold in folds:
        training_groups = codes[fold.train & scored]
        if np.isin(codes[fold.test], training_groups).any():
            return False
    return True


def folds_of_groups(split: Any, y: Floats, groups: ArrayLike) -> Iterator[Fold]:
    """Yield folds of whole groups, which are split as if each were one row with its commoner outcome."""
    if isinstance(split, WholeSessions) or hasattr(split, "test_fold"):
        raise InputError(
            f"{type(split).__name__} would test on rows whose group it has trained on. Split by group or, "
            "if rows are in time order and that is the point, pass ordered=True."
        )
    scored_rows, codes = _named_groups(groups, y, "groups")
    if not isinstance(split, RandomFolds | Holdout):  # Stretches follow the table's own order.
        codes = as_codes(codes, "groups")
    share_positive = np.bincount(codes, weights=y[scored_rows]) / np.bincount(codes)
    commoner_outcomes = np.round(share_positive)
    if isinstance(split, _Folded):
        split = replace(split, n_folds=min(split.n_folds, len(commoner_outcomes)))
    for group_fold in make_folds(split, commoner_outcomes, new_session=None, groups=None):
        train = np.zeros(len(y), np.bool_)
        train[scored_rows] = group_fold.train[codes]
        yield Fold(train, test=scored_rows[np.isin(codes, group_fold.test)])
