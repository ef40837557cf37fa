"""Work out how a text file is laid out: its encoding, its separator, and where its table starts."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from trialwise.errors import InputError
from trialwise.readers.request import HEADER_ROWS, Request, numbered

SEPARATORS = ",;\t|"
LONGEST_ROW = 1 << 22  # Bytes.

_TOP_LINES = 2 * HEADER_ROWS  # Enough for the header and a sample below it.
# Spaces separate the fields of R's tables, but also the words of any title, so they count only near the top.
_HEADER_ROWS_WITH_SPACES = 2
_DECLARATION = re.compile(r'"?sep=(?P<separator>[ -/:-@|\t])', re.IGNORECASE)  # Excel's first line, 'sep=;'.


class Layout(NamedTuple):
    """Where the table starts in a text file, and how its rows are divided."""

    separator: str
    header: list[str]
    header_row: int  # Counted from 1, as a spreadsheet shows it.
    start: int  # The offset of the first byte below the header.
    sample: list[list[str]]  # The first rows below the header that are not empty.

    @property
    def width(self) -> int:
        """The number of fields in a row. Only the header, or only the other rows, may end in a separator."""
        if not self.sample:
            return len(self.header)
        first_row = self.sample[0]
        n_shared = min(len(first_row), len(self.header))
        surplus_cells = first_row[n_shared:] + self.header[n_shared:]
        if any(cell.strip() for cell in surplus_cells):
            return len(self.header)
        return len(first_row)


class _TextRow(NamedTuple):
    """A row near the top of the file, as one separator divides it."""

    cells: list[str]
    separator: str
    number: int  # Counted from 1.
    last_line: int  # Also from 1. It is past the row's number if a quoted cell holds a line break.


def as_utf8(data: bytes) -> bytes:
    """Return text as UTF-8, given it in that, UTF-16 or Windows-1252."""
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


def lines_of(data: bytes) -> Iterator[str]:
    """Return the lines of UTF-8 text one at a time, each with its own line ending."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8", errors="replace", newline="")


def find_layout(data: bytes, request: Request) -> Layout:
    """Return the layout of UTF-8 text, from its top.

    The separator is the one under which a row holds the columns asked for, so nothing is guessed.
    """
    lines = list(islice(lines_of(data[:LONGEST_ROW]), _TOP_LINES))
    top = "".join(lines)
    if not top.strip(' \r\n"' + SEPARATORS):
        raise InputError("It is empty.")
    declaration = _DECLARATION.match(lines[0])
    separators = [declaration["separator"]] if declaration else _possible_separators(top)

    if not request.has_header:
        n_lines_above = 1 if declaration else 0
        return _layout_without_header(lines, separators[-1], n_lines_above)
    header = _find_header(lines, separators, request)
    if "\0" in top and not request.is_header(header.cells):
        raise InputError("It is not a text table. Save it as CSV in UTF-8, as Parquet or as xlsx.")
    return _layout_below(header, lines)


def _possible_separators(text: str) -> list[str]:
    """Return the separators that occur in the text or, if none does, a comma and a space."""
    present = [separator for separator in SEPARATORS if separator in text]
    return present if present else [",", " "]


def _find_header(lines: list[str], separators: list[str], request: Request) -> _TextRow:
    """Return the row most like the header, under whichever separator or spaces."""
    tried = dict.fromkeys([*separators, " "])
    candidates = [request.best_header(_top_rows(lines, separator)) for separator in tried]
    # Where several will do, spaces are the last resort, and then the higher and the wider row is better.
    candidates.sort(key=lambda row: (row.separator == " ", row.number, -len(row.cells)))
    return request.best_header(candidates)


def _top_rows(lines: list[str], separator: str) -> Iterator[_TextRow]:
    """Yield the rows that may be the header under this separator."""
    n_rows = HEADER_ROWS if separator in SEPARATORS else _HEADER_ROWS_WITH_SPACES
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for number, cells in enumerate(islice(reader, n_rows), start=1):
        yield _TextRow(cells, separator, number, last_line=reader.line_num)


def _layout_without_header(lines: list[str], separator: str, n_lines_above: int) -> Layout:
    """Return the layout of a table whose columns are known by their numbers."""
    sample = _sample(lines[n_lines_above:], separator)
    width = len(sample[0]) if sample else 0
    start = _size_in_bytes(lines[:n_lines_above])
    return Layout(separator, numbered(width), header_row=n_lines_above, start=start, sample=sample)


def _layout_below(header: _TextRow, lines: list[str]) -> Layout:
    """Return the layout of the table that starts with this row."""
    lines_below = lines[header.last_line :]
    titles = header.cells
    separator = _separator_of_one_column(lines_below) if len(titles) == 1 else header.separator
    sample = _sample(lines_below, separator)
    if _has_row_names(titles, sample) and (separator in " \t" or lines_below[0].startswith('"')):
        titles = ["", *titles]
    start = _size_in_bytes(lines[: header.last_line])
    return Layout(separator, titles, header_row=header.number, start=start, sample=sample)


def _separator_of_one_column(lines_below: list[str]) -> str:
    """Return the separator that ends the first row, or else a tab, so that a comma stays in its number."""
    for line in lines_below:
        if line.strip():
            last_character = line.rstrip("\r\n ")[-1]
            return last_character if last_character in SEPARATORS else "\t"
    return "\t"


def _sample(lines: list[str], separator: str) -> list[list[str]]:
    """Return the cells of each row that is not empty."""
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [row for row in rows if "".join(row).strip()]


def _has_row_names(header: list[str], sample: list[list[str]]) -> bool:
    """Return whether each row starts with a name of its own that has no heading, as in R's write.table."""
    if not sample:
        return False
    for row in sample[:HEADER_ROWS]:
        if len(row) != len(header) + 1 or not row[-1].strip():
            return False
    first_cells = {row[0] for row in sample}
    return len(first_cells) == len(sample)


def _size_in_bytes(lines: list[str]) -> int:
    return len("".join(lines).encode())
