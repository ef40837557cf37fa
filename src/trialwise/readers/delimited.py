"""CSV and its relatives: let Arrow cut the table into cells, and refuse rows that are malformed."""

import csv
import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from trialwise.arrays import Ints
from trialwise.errors import InputError, counted, listing
from trialwise.readers import limits
from trialwise.readers.cells import is_blank
from trialwise.readers.grid import TOTAL, Grid, empty_rows, text_grid
from trialwise.readers.numbers import Notation
from trialwise.readers.request import Request
from trialwise.readers.text_layout import LONGEST_ROW, SEPARATORS, Layout, as_utf8, find_layout, lines_of

_LABELS = pa.dictionary(pa.int32(), pa.string())  # Holds each different text once.
_TAIL_BYTES = 10_000  # How far from the end the last row is looked for.
_COUNTING_BYTES = 2**18  # Lines are counted in blocks of this size, which stay in the processor's cache.
_END_OF_FILE = "\x1a"  # Old Windows programs put this on a last line of its own.

_ColumnTypes = dict[int, pa.DataType]  # The columns to read, by position.


class _Cells(NamedTuple):
    """Some columns by position, and each row's number in the file."""

    columns: dict[int, pa.ChunkedArray]
    row_numbers: range | Ints


def read_delimited(data: bytes, request: Request) -> Grid:
    """Read the columns asked for, as text, from the bytes of a text file."""
    data = as_utf8(data)
    layout = find_layout(data, request)
    request = request.completed(layout.header)
    kinds = {i: request.kinds[name] for name, i in request.positions(layout.header).items()}
    if len(data) > limits.MAX_ROWS:  # A smaller file cannot have so many rows.
        limits.check_limit(_count_lines(data, layout.start), limits.MAX_ROWS, "rows")
    data = _without_spaces_before_quotes(data, layout)

    columns, row_numbers = _read_needed_columns(data, layout, kinds, request.rest)
    n_titles = len(layout.header)
    for i in range(n_titles, layout.width):
        blank = is_blank(columns.pop(i))
        if not blank.all():
            raise InputError(
                f"Row {row_numbers[blank.argmin()]} has more fields than the header's {n_titles}."
            )

    number_columns = {i for i, kind in kinds.items() if kind in ("numbers", "scores", "either")}
    point_is_usual = layout.separator in (",", " ") or n_titles == 1
    notation = Notation.of(layout.sample, number_columns, point_is_usual)
    return text_grid(request, layout.header, columns, row_numbers, notation)


def _without_spaces_before_quotes(data: bytes, layout: Layout) -> bytes:
    """Turn `a, "b"` into `a,"b"` below the header: Arrow sees a quote only at the very start of a field."""
    separator = layout.separator.encode()
    spaced_separator = separator + b" "
    # The header shows whether the file is written with such spaces. Without one, the first rows do.
    top = data[: layout.start] if layout.start else data[:LONGEST_ROW]
    if spaced_separator not in top or b'"' not in data:
        return data
    body = re.sub(re.escape(spaced_separator) + b'+"', separator + b'"', data[layout.start :])
    return data[: layout.start] + body


def _read_needed_columns(data: bytes, layout: Layout, kinds: dict[int, str], rest: bool) -> _Cells:
    """Read the columns asked for, or all of them if a row may be too long, a total or empty.

    Whether a row is any of those shows only in all of its fields.
    """
    all_columns = {}
    for i in range(layout.width):
        all_columns[i] = _LABELS if kinds.get(i) in ("labels", "outcomes") else pa.string()
    may_be_too_long = layout.width > len(layout.header)
    if rest or may_be_too_long or TOTAL.search(_last_line(data).decode(errors="replace")):
        return _read_cells(data, layout, all_columns)

    asked_columns = {i: column_type for i, column_type in all_columns.items() if i in kinds}
    cells = _read_cells(data, layout, asked_columns)
    if len(asked_columns) < layout.width and empty_rows(cells.columns.values(), len(cells.row_numbers)).any():
        return _read_cells(data, layout, all_columns)
    return cells


def _read_cells(data: bytes, layout: Layout, types: _ColumnTypes) -> _Cells:
    """Read some columns. A row with the wrong number of fields is skipped if it is empty, or else refused."""
    has_quotes = data.find(b'"', layout.start) >= 0
    odd_rows: list[arrow_csv.InvalidRow] = []
    try:
        table = _parse(data, layout, types, has_quotes, odd_rows)
    except pa.ArrowInvalid:
        if has_quotes:  # An open quote is the likelier cause, and the one to report.
            _check_quotes(data, layout)
        if not odd_rows:
            raise
        raise InputError(_odd_row_fault(odd_rows[-1], layout)) from None

    n_rows = len(table) + len(odd_rows)
    if has_quotes and _may_have_open_quote(data, layout, n_rows):
        _check_quotes(data, layout)
    columns = {i: table[str(i)] for i in types}
    first_row = layout.header_row + 1
    row_numbers = range(first_row, first_row + n_rows)
    if odd_rows:
        return _Cells(columns, np.delete(row_numbers, [row.number - 1 for row in odd_rows]))
    return _Cells(columns, row_numbers)


def _parse(
    data: bytes, layout: Layout, types: _ColumnTypes, has_quotes: bool, odd_rows: list[arrow_csv.InvalidRow]
) -> pa.Table:
    """Return the columns, each named by its position.

    Rows with the wrong number of fields are added to `odd_rows`. The first that is not empty raises
    `ArrowInvalid`.
    """
    named_types = {str(i): column_type for i, column_type in types.items()}
    end = _end_of_rows(data)
    if end <= layout.start:
        return pa.schema(named_types).empty_table()

    def on_odd_row(row: arrow_csv.InvalidRow) -> str:
        odd_rows.append(row)
        content = row.text.replace(layout.separator, "").strip().strip('"' + _END_OF_FILE)
        return "error" if content else "skip"

    def read(use_threads: bool) -> pa.Table:
        return arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[layout.start : end]),
            arrow_csv.ReadOptions(
                column_names=[str(i) for i in range(layout.width)],
                block_size=LONGEST_ROW,
                use_threads=use_threads,
            ),
            arrow_csv.ParseOptions(
                delimiter=layout.separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=None if use_threads else on_odd_row,
            ),
            arrow_csv.ConvertOptions(
                column_types=named_types, include_columns=list(named_types), check_utf8=False
            ),
        )

    if len(data) > LONGEST_ROW:  # Each thread takes a block of that size.
        # Threads lose the row numbers, so a file with any odd row is read again without them.
        with suppress(pa.ArrowInvalid):
            return read(use_threads=True)
    return read(use_threads=False)


def _odd_row_fault(row: arrow_csv.InvalidRow, layout: Layout) -> str:
    """Say that a row has the wrong number of fields."""
    return (
        f"Row {layout.header_row + row.number} has {counted(row.actual_columns, 'field')} where "
        f"{layout.width} are expected: {listing([row.text])}. "
        f"Was the file cut short, or does a value hold {layout.separator!r} without quotes?"
    )


def _may_have_open_quote(data: bytes, layout: Layout, n_rows: int) -> bool:
    """Return whether some row spans several lines, or the last line has an odd number of quotes."""
    return n_rows != _count_lines(data, layout.start) or _last_line(data).count(b'"') % 2 == 1


def _check_quotes(data: bytes, layout: Layout) -> None:
    """Refuse a quote that is left open, which would swallow the rows below it in silence."""
    row_number = layout.header_row + 1
    try:
        for _ in csv.reader(lines_of(data[layout.start :]), delimiter=layout.separator, strict=True):
            row_number += 1
    except csv.Error:
        raise InputError(f'Row {row_number} opens a quote (") that does not close with its field.') from None


def _last_line(data: bytes) -> bytes:
    """Return the last line that holds anything but spaces and separators."""
    tail = data[-_TAIL_BYTES:].rstrip(b" \r\n" + SEPARATORS.encode())
    lines = tail.splitlines()
    return lines[-1] if lines else b""


def _end_of_rows(data: bytes) -> int:
    """Return the offset of the end of the last row, without the empty lines below it."""
    tail = data[-_TAIL_BYTES:]
    n_trailing_bytes = len(tail) - len(tail.rstrip(b"\r\n"))
    return len(data) - n_trailing_bytes


def _count_lines(data: bytes, start: int) -> int:
    """Count the lines from an offset to the end of the last row."""
    line_ending = ord("\n") if b"\n" in data else ord("\r")
    body = np.frombuffer(data, np.uint8)[start : _end_of_rows(data)]
    blocks = np.array_split(body, 1 + len(body) // _COUNTING_BYTES)
    n_endings = sum(int(np.count_nonzero(block == line_ending)) for block in blocks)
    return n_endings + 1
