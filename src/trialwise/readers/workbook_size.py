"""Work out what a workbook would take in memory, because its parser aborts when that runs out."""

import zipfile
from pathlib import Path
from xml.parsers import expat

from trialwise.errors import InputError
from trialwise.readers import limits


class _Census:
    """Counts what the XML of the shared texts, and then of each sheet, would unfold to."""

    def __init__(self) -> None:
        self.text_sizes: list[int] = []
        self.text_bytes = self.height = 0
        self.letters: set[str] = set()
        self._cell: dict[str, str] = {}
        self._tag = ""

    def take(self, archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> None:
        self.height, self.letters = 0, set()
        parser = expat.ParserCreate()
        parser.buffer_text, parser.StartElementHandler = True, self._element
        parser.CharacterDataHandler = self._text
        with archive.open(part) as file:
            parser.ParseFile(file)

    def _element(self, name: str, attributes: dict[str, str]) -> None:
        self._tag = tag = name.rpartition(":")[2]
        if tag == "c":
            self._cell = attributes
        elif tag == "si":
            self.text_sizes.append(0)
        elif tag in ("v", "is", "f"):  # A cell that is only formatted takes no room.
            place = self._cell.get("r", "")
            letters = place.rstrip("0123456789")
            self.letters.add(letters)
            self.height = max(self.height, int(place[len(letters) :][:12] or 0))

    def _text(self, text: str) -> None:
        if self._tag == "v" and self._cell.get("t") == "s" and text.strip()[:12].isdecimal():
            number = int(text.strip()[:12])
            self.text_bytes += sum(self.text_sizes[number : number + 1])
        elif self._tag == "t" and self.text_sizes and not self._cell:
            self.text_sizes[-1] += len(text)


def check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        parts = {part.filename.lower(): part for part in archive.infolist()}
        if "xl/workbook.xml" not in parts:
            raise InputError("It is a zip archive, but not an xlsx workbook. Save the table as CSV or xlsx.")
        size, fix = sum(part.file_size for part in parts.values()), "Save it as CSV."
        limits.check_limit(size, limits.MAX_WORKBOOK_BYTES, "bytes when decompressed", fix)
        census = _Census()
        for name in sorted(parts):
            if name.startswith(("xl/sharedstrings", "xl/worksheets/")) and name.endswith(".xml"):
                census.take(archive, parts[name])
                limits.check_limit(
                    size + census.text_bytes, 2 * limits.MAX_WORKBOOK_BYTES, "bytes of text", fix
                )
                limits.check_limit(
                    census.height * max(map(_column_number, census.letters), default=0),
                    limits.MAX_SHEET_CELLS,
                    "cells in a sheet's used range",
                    "Delete any stray cells far from the table, or save it as CSV.",
                )


def _column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1][:9]))
