"""The one table reader: CSV, TSV, Parquet or xlsx in, the columns asked for out."""

import csv
import os
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from trialwise.errors import InputError
from trialwise.labels import CASES
from trialwise.readers import limits
from trialwise.readers.cells import is_blank
from trialwise.readers.delimited import read_delimited
from trialwise.readers.grid import Grid
from trialwise.readers.kinds import Column, read_column, read_other_column
from trialwise.readers.numbers import BadCell
from trialwise.readers.request import Request
from trialwise.readers.text_layout import as_utf8, find_layout

StrPath = str | os.PathLike[str]
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx")
UNNAMED = "Unnamed: "  # A column without a heading is named this and its position, as in pandas.

# A file's format is known by the bytes that it starts with.
_SIGNATURE_BYTES = 4
_WORKBOOK = b"PK\x03\x04"
_PARQUET = b"PAR1"
_NOT_TABLES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\x89HDF": "an HDF5 or NWB file, not a table",
}

_TOP_BYTES = 1 << 16  # How much of a text file is read to see whether it has a column.
_MANY_ROWS = 1_000_000  # Beyond this, the memory that parsing took is worth giving back.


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
    request = Request(
        kinds,
        optional=frozenset(_as_list(optional)),
        rest=rest,
        has_header=header,
        case=case,
        blanks=_as_list(na),
    )
    return read_request(path, request)


def kinds_of(**asked: Iterable[str]) -> dict[str, str]:
    """Return each column's kind, given each kind's columns."""
    kinds: dict[str, str] = {}
    for kind, names in asked.items():
        for name in _as_list(names):
            if name in kinds and kinds[name] != kind:
                raise InputError(f"The column {name!r} is given in two roles. Use it in one, or copy it.")
            kinds[name] = kind
    return kinds


def read_request(path: StrPath, request: Request) -> pd.DataFrame:
    """Read what a request asks for from a file: `read_table`, with its arguments gathered."""
    if request.case not in CASES:
        raise InputError(f"case= must be 'keep' or 'fold', not {request.case!r}.")
    path = Path(path)
    with faults_of(path):
        frame = _as_frame(_read_grid(path, request))
    if len(frame) > _MANY_ROWS:  # Arrow would keep its parsing memory, which NumPy is about to need.
        pa.default_memory_pool().release_unused()
    return frame


def has_column(path: Path, name: str) -> bool:
    """Return whether a table has this column. Only the top of a text file is read."""
    request = Request({name: "ids"})
    with faults_of(path):
        with path.open("rb") as file:
            top = file.read(_TOP_BYTES)
        if top.startswith(_WORKBOOK):
            from trialwise.readers.workbooks import sheet_headers

            return any(request.is_header(header) for header in sheet_headers(path, request))
        if top.startswith(_PARQUET):
            from trialwise.readers.parquet import parquet_header

            return request.is_header(parquet_header(path))

        if len(top) == _TOP_BYTES:
            top = _cut_between_characters(top)
        text = as_utf8(top)
        first_word = name.split("_")[0]
        if first_word.encode() not in text.lower():  # Spares most files the search for a header.
            return False
        return request.is_header(find_layout(text, request).header)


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
        if isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        else:
            cause = f"it may be damaged or cut short ({error})"
        name = path.name if path.name else str(path)  # A path such as '.' has no name.
        raise InputError(f"{name}: It cannot be read: {cause}.") from None


def _as_list(names: Iterable[str]) -> list[str]:
    """Return the names as a list. A bare string is one name."""
    return [names] if isinstance(names, str) else list(names)


def _cut_between_characters(text: bytes) -> bytes:
    """Shorten the top of a file so that it ends with a whole character, whatever its encoding."""
    # A byte below '@', such as a digit or a line end, is never inside a character of UTF-8. In UTF-16,
    # characters start at even offsets.
    for offset in range(len(text) - 2, 0, -2):
        if text[offset] < ord("@"):
            return text[:offset]
    return b""


def _read_grid(path: Path, request: Request) -> Grid:
    """Read a file's cells, in the format that its first bytes show."""
    size = path.stat().st_size
    if path.is_file():  # A pipe can be read only once, and is taken to be text.
        with path.open("rb") as file:
            start = file.read(_SIGNATURE_BYTES)
        if start == _WORKBOOK:
            from trialwise.readers.workbooks import read_workbook

            return read_workbook(path, request)
        if start == _PARQUET:
            from trialwise.readers.parquet import read_parquet

            return read_parquet(path, request)
        for signature, description in _NOT_TABLES.items():
            if start.startswith(signature):
                raise InputError(f"It is {description}.")
    limits.check_limit(size, limits.MAX_BYTES, "bytes")
    return read_delimited(path.read_bytes(), request)


def _as_frame(grid: Grid) -> pd.DataFrame:
    """Return the columns asked for or, if the rest are wanted too, all of them in the file's order."""
    positions = grid.request.positions(grid.header)
    columns = _read_asked_columns(grid, positions)
    if grid.request.rest:
        for i in sorted(grid.columns.keys() - positions.values()):
            title = grid.header[i].strip()
            if not title and is_blank(grid.columns[i]).all():
                continue
            name = _unused_name(title, i, taken=columns)
            columns[name] = read_other_column(grid.columns[i], grid)
            positions[name] = i
        in_file_order = sorted(columns, key=lambda name: positions[name])
        columns = {name: columns[name] for name in in_file_order}
    return pd.DataFrame(columns, index=pd.RangeIndex(len(grid.row_numbers)), copy=False)


def _read_asked_columns(grid: Grid, positions: dict[str, int]) -> dict[str, Column]:
    """Read each column as its kind. Raise with the fault of every column that has one."""
    columns = {}
    faults = []
    for name, i in positions.items():
        try:
            columns[name] = read_column(grid.columns[i], name, grid)
        except BadCell as bad_cell:
            faults.append(f"Column {name!r}, row {grid.row_numbers[bad_cell.position]}: {bad_cell.fault}")
        except InputError as error:
            faults.append(f"Column {name!r}: {error}")
    if faults:
        raise InputError(" ".join(faults))
    return columns


def _unused_name(title: str, position: int, taken: Container[str]) -> str:
    """Return a name for a column that was not asked for, whose title may be blank or repeat another's."""
    name = title if title else f"{UNNAMED}{position}"
    while name in taken:
        name += f" ({position + 1})"
    return name
