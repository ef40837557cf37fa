"""What a caller asks of a table, and how that finds the header and each column in it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Protocol, TypeVar

from trialwise.errors import InputError, listing, no_such_column
from trialwise.labels import folded
from trialwise.readers import limits

HEADER_ROWS = 100  # How far down the header may be.


class _HasCells(Protocol):
    """A row that may be the header. Each format adds what it needs to say where the row is."""

    @property
    def cells(self) -> list[str]: ...


_Row = TypeVar("_Row", bound=_HasCells)


class _HeaderRank(NamedTuple):
    """How much a row looks like the header. Ranks are compared field by field, and the higher is better."""

    is_header: bool
    n_names: int  # Of those asked for.
    n_words: int  # Cells with a letter in them, counted only if the row is not the header.


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Return what two spellings of one column name have in common: 'Start Time ' is 'start_time'."""
    key = folded(name.replace("_", " "))
    return key if key else name.strip()  # A name such as '_' folds to nothing.


def numbered(width: int) -> list[str]:
    """Return the names of the columns of a table that has no header."""
    return [str(number) for number in range(1, width + 1)]


def column_names(header: Sequence[str]) -> list[str]:
    """Return the cells of a header that are not blank, without their stray spaces."""
    return [cell.strip() for cell in header if cell.strip()]


@dataclass(frozen=True)
class Request:
    """The columns that a caller asks for, and how to read them.

    Attributes
    ----------
    kinds
        Each column's kind, by its name: see `kinds.read_column`.
    optional, rest, has_header, case, blanks
        As `optional`, `rest`, `header`, `case` and `na` are for `read_table`.
    numbers_in_rest
        Whether those of the other columns that hold only numbers are read as numbers, and not as text.
    choose
        Given the header, this returns the kinds of the columns to read. They replace the optional columns,
        which then only help to find the header.
    """

    kinds: dict[str, str]
    optional: frozenset[str] = frozenset()
    rest: bool = False
    has_header: bool = True
    case: str | None = None
    blanks: Sequence[str] = ()
    numbers_in_rest: bool = False
    choose: Callable[[list[str]], dict[str, str]] | None = None

    def names_in(self, cells: Sequence[str]) -> set[str]:
        """Return the names asked for that a row holds."""
        keys = {name_key(cell) for cell in cells}
        return {name for name in self.kinds if name_key(name) in keys}

    def is_header(self, cells: Sequence[str]) -> bool:
        """Return whether a row holds every column that is required, and at least one that is asked for."""
        present = self.names_in(cells)
        required = self.kinds.keys() - self.optional
        return len(present) > 0 and required <= present

    def best_header(self, rows: Iterable[_Row]) -> _Row:
        """Return the first row with the columns asked for, or else the likeliest to quote in a message.

        If there is a `choose`, the search goes on for a row that has more of the optional columns.
        """
        candidates = []
        ranks = []
        for row in rows:
            rank = self._rank(row.cells)
            candidates.append(row)
            ranks.append(rank)
            if rank.is_header and (self.choose is None or rank.n_names == len(self.kinds)):
                break
        return candidates[ranks.index(max(ranks))]

    def completed(self, header: list[str]) -> "Request":
        """Return the request with the columns that `choose` picks from this header, all of them required."""
        if self.choose is None:
            return self
        required = {name: kind for name, kind in self.kinds.items() if name not in self.optional}
        return replace(self, kinds=self.choose(header) | required, optional=frozenset(), choose=None)

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """Return where each name is in the header. Raise with every name that is missing or fits twice."""
        limits.check_limit(len(header), limits.MAX_COLUMNS, "columns")
        keys = [name_key(cell) for cell in header]
        positions = {}
        faults = []
        for name in self.kinds:
            matches = _closest_matches(name, header, keys)
            if len(matches) == 1:
                positions[name] = matches[0]
            elif matches:
                titles = listing(header[i] for i in matches)
                faults.append(f"The name {name!r} fits {len(matches)} columns: {titles}. Rename all but one.")
            elif name not in self.optional:
                faults.append(no_such_column(name, column_names(header)))
        faults += _shared_column_faults(positions)
        if not faults:
            return positions

        if self.has_header and not any(_has_letter(cell) for cell in header):
            faults.append(
                "If the table has no header, use header=False, and name its columns 1, 2 and so on."
            )
        raise InputError(" ".join(faults))

    def _rank(self, cells: list[str]) -> _HeaderRank:
        n_names = len(self.names_in(cells))
        if self.is_header(cells):
            return _HeaderRank(is_header=True, n_names=n_names, n_words=0)
        n_words = sum(_has_letter(cell) for cell in cells)
        return _HeaderRank(is_header=False, n_names=n_names, n_words=n_words)


def _closest_matches(name: str, header: Sequence[str], keys: list[str]) -> list[int]:
    """Return the columns that have this name exactly; or else but for stray spaces; or else by its key."""
    key = name_key(name)
    same_key = [i for i in range(len(header)) if keys[i] == key]
    exact = [i for i in same_key if header[i] == name]
    if exact:
        return exact
    same_but_for_spaces = [i for i in same_key if header[i].strip() == name.strip()]
    if same_but_for_spaces:
        return same_but_for_spaces
    return same_key


def _shared_column_faults(positions: dict[str, int]) -> list[str]:
    """Return a sentence for each column that several of the names turn out to mean."""
    shared_columns = {i for i, n_names in Counter(positions.values()).items() if n_names > 1}
    faults = []
    for i in shared_columns:
        names = listing(name for name in positions if positions[name] == i)
        faults.append(f"The names {names} are one column. Use it in one role, or copy it.")
    return faults


def _has_letter(cell: str) -> bool:
    return any(map(str.isalpha, cell))
