"""Turn a column of cells into labels or text. Long columns never become Python strings."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trialwise.arrays import Bools
from trialwise.labels import MISSING, cell_text, folded, merged_labels, tidy_label
from trialwise.outcomes import label_key
from trialwise.readers import limits

NO_NUMBER = ("?", ".")  # Weka's and Stata's blanks, which count as such among numbers and outcomes.


def as_labels(
    column: pa.ChunkedArray,
    case: str | None = "fold",
    name: str | None = None,
    blanks: Collection[str] = (),
    most: int | None = None,
) -> pd.Categorical:
    """Read a column as labels, with sorted categories.

    `case` and `name` are as for `merged_labels`. `blanks` are further ways to write a missing label, and
    `most` lowers the limit on the number of different ones.
    """
    encoded = _encoded(column)
    n_different = len(encoded.dictionary)
    limit = limits.MAX_LABELS if most is None else min(most, limits.MAX_LABELS)
    limits.check_limit(n_different, limit, "different labels", "Is it an id, a date or a number?")

    # Each row has a code, which is its text's place in this list. A null gets the empty text at the end.
    texts = [cell_text(value) for value in encoded.dictionary.to_pylist()]
    texts.append("")
    indices = encoded.indices.fill_null(n_different) if encoded.null_count else encoded.indices
    codes = indices.to_numpy()

    texts = _with_blanks_emptied(texts, blanks)
    labels = merged_labels(texts, _row_counts(texts, codes), case, name)
    return _categorical(labels, codes)


def as_text(column: pa.ChunkedArray, strip: bool = False) -> pd.Series:
    """Read a column as it is written. Only an empty cell is missing."""
    text = as_strings(column)
    if strip:
        text = pc.utf8_trim_whitespace(text)
    return pc.if_else(_is_empty(text), None, text).to_pandas()


def as_strings(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Write any column's cells as a person would."""
    if column.type in (pa.string(), pa.large_string()):
        return column
    encoded = _encoded(column)
    texts = pa.array(map(cell_text, encoded.dictionary.to_pylist()), pa.large_string())
    bytes_by_row = pc.binary_length(texts).take(encoded.indices)
    limits.check_limit(total(bytes_by_row), limits.MAX_BYTES, "bytes of text")
    return pa.chunked_array([texts.take(encoded.indices)])


def is_blank(column: pa.ChunkedArray) -> Bools:
    """Return which cells hold nothing, or nothing but spaces."""
    if is_numeric(column.type):
        return column.is_null().to_numpy()
    text = as_strings(column)
    return pc.or_(_is_empty(text), pc.utf8_is_space(text)).fill_null(True).to_numpy()


def is_numeric(column_type: pa.DataType) -> bool:
    """Return whether a column of this type is numbers already, with no text to parse."""
    return (
        pa.types.is_floating(column_type)
        or pa.types.is_integer(column_type)
        or pa.types.is_boolean(column_type)
        or pa.types.is_null(column_type)
    )


def total(values: pa.Array) -> int:
    """Return the sum of whole numbers or flags. Nulls count for nothing, even where all are null."""
    return int(pc.sum(values, min_count=0).as_py())


def _with_blanks_emptied(texts: list[str], blanks: Collection[str]) -> list[str]:
    """Return the texts with '' for each of the blanks, and for '?' and '.' if all the others are numbers."""
    if any(mark in texts for mark in NO_NUMBER) and all(_is_number_or_blank(text) for text in texts):
        blanks = [*blanks, *NO_NUMBER]
    if not blanks:
        return texts
    tidy_blanks = {tidy_label(blank) for blank in blanks}
    return ["" if tidy_label(text) in tidy_blanks else text for text in texts]


def _is_number_or_blank(text: str) -> bool:
    return text.strip() in NO_NUMBER or text.strip() in MISSING or isinstance(label_key(text), float)


def _row_counts(texts: list[str], codes: NDArray[np.integer]) -> list[int]:
    """Count the rows of each text, to choose between spellings. If no two are alike, spare that pass."""
    if len({folded(text) for text in texts}) == len(texts):
        return [1] * len(texts)
    return np.bincount(codes, minlength=len(texts)).tolist()


def _categorical(labels: list[str | None], codes: NDArray[np.integer]) -> pd.Categorical:
    """Return `labels[code]` for each row. Labels may repeat, and None is a missing one."""
    categories = sorted({label for label in labels if label is not None})
    category_codes: dict[str | None, int] = {label: i for i, label in enumerate(categories)}
    category_codes[None] = -1
    smallest_signed_type = np.min_scalar_type(-len(labels))
    new_codes = np.array([category_codes[label] for label in labels], dtype=smallest_signed_type)
    return pd.Categorical.from_codes(new_codes[codes], pd.Index(categories, dtype=str), validate=False)


def _is_empty(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.equal(pc.binary_length(text), 0)  # Many times faster than comparing with "".


def _encoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """Return the column as its different values, `dictionary`, and each row's place among them, `indices`."""
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        column = pa.chunked_array([map(cell_text, column.to_pylist())], pa.string())
    return column.dictionary_encode().combine_chunks()
