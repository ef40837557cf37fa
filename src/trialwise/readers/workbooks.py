"""Excel workbooks."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from trialwise.errors import InputError, listing, warn
from trialwise.labels import cell_text
from trialwise.readers.grid import HEADER_ROWS, Grid, Request, numbered, text_grid
from trialwise.readers.numbers import Notation
from trialwise.readers.workbook_size import check_size


def sheet_headers(path: Path, request: Request) -> list[list[str]]:
    """For each sheet with any cells, its header, or the row most like one."""
    with _workbook(path) as book:
        return [header for header, _ in _headers(book, request)]


def read_workbook(path: Path, request: Request) -> Grid:
    """Read the first sheet that holds the columns asked for."""
    with _workbook(path) as book:
        headers = list(_headers(book, request))
        if not headers:
            raise InputError("It is empty.")
        header, (name, index) = request.best_header(headers)
        request = request.completed(header)
        request.positions(header)
        rows = _rows_below(book.get_sheet_by_name(name, load_merged_cells=True), index)
    if len(fitting := [sheet for row, (sheet, _) in headers if request.is_header(row)]) > 1:
        warn(f"{path.name}: the sheets {listing(fitting)} all hold these columns. Only {name!r} is read.")
    columns = {
        i: pa.chunked_array([[cell_text(row[i]) for row in rows]], pa.string()) for i in range(len(header))
    }
    return text_grid(request, header, columns, range(index + 2, index + 2 + len(rows)), Notation())


def _rows_below(sheet: CalamineSheet, header: int) -> list[list[Any]]:
    """A cell merged down several rows, as a mouse's id often is, holds for each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if header < top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows[header + 1 :]


def _headers(book: CalamineWorkbook, request: Request) -> Iterator[tuple[list[str], tuple[str, int]]]:
    for name in (sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet):
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        top = sheet.to_python(skip_empty_area=False, nrows=HEADER_ROWS)
        if top and request.has_header:
            yield request.best_header(([*map(cell_text, row)], (name, i)) for i, row in enumerate(top))
        elif top:
            yield numbered(len(top[0])), (name, -1)


@contextmanager
def _workbook(path: Path) -> Iterator[CalamineWorkbook]:
    try:
        check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ParseError) as error:
        raise InputError(f"It is a damaged or incomplete xlsx workbook ({error}).") from None
