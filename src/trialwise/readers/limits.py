"""How much a file may hold. Each limit is checked before the memory that it guards is taken."""

from trialwise.errors import InputError

MAX_ROWS = 100_000_000  # In one table, like the next.
MAX_COLUMNS = 20_000
MAX_BYTES = 4_000_000_000  # A text file, or the decompressed columns of a Parquet file.
MAX_LABELS = 1_000_000  # Different ones in a column.
MAX_PREDICTOR_LABELS = 10_000  # Far more than a fit takes, so an id is refused before each one is tidied.
MAX_WORKBOOK_BYTES = 500_000_000  # When decompressed.
MAX_SHEET_CELLS = 20_000_000  # From A1 to the furthest cell in use. The empty ones take memory too.
MAX_NWB_VALUES = 20_000_000  # In the arrays read from one file, like the next.
MAX_NWB_BYTES = 500_000_000


def check_limit(count: int, limit: int, what: str, fix: str = "Save only the part that you need.") -> None:
    """Refuse a count that is over its limit."""
    if count > limit:
        raise InputError(f"It has {count:,} {what}, and the limit is {limit:,}. {fix}")
