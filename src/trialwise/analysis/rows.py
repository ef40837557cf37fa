"""A row of results: values by name, in which NAME_low and NAME_high are the limits of NAME."""

from typing import Any

Row = dict[str, Any]


def with_ends(name: str, value: float, low: float, high: float) -> Row:
    return {name: value, f"{name}_low": low, f"{name}_high": high}
