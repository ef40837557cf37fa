"""Ways to hold rows out. Each answers its own question."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, as_codes, as_column, check_lengths, check_whole, is_number
from trialwise.errors import InputError, counted


class Fold(NamedTuple):
    train: Bools
    test: Ints


class Split(ABC):
    # Whether folds share no stretch of time and no group, so that their spread measures the error.
    separate_folds: ClassVar[bool] = True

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
        labels = as_column(self.labels, "labels")
        check_lengths(y=y, labels=labels)
        scored = np.flatnonzero(y == y)
        codes = as_codes(labels[scored], "labels")
        _, first, sizes = np.unique(codes, return_index=True, return_counts=True)
        if len(sizes) < 2:
            raise InputError("Holding out whole groups needs at least two groups with outcomes.")
        # The largest group goes to the emptiest fold. Names break ties, so row order changes nothing.
        load, fold_of = np.zeros(min(self.n_folds, len(sizes))), np.empty(len(sizes), np.int64)
        for group in np.lexsort((labels[scored[first]].astype(str), -sizes)):
            fold_of[group] = load.argmin()
            load[fold_of[group]] += sizes[group]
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


def splitter_folds(splitter: Any, y: Floats, groups: ArrayLike | None) -> list[Fold]:
    """The folds of a scikit-learn splitter, which is shown the scored rows only."""
    if not hasattr(splitter, "get_n_splits"):
        raise InputError(f"split must be a split such as Blocks(5), or a scikit-learn splitter: {splitter!r}")
    scored = np.flatnonzero(y == y)
    labels = None if groups is None else as_column(groups, "groups")[scored]
    folds = []
    for train, test in splitter.split(scored[:, np.newaxis], y[scored].astype(int), labels):
        folds.append(Fold(np.isin(np.arange(len(y)), scored[train]), np.sort(scored[test])))
    return folds
