"""Numbers, tables and answers as text."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from trialwise.errors import plain

Limits = tuple[Any, Any, Any]  # A value, and its 95% limits.
WIDTH = 110


class Cell(NamedTuple):
    text: str
    detail: str = ""  # In brackets after it, or in small type beneath.
    key: float | None = None  # To sort by, where the text would not do.
    opens: bool = False  # Whether it names a unit that has a view of its own.


class Table(NamedTuple):
    caption: str
    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    sortable: bool = False

    def only(self, *columns: str) -> "Table":
        """The first column, and those whose headings start so."""
        kept = [k for k, title in enumerate(self.head) if k == 0 or title.startswith(columns)]
        return self._replace(
            head=[self.head[k] for k in kept], rows=[[row[k] for k in kept] for row in self.rows]
        )

    def __str__(self) -> str:
        body = (
            [f"{cell.text} ({cell.detail})" if cell.detail else cell.text for cell in row]
            for row in self.rows
        )
        table = [list(map(plain, row)) for row in (self.head, *body)]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        return "\n".join("  " + "   ".join(map(str.ljust, row, widths)).rstrip() for row in table)


class Answer(NamedTuple):
    question: str
    short: str
    sentences: Sequence[str]


def is_missing(value: Any) -> bool:
    return value is None or value != value


def number(value: Any, form: str = ".3f") -> str:
    return "n/a" if is_missing(value) else format(value, form).removesuffix(".")


def with_limits(value: Any, low: Any, high: Any, form: str = ".3f") -> str:
    """Write '0.694 (0.660 to 0.728)', or the value alone where there is no interval."""
    cell = estimate(value, low, high, form)
    return f"{cell.text} ({cell.detail})" if cell.detail else cell.text


def estimate(value: Any, low: Any = None, high: Any = None, form: str = ".3f") -> Cell:
    """A number with its limits, if it has any."""
    limits = "" if is_missing(low) else f"{number(low, form)} to {number(high, form)}"
    return Cell(number(value, form), limits, None if is_missing(value) else float(f"{value:.9g}"))


def limits_in(found: Any, name: str) -> Limits:
    """A value and its limits from a row or an entry, in which they are NAME, NAME_low and NAME_high."""
    return found.get(name), found.get(f"{name}_low"), found.get(f"{name}_high")


def p_value(p: Any) -> Cell:
    return Cell("<1e-300", key=0) if p == 0 else estimate(p, form=".2g")


def odds_ratio(weight: Any) -> float:
    return math.nan if is_missing(weight) else math.exp(weight) if weight < 700 else math.inf


def joined(items: Iterable[object], most: int = 6) -> str:
    """Write 'a, b and c'."""
    names = list(map(str, items))
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def against_chance(low: Any, high: Any) -> str:
    if is_missing(low):
        return "with no interval to test against chance"
    return (
        "better than chance"
        if low > 0.5
        else "worse than chance"
        if high < 0.5
        else "not clearly better than chance"
    )


def screen(*parts: Table | Sequence[str] | None) -> str:
    """Tables, and runs of sentences that are wrapped, with a blank line between."""
    texts = (
        str(part)
        if isinstance(part, Table)
        else "\n".join(
            textwrap.fill(plain(line), WIDTH, break_long_words=False, break_on_hyphens=False)
            for line in part
            if line
        )
        for part in parts
        if part
    )
    return "\n\n".join(filter(None, texts))
