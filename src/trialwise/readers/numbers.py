"""Turn a column of cells into numbers, however people write them."""

import re
from collections.abc import Iterable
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
from trialwise.readers.cells import NO_NUMBER, as_strings, is_numeric

_BLANKS = sorted({marker.lower() for marker in MISSING} | {"none", *NO_NUMBER})
_GAPS = " '\u00a0\u202f\u2009’"  # What separates thousands besides the point and the comma.
_NUMBER_LIKE = r"^[(\p{Sc}+\-−\s]*\p{Nd}[\p{Nd}.,'\s]*[)\-%\p{Sc}\s]*$"  # Such as (4.9) and $5.


def _number_pattern(mark: str) -> str:
    between = ("," if mark == "." else ".") + _GAPS
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{between}][0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    return f"^(?:[+−-]?(?:{digits}(?:e[+−-]?[0-9]+|[{_GAPS}]?%)?|inf|infinity)|true|false)$"


_NUMBER = {mark: _number_pattern(mark) for mark in ".,"}


def _marks_shown(cells: Iterable[str]) -> frozenset[str]:
    """The decimal marks of the cells that are a number under one mark only."""
    point, comma = re.compile(_NUMBER["."]), re.compile(_NUMBER[","])
    fits = {(bool(point.match(cell)), bool(comma.match(cell))) for cell in map(str.strip, set(cells))}
    return frozenset("." if p else "," for p, c in fits if p != c)


@dataclass(frozen=True)
class Notation:
    """What a file says about its decimal mark, for a column such as 1.234 that does not say itself.

    Only the columns `asked` for as numbers can make 1234 of that: elsewhere, '1,2' may be a list.
    """

    asked: frozenset[str] = frozenset()
    elsewhere: frozenset[str] = frozenset()
    point_is_usual: bool = True

    @classmethod
    def of(cls, rows: list[list[str]], asked: set[int], point_is_usual: bool) -> "Notation":
        if point_is_usual and not any("," in "".join(row) for row in rows):
            return cls()  # A look at each cell would only cost time.
        cells = [[c for row in rows for i, c in enumerate(row) if (i in asked) == side] for side in (1, 0)]
        return cls(_marks_shown(cells[0]), _marks_shown(cells[1]), point_is_usual)

    def mark(self, column_has_commas: bool) -> str | None:
        """The decimal mark, or None if the file does not settle it."""
        if self.asked == {"."}:
            return "."
        if self.asked == {","} and (column_has_commas or not self.point_is_usual):
            return ","
        plain = self.elsewhere == {"."} or self.point_is_usual
        return "." if plain and not self.asked and not column_has_commas else None


class BadCell(Exception):
    """A fault at one position of a column. The caller knows the column's name and the file's row numbers."""

    def __init__(self, position: int, fault: str) -> None:
        self.position, self.fault = position, fault


class MostlyWords(Exception):
    """The column holds labels."""


def as_numbers(column: pa.ChunkedArray, notation: Notation, words_allowed: bool = False) -> Floats:
    """Read a column as float64, with NaN for blanks and 1 and 0 for true and false."""
    if is_numeric(column.type):
        return column.cast(pa.float64(), safe=False).to_numpy()
    written = as_strings(column)
    if notation.mark(column_has_commas=False) == ".":
        for blanks in ((), MISSING):
            with suppress(pa.ArrowInvalid):
                return _plain_numbers(without(written, blanks))
    return _parse(written, notation, words_allowed)


def as_scores(column: pa.ChunkedArray, notation: Notation) -> Floats | pd.api.extensions.ExtensionArray:
    """Read a column as float64 or, if that would round its whole numbers, as nullable integers."""
    numbers = as_numbers(column, notation)
    if outgrows_floats(numbers):
        digits = pc.if_else(np.isnan(numbers), None, pc.utf8_trim(as_strings(column), " \t+"))
        for kind, dtype in ((pa.int64(), pd.Int64Dtype()), (pa.uint64(), pd.UInt64Dtype())):
            with suppress(pa.ArrowInvalid):
                return digits.cast(kind).to_pandas(types_mapper={kind: dtype}.get).array
    return numbers


def without(text: pa.ChunkedArray, blanks: Iterable[str]) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(text, pa.array(blanks, text.type)), None, text) if blanks else text


def _plain_numbers(text: pa.ChunkedArray) -> Floats:
    if text.num_chunks < 2:
        return text.cast(pa.float64()).to_numpy()
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # Arrow converts a column on one core.
        return pa.chunked_array(pool.map(lambda chunk: chunk.cast(pa.float64()), text.chunks)).to_numpy()


def _parse(written: pa.ChunkedArray, notation: Notation, words_allowed: bool) -> Floats:
    # Each different cell is read once, in the order of first appearance.
    encoded = written.dictionary_encode().combine_chunks()
    text = without(pc.ascii_lower(pc.utf8_trim_whitespace(encoded.dictionary)), _BLANKS)

    def rows(flags: pa.Array) -> int:
        return int(pc.sum(flags.take(encoded.indices)).as_py() or 0)

    def fault(where: pa.Array, what: str) -> BadCell:
        position = pc.index(where.take(encoded.indices), True).as_py()
        return BadCell(position, f"{listing([written[position].as_py().strip()])} {what}")

    point, comma = (pc.match_substring_regex(text, _NUMBER[mark]) for mark in ".,")
    words = pc.invert(pc.or_(point, comma))
    if words.true_count:
        numeric = pc.or_(pc.invert(words), pc.match_substring_regex(text, _NUMBER_LIKE))
        minority = rows(numeric) < rows(pc.invert(numeric)) and numeric.true_count <= numeric.false_count
        if words_allowed and minority:
            raise MostlyWords
        others = f", nor are {rows(words) - 1:,} more." if rows(words) > 1 else "."
        fix = " If the column holds categories, name them all with words." if words_allowed else ""
        raise fault(words, f"is not a number{others} If it stands for a blank, name it with na=.{fix}")

    if point.false_count and comma.false_count:
        odd = pc.and_(point if rows(point) < rows(comma) else comma, pc.xor(point, comma))
        raise fault(odd, "has another decimal mark than the rest of the column. Use one throughout.")
    mark: str | None = "," if point.false_count else "."
    marked = pc.match_substring_regex(text, "[.,]")
    if marked.true_count and not point.false_count and not comma.false_count:
        mark = notation.mark(pc.match_substring(text, ",").true_count > 0)
    if mark is None:
        raise fault(
            marked,
            "is ambiguous: its mark may be decimal or separate thousands. "
            "Save the numbers without thousands separators, and not with exactly three decimals.",
        )

    percent = pc.ends_with(text, "%")
    text = pc.replace_substring_regex(text, f"[{',' if mark == '.' else '.'}{_GAPS}]", "")
    for found, plain in ((",", "."), ("−", "-"), ("%", "e-2"), ("true", "1"), ("false", "0")):
        text = pc.replace_substring(text, found, plain)
    numbers = text.cast(pa.float64())
    bare = pc.and_not(pc.greater(pc.abs(numbers), 1), percent)
    if percent.true_count and bare.true_count:
        raise fault(bare, "has no % sign, but other cells of the column do. Write them all one way.")
    return numbers.take(encoded.indices).to_numpy(zero_copy_only=False)
