"""Excel workbooks."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from trialwise.errors import InputError, listing, warn
from trialwise.labels import cell_text
from trialwise.readers.grid import Grid, text_grid
from trialwise.readers.numbers import Notation
from trialwise.readers.request import HEADER_ROWS, Request, numbered
from trialwise.readers.workbook_size import check_size


class _SheetRow(NamedTuple):
    """A row near the top of a sheet."""

    cells: list[str]
    sheet: str
    number: int  # Counted from 1, as Excel shows it. It is 0 for the header of a table that has none.


def sheet_headers(path: Path, request: Request) -> list[list[str]]:
    """Return the header, or the row most like one, of each sheet that has any cells."""
    with _workbook(path) as book:
        return [header.cells for header in _headers(book, request)]


def read_workbook(path: Path, request: Request) -> Grid:
    """Read the first sheet that holds the columns asked for."""
    with _workbook(path) as book:
        headers = _headers(book, request)
        if not headers:
            raise InputError("It is empty.")
        header = request.best_header(headers)
        request = request.completed(header.cells)
        request.positions(header.cells)  # Raises for a missing column, before the whole sheet is read.
        sheet = book.get_sheet_by_name(header.sheet, load_merged_cells=True)
        rows = _rows_below(sheet, header.number)

    fitting_sheets = [other.sheet for other in headers if request.is_header(other.cells)]
    if len(fitting_sheets) > 1:
        warn(
            f"{path.name}: the sheets {listing(fitting_sheets)} all hold these columns. "
            f"Only {header.sheet!r} is read."
        )
    columns = {}
    for i in range(len(header.cells)):
        texts = [cell_text(row[i]) for row in rows]
        columns[i] = pa.chunked_array([texts], pa.string())
    first_row = header.number + 1
    return text_grid(request, header.cells, columns, range(first_row, first_row + len(rows)), Notation())


def _rows_below(sheet: CalamineSheet, n_rows_above: int) -> Sequence[Sequence[object]]:
    """Return the table's rows. A cell merged down several, as a mouse's id often is, holds for each."""
    rows = sheet.to_python(skip_empty_area=False)
    merged_ranges = sheet.merged_cell_ranges
    if merged_ranges is not None:
        for (top, left), (bottom, _) in merged_ranges:
            if n_rows_above <= top < len(rows) and left < len(rows[top]):
                for row in rows[top + 1 : bottom + 1]:
                    row[left] = rows[top][left]
    return rows[n_rows_above:]


def _headers(book: CalamineWorkbook, request: Request) -> list[_SheetRow]:
    """Return the row most like the header in each sheet that has any cells."""
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    headers = []
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        top_rows = sheet.to_python(skip_empty_area=False, nrows=HEADER_ROWS)
        if not top_rows:
            continue
        if request.has_header:
            headers.append(request.best_header(_as_text_rows(top_rows, name)))
        else:
            headers.append(_SheetRow(numbered(len(top_rows[0])), name, number=0))
    return headers


def _as_text_rows(rows: Sequence[Sequence[object]], sheet: str) -> Iterator[_SheetRow]:
    for number, row in enumerate(rows, start=1):
        yield _SheetRow([cell_text(cell) for cell in row], sheet, number)


@contextmanager
def _workbook(path: Path) -> Iterator[CalamineWorkbook]:
    """Open a workbook that is within the limits, and turn any damage to it into an `InputError`."""
    try:
        check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ParseError) as error:
        raise InputError(f"It is a damaged or incomplete xlsx workbook ({error}).") from None
