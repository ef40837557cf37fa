"""Figures from `trialwise.plot`, drawn without pyplot so that no window or backend is involved."""

import base64
import io
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes

from trialwise.errors import InputError
from trialwise.plot.style import new_axes

# Each format, with the metadata that would make two saves of one figure differ.
FORMATS: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_STYLE = {
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "svg.fonttype": "none",  # Text stays text, and a browser supplies the letters that this font lacks.
    "svg.hashsalt": "trialwise",
    "pdf.fonttype": 42,
}
_PIXELS_A_POINT = 1.4
_WIDE_INCHES = 6.8
_BROAD_INCHES = 5.8


def house_style() -> AbstractContextManager[None]:
    """Set the user's matplotlibrc aside for a while, so that the same results give the same page."""
    return matplotlib.style.context(["default", _STYLE])


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    caption: str
    ax: Any

    @property
    def shape(self) -> str:
        """Its class on the page. On a screen, a "broad" one still fits beside another."""
        inches = self.ax.figure.get_figwidth()
        if inches > _WIDE_INCHES:
            return "wide"
        return "broad" if inches > _BROAD_INCHES else "oblong"

    def saved(self, form: str) -> bytes:
        file = io.BytesIO()
        self.ax.figure.savefig(file, format=form, dpi=300, metadata=FORMATS[form])
        return file.getvalue()

    def image(self) -> dict[str, str | int]:
        """Return the attributes of an <img>, in which nothing can run and no id can clash with the page's."""
        svg = self.saved("svg")
        width, height = (
            round(float(size) * _PIXELS_A_POINT) for size in re.findall(rb'"([\d.]+)pt"', svg)[:2]
        )
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        return {"src": source, "width": width, "height": height, "alt": self.title}


def picture(name: str, title: str, caption: str, draw: Callable[..., Axes]) -> list[Picture]:
    """Return the picture that `draw(ax=...)` makes, or none if the results hold nothing for it."""
    try:
        return [Picture(name, title, caption, draw(ax=new_axes()))]
    except InputError:
        return []
