"""Figures for the page, drawn without pyplot so that no window or backend is involved."""

import base64
import io
import re
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trialwise.plot.style import size_legend

# Each format, with the metadata that would make two saves of one figure differ.
FORMATS: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_STYLE = {
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "font.size": 11,
    "svg.fonttype": "none",  # Text stays text, and a browser supplies the letters that this font lacks.
    "svg.hashsalt": "trialwise",
    "pdf.fonttype": 42,
}
_PIXELS_A_POINT = 1.35

SQUARE, OBLONG = (3.3, 3.3), (3.9, 2.9)


def house_style() -> AbstractContextManager[None]:
    """Set the user's matplotlibrc aside for a while, so that the same results give the same page."""
    return matplotlib.style.context(["default", _STYLE])


@dataclass(frozen=True)
class Picture:
    name: str
    title: str
    caption: str
    figure: Figure

    def saved(self, form: str) -> bytes:
        file = io.BytesIO()
        with warnings.catch_warnings():
            if form == "svg":
                warnings.filterwarnings("ignore", "Glyph .* missing from")
            self.figure.savefig(file, format=form, dpi=300, bbox_inches="tight", metadata=FORMATS[form])
        return file.getvalue()

    def image(self) -> dict[str, Any]:
        """The attributes of an <img>, in which nothing can run and no id can clash with the page's."""
        svg = self.saved("svg")
        width, height = (
            round(float(size) * _PIXELS_A_POINT) for size in re.findall(rb'"([\d.]+)pt"', svg)[:2]
        )
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        return {"src": source, "width": width, "height": height, "alt": self.title}


def picture(
    name: str,
    title: str,
    caption: str,
    draw: Callable[..., Axes],
    *args: Any,
    size: tuple[float, float] = OBLONG,
) -> Picture:
    """Draw on axes of this size in inches. Saving adds whatever room the labels need."""
    figure = Figure(figsize=size)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        ax = draw(*args, ax=figure.add_axes((0, 0, 1, 1)))
    if size == SQUARE and (legend := ax.get_legend()):  # Curves may fill any corner.
        legend.set_loc("upper center")
        legend.set_bbox_to_anchor((0.5, -0.15))
        size_legend(legend, "small")
    return Picture(name, title, caption, figure)
