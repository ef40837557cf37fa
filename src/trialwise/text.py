"""Numbers, tables and answers as text, for the terminal, a notebook and the report alike."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

from trialwise.errors import plain

Json = dict[str, Any]


class Unbroken(str):
    """A line that a terminal does not wrap, so that a search of a log finds all of it."""


class Cell(NamedTuple):
    text: str
    detail: str = ""  # In brackets after it, or in small type beneath.
    key: float | None = None  # To sort by, where the text would not do.
    opens: bool = False  # Whether it names a unit that has a view of its own.

    def __str__(self) -> str:
        return f"{self.text} ({self.detail})" if self.detail else self.text


EMPTY = Cell("")


class Table(NamedTuple):
    caption: str
    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    sortable: bool = False

    @classmethod
    def of_columns(cls, caption: str, columns: Sequence[tuple[str, Sequence[Cell]]]) -> "Table":
        """Return the table that has these columns, each under its heading."""
        rows = list(zip(*(cells for _, cells in columns), strict=True))
        return cls(caption, [heading for heading, _ in columns], rows)

    def sortable_over(self, n_rows: int) -> "Table":
        """Return the table, which a reader can sort if it is longer than this."""
        return self._replace(sortable=len(self.rows) > n_rows)

    def __str__(self) -> str:
        lines = [[plain(cell) for cell in row] for row in (self.head, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  " + "   ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


class Jargon(Enum):
    """A word that an answer may use, with what it means."""

    INTERVAL = "A range in brackets is a 95% interval."
    AUC = "An AUC runs from 0.5, for guessing, to 1, for a perfect ranking."
    HELD_OUT = "Held-out data were kept from the model while it was fitted."
    FORECAST = "A forecast predicts each trial from the earlier ones."
    BITS = "Bits measure how true the predicted chances are: 0 is no better than knowing the overall rate."


class Answer(NamedTuple):
    question: str
    short: str
    sentences: Sequence[str]
    jargon: Iterable[Jargon] = ()


class Work(NamedTuple):
    """A paper, as a sentence cites it and as the references list it."""

    citation: str
    reference: str


@dataclass
class Methods:
    """The methods of a paper as they are being written, with the works that they have cited."""

    paragraphs: list[list[str]] = field(default_factory=list)
    cited: set[Work] = field(default_factory=set)

    def new_paragraph(self) -> None:
        self.paragraphs.append([])

    def say(self, *sentences: str) -> None:
        self.paragraphs[-1].extend(sentence for sentence in sentences if sentence)

    def cite(self, work: Work) -> str:
        """Add a work to the references, and return its citation."""
        self.cited.add(work)
        return work.citation


def number(value: float | None, form: str = ".3f") -> str:
    if value is None or math.isnan(value):
        return "n/a"
    return format(value, form).removesuffix(".")


def number_cell(
    value: float | None, low: float = math.nan, high: float = math.nan, form: str = ".3f"
) -> Cell:
    """Return a number as a cell, with its limits if it has any."""
    limits = "" if math.isnan(low) else f"{number(low, form)} to {number(high, form)}"
    key = None if value is None or math.isnan(value) else float(f"{value:.9g}")
    return Cell(number(value, form), limits, key)


def with_limits(value: float, low: float, high: float, form: str = ".3f") -> str:
    """Write '0.694 (0.660 to 0.728)', or the value alone where there is no interval."""
    return str(number_cell(value, low, high, form))


def count_cell(count: float | None) -> Cell:
    return number_cell(count, form=",.0f")


def p_cell(p: float) -> Cell:
    return Cell("<1e-300", key=0) if p == 0 else number_cell(p, form=".2g")


def joined(items: Iterable[object], most: int = 6) -> str:
    """Write 'a, b and c'. Those beyond the first few are only counted."""
    names = [str(item) for item in items]
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def capitalised(text: str) -> str:
    """Raise the first letter, and leave the rest, which may be a user's name, as it is."""
    return text[:1].upper() + text[1:]
