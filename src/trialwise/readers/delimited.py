"""CSV and its relatives. A regular file is parsed once, straight to its types; any other, as text."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from trialwise.errors import InputError, counted, listing
from trialwise.readers import limits
from trialwise.readers.cells import MISSING, Notation, is_blank, outgrows_floats
from trialwise.readers.grid import HEADER_ROWS, TOTAL, Grid, Request, empty_rows, text_grid

_SEPARATORS = ",;\t|"
_LONGEST_ROW = 1 << 22
_PIECE = 1 << 18  # Bytes that stay in the processor's cache.
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_PLAIN_NUMBER = re.compile(r" *[+-]?([0-9.,]+([eE][+-]?[0-9]+)?|[iI]nf) *")


@dataclass(frozen=True)
class Layout:
    """Where the table starts in a text file, and how its rows are divided."""

    separator: str
    header: list[str]
    header_row: int  # Counted from 1, as a spreadsheet shows it.
    start: int  # The offset of the first byte below the header.
    sample: list[list[str]]  # The first rows below the header that are not empty.

    @property
    def width(self) -> int:
        """Fields in a row: a separator at the end may be on the header only, or on the other rows only."""
        first = self.sample[0] if self.sample else self.header
        shared = min(len(first), len(self.header))
        differ = any(cell.strip() for cell in first[shared:] + self.header[shared:])
        return len(self.header if differ else first)


def as_utf8(data: bytes) -> bytes:
    """Re-encode a text file. ASCII, which is nearly all of any large file, says nothing and is skipped."""
    if data.isascii():
        return data
    import charset_normalizer

    pieces = (data[i : i + _PIECE] for i in range(0, len(data), _PIECE))
    telling = b"".join(piece for piece in pieces if not piece.isascii())
    # A one-byte sample leaves the choice to which encoding is valid. Judged as prose, a table of numbers in
    # UTF-8 can look more like Windows-1252, and its minus signs and accents would be garbled.
    text = charset_normalizer.from_bytes(
        telling, steps=1, chunk_size=1, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if text is None:
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return data if text.encoding == "utf_8" else data.decode(text.encoding).encode()


def find_layout(data: bytes, request: Request) -> Layout:
    """Find the first row that holds the columns asked for, or else the row most like it."""
    lines = [line[0] for line in islice(_LINE.finditer(data, 0, _LONGEST_ROW), 2 * HEADER_ROWS)]
    texts = [line.decode(errors="replace").removeprefix("\ufeff") for line in lines]
    head = "".join(texts)
    if not head.strip(' \r\n"' + _SEPARATORS):
        raise InputError("It is empty.")
    declared = re.match(r'"?sep=([ -/:-@|\t])', texts[0], re.IGNORECASE)
    separators = [declared[1]] if declared else [s for s in _SEPARATORS if s in head] or [","]

    def candidates(separator: str) -> Iterator[tuple[int, str, list[str], int]]:
        reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
        for number, row in enumerate(islice(reader, HEADER_ROWS), start=1):
            yield number, separator, row, reader.line_num

    firsts = [next((c for c in candidates(s) if request.is_header(c[2])), None) for s in separators]
    if any(firsts):
        best = min(filter(None, firsts), key=lambda c: (c[0], -len(c[2])))
    elif "\0" in head:
        raise InputError("It is not a text table. Save it as CSV in UTF-8, as Parquet or as xlsx.")
    else:
        best = max(chain(*map(candidates, separators)), key=lambda c: request.likeness(c[2]))
    number, separator, header, used = best
    below = texts[used:]
    if len(header) == 1:  # In a file of one column, a comma inside a row belongs to the number.
        ending = next((line.rstrip("\r\n ")[-1] for line in below if line.strip()), " ")
        separator = ending if ending in _SEPARATORS else "\t"
    rows = csv.reader(below, delimiter=separator, skipinitialspace=True)
    sample = [row for row in rows if "".join(row).strip()]
    return Layout(separator, header, number, sum(map(len, lines[:used])), sample)


def read_delimited(data: bytes, request: Request) -> Grid:
    """Read the columns asked for from the bytes of a text file."""
    data = as_utf8(data)
    layout = find_layout(data, request)
    positions = request.positions(layout.header)
    if len(data) > limits.MAX_ROWS:
        limits.check_limit(_count_lines(data, layout.start), limits.MAX_ROWS, "rows")
    gap = layout.separator.encode() + b" "
    if gap in data[: layout.start] and b'"' in data:  # Arrow sees a quote only at the very start of a field.
        body = re.sub(re.escape(gap) + b'+"', gap[:1] + b'"', data[layout.start :])
        data = data[: layout.start] + body

    point_is_usual = layout.separator == "," or len(layout.header) == 1
    cells = list(chain(*layout.sample))
    commas = "," in "".join(cells)
    # Without a comma in sight the notation is plain, and a look at each cell would only cost time.
    notation = Notation.of(cells if commas or not point_is_usual else (), point_is_usual)
    mark = notation.mark(column_has_commas=False)
    typed = _read_typed(data, layout, request, positions, mark) if mark else None
    if typed is None:
        return _read_as_text(data, layout, notation)
    first = layout.header_row + 1
    columns = {int(name): typed[name] for name in typed.column_names}
    return Grid(layout.header, columns, range(first, first + len(typed)), notation)


def _read_typed(
    data: bytes, layout: Layout, request: Request, positions: dict[str, int], mark: str
) -> pa.Table | None:
    """Parse on all cores, skipping the columns not needed. None if the file needs a closer look."""
    last_line = data[-10_000:].rstrip(b" \r\n" + _SEPARATORS.encode()).splitlines()[-1:]
    if TOTAL.search(b"".join(last_line).decode(errors="replace")):
        return None
    if not positions or layout.width > len(layout.header):
        return None
    types = dict.fromkeys(range(layout.width), pa.string()) if request.rest else {}
    for name, i in positions.items():
        sample = {row[i] for row in layout.sample[:20] if i < len(row)}.difference(MISSING)
        if request.kinds[name] == "labels":
            types[i] = pa.dictionary(pa.int32(), pa.string())
        elif request.kinds[name] != "ids" and all(map(_PLAIN_NUMBER.fullmatch, sample)):
            types[i] = pa.float64()
        else:
            types[i] = pa.string()
    try:
        table = _parse(data, layout, types, mark)
    except pa.ArrowInvalid:
        return None
    scores = (table[str(i)] for name, i in positions.items() if request.kinds[name] == "scores")
    if any(column.type == pa.float64() and _is_rounded(column) for column in scores):
        return None
    columns = sorted(table.columns, key=lambda column: column.type != pa.float64())
    if empty_rows(columns, len(table)).any():  # Only the other columns can tell whether the row is empty.
        return None
    _check_quotes(data, layout, len(table))
    return table


def _is_rounded(column: pa.ChunkedArray) -> bool:
    return any(outgrows_floats(chunk.to_numpy(zero_copy_only=False)) for chunk in column.chunks)


def _read_as_text(data: bytes, layout: Layout, notation: Notation) -> Grid:
    skipped: list[int] = []
    ragged: list[arrow_csv.InvalidRow] = []

    def on_odd_row(row: arrow_csv.InvalidRow) -> str:
        if row.text.replace(layout.separator, "").strip().strip('"\x1a'):
            ragged.append(row)
            return "error"
        skipped.append(row.number - 1)
        return "skip"

    try:
        table = _parse(data, layout, dict.fromkeys(range(layout.width), pa.string()), on_odd_row=on_odd_row)
    except pa.ArrowInvalid:
        _check_quotes(data, layout, None)
        if not ragged:
            raise
        row = ragged[0]
        raise InputError(
            f"Row {layout.header_row + row.number} has {counted(row.actual_columns, 'field')} where "
            f"{row.expected_columns} are expected: {listing([row.text])}. "
            f"Was the file cut short, or does a value hold {layout.separator!r} without quotes?"
        ) from None
    count = len(table) + len(skipped)
    _check_quotes(data, layout, count)
    rows = np.delete(np.arange(count), skipped) + layout.header_row + 1
    named = len(layout.header)
    for extra in table.columns[named:]:
        if not (blank := is_blank(extra)).all():
            raise InputError(f"Row {rows[blank.argmin()]} has more fields than the header's {named}.")
    return text_grid(layout.header, table.columns[:named], rows, notation)


def _parse(
    data: bytes, layout: Layout, types: dict[int, pa.DataType], mark: str = ".", on_odd_row: object = None
) -> pa.Table:
    by_name = {str(i): kind for i, kind in types.items()}
    end = _end(data)
    if end <= layout.start:
        return pa.schema(by_name).empty_table()
    return arrow_csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)[layout.start : end]),
        arrow_csv.ReadOptions(
            column_names=[str(i) for i in range(layout.width)],
            block_size=_LONGEST_ROW,
            use_threads=on_odd_row is None and len(data) > _LONGEST_ROW,  # Threads lose the row numbers.
        ),
        arrow_csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=data.find(b'"', layout.start) >= 0,
            ignore_empty_lines=False,
            invalid_row_handler=on_odd_row,
        ),
        arrow_csv.ConvertOptions(
            column_types=by_name, include_columns=list(by_name), null_values=MISSING, decimal_point=mark
        ),
    )


def _check_quotes(data: bytes, layout: Layout, rows: int | None) -> None:
    """Refuse a quote that is left open, which would swallow the rows below it in silence."""
    if data.find(b'"', layout.start) < 0:
        return
    last_line = data[-10_000:].strip().splitlines()[-1:]
    if rows == _count_lines(data, layout.start) and b"".join(last_line).count(b'"') % 2 == 0:
        return
    lines = (line[0].decode() for line in _LINE.finditer(data, layout.start))
    number = layout.header_row
    try:
        for _ in csv.reader(lines, delimiter=layout.separator, strict=True):
            number += 1
    except csv.Error:
        raise InputError(f'Row {number + 1} opens a quote (") that does not close with its field.') from None


def _end(data: bytes) -> int:
    """The offset of the end of the last row, without the empty lines below it."""
    tail = data[-10_000:]
    return len(data) - len(tail) + len(tail.rstrip(b"\r\n"))


def _count_lines(data: bytes, start: int) -> int:
    body = np.frombuffer(data, np.uint8)[start : _end(data)]
    ending = ord("\n") if b"\n" in data else ord("\r")
    pieces = (body[i : i + _PIECE] for i in range(0, len(body), _PIECE))
    return 1 + sum(int(np.count_nonzero(piece == ending)) for piece in pieces)
