"""What every table format shares: finding the header, matching its names, and rows that hold no data."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trialwise.arrays import Bools, Ints
from trialwise.errors import InputError, listing, no_such_column
from trialwise.readers import limits
from trialwise.readers.cells import Notation, folded, is_blank

HEADER_ROWS = 100  # How far down the header may be.
TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    """A table as its file holds it. `columns` has at least those asked for, by position in the header."""

    header: list[str]
    columns: dict[int, pa.ChunkedArray]
    row_numbers: range | Ints
    notation: Notation = field(default_factory=Notation)


def name_key(name: str) -> str:
    """What two spellings of one column name have in common: 'Start Time ' is 'start_time'."""
    return folded(name.replace("_", " ")) or name.strip()


@dataclass(frozen=True)
class Request:
    """The columns that a caller asks for, each with its kind: numbers, scores, labels, either or ids."""

    kinds: dict[str, str]
    optional: frozenset[str] = frozenset()
    rest: bool = False

    def found_in(self, row: Sequence[str]) -> set[str]:
        """The names asked for that this row holds."""
        keys = {name_key(cell) for cell in row}
        return {name for name in self.kinds if name_key(name) in keys}

    def is_header(self, row: Sequence[str]) -> bool:
        """Whether this row holds the columns asked for."""
        found = self.found_in(row)
        return bool(found) and found >= self.kinds.keys() - self.optional

    def likeness(self, row: Sequence[str]) -> tuple[int, int]:
        """Rank rows when none is the header, so that the message quotes the likeliest."""
        return len(self.found_in(row)), sum(any(map(str.isalpha, cell)) for cell in row)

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
        if faults:
            raise InputError(" ".join(faults))
        return positions


def empty_rows(columns: Iterable[pa.ChunkedArray], length: int) -> Bools:
    """Which rows are blank in all of these columns."""
    empty = np.ones(length, dtype=bool)
    for column in columns:
        if not empty.any():
            break
        empty &= is_blank(column)
    return empty


def text_grid(header: list[str], columns: list[pa.ChunkedArray], rows: Ints, notation: Notation) -> Grid:
    """Make a grid of all of a file's columns, without its empty rows. A row of totals is refused."""
    filled = ~empty_rows(columns, len(rows))
    if not filled.all():
        columns, rows = [column.filter(filled) for column in columns], rows[filled]
    for column in columns if len(rows) > 1 else ():
        last = column[-1].as_py().strip()
        # 'Total' on other rows too is a category.
        if TOTAL.fullmatch(last) and pc.sum(pc.match_substring(column, last, ignore_case=True)).as_py() == 1:
            raise InputError(f"Row {rows[-1]} starts with {last!r}, so it looks like totals. Delete it.")
        if last:
            break
    return Grid(header, dict(enumerate(columns)), rows, notation)
