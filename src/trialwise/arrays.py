"""Turn what users pass (lists, arrays, pandas or Polars columns) into checked NumPy arrays."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialwise.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# From here on, float64 no longer tells neighbouring integers apart.
EXACT_INTEGER_LIMIT = 2**53
# No NumPy integer is larger than this.
_INTEGER_LIMIT = 2**64


def has_real_dtype(array: NDArray[Any]) -> bool:
    """Tell whether the array's dtype is boolean, integer or float."""
    return array.dtype.kind in "biuf"


def as_array(values: ArrayLike, name: str) -> NDArray[Any]:
    """View the values as an array of whatever dtype they have. Masked entries become NaN."""
    if isinstance(values, np.ma.MaskedArray):
        dtype = np.float64 if has_real_dtype(values) else object
        return np.ma.filled(values.astype(dtype), np.nan)
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be a rectangular array: {error}") from None


def as_column(values: ArrayLike, name: str) -> NDArray[Any]:
    """View the values as a one-dimensional array; a table of one column counts."""
    array = as_array(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must have one value a row, but its shape is {array.shape}.")
    return array


def as_floats(array: NDArray[Any], name: str) -> Floats:
    """Convert to C-ordered float64, with NaN for every kind of missing value. Copies only if it must."""
    if array.dtype.kind == "O":
        import pandas as pd

        array = np.where(pd.isna(array), np.nan, array)
    elif array.dtype.kind in "cmM":  # Complex numbers, durations and dates.
        raise InputError(f"{name} must hold real numbers, but it holds {array.dtype}.")
    try:
        return np.ascontiguousarray(array, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None


def factorised(labels: ArrayLike, name: str) -> tuple[Ints, Any]:
    """Return each row's index among the distinct labels, or -1 if it is missing, and those labels."""
    import pandas as pd

    # NumPy would make text of a NaN that shares a list with text, and objects of a column of strings.
    if isinstance(labels, list | tuple):
        labels = np.array(labels, dtype=object)
    try:
        column = labels if isinstance(labels, pd.Series) else as_column(labels, name)
        return pd.factorize(column)
    except TypeError as error:
        raise InputError(f"{name} must hold one plain label a row: {error}") from None


def as_codes(labels: ArrayLike, name: str, rows: Bools | slice = slice(None)) -> Ints:
    """Number the distinct labels of the given rows from 0, in order of first appearance."""
    all_codes, _ = factorised(labels, name)
    codes = all_codes[rows]
    n_blank = np.count_nonzero(codes < 0)
    if n_blank:
        raise InputError(f"{name} must label every row, but it is blank on {n_blank:,} of {len(codes):,}.")
    if not isinstance(rows, slice):
        codes, _ = factorised(codes, name)  # Closes the gaps that other rows leave.
    return codes.astype(np.int64, copy=False)


def is_number(value: object) -> bool:
    """Tell whether an option is one real number, of a Python or a NumPy type."""
    return isinstance(value, Real)


def check_whole(least: int, **values: object) -> None:
    """Raise unless each value is a whole number, `least` or more."""
    for name, value in values.items():
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(f"{name} must be a whole number, {least} or more, but it is {value!r}.")


def check_lengths(**arrays: Any) -> None:
    """Raise unless the arrays have the same rows. An argument that is None is passed over."""
    check_aligned(**arrays)
    lengths = {name: len(array) for name, array in arrays.items() if array is not None}
    if len(set(lengths.values())) > 1:
        each_length = ", ".join(f"{name} has {length:,}" for name, length in lengths.items())
        raise InputError(f"The numbers of rows differ: {each_length}.")


def check_aligned(**arguments: Any) -> None:
    """Raise if pandas arguments hold the same rows in different orders: rows are matched by position."""
    indexes = {name: value.index for name, value in arguments.items() if hasattr(value, "iloc")}
    if len(indexes) < 2:
        return
    first, *others = indexes
    reference = indexes[first]
    for name in others:
        index = indexes[name]
        if len(index) == len(reference) and not index.equals(reference) and index.isin(reference).all():
            raise InputError(
                f"{first} and {name} have the same index in different orders, and rows are matched by "
                f"position. Line them up with {name}.loc[{first}.index] or, if the order is right, "
                "pass .to_numpy()."
            )


def outgrows_floats(numbers: Floats) -> bool:
    """Tell whether the numbers may be integers so large that float64 ties neighbouring ones."""
    highest = np.fmax.reduce(numbers, initial=0)
    lowest = np.fmin.reduce(numbers, initial=0)
    return bool(EXACT_INTEGER_LIMIT <= max(highest, -lowest) <= _INTEGER_LIMIT)
