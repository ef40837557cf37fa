"""CSV and its relatives: find where the table starts, and let Arrow cut it into cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from trialwise.arrays import Ints
from trialwise.errors import InputError, counted, listing
from trialwise.readers import limits
from trialwise.readers.cells import is_blank
from trialwise.readers.grid import HEADER_ROWS, TOTAL, Grid, Request, empty_rows, numbered, text_grid
from trialwise.readers.numbers import Notation

_SEPARATORS = ",;\t|"
_LONGEST_ROW = 1 << 22
_LABELS = pa.dictionary(pa.int32(), pa.string())


class Layout(NamedTuple):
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
    if data.isascii():
        return data
    import charset_normalizer

    # A one-byte sample leaves the choice to which encoding is valid. Judged as prose, a table of numbers in
    # UTF-8 can look more like Windows-1252, and its minus signs and accents would be garbled.
    text = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if text is None:
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return str(text).encode()


def find_layout(data: bytes, request: Request) -> Layout:
    """The separator is the one under which a row holds the columns asked for, so nothing is guessed."""
    texts = [*islice(_lines(data[:_LONGEST_ROW]), 2 * HEADER_ROWS)]
    head = "".join(texts)
    if not head.strip(' \r\n"' + _SEPARATORS):
        raise InputError("It is empty.")
    declared = re.match(r'"?sep=([ -/:-@|\t])', texts[0], re.IGNORECASE)
    separators = [declared[1]] if declared else [s for s in _SEPARATORS if s in head] or [",", " "]

    def rows_under(separator: str, most: int) -> Iterator[tuple[list[str], tuple[str, int, int]]]:
        reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
        for number, row in enumerate(islice(reader, most), start=1):
            yield row, (separator, number, reader.line_num)

    if request.has_header:
        # Spaces separate the fields of R's tables, but also the words of any title.
        rows = [rows_under(s, HEADER_ROWS if s in _SEPARATORS else 2) for s in {*separators, " "}]
        found = sorted(map(request.best_header, rows), key=lambda f: (f[1][0] == " ", f[1][1], -len(f[0])))
        header, (separator, number, used) = request.best_header(found)
        if "\0" in head and not request.is_header(header):
            raise InputError("It is not a text table. Save it as CSV in UTF-8, as Parquet or as xlsx.")
    else:
        separator, number, used = separators[-1], *[int(bool(declared))] * 2
    below = texts[used:]
    if request.has_header and len(header) == 1:  # In a file of one column, a comma belongs to the number.
        ending = next((line.rstrip("\r\n ")[-1] for line in below if line.strip()), " ")
        separator = ending if ending in _SEPARATORS else "\t"
    cells = csv.reader(below, delimiter=separator, skipinitialspace=True)
    sample = [row for row in cells if "".join(row).strip()]
    if not request.has_header:
        header = numbered(len(sample[0]) if sample else 0)
    elif _has_row_names(header, sample) and (separator in " \t" or below[0].startswith('"')):
        header = ["", *header]
    return Layout(separator, header, number, len("".join(texts[:used]).encode()), sample)


def _has_row_names(header: list[str], sample: list[list[str]]) -> bool:
    """R's write.table starts each row with a name of its own, and gives those no heading."""
    longer = all(len(row) == len(header) + 1 and row[-1].strip() for row in sample[:HEADER_ROWS])
    return longer and 0 < len({row[0] for row in sample}) == len(sample)


def read_delimited(data: bytes, request: Request) -> Grid:
    """Read the columns asked for, as text, from the bytes of a text file."""
    data = as_utf8(data)
    layout = find_layout(data, request)
    request = request.completed(layout.header)
    kinds = {i: request.kinds[name] for name, i in request.positions(layout.header).items()}
    if len(data) > limits.MAX_ROWS:
        limits.check_limit(_count_lines(data, layout.start), limits.MAX_ROWS, "rows")
    gap = layout.separator.encode() + b" "
    if gap in data[: layout.start or _LONGEST_ROW] and b'"' in data:
        # Arrow sees a quote only at the very start of a field.
        data = data[: layout.start] + re.sub(re.escape(gap) + b'+"', gap[:1] + b'"', data[layout.start :])

    named, labels = len(layout.header), ("labels", "outcomes")
    types = {str(i): _LABELS if kinds.get(i) in labels else pa.string() for i in range(layout.width)}
    # Whether a row is empty, a total or too long shows only in all of its fields.
    whole = request.rest or layout.width > named or TOTAL.search(_last_line(data).decode(errors="replace"))
    columns, rows = _cells(data, layout, {i: types[i] for i in types if whole or int(i) in kinds})
    if len(columns) < layout.width and empty_rows(columns.values(), len(rows)).any():
        columns, rows = _cells(data, layout, types)
    for extra in range(named, layout.width):
        if not (blank := is_blank(columns.pop(extra))).all():
            raise InputError(f"Row {rows[blank.argmin()]} has more fields than the header's {named}.")

    numeric = {i for i, kind in kinds.items() if kind in ("numbers", "scores", "either")}
    notation = Notation.of(layout.sample, numeric, point_is_usual=layout.separator in ", " or named == 1)
    return text_grid(request, layout.header, columns, rows, notation)


def _cells(
    data: bytes, layout: Layout, types: dict[str, pa.DataType], threads: bool = True
) -> tuple[dict[int, pa.ChunkedArray], range | Ints]:
    """Some columns by position, and each row's number in the file."""
    odd = []

    def on_odd_row(row: arrow_csv.InvalidRow) -> str:
        odd.append(row)
        return "error" if row.text.replace(layout.separator, "").strip().strip('"\x1a') else "skip"

    quoted = data.find(b'"', layout.start) >= 0
    threads &= len(data) > _LONGEST_ROW
    table, fault = pa.schema(types).empty_table(), None
    try:
        if _end(data) > layout.start:
            table = arrow_csv.read_csv(
                pa.BufferReader(pa.py_buffer(data)[layout.start : _end(data)]),
                arrow_csv.ReadOptions(
                    column_names=list(map(str, range(layout.width))),
                    block_size=_LONGEST_ROW,
                    use_threads=threads,
                ),
                arrow_csv.ParseOptions(
                    delimiter=layout.separator,
                    newlines_in_values=quoted,
                    ignore_empty_lines=False,
                    invalid_row_handler=None if threads else on_odd_row,
                ),
                arrow_csv.ConvertOptions(column_types=types, include_columns=list(types), check_utf8=False),
            )
    except pa.ArrowInvalid as error:
        fault = error
    if fault and threads:  # Threads lose the row numbers.
        return _cells(data, layout, types, threads=False)
    if quoted:
        _check_quotes(data, layout, None if fault else len(table) + len(odd))
    if fault and not odd:
        raise fault
    if fault:
        raise InputError(
            f"Row {layout.header_row + odd[-1].number} has {counted(odd[-1].actual_columns, 'field')} where "
            f"{layout.width} are expected: {listing([odd[-1].text])}. "
            f"Was the file cut short, or does a value hold {layout.separator!r} without quotes?"
        )
    rows = range(layout.header_row + 1, layout.header_row + 1 + len(table) + len(odd))
    columns = {int(name): table[name] for name in types}
    return columns, np.delete(rows, [row.number - 1 for row in odd]) if odd else rows


def _check_quotes(data: bytes, layout: Layout, rows: int | None) -> None:
    """Refuse a quote that is left open, which would swallow the rows below it in silence."""
    if rows == _count_lines(data, layout.start) and _last_line(data).count(b'"') % 2 == 0:
        return
    number = layout.header_row
    try:
        for _ in csv.reader(_lines(data[layout.start :]), delimiter=layout.separator, strict=True):
            number += 1
    except csv.Error:
        raise InputError(f'Row {number + 1} opens a quote (") that does not close with its field.') from None


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace", newline="")


def _last_line(data: bytes) -> bytes:
    return b"".join(data[-10_000:].rstrip(b" \r\n" + _SEPARATORS.encode()).splitlines()[-1:])


def _end(data: bytes) -> int:
    """The offset of the end of the last row, without the empty lines below it."""
    tail = data[-10_000:]
    return len(data) - len(tail) + len(tail.rstrip(b"\r\n"))


def _count_lines(data: bytes, start: int) -> int:
    ending, body = ord("\n" if b"\n" in data else "\r"), np.frombuffer(data, np.uint8)[start : _end(data)]
    parts = np.array_split(body, 1 + len(body) // 2**18)
    return 1 + sum(int(np.count_nonzero(part == ending)) for part in parts)
