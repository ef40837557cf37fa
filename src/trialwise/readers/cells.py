"""Turn a column of cells into numbers or labels. Long columns never become Python strings."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trialwise.arrays import Bools, Floats
from trialwise.errors import listing
from trialwise.readers import limits

# Matched in this letter case only, as 'Na' and 'None' are real categories.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>", "NULL", "null")
_NO_NUMBER = sorted({marker.lower() for marker in MISSING} | {"none"})

_GAPS = " '\u00a0\u202f\u2009’"  # What separates thousands besides the point and the comma.
_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,](?:00?|0{4,})")  # Three zeros may be a thousand.
_NUMBER_LIKE = r"^[(\p{Sc}+\-−\s]*\p{Nd}[\p{Nd}.,'\s]*[)\-%\p{Sc}\s]*$"  # Such as (4.9) and $5.


def _number_pattern(mark: str) -> str:
    between = ("," if mark == "." else ".") + _GAPS
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{between}][0-9]{{3}})+)"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    return f"^(?:[+−-]?(?:{digits}(?:e[+−-]?[0-9]+|[{_GAPS}]?%)?|inf|infinity)|true|false)$"


_NUMBER = {mark: _number_pattern(mark) for mark in ".,"}


@dataclass(frozen=True)
class Notation:
    """What a file says about its decimal mark, for a column such as 1.234 that does not say itself."""

    shown: frozenset[str] = frozenset()
    point_is_usual: bool = True

    @classmethod
    def of(cls, cells: Iterable[str], point_is_usual: bool) -> "Notation":
        """Collect the marks of the cells that are a number under one mark only."""
        point, comma = re.compile(_NUMBER["."]), re.compile(_NUMBER[","])
        fits = {(bool(point.match(cell)), bool(comma.match(cell))) for cell in map(str.strip, set(cells))}
        return cls(frozenset("." if p else "," for p, c in fits if p != c), point_is_usual)

    def mark(self, column_has_commas: bool) -> str | None:
        """The decimal mark, or None if the file does not settle it."""
        if self.shown == {"."} or (self.point_is_usual and not self.shown and not column_has_commas):
            return "."
        if self.shown == {","} and (column_has_commas or not self.point_is_usual):
            return ","
        return None


class BadCell(Exception):
    """A fault at one position of a column. The caller knows the column's name and the file's row numbers."""

    def __init__(self, position: int, fault: str) -> None:
        self.position, self.fault = position, fault


def cell_text(value: object) -> str:
    """Write a typed cell as a person would: 7.0 is '7', and a date has no midnight."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def tidy_label(text: str) -> str:
    """Drop stray spaces and padding, and the '.0' that a whole number gains on its way through a float."""
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\0", "").strip()
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def folded(text: str) -> str:
    """What two spellings of one label have in common."""
    return " ".join(unicodedata.normalize("NFKC", tidy_label(text)).casefold().split()).removesuffix(".")


def merged_labels(texts: Sequence[str], counts: Iterable[int]) -> list[str | None]:
    """Give each text the commonest spelling of its label, or None if it marks a missing value."""
    tidy = [tidy_label(text) for text in texts]
    uses: Counter[str] = Counter()
    for text, count in zip(tidy, counts, strict=True):
        uses[text] += count
    keys = {text: folded(text) for text in uses if text not in MISSING}
    commonest = {keys[text]: text for text in sorted(keys, key=lambda t: (-uses[t], t), reverse=True)}
    return [commonest[keys[text]] if text in keys else None for text in tidy]


def as_labels(column: pa.ChunkedArray) -> pd.Categorical:
    """Read a column as labels, with sorted categories."""
    encoded = _encoded(column)
    size = len(encoded.dictionary)
    limits.check_limit(size, limits.MAX_LABELS, "different labels", "Is it a column of ids or of numbers?")
    texts = [*map(cell_text, encoded.dictionary.to_pylist()), ""]
    codes = (encoded.indices.fill_null(size) if encoded.null_count else encoded.indices).to_numpy()
    labels = merged_labels(texts, [1] * len(texts))
    if len(set(labels) - {None}) < len(labels) - labels.count(None):  # Count only to choose a spelling.
        labels = merged_labels(texts, np.bincount(codes, minlength=len(texts)).tolist())
    categories = sorted({label for label in labels if label is not None})
    number: dict[str | None, int] = {label: i for i, label in enumerate(categories)}
    recode = np.array([number.get(label, -1) for label in labels], dtype=np.min_scalar_type(-len(labels)))
    return pd.Categorical.from_codes(recode[codes], pd.Index(categories, dtype="str"), validate=False)


def as_text(column: pa.ChunkedArray, strip: bool = False) -> pd.api.extensions.ExtensionArray:
    """Read a column as it is written. Only an empty cell is missing."""
    text = pc.utf8_trim_whitespace(_strings(column)) if strip else _strings(column)
    return pd.array(pc.if_else(pc.equal(text, ""), None, text), dtype="str")


def as_numbers(column: pa.ChunkedArray, notation: Notation) -> Floats:
    """Read a column as float64, with NaN for blanks and 1 and 0 for true and false."""
    if _is_numeric(column.type):
        return column.cast(pa.float64(), safe=False).to_numpy()
    return _parse(column, notation, words_allowed=False)


def as_scores(column: pa.ChunkedArray, notation: Notation) -> Floats | pd.api.extensions.ExtensionArray:
    """Read a column as float64 or, if that would round its whole numbers, as nullable integers."""
    numbers = as_numbers(column, notation)
    if outgrows_floats(numbers):
        digits = pc.if_else(np.isnan(numbers), None, pc.utf8_trim(_strings(column), " \t+"))
        for kind, dtype in ((pa.int64(), pd.Int64Dtype()), (pa.uint64(), pd.UInt64Dtype())):
            with suppress(pa.ArrowInvalid):
                return digits.cast(kind).to_pandas(types_mapper={kind: dtype}.get).array
    return numbers


def outgrows_floats(numbers: Floats) -> bool:
    """Whether these reach the size at which float64 ties neighbouring integers."""
    largest = max(np.fmax.reduce(numbers, initial=0), -np.fmin.reduce(numbers, initial=0))
    return bool(2**53 <= largest <= 2**64)


def as_either(column: pa.ChunkedArray, notation: Notation) -> Floats | pd.Categorical:
    """Read a column as numbers or, if it is mostly words, as labels."""
    if _is_numeric(column.type):
        return as_numbers(column, notation)
    try:
        return _parse(column, notation, words_allowed=True)
    except _MostlyWords:
        count, fix = len(_encoded(column).dictionary), "That looks like an id or a date, not a predictor."
        limits.check_limit(count, limits.MAX_PREDICTOR_LABELS, "different labels", fix)
        return as_labels(column)


def is_blank(column: pa.ChunkedArray) -> Bools:
    """Which cells hold nothing but spaces."""
    if _is_numeric(column.type):
        return column.is_null().to_numpy()
    return pc.equal(pc.utf8_trim_whitespace(_strings(column)), "").fill_null(True).to_numpy()


class _MostlyWords(Exception):
    pass


def _is_numeric(kind: pa.DataType) -> bool:
    types = pa.types
    return any(test(kind) for test in (types.is_floating, types.is_integer, types.is_boolean, types.is_null))


def _encoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        column = pa.chunked_array([map(cell_text, column.to_pylist())], pa.string())
    return column.dictionary_encode().combine_chunks()


def _strings(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.type in (pa.string(), pa.large_string()):
        return column
    encoded = _encoded(column)
    texts = pa.array(map(cell_text, encoded.dictionary.to_pylist()), pa.large_string())
    size = pc.sum(pc.binary_length(texts).take(encoded.indices)).as_py() or 0
    limits.check_limit(size, limits.MAX_BYTES, "bytes of text")
    return pa.chunked_array([texts.take(encoded.indices)])


def _parse(column: pa.ChunkedArray, notation: Notation, words_allowed: bool) -> Floats:
    written = _strings(column)
    text = pc.ascii_lower(pc.utf8_trim_whitespace(written))
    text = pc.if_else(pc.is_in(text, pa.array(_NO_NUMBER, text.type)), None, text)

    def fault(where: pa.ChunkedArray, what: str) -> BadCell:
        position = pc.index(where, True).as_py()
        return BadCell(position, f"{listing([written[position].as_py().strip()])} {what}")

    point, comma = (pc.match_substring_regex(text, _NUMBER[mark]) for mark in ".,")
    words = pc.invert(pc.or_(point, comma))
    if _any(words):
        if words_allowed and not _mostly_numbers(text, words):
            raise _MostlyWords
        others = pc.sum(words).as_py() - 1
        fix = " If the column holds categories, name them all with words." if words_allowed else ""
        raise fault(words, "is not a number" + (f", nor are {others:,} more." if others else ".") + fix)

    if _all(point) and _all(comma):
        marked = pc.match_substring_regex(text, "[.,]")
        mark = notation.mark(_any(pc.match_substring(text, ","))) if _any(marked) else "."
        if mark is None:
            raise fault(
                marked,
                "is ambiguous: its mark may be decimal or separate thousands. "
                "Save the numbers without thousands separators, and not with exactly three decimals.",
            )
    elif _all(point) or _all(comma):
        mark = "." if _all(point) else ","
    else:
        rarer = point if pc.sum(point).as_py() < pc.sum(comma).as_py() else comma
        odd = pc.and_(rarer, pc.xor(point, comma))
        raise fault(odd, "has another decimal mark than the rest of the column. Use one throughout.")

    percent = pc.ends_with(text, "%")
    for found in ("," if mark == "." else ".") + _GAPS:
        text = _replace(text, found, "")
    for found, plain in ((",", "."), ("−", "-"), ("%", "e-2"), ("true", "1"), ("false", "0")):
        text = _replace(text, found, plain)
    numbers = text.cast(pa.float64())
    if _any(percent) and _any(bare := pc.and_not(pc.greater(pc.abs(numbers), 1), percent)):
        raise fault(bare, "has no % sign, but other cells of the column do. Write them all one way.")
    return numbers.to_numpy()


def _mostly_numbers(text: pa.ChunkedArray, words: pa.ChunkedArray) -> bool:
    """Whether numbers make up half of the cells, or most of the different values."""
    numeric = pc.or_(pc.invert(words), pc.match_substring_regex(text, _NUMBER_LIKE))
    if not _any(numeric):
        return False
    different = pc.count_distinct(text.filter(numeric)).as_py() / pc.count_distinct(text).as_py()
    return pc.mean(numeric).as_py() >= 0.5 or different > 0.5


def _replace(text: pa.ChunkedArray, found: str, replacement: str) -> pa.ChunkedArray:
    # One search through the raw bytes is far quicker than a replacement that finds nothing.
    needle = found.encode()
    present = any(
        len(chunk) and needle in (chunk.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
        for chunk in text.chunks
    )
    return pc.replace_substring(text, found, replacement) if present else text


def _any(flags: pa.ChunkedArray) -> bool:
    return bool(pc.any(flags).as_py())


def _all(flags: pa.ChunkedArray) -> bool:
    return bool(pc.all(flags, min_count=0).as_py())
