"""What every table format shares: finding the header, matching its names, and rows that hold no data."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trialwise.arrays import Bools, Ints
from trialwise.errors import InputError, listing, no_such_column
from trialwise.labels import folded
from trialwise.readers import limits
from trialwise.readers.cells import as_strings, is_blank
from trialwise.readers.numbers import Notation

HEADER_ROWS = 100  # How far down the header may be.
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)

Place = TypeVar("Place")


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What two spellings of one column name have in common: 'Start Time ' is 'start_time'."""
    return folded(name.replace("_", " ")) or name.strip()


def numbered(width: int) -> list[str]:
    """The names of the columns of a table that has no header."""
    return [str(k + 1) for k in range(width)]


@dataclass(frozen=True)
class Request:
    """The columns that a caller asks for, each with its kind, and how to read them: see `read_table`."""

    kinds: dict[str, str]
    optional: frozenset[str] = frozenset()
    rest: bool = False
    has_header: bool = True
    case: str | None = None
    blanks: Sequence[str] = ()
    numbers_in_rest: bool = False
    # Given the header, this replaces the optional columns, which then only help to find that.
    choose: Callable[[list[str]], dict[str, str]] | None = None

    def found_in(self, row: Sequence[str]) -> set[str]:
        """The names asked for that this row holds."""
        keys = {name_key(cell) for cell in row}
        return {name for name in self.kinds if name_key(name) in keys}

    def is_header(self, row: Sequence[str]) -> bool:
        """Whether this row holds the columns asked for."""
        found = self.found_in(row)
        return bool(found) and found >= self.kinds.keys() - self.optional

    def best_header(self, rows: Iterable[tuple[list[str], Place]]) -> tuple[list[str], Place]:
        """The first row with the most of the columns asked for, or else the likeliest to quote."""
        ranked = []
        for row, place in rows:
            found, fits = len(self.found_in(row)), self.is_header(row)
            words = 0 if fits else sum(any(map(str.isalpha, cell)) for cell in row)
            ranked.append(((fits, found, words), row, place))
            if fits and (found == len(self.kinds) or self.choose is None):
                break
        return max(ranked, key=lambda entry: entry[0])[1:]

    def completed(self, header: list[str]) -> "Request":
        if self.choose is None:
            return self
        needed = {name: kind for name, kind in self.kinds.items() if name not in self.optional}
        return replace(self, kinds=self.choose(header) | needed, optional=frozenset(), choose=None)

    def positions(self, header: Sequence[str]) -> dict[str, int]:
        """Where each name is in the header. Raises with every name that is missing or matches twice."""
        limits.check_limit(len(header), limits.MAX_COLUMNS, "columns")
        keys = [name_key(cell) for cell in header]
        positions, faults = {}, []
        for name in self.kinds:
            key = name_key(name)
            near = [i for i in range(len(header)) if keys[i] == key]
            matches = (
                [i for i in near if header[i] == name]
                or [i for i in near if header[i].strip() == name.strip()]
                or near
            )
            if len(matches) == 1:
                positions[name] = matches[0]
            elif matches:
                found = listing(header[i] for i in matches)
                faults.append(f"The name {name!r} fits {len(matches)} columns: {found}. Rename all but one.")
            elif name not in self.optional:
                faults.append(no_such_column(name, [cell.strip() for cell in header if cell.strip()]))
        for i in {i for i, count in Counter(positions.values()).items() if count > 1}:
            names = listing(name for name in positions if positions[name] == i)
            faults.append(f"The names {names} are one column. Use it in one role, or copy it.")
        if faults and not any(char.isalpha() for cell in header for char in cell) and self.has_header:
            faults.append(
                "If the table has no header, use header=False, and name its columns 1, 2 and so on."
            )
        if faults:
            raise InputError(" ".join(faults))
        return positions


class Grid(NamedTuple):
    """A table as its file holds it. `columns` has at least those asked for, by position in the header."""

    request: Request
    header: list[str]
    columns: dict[int, pa.ChunkedArray]
    row_numbers: range | Ints
    notation: Notation = Notation()


def empty_rows(columns: Iterable[pa.ChunkedArray], length: int) -> Bools:
    """Which rows are blank in all of these columns."""
    empty = np.ones(length, dtype=bool)
    for column in columns:
        if pa.types.is_dictionary(column.type):  # Its few labels usually settle the matter.
            empty &= is_blank(pa.chunked_array([c.dictionary for c in column.chunks], pa.string())).any()
        if not empty.any():
            break
        empty &= is_blank(column)
    return empty


def text_grid(
    request: Request,
    header: list[str],
    columns: dict[int, pa.ChunkedArray],
    rows: range | Ints,
    notation: Notation,
) -> Grid:
    """Make a grid without the file's empty rows. A row of totals is refused."""
    if (empty := empty_rows(columns.values(), len(rows))).any():
        columns, rows = {i: column.filter(~empty) for i, column in columns.items()}, np.array(rows)[~empty]
    for column in columns.values() if len(rows) > 1 else ():
        last = column[-1].as_py().strip()
        alike = TOTAL.fullmatch(last) and pc.match_substring(as_strings(column), last, ignore_case=True)
        if alike and pc.sum(alike).as_py() == 1:  # 'Total' on other rows too is a category.
            raise InputError(f"Row {rows[-1]} starts with {last!r}, so it looks like totals. Delete it.")
        if last:
            break
    return Grid(request, header, columns, rows, notation)
