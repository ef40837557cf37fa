"""Parquet files."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from trialwise.errors import InputError
from trialwise.readers import limits
from trialwise.readers.grid import Grid
from trialwise.readers.request import Request, numbered

_BYTES_PER_VALUE = 8  # What a value takes once it is read, however well it was packed.


def parquet_header(path: Path) -> list[str]:
    """Return the names of the columns."""
    with path.open("rb") as file:
        return pq.ParquetFile(file).schema_arrow.names


def read_parquet(path: Path, request: Request) -> Grid:
    """Read the columns asked for, once the footer shows that they are within the limits."""
    stored_names = parquet_header(path)
    header = stored_names if request.has_header else numbered(len(stored_names))
    request = request.completed(header)
    asked_positions = sorted(set(request.positions(header).values()))
    positions = range(len(header)) if request.rest else asked_positions
    names = [stored_names[i] for i in positions]
    if len(set(names)) < len(names):
        raise InputError("Two of its columns have one name. Rename one.")

    table = _read_columns(path, names)
    columns = {i: table[stored_names[i]] for i in positions}
    return Grid(request, header, columns, row_numbers=range(1, len(table) + 1))


def _read_columns(path: Path, names: list[str]) -> pa.Table:
    """Read these columns, unless they are too large or damaged."""
    with path.open("rb") as file:
        footer = pq.read_metadata(file)
        limits.check_limit(footer.num_rows, limits.MAX_ROWS, "rows")
        # A plain column is stored as one leaf, and a nested one as a leaf for each of its fields.
        leaves = [footer.schema.column(i) for i in range(footer.num_columns)]
        limits.check_limit(_size(footer, leaves, names), limits.MAX_BYTES, "bytes when decompressed")
        # Text stays in its dictionary, so a long value on many rows is held once.
        texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY" and leaf.path in names]
        table = pq.ParquetFile(file, metadata=footer, read_dictionary=texts).read(names)
    table.validate(full=True)
    if len(table) != footer.num_rows:
        raise InputError(f"It is damaged: it should have {footer.num_rows:,} rows, and has {len(table):,}.")
    return table


def _size(footer: pq.FileMetaData, leaves: list[pq.ColumnSchema], names: list[str]) -> int:
    """Return the bytes that these columns take once read, or a bound on that which is within the limit."""
    groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
    whole_file = 0
    for group in groups:
        whole_file += group.total_byte_size + _BYTES_PER_VALUE * group.num_rows * len(leaves)
    has_lists = any(leaf.max_repetition_level > 0 for leaf in leaves)  # A row may then hold many values.
    # Arrow aborts on some damage to a column's own record, so those are opened only if they matter.
    if whole_file <= limits.MAX_BYTES and not has_lists:
        return whole_file

    size = 0
    for group in groups:
        for i in range(group.num_columns):
            chunk = group.column(i)
            outermost_name = chunk.path_in_schema.partition(".")[0]
            if chunk.path_in_schema in names or outermost_name in names:
                size += max(chunk.total_uncompressed_size, _BYTES_PER_VALUE * chunk.num_values)
    return size
