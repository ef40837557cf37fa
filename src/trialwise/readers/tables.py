"""The one table reader: CSV, TSV, Parquet or xlsx in, the columns asked for out."""

import csv
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trialwise.errors import InputError
from trialwise.labels import CASES
from trialwise.outcomes import label_key
from trialwise.readers import cells, delimited, limits, numbers
from trialwise.readers.grid import Grid, Request

StrPath = str | os.PathLike[str]
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")
UNNAMED = "Unnamed: "

_WORKBOOK, _PARQUET = b"PK\x03\x04", b"PAR1"
_NOT_TABLES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\x89HDF": "an HDF5 or NWB file, not a table",
}


def read_table(
    path: StrPath,
    *,
    numbers: Iterable[str] = (),
    scores: Iterable[str] = (),
    labels: Iterable[str] = (),
    either: Iterable[str] = (),
    ids: Iterable[str] = (),
    optional: Iterable[str] = (),
    rest: bool = False,
    outcomes: Iterable[str] = (),
    case: str | None = None,
    na: Iterable[str] = (),
    header: bool = True,
) -> pd.DataFrame:
    """Read some columns of a CSV, TSV, Parquet or xlsx file.

    Names are matched whatever their case and stray spaces, and come back as they were asked for.
    The header is the first row that holds them. Empty rows are dropped.

    Parameters
    ----------
    path
        The file. Its content decides its format, not its name.
    numbers
        Columns to read as float64, with NaN for blanks and 1 and 0 for true and false.
    scores
        The same, but whole numbers too large for float64 to tell apart stay integers.
    labels
        Columns to read as categorical text. Spellings that differ in case or spaces become the commonest,
        with a warning that names them.
    either
        Columns to read as numbers or, if they are mostly words, as labels.
    ids
        Columns to read as stripped text, in which case matters and 'NA' is a name.
    optional
        Which of those columns may be absent from the file, and so from the result.
    rest
        Also return every other column, as unchanged text. All columns are then in the file's order.
    outcomes
        Columns to read as labels whose letter case never matters, and in which `?` and `.` are blank.
    case : {"keep", "fold"}, optional
        Whether labels that differ only in case stay apart. By default they merge, unless they look like
        genotypes, such as `Aa` and `aa`, which is an error.
    na
        Further ways to write a blank, such as "-999".
    header
        If false, the table has none, and its columns are named "1", "2" and so on.

    Raises
    ------
    InputError
        With the file's name and every column's fault.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "scores.csv")
    ...     _ = path.write_text("Results\\nMouse;Score\\n007;0,25\\n7;80%\\n")
    ...     read_table(path, labels=["mouse"], numbers=["score"])
       score mouse
    0   0.25   007
    1   0.80     7
    """
    kinds = kinds_of(numbers=numbers, scores=scores, labels=labels, either=either, ids=ids, outcomes=outcomes)
    return read_request(path, Request(kinds, frozenset(_names(optional)), rest, header, case, _names(na)))


def kinds_of(**asked: Iterable[str]) -> dict[str, str]:
    """Each column's kind, from each kind's columns."""
    kinds: dict[str, str] = {}
    for kind, names in asked.items():
        for name in _names(names):
            if kinds.setdefault(name, kind) != kind:
                raise InputError(f"The column {name!r} is given in two roles. Use it in one, or copy it.")
    return kinds


def read_request(path: StrPath, request: Request) -> pd.DataFrame:
    if request.case not in CASES:
        raise InputError(f"case= must be 'keep' or 'fold', not {request.case!r}.")
    path = Path(path)
    with faults_of(path):
        frame = _convert(_read_grid(path, request))
    if len(frame) > 1_000_000:  # Arrow would keep its parsing memory, which NumPy is about to need.
        pa.default_memory_pool().release_unused()
    return frame


def has_column(path: Path, name: str) -> bool:
    """Whether a table has this column. Only the top of a text file is read."""
    request = Request({name: "ids"})
    with faults_of(path):
        with path.open("rb") as file:
            top = file.read(1 << 16)
        if top.startswith(_WORKBOOK):
            from trialwise.readers.workbooks import sheet_headers

            return any(map(request.is_header, sheet_headers(path, request)))
        if top.startswith(_PARQUET):
            from trialwise.readers.parquet import parquet_header

            return request.is_header(parquet_header(path))
        if len(top) == 1 << 16:  # Cut between characters: before a digit or line end, at an even offset.
            top = top[: next((i for i in range(len(top) - 2, 0, -2) if top[i] < 64), 0)]
        text = delimited.as_utf8(top)
        mentioned = name.split("_")[0].encode() in text.lower()  # Spares most files the search for a header.
        return mentioned and request.is_header(delimited.find_layout(text, request).header)


@contextmanager
def faults_of(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong while reading a file into an `InputError` that starts with its name."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path.name}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"There is no file {str(path)!r}.") from None
    except MemoryError:
        raise InputError(f"{path.name}: It does not fit in this computer's memory.") from None
    except (OSError, pa.ArrowException, csv.Error, UnicodeError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or f"it may be damaged or cut short ({error})"
        raise InputError(f"{path.name or path}: It cannot be read: {cause}.") from None


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _read_grid(path: Path, request: Request) -> Grid:
    size = path.stat().st_size
    if path.is_file():  # A pipe can be read only once, and is taken to be text.
        with path.open("rb") as file:
            start = file.read(4)
        if start == _WORKBOOK:
            from trialwise.readers.workbooks import read_workbook

            return read_workbook(path, request)
        if start == _PARQUET:
            from trialwise.readers.parquet import read_parquet

            return read_parquet(path, request)
        for signature, what in _NOT_TABLES.items():
            if start.startswith(signature):
                raise InputError(f"It is {what}.")
    limits.check_limit(size, limits.MAX_BYTES, "bytes")
    return delimited.read_delimited(path.read_bytes(), request)


def _convert(grid: Grid) -> pd.DataFrame:
    request = grid.request
    positions = request.positions(grid.header)
    columns: dict[str, Any] = {}
    faults = []
    for name, i in positions.items():
        try:
            columns[name] = _convert_column(grid.columns[i], name, grid)
        except numbers.BadCell as bad:
            faults.append(f"Column {name!r}, row {grid.row_numbers[bad.position]}: {bad.fault}")
        except InputError as error:
            faults.append(f"Column {name!r}: {error}")
    if faults:
        raise InputError(" ".join(faults))
    if request.rest:
        for i in sorted(grid.columns.keys() - positions.values()):
            stem = grid.header[i].strip()
            if stem or not cells.is_blank(grid.columns[i]).all():
                name = stem or f"{UNNAMED}{i}"
                while name in columns:
                    name += f" ({i + 1})"
                columns[name], positions[name] = _other_column(grid.columns[i], grid), i
        columns = {name: columns[name] for name in sorted(columns, key=positions.__getitem__)}
    return pd.DataFrame(columns, index=pd.RangeIndex(len(grid.row_numbers)), copy=False)


def _convert_column(column: pa.ChunkedArray, name: str, grid: Grid) -> Any:
    kind, case, blanks = grid.request.kinds[name], grid.request.case, grid.request.blanks
    if kind == "order":  # Numbers, or else dates and the like as they were written.
        with suppress(numbers.BadCell, numbers.MostlyWords):
            return numbers.as_numbers(column, grid.notation, words_allowed=True)
    if kind in ("ids", "order"):
        return cells.as_text(column, strip=True)
    if kind == "outcomes":
        return cells.as_labels(column, blanks=[*blanks, *cells.NO_NUMBER])
    if kind == "labels":
        return cells.as_labels(column, case, name, blanks)
    if blanks and not cells.is_numeric(column.type):
        column = numbers.without(pc.utf8_trim_whitespace(cells.as_strings(column)), blanks)
    try:
        values: Any = (
            numbers.as_scores(column, grid.notation)
            if kind == "scores"
            else numbers.as_numbers(column, grid.notation, words_allowed=kind == "either")
        )
    except numbers.MostlyWords:
        return cells.as_labels(column, case, name, most=limits.MAX_PREDICTOR_LABELS)
    # Arrow lends its memory read-only, and a caller may well edit the table.
    values = values.copy() if isinstance(values, np.ndarray) and not values.flags.writeable else values
    for blank in map(label_key, blanks):
        if isinstance(blank, float):
            values[values == blank] = np.nan
    return values


def _other_column(column: pa.ChunkedArray, grid: Grid) -> Any:
    if grid.request.numbers_in_rest:
        with suppress(numbers.BadCell, numbers.MostlyWords):
            return numbers.as_numbers(column, grid.notation, words_allowed=True)
    return cells.as_text(column)
