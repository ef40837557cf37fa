"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from trialwise.errors import InputError, listing, warn
from trialwise.readers import limits
from trialwise.readers.cells import Notation, cell_text
from trialwise.readers.grid import HEADER_ROWS, Grid, Request, text_grid

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Z]{1,9})(\d{1,12})["'][^<>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb"""\st=["']s["'][^<>]*>\s*<(?:\w+:)?v>(\d{1,12})""")


def sheet_headers(path: Path, request: Request) -> dict[str, tuple[int, list[str]]]:
    """For each sheet with any cells, the index and the names of its header, or of the row most like it."""
    with _workbook(path) as book:
        return _headers(book, request)


def read_workbook(path: Path, request: Request) -> Grid:
    """Read the first sheet that holds the columns asked for."""
    with _workbook(path) as book:
        headers = _headers(book, request)
        if not headers:
            raise InputError("It is empty.")
        fitting = [name for name, (_, header) in headers.items() if request.is_header(header)]
        name = fitting[0] if fitting else max(headers, key=lambda n: request.likeness(headers[n][1]))
        index, header = headers[name]
        request.positions(header)
        rows = _rows_below(book.get_sheet_by_name(name, load_merged_cells=True), index)
    if len(fitting) > 1:
        warn(f"{path.name}: the sheets {listing(fitting)} all hold these columns. Only {name!r} is read.")
    columns = [
        pa.chunked_array([[cell_text(row[i]) for row in rows]], pa.string()) for i in range(len(header))
    ]
    return text_grid(header, columns, np.arange(len(rows)) + index + 2, Notation())


def _rows_below(sheet: CalamineSheet, header: int) -> list[list[Any]]:
    """A cell merged down several rows, as a mouse's id often is, holds for each of them."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if header < top < len(rows) and left < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    return rows[header + 1 :]


def _headers(book: CalamineWorkbook, request: Request) -> dict[str, tuple[int, list[str]]]:
    headers = {}
    for sheet in book.sheets_metadata:
        if sheet.typ != SheetTypeEnum.WorkSheet:
            continue
        top = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        rows = [
            (i, [cell_text(cell) for cell in row])
            for i, row in enumerate(top.to_python(skip_empty_area=False, nrows=HEADER_ROWS))
        ]
        if rows:
            first = next((row for row in rows if request.is_header(row[1])), None)
            headers[sheet.name] = first or max(rows, key=lambda row: request.likeness(row[1]))
    return headers


@contextmanager
def _workbook(path: Path) -> Iterator[CalamineWorkbook]:
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"It is a damaged or incomplete xlsx workbook ({error}).") from None


def _check_size(path: Path) -> None:
    """Work out what the workbook would take in memory, because the parser aborts when that runs out."""
    with zipfile.ZipFile(path) as archive:
        parts = {part.filename.lower(): part for part in archive.infolist()}
        if "xl/workbook.xml" not in parts:
            raise InputError("It is a zip archive, but not an xlsx workbook. Save the table as CSV or xlsx.")
        size = sum(part.file_size for part in parts.values())
        limits.check_limit(size, limits.MAX_WORKBOOK_BYTES, "bytes when decompressed", "Save it as CSV.")
        shared = archive.read(parts["xl/sharedstrings.xml"]) if "xl/sharedstrings.xml" in parts else b""
        lengths = dict(enumerate(map(len, re.split(rb"<(?:\w+:)?si\b", shared)[1:])))
        for name, part in parts.items():
            if not (name.startswith("xl/worksheets/") and name.endswith(".xml")):
                continue
            sheet = archive.read(part)
            size += sum(lengths.get(int(cell[1]), 0) for cell in _SHARED_TEXT.finditer(sheet))
            limits.check_limit(size, 2 * limits.MAX_WORKBOOK_BYTES, "bytes of text", "Save it as CSV.")
            letters, height = set(), 0
            for cell in _FILLED_CELL.finditer(sheet):
                letters.add(cell[1])
                height = max(height, int(cell[2]))
            width = max(map(_column_number, letters), default=0)
            fix = "Delete any stray cells far from the table, or save it as CSV."
            limits.check_limit(height * width, limits.MAX_SHEET_CELLS, "cells in a sheet's used range", fix)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
