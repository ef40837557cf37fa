"""What a page is made of, and how it becomes HTML."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from trialwise.analysis.words import is_missing, number
from trialwise.errors import plain
from trialwise.report.pictures import Picture

_SCRIPTS = ("charts.js", "sorting.js", "sessions.js", "slider.js")


class Cell(NamedTuple):
    text: str
    detail: str = ""  # In small type beneath.
    key: float | None = None  # To sort by, where the text would not do.
    view: int | None = None  # The session that a click opens.


class Table(NamedTuple):
    caption: str
    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    sortable: bool = False


class Answer(NamedTuple):
    question: str
    short: str
    sentences: Sequence[str]


@dataclass(frozen=True)
class Section:
    """Its parts appear in this order. `widget` names a macro in widgets.html."""

    title: str
    answers: Sequence[Answer] = ()
    paragraphs: Sequence[str] = ()
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()
    widget: str | None = None
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    sections: Sequence[Section]
    views: Sequence[Section] = ()  # The text of each session's view.
    data: dict[str, Any] = field(default_factory=dict)  # For the scripts.

    @property
    def pictures(self) -> list[Picture]:
        return [picture for section in self.sections for picture in section.pictures]


def estimate(value: Any, low: Any = None, high: Any = None, form: str = ".3f") -> Cell:
    """A number over its limits, if it has any."""
    limits = "" if is_missing(low) else f"{low:{form}} to {high:{form}}"
    return Cell(number(value, form), limits, None if is_missing(value) else float(f"{value:.9g}"))


def render(page: Page, version: str) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": np.ndarray.tolist}
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    policy = (
        f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    template = environment.get_template("page.html")
    return template.render(page=page, version=version, style=style, script=script, policy=policy)


def _visible(value: Any) -> Any:
    return plain(value) if type(value) is str and not value.isprintable() else value


def _asset(name: str) -> str:
    return (resources.files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
