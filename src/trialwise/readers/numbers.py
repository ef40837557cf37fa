"""Turn a column of cells into numbers, however people write them."""

import re
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trialwise.arrays import Floats, outgrows_floats
from trialwise.errors import listing
from trialwise.labels import MISSING
from trialwise.readers.cells import NO_NUMBER, as_strings, is_numeric, total

_BLANKS = sorted({marker.lower() for marker in MISSING} | {"none", *NO_NUMBER})
_GAPS = " '\u00a0\u202f\u2009’"  # What separates thousands besides the point and the comma.
_NUMBER_LIKE = r"^[(\p{Sc}+\-−\s]*\p{Nd}[\p{Nd}.,'\s]*[)\-%\p{Sc}\s]*$"  # Such as (4.9) and $5.
# How people write a part of a number, and how Arrow needs it written.
_RESPELLINGS = {",": ".", "−": "-", "%": "e-2", "true": "1", "false": "0"}


def _thousands_separators(decimal_mark: str) -> str:
    """Return the characters that may separate thousands beside this decimal mark."""
    other_mark = "," if decimal_mark == "." else "."
    return other_mark + _GAPS


def _number_pattern(decimal_mark: str) -> str:
    """Return a regular expression for a number in lower case, such as -1,234.5, 2e-3, 80% or true."""
    sign = "[+−-]?"
    in_thousands = f"[1-9][0-9]{{0,2}}(?:[{_thousands_separators(decimal_mark)}][0-9]{{3}})+"
    whole = f"(?:[0-9]+|{in_thousands})"
    digits = f"(?:{whole}(?:[{decimal_mark}][0-9]*)?|[{decimal_mark}][0-9]+)"
    exponent_or_percent = f"(?:e{sign}[0-9]+|[{_GAPS}]?%)?"
    return f"^(?:{sign}(?:{digits}{exponent_or_percent}|inf|infinity)|true|false)$"


_NUMBER_WITH_POINT = _number_pattern(".")
_NUMBER_WITH_COMMA = _number_pattern(",")


def _sure_marks(cells: Iterable[str]) -> frozenset[str]:
    """Return the decimal marks of the cells that are a number under one mark only."""
    with_point = re.compile(_NUMBER_WITH_POINT)
    with_comma = re.compile(_NUMBER_WITH_COMMA)
    marks = set()
    for cell in set(cells):
        text = cell.strip()
        fits_point = with_point.match(text) is not None
        fits_comma = with_comma.match(text) is not None
        if fits_point != fits_comma:
            marks.add("." if fits_point else ",")
    return frozenset(marks)


@dataclass(frozen=True)
class Notation:
    """What a file says about its decimal mark, for a column such as 1.234 that does not say itself.

    Only the columns asked for as numbers can make 1234 of that: elsewhere, '1,2' may be a list.
    """

    marks_in_numbers: frozenset[str] = frozenset()
    marks_elsewhere: frozenset[str] = frozenset()
    point_is_usual: bool = True  # In a file with this separator.

    @classmethod
    def of(cls, rows: list[list[str]], number_columns: set[int], point_is_usual: bool) -> "Notation":
        """Return what a sample of a file's rows says."""
        if point_is_usual and not any("," in "".join(row) for row in rows):
            return cls()  # A look at each cell would only cost time.
        number_cells = []
        other_cells = []
        for row in rows:
            for i, cell in enumerate(row):
                if i in number_columns:
                    number_cells.append(cell)
                else:
                    other_cells.append(cell)
        return cls(_sure_marks(number_cells), _sure_marks(other_cells), point_is_usual)

    def decimal_mark(self, column_has_commas: bool) -> str | None:
        """Return the decimal mark, or None if the file does not settle it."""
        if self.marks_in_numbers == {"."}:
            return "."
        if self.marks_in_numbers == {","} and (column_has_commas or not self.point_is_usual):
            return ","
        if self.marks_in_numbers or column_has_commas:
            return None
        if self.marks_elsewhere == {"."} or self.point_is_usual:
            return "."
        return None


class BadCell(Exception):
    """A fault at one position of a column. The caller knows the column's name and the file's row numbers."""

    def __init__(self, position: int, fault: str) -> None:
        self.position = position
        self.fault = fault


class MostlyWords(Exception):
    """The column holds labels."""


def as_numbers(column: pa.ChunkedArray, notation: Notation, words_allowed: bool = False) -> Floats:
    """Read a column as float64, with NaN for blanks and 1 and 0 for true and false.

    Any other cell raises `BadCell` or, if words are allowed and most cells are words, `MostlyWords`.
    """
    if is_numeric(column.type):
        return column.cast(pa.float64(), safe=False).to_numpy()
    written = as_strings(column)
    if notation.decimal_mark(column_has_commas=False) == ".":
        # Most columns are as a program writes them, with or without blanks, and Arrow reads those fast.
        with suppress(pa.ArrowInvalid):
            return _plain_numbers(written)
        with suppress(pa.ArrowInvalid):
            return _plain_numbers(with_nulls_for(written, MISSING))
    return _parse(written, notation, words_allowed)


def as_scores(column: pa.ChunkedArray, notation: Notation) -> Floats | pd.api.extensions.ExtensionArray:
    """Read a column as float64 or, if that would round its whole numbers, as nullable integers."""
    numbers = as_numbers(column, notation)
    if not outgrows_floats(numbers):
        return numbers
    trimmed = pc.utf8_trim(as_strings(column), " \t+")
    digits = pc.if_else(np.isnan(numbers), None, trimmed)
    pandas_types = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    for integer_type in pandas_types:
        with suppress(pa.ArrowInvalid):
            return digits.cast(integer_type).to_pandas(types_mapper=pandas_types.get).array
    return numbers


def with_nulls_for(text: pa.ChunkedArray, blanks: Collection[str]) -> pa.ChunkedArray:
    """Return the text with a null in place of each of these blanks."""
    is_blank = pc.is_in(text, pa.array(blanks, text.type))
    return pc.if_else(is_blank, None, text)


def _plain_numbers(text: pa.ChunkedArray) -> Floats:
    """Let Arrow read the numbers. It raises `ArrowInvalid` unless each is written as a program would."""
    if text.num_chunks < 2:
        return text.cast(pa.float64()).to_numpy()
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow converts a column on one core.
        chunks = pool.map(lambda chunk: chunk.cast(pa.float64()), text.chunks)
        return pa.chunked_array(chunks).to_numpy()


class _DistinctCells:
    """The different cells of a column, in the order of first appearance, so that each is read once.

    `text` has them trimmed and in lower case, with a null for a blank. The other arrays have a flag for each.
    """

    def __init__(self, written: pa.ChunkedArray) -> None:
        encoded = written.dictionary_encode().combine_chunks()
        self._written = written
        self._cell_of_row = encoded.indices
        self.text = with_nulls_for(pc.ascii_lower(pc.utf8_trim_whitespace(encoded.dictionary)), _BLANKS)
        self.fits_point = pc.match_substring_regex(self.text, _NUMBER_WITH_POINT)
        self.fits_comma = pc.match_substring_regex(self.text, _NUMBER_WITH_COMMA)

    def by_row(self, values: pa.Array) -> pa.Array:
        """Return a value for each row of the column, given one for each different cell."""
        return values.take(self._cell_of_row)

    def count_rows(self, flags: pa.Array) -> int:
        """Count the rows whose cell is flagged."""
        return total(self.by_row(flags))

    def fault(self, flags: pa.Array, complaint: str) -> BadCell:
        """Return the error that quotes the first flagged row, as it was written."""
        position = pc.index(self.by_row(flags), True).as_py()
        cell = self._written[position].as_py().strip()
        return BadCell(position, f"{listing([cell])} {complaint}")


def _parse(written: pa.ChunkedArray, notation: Notation, words_allowed: bool) -> Floats:
    """Read numbers as people write them: with either decimal mark, thousands separators or a % sign."""
    cells = _DistinctCells(written)
    _check_no_words(cells, words_allowed)
    decimal_mark = _decimal_mark(cells, notation)

    text = pc.replace_substring_regex(cells.text, f"[{_thousands_separators(decimal_mark)}]", "")
    for spelling, plain_spelling in _RESPELLINGS.items():
        text = pc.replace_substring(text, spelling, plain_spelling)
    numbers = text.cast(pa.float64())
    _check_percentages(cells, numbers)
    return cells.by_row(numbers).to_numpy(zero_copy_only=False)


def _check_no_words(cells: _DistinctCells, words_allowed: bool) -> None:
    """Raise unless each cell is blank, or a number under one of the two decimal marks."""
    is_number = pc.or_(cells.fits_point, cells.fits_comma)
    is_word = pc.invert(is_number)
    if is_word.true_count == 0:
        return
    if words_allowed and _is_mostly_words(cells, is_number):
        raise MostlyWords

    complaint = "is not a number"
    n_others = cells.count_rows(is_word) - 1
    if n_others > 0:
        complaint += f", nor are {n_others:,} more"
    complaint += ". If it stands for a blank, name it with na=."
    if words_allowed:
        complaint += " If the column holds categories, name them all with words."
    raise cells.fault(is_word, complaint)


def _is_mostly_words(cells: _DistinctCells, is_number: pa.Array) -> bool:
    """Return whether words fill most of the rows, and are at least half of the different cells."""
    looks_numeric = pc.or_(is_number, pc.match_substring_regex(cells.text, _NUMBER_LIKE))
    most_rows = cells.count_rows(pc.invert(looks_numeric)) > cells.count_rows(looks_numeric)
    return most_rows and looks_numeric.false_count >= looks_numeric.true_count


def _decimal_mark(cells: _DistinctCells, notation: Notation) -> str:
    """Return the mark under which every cell is a number. If both will do, the rest of the file decides."""
    all_fit_point = cells.fits_point.false_count == 0
    all_fit_comma = cells.fits_comma.false_count == 0
    if not all_fit_point and not all_fit_comma:
        point_is_rarer = cells.count_rows(cells.fits_point) < cells.count_rows(cells.fits_comma)
        fits_rarer_mark = cells.fits_point if point_is_rarer else cells.fits_comma
        fits_one_mark = pc.xor(cells.fits_point, cells.fits_comma)
        raise cells.fault(
            pc.and_(fits_rarer_mark, fits_one_mark),
            "has another decimal mark than the rest of the column. Use one throughout.",
        )
    if not all_fit_point:
        return ","
    if not all_fit_comma:
        return "."

    has_mark = pc.match_substring_regex(cells.text, "[.,]")
    if has_mark.true_count == 0:
        return "."  # Either will do.
    has_commas = pc.match_substring(cells.text, ",").true_count > 0
    mark = notation.decimal_mark(has_commas)
    if mark is None:
        raise cells.fault(
            has_mark,
            "is ambiguous: its mark may be decimal or separate thousands. "
            "Save the numbers without thousands separators, and not with exactly three decimals.",
        )
    return mark


def _check_percentages(cells: _DistinctCells, numbers: pa.Array) -> None:
    """Raise if a column has both 80% and a bare 75, which may well mean 75%. A bare 0.75 is fine."""
    is_percentage = pc.ends_with(cells.text, "%")
    is_bare = pc.and_not(pc.greater(pc.abs(numbers), 1), is_percentage)
    if is_percentage.true_count > 0 and is_bare.true_count > 0:
        raise cells.fault(is_bare, "has no % sign, but other cells of the column do. Write them all one way.")
