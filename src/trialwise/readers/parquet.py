"""Parquet files."""

from pathlib import Path

import pyarrow.parquet as pq

from trialwise.errors import InputError
from trialwise.readers import limits
from trialwise.readers.grid import Grid, Request, numbered


def parquet_header(path: Path) -> list[str]:
    """The names of the columns."""
    with path.open("rb") as file:
        return pq.ParquetFile(file).schema_arrow.names


def read_parquet(path: Path, request: Request) -> Grid:
    """Read the columns asked for, once the footer shows that they are within the limits."""
    header = parquet_header(path)
    titles = header if request.has_header else numbered(len(header))
    request = request.completed(titles)
    positions = request.positions(titles)
    wanted = range(len(header)) if request.rest else sorted(set(positions.values()))
    names = [header[i] for i in wanted]
    if len(set(names)) < len(names):
        raise InputError("Two of its columns have one name. Rename one.")
    with path.open("rb") as file:
        footer = pq.read_metadata(file)
        limits.check_limit(footer.num_rows, limits.MAX_ROWS, "rows")
        leaves = [footer.schema.column(i) for i in range(footer.num_columns)]
        groups = [*map(footer.row_group, range(footer.num_row_groups))]
        size = sum(group.total_byte_size + 8 * group.num_rows * len(leaves) for group in groups)
        # Arrow aborts on some damage to a column's own record, so those are opened only if they matter.
        if size > limits.MAX_BYTES or any(leaf.max_repetition_level for leaf in leaves):
            size = sum(
                max(chunk.total_uncompressed_size, 8 * chunk.num_values)
                for group in groups
                for chunk in map(group.column, range(group.num_columns))
                if chunk.path_in_schema in names or chunk.path_in_schema.partition(".")[0] in names
            )
        limits.check_limit(size, limits.MAX_BYTES, "bytes when decompressed")
        # Text stays in its dictionary, so a long value on many rows is held once.
        texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY" and leaf.path in names]
        table = pq.ParquetFile(file, metadata=footer, read_dictionary=texts).read(names)
    table.validate(full=True)
    if len(table) != footer.num_rows:
        raise InputError(f"It is damaged: it should have {footer.num_rows:,} rows, and has {len(table):,}.")
    return Grid(request, titles, {i: table[header[i]] for i in wanted}, range(1, len(table) + 1))
