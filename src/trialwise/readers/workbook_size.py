"""Work out what a workbook would take in memory, because its parser aborts when that runs out."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from string import digits
from typing import NamedTuple
from xml.etree.ElementTree import Element, iterparse

from trialwise.errors import InputError
from trialwise.readers import limits

_WORKBOOK = "xl/workbook.xml"
_SHARED_TEXTS = "xl/sharedstrings.xml"  # Each different text once. A cell holds its number in this list.
_SHEETS = "xl/worksheets/"
# No real number or column name is longer than these, and a damaged one could take long to convert.
_MOST_DIGITS = 12
_MOST_LETTERS = 9
_SAVE_AS_CSV = "Save it as CSV."


class _SheetSize(NamedTuple):
    """What one sheet takes once it is read."""

    n_cells: int  # From A1 to the furthest row and column in use.
    text_bytes: int  # Of the shared texts, counted once for each cell that holds one.


def check_size(path: Path) -> None:
    """Raise unless the file is an xlsx workbook that is within the limits."""
    with zipfile.ZipFile(path) as archive:
        members = {member.filename.lower(): member for member in archive.infolist()}
        if _WORKBOOK not in members:
            raise InputError("It is a zip archive, but not an xlsx workbook. Save the table as CSV or xlsx.")
        size = sum(member.file_size for member in members.values())
        limits.check_limit(size, limits.MAX_WORKBOOK_BYTES, "bytes when decompressed", _SAVE_AS_CSV)

        text_sizes = []
        if _SHARED_TEXTS in members:
            for text in _elements(archive, members[_SHARED_TEXTS], "si"):
                text_sizes.append(len("".join(text.itertext())))
        for name, member in members.items():
            if not (name.startswith(_SHEETS) and name.endswith(".xml")):
                continue
            sheet = _measure_sheet(_elements(archive, member, "row"), text_sizes)
            size += sheet.text_bytes
            limits.check_limit(size, 2 * limits.MAX_WORKBOOK_BYTES, "bytes of text", _SAVE_AS_CSV)
            limits.check_limit(
                sheet.n_cells,
                limits.MAX_SHEET_CELLS,
                "cells in a sheet's used range",
                "Delete any stray cells far from the table, or save it as CSV.",
            )


def _measure_sheet(rows: Iterator[Element], text_sizes: list[int]) -> _SheetSize:
    """Return a sheet's size, given its rows and the size of each shared text."""
    height = 0
    column_names = {""}  # That is column 0, for a sheet without cells.
    text_bytes = 0
    for row in rows:
        for cell in row:
            if len(cell) == 0:  # A cell that is only formatted has no children, and takes no room.
                continue
            address = cell.get("r", "")  # Such as 'AB12'.
            column_name = address.rstrip(digits)
            row_number = address.removeprefix(column_name)
            column_names.add(column_name)
            if row_number:
                height = max(height, int(row_number[:_MOST_DIGITS]))

            value = cell[-1].text
            if cell.get("t") == "s" and value is not None:  # The value is the number of a shared text.
                text_number = value.strip()[:_MOST_DIGITS]
                if text_number.isdecimal() and int(text_number) < len(text_sizes):
                    text_bytes += text_sizes[int(text_number)]
    width = max(_column_number(name) for name in column_names)
    return _SheetSize(n_cells=height * width, text_bytes=text_bytes)


def _elements(archive: zipfile.ZipFile, member: zipfile.ZipInfo, tag: str) -> Iterator[Element]:
    """Yield the XML elements with this tag, emptying each afterwards so that memory stays small."""
    with archive.open(member) as file:
        for _, element in iterparse(file):
            if element.tag.endswith(tag):
                yield element
                element.clear()


def _column_number(name: str) -> int:
    """Return 1 for 'A', 26 for 'Z', 27 for 'AA' and so on."""
    number = 0
    for letter in name.upper()[-_MOST_LETTERS:]:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
