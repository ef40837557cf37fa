"""Work out what a workbook would take in memory, because its parser aborts when that runs out."""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from string import digits
from xml.etree.ElementTree import Element, iterparse

from trialwise.errors import InputError
from trialwise.readers import limits


def check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = {part.filename.lower(): part for part in archive.infolist()}
        if "xl/workbook.xml" not in parts:
            raise InputError("It is a zip archive, but not an xlsx workbook. Save the table as CSV or xlsx.")
        size, fix = sum(part.file_size for part in parts.values()), "Save it as CSV."
        limits.check_limit(size, limits.MAX_WORKBOOK_BYTES, "bytes when decompressed", fix)
        shared = (
            _elements(archive, parts["xl/sharedstrings.xml"], "si") if "xl/sharedstrings.xml" in parts else ()
        )
        text_sizes = [sum(map(len, text.itertext())) for text in shared]
        for name in (name for name in parts if name.startswith("xl/worksheets/") and name.endswith(".xml")):
            height, columns = 0, {""}
            # A cell that is only formatted has no children, and takes no room.
            for cell in (cell for row in _elements(archive, parts[name], "row") for cell in row if len(cell)):
                letters = (place := cell.get("r", "")).rstrip(digits)
                columns.add(letters)
                height = max(height, int(place[len(letters) :][:12] or 0))
                if cell.get("t") == "s" and (number := (cell[-1].text or "").strip()[:12]).isdecimal():
                    size += sum(text_sizes[int(number) : int(number) + 1])
            limits.check_limit(size, 2 * limits.MAX_WORKBOOK_BYTES, "bytes of text", fix)
            limits.check_limit(
                height * max(map(_column_number, columns)),
                limits.MAX_SHEET_CELLS,
                "cells in a sheet's used range",
                "Delete any stray cells far from the table, or save it as CSV.",
            )


def _elements(archive: zipfile.ZipFile, part: zipfile.ZipInfo, tag: str) -> Iterator[Element]:
    with archive.open(part) as file:
        for _, element in iterparse(file):
            if element.tag.endswith(tag):
                yield element
                element.clear()


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1][:9]))
