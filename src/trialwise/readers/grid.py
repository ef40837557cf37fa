"""A table as every format hands it over: columns of cells, without the rows that hold no data."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trialwise.arrays import Bools, Ints
from trialwise.errors import InputError
from trialwise.readers.cells import as_strings, is_blank
from trialwise.readers.numbers import Notation
from trialwise.readers.request import Request

TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)  # What a row of totals starts with.


class Grid(NamedTuple):
    """A table as its file holds it."""

    request: Request
    header: list[str]
    columns: dict[int, pa.ChunkedArray]  # At least those asked for, by their position in the header.
    row_numbers: range | Ints  # Each row's number in the file, for messages.
    notation: Notation = Notation()


def empty_rows(columns: Iterable[pa.ChunkedArray], n_rows: int) -> Bools:
    """Return which rows are blank in all of these columns."""
    empty = np.ones(n_rows, dtype=bool)
    for column in columns:
        # The few labels of a column usually settle the matter, without a look at its rows.
        if pa.types.is_dictionary(column.type) and not _has_blank_label(column):
            return np.zeros(n_rows, dtype=bool)
        empty &= is_blank(column)
        if not empty.any():
            break
    return empty


def text_grid(
    request: Request,
    header: list[str],
    columns: dict[int, pa.ChunkedArray],
    row_numbers: range | Ints,
    notation: Notation,
) -> Grid:
    """Make a grid without the file's empty rows. A row of totals is refused."""
    empty = empty_rows(columns.values(), len(row_numbers))
    if empty.any():
        columns = {i: column.filter(~empty) for i, column in columns.items()}
        row_numbers = np.array(row_numbers)[~empty]
    if len(row_numbers) > 1:
        _check_last_row(columns.values(), row_numbers[-1])
    return Grid(request, header, columns, row_numbers, notation)


def _has_blank_label(column: pa.ChunkedArray) -> bool:
    labels = pa.chunked_array([chunk.dictionary for chunk in column.chunks], pa.string())
    return bool(is_blank(labels).any())


def _check_last_row(columns: Iterable[pa.ChunkedArray], row_number: int) -> None:
    """Raise if the first cell in the last row that is not blank is a word such as 'Total'."""
    for column in columns:
        cell = column[-1].as_py().strip()
        if not cell:
            continue
        if TOTAL.fullmatch(cell):
            has_word = pc.match_substring(as_strings(column), cell, ignore_case=True)
            if pc.sum(has_word).as_py() == 1:  # 'Total' on other rows too is a category.
                raise InputError(
                    f"Row {row_number} starts with {cell!r}, so it looks like totals. Delete it."
                )
        return
