"""Read one column of a grid as the kind of thing that it was asked for."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trialwise.arrays import Floats
from trialwise.outcomes import label_key
from trialwise.readers import cells, limits, numbers
from trialwise.readers.grid import Grid

Column: TypeAlias = Floats | pd.Series | pd.api.extensions.ExtensionArray


def read_column(column: pa.ChunkedArray, name: str, grid: Grid) -> Column:
    """Read a column that was asked for by name.

    The kinds are the keywords of `read_table`, and "order", for a column that puts the rows in order.
    """
    request = grid.request
    kind = request.kinds[name]
    if kind == "order":  # Dates and the like stay as they were written.
        return _numbers_or_text(column, grid.notation, strip=True)
    if kind == "ids":
        return cells.as_text(column, strip=True)
    if kind == "outcomes":
        return cells.as_labels(column, blanks=[*request.blanks, *cells.NO_NUMBER])
    if kind == "labels":
        return cells.as_labels(column, request.case, name, request.blanks)

    # What is left is "numbers", "scores" and "either".
    if request.blanks and not cells.is_numeric(column.type):
        trimmed = pc.utf8_trim_whitespace(cells.as_strings(column))
        column = numbers.with_nulls_for(trimmed, request.blanks)
    if kind == "scores":
        return _editable_with_blanks(numbers.as_scores(column, grid.notation), request.blanks)
    try:
        values = numbers.as_numbers(column, grid.notation, words_allowed=kind == "either")
    except numbers.MostlyWords:
        return cells.as_labels(column, request.case, name, most=limits.MAX_PREDICTOR_LABELS)
    return _editable_with_blanks(values, request.blanks)


def read_other_column(column: pa.ChunkedArray, grid: Grid) -> Column:
    """Read a column that comes along with the rest."""
    if grid.request.numbers_in_rest:
        return _numbers_or_text(column, grid.notation, strip=False)
    return cells.as_text(column)


def _numbers_or_text(column: pa.ChunkedArray, notation: numbers.Notation, strip: bool) -> Column:
    """Read a column as numbers if every cell is one or blank, and otherwise as text."""
    try:
        return numbers.as_numbers(column, notation, words_allowed=True)
    except (numbers.BadCell, numbers.MostlyWords):
        return cells.as_text(column, strip=strip)


def _editable_with_blanks(values: Column, blanks: Sequence[str]) -> Column:
    """Return numbers that can be edited, with NaN for any that equal a blank: '-999' means -999.0 too."""
    # Arrow lends its memory read-only, and a caller may well edit the table.
    if isinstance(values, np.ndarray) and not values.flags.writeable:
        values = values.copy()
    for blank in blanks:
        number = label_key(blank)
        if isinstance(number, float):
            values[values == number] = np.nan
    return values
