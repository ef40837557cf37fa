"""Charts that the browser draws from a few packed numbers, where matplotlib would be too slow and large."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trialwise.errors import plain

Mark = dict[str, Any]  # As charts.js takes it.
_BLANK = 255  # The byte for a value that is unknown.


class Panel(NamedTuple):
    title: str
    marks: Sequence[Mark]
    limits: tuple[float, float] | None = None  # By default, those of the marks.
    guide: float | None = None  # A level to rule across it.


class Drawing(NamedTuple):
    """Panels, one above another, that share an x axis."""

    x_label: str
    x_limits: tuple[float, float]
    panels: Sequence[Panel]
    shape: str = "wide"  # Or "oblong", or "square", which has the diagonal.
    key: str = ""  # What its marks are, for the caption.
    sessions: Sequence[tuple[str, int]] = ()  # Each one's name and first row.
    x_names: Sequence[str] = ()  # For the positions 0, 1, 2...

    def for_script(self) -> dict[str, Any]:
        """Return what charts.js needs."""
        return {
            "xLabel": plain(self.x_label),
            "xLimits": list(map(float, self.x_limits)),
            "shape": self.shape,
            "sessions": [(plain(name), row) for name, row in self.sessions],
            "xNames": list(map(plain, self.x_names)),
            "panels": [panel._asdict() | {"title": plain(panel.title)} for panel in self.panels],
        }


class Chart(NamedTuple):
    name: str
    title: str
    caption: str
    drawing: Drawing


def mark(kind: str, label: str, style: Mapping[str, Any], **series: ArrayLike) -> Mark:
    """Return a "line", "points", an "area" up from the one before, or a "shade" wherever `y` is 1.

    A band or bars run from `low` to `high`, or `half` their length to either side.
    Without `x`, the values are evenly spaced along the axis. Without a label, it is not in the legend.
    """
    look = {"colour": style["color"], "dashed": style.get("linestyle", "-") != "-"}
    return {
        "kind": kind,
        "label": plain(label),
        **look,
        **{name: packed(values) for name, values in series.items()},
    }


def packed(values: ArrayLike) -> tuple[float, float, str]:
    """Return the lowest value, a step of about a pixel, and each value's steps above the lowest in a byte."""
    numbers = np.asarray(values, np.float64)
    known = np.isfinite(numbers)
    low = high = 0.0
    if known.any():
        low = numbers[known].min()
        high = numbers[known].max()
    step = (high - low) / (_BLANK - 1)
    steps = np.where(known, np.rint((numbers - low) / (step or 1)), _BLANK).astype(np.uint8)
    return float(f"{low:.9g}"), float(f"{step:.4g}"), base64.b64encode(steps.tobytes()).decode()
