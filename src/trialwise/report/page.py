"""What a page is made of, and how it becomes HTML."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from itertools import pairwise
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from trialwise.errors import plain
from trialwise.report.charts import Chart
from trialwise.report.pictures import Picture
from trialwise.report.slider import Slider
from trialwise.text import Answer, Cell, Table

_STYLES = ("page.css", "narrow.css", "print.css")
_SCRIPTS = ("address.js", "charts.js", "saving.js", "tables.js", "views.js", "slider.js")
_LETTERS_ACROSS = 110  # On A4, in the type of print.css.
_LONGEST_WORD = 14  # In print, a longer one may be broken.


@dataclass(frozen=True)
class Section:
    """Its parts appear in this order. A table that is None is left out."""

    title: str
    answers: Sequence[Answer] = ()
    key: str = ""  # What the answers' words mean.
    paragraphs: Sequence[str] = ()
    notes: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    charts: Sequence[Chart] = ()
    tables: Sequence[Table | None] = ()
    sliders: Sequence[Slider] = ()
    references: Sequence[str] = ()
    kind: str = ""  # What the names in its tables open: "animal" or "session".
    pasteable: bool = False

    def __bool__(self) -> bool:
        parts = self.answers, self.paragraphs, self.pictures, self.charts, self.sliders, self.notes
        return any(parts) or any(self.tables)


@dataclass(frozen=True)
class View:
    """One animal's or session's part of the page, which shows when it is chosen."""

    kind: str
    name: str
    labels: str  # What else it can be found by.
    content: Section


@dataclass(frozen=True)
class Page:
    title: str
    facts: Sequence[str]  # What was analysed, and what was left out.
    sections: Sequence[Section]
    methods: Section
    views: Sequence[View] = ()

    @property
    def pictures(self) -> list[Picture]:
        return [picture for section in self.sections for picture in section.pictures]


def render(page: Page, version: str, simulated: bool) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters |= {"narrowed": narrowed, "address": _address}
    environment.tests["long"] = _has_long_word
    style = "\n".join(map(_asset, _STYLES))
    script = "\n".join(map(_asset, _SCRIPTS))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    return environment.get_template("page.html").render(
        page=page, version=version, simulated=simulated, style=style, script=script, policy=policy
    )


def narrowed(table: Table) -> list[Table]:
    """Deal a table that is too wide for paper into several, each with its first column."""
    widths = [_width(title, cells) for title, *cells in zip(table.head, *table.rows, strict=True)]
    starts = [1]
    used = widths[0]
    for column, width in enumerate(widths[1:], 1):
        used += width
        if used > _LETTERS_ACROSS:
            starts.append(column)
            used = widths[0] + width
    return [
        table._replace(
            caption=table.caption if start == 1 else "The same rows, continued.",
            head=[table.head[0], *table.head[start:stop]],
            rows=[[row[0], *row[start:stop]] for row in table.rows],
        )
        for start, stop in pairwise([*starts, len(widths)])
    ]


def _width(title: str, cells: Sequence[Cell]) -> float:
    """Return the letters that a column needs: those of its longest word, and its margins."""
    text = " ".join([title, *(f"{cell.text} {cell.detail}" for cell in cells)])
    return min(max(map(len, text.split()), default=0), _LONGEST_WORD) + 1.5


def _has_long_word(text: str) -> bool:
    return len(text) > _LONGEST_WORD and max(map(len, text.split()), default=0) > _LONGEST_WORD


def _address(name: str, kind: str) -> str:
    return f"#{urlencode({kind: plain(name)})}"


def _visible(value: Any) -> Any:
    """Spell out control characters in any text that a template writes."""
    return plain(value) if type(value) is str and not value.isprintable() else value


def _asset(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
