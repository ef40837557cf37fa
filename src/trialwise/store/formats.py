"""Tables as CSV that a spreadsheet opens safely, and values as strict JSON."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

# A spreadsheet runs a cell that opens like a formula, unless an apostrophe comes first. Text that opens
# with an apostrophe gets one too, so that removing the first always gives the text back.
_NEEDS_APOSTROPHE = r"^(['\t\r\n]|[\s\p{Z}]*[=+\-@＝＋－＠])"  # noqa: RUF001
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_CHUNK_ROWS = 50_000
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"  # Without it, Excel reads UTF-8 as a legacy encoding.


def csv_bytes(frame: pd.DataFrame) -> bytes:
    return b"".join(csv_chunks(frame))


def csv_chunks(frame: pd.DataFrame) -> Iterator[bytes]:
    """Yield the file in pieces, so that a long table is never in memory as text."""
    columns = [_for_spreadsheets(pa.array(column, from_pandas=True)) for _, column in frame.items()]
    names = _for_spreadsheets(pa.array(map(str, frame.columns), pa.string()))
    texts = [column for column in (names, *columns) if _is_text(column)]
    if not all(pc.all(pc.string_is_ascii(column), min_count=0).as_py() for column in texts):
        yield _BYTE_ORDER_MARK
    table = pa.table(columns, names=names.to_pylist())
    for start in range(0, max(len(table), 1), _CHUNK_ROWS):
        sink = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(include_header=start == 0)
        pyarrow.csv.write_csv(table.slice(start, _CHUNK_ROWS), sink, options)
        yield sink.getvalue().to_pybytes()


def read_csv(path: Path, text: Iterable[str] = ()) -> pd.DataFrame:
    """Read back what `csv_bytes` wrote. The `text` columns stay text, so '007' and 'NA' survive."""
    stored_names = _for_spreadsheets(pa.array(text, pa.string())).to_pylist()
    table = _parse(path, dict.fromkeys(stored_names, pa.string()), ())
    for place, name in enumerate(table.column_names):  # Arrow takes unsigned 64-bit integers for floats.
        if table[place].type == pa.float64() and (pc.max(table[place]).as_py() or 0) >= 2**63:
            with suppress(pa.ArrowInvalid):
                table = table.set_column(place, name, _parse(path, {name: pa.uint64()}, [name])[0])
    restored = [_restored(column) for column in table.columns]
    return pa.table(restored, names=[name.removeprefix("'") for name in table.column_names]).to_pandas()


def text_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns to name to `read_csv`."""
    kinds = {str(name): pd.api.types.infer_dtype(column) for name, column in frame.items()}
    return [name for name, kind in kinds.items() if kind in ("string", "categorical")]


def json_text(value: Any) -> str:
    """Return JSON with null in place of NaN and infinity."""
    return json.dumps(strict(value), indent=2, allow_nan=False) + "\n"


def strict(value: Any) -> Any:
    """Return a value in JSON's own types, with None in place of NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def with_nan(value: Any) -> Any:
    """Undo `strict` for lists, in which a null was a number."""
    if isinstance(value, dict):
        return {key: with_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return [math.nan if item is None else with_nan(item) for item in value]
    return value


def _parse(path: Path, types: dict[str, pa.DataType], columns: Sequence[str]) -> pa.Table:
    return pyarrow.csv.read_csv(
        pa.OSFile(os.fsencode(path)),  # As bytes, a path need not be valid text.
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=types,
            include_columns=columns,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )


def _for_spreadsheets(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _for_spreadsheets(column.dictionary).take(column.indices)
    if not _is_text(column):
        return column
    risky = pc.and_not(
        pc.match_substring_regex(column, _NEEDS_APOSTROPHE), pc.match_substring_regex(column, _NUMBER)
    )
    return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def _is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _restored(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_string(column.type):
        return pc.replace_substring_regex(column, "^'", "", max_replacements=1)
    return column.cast(pa.float64()) if pa.types.is_null(column.type) else column
