"""Turn a column of cells into labels or text. Long columns never become Python strings."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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
    """Read a column as labels, with sorted categories. `case` and `name` are as for `merged_labels`."""
    encoded = _encoded(column)
    size = len(encoded.dictionary)
    limit = min(most or size, limits.MAX_LABELS)
    limits.check_limit(size, limit, "different labels", "Is it an id, a date or a number?")
    texts = [*map(cell_text, encoded.dictionary.to_pylist()), ""]
    others = (text for text in texts if text.strip() not in (*NO_NUMBER, *MISSING))
    if any(mark in texts for mark in NO_NUMBER) and all(isinstance(label_key(t), float) for t in others):
        blanks = [*blanks, *NO_NUMBER]
    absent = set(map(tidy_label, blanks))
    texts = ["" if tidy_label(text) in absent else text for text in texts] if absent else texts
    codes = (encoded.indices.fill_null(size) if encoded.null_count else encoded.indices).to_numpy()
    alike = len(set(map(folded, texts))) < len(texts)  # Rows are counted only to choose a spelling.
    counts = np.bincount(codes, minlength=len(texts)).tolist() if alike else [1] * len(texts)
    labels = merged_labels(texts, counts, case, name)
    categories = sorted({label for label in labels if label is not None})
    number: dict[str | None, int] = {label: i for i, label in enumerate(categories)}
    recode = np.array([number.get(label, -1) for label in labels], dtype=np.min_scalar_type(-len(labels)))
    return pd.Categorical.from_codes(recode[codes], pd.Index(categories, dtype=str), validate=False)


def as_text(column: pa.ChunkedArray, strip: bool = False) -> pd.Series:
    """Read a column as it is written. Only an empty cell is missing."""
    text = pc.utf8_trim_whitespace(as_strings(column)) if strip else as_strings(column)
    return pc.if_else(_is_empty(text), None, text).to_pandas()


def as_strings(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Write any column's cells as a person would."""
    if column.type in (pa.string(), pa.large_string()):
        return column
    encoded = _encoded(column)
    texts = pa.array(map(cell_text, encoded.dictionary.to_pylist()), pa.large_string())
    size = pc.sum(pc.binary_length(texts).take(encoded.indices)).as_py() or 0
    limits.check_limit(size, limits.MAX_BYTES, "bytes of text")
    return pa.chunked_array([texts.take(encoded.indices)])


def is_blank(column: pa.ChunkedArray) -> Bools:
    """Which cells hold nothing but spaces."""
    if is_numeric(column.type):
        return column.is_null().to_numpy()
    text = as_strings(column)
    return pc.or_(_is_empty(text), pc.utf8_is_space(text)).fill_null(True).to_numpy()


def is_numeric(kind: pa.DataType) -> bool:
    types = pa.types
    return any(test(kind) for test in (types.is_floating, types.is_integer, types.is_boolean, types.is_null))


def _is_empty(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.equal(pc.binary_length(text), 0)  # Many times faster than comparing with "".


def _encoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        column = pa.chunked_array([map(cell_text, column.to_pylist())], pa.string())
    return column.dictionary_encode().combine_chunks()
