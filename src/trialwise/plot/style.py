"""What the plots share: colours, axes, legends, and names as plain text."""

import itertools
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from trialwise.errors import InputError, plain
from trialwise.models.registry import MODELS, model_named
from trialwise.tasks.licking.design import STRATEGIES

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY, PALE = "#222222", "#808080", "#cccccc"
COLOURS = {
    "bias": GREY,
    "intercept": GREY,
    "visual": ORANGE,
    "omission": GREEN,
    "post_omission": PURPLE,
    "timing": BLUE,
    **dict(zip(MODELS, (SKY, VERMILION, GREEN), strict=False)),
}
# A design passed as a plain array has columns x0, x1..., which so keep their strategies' colours.
COLOURS |= {f"x{k}": COLOURS[name] for k, name in enumerate(STRATEGIES)}
_PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)
_BY_SIZE = (ORANGE, BLUE, PURPLE)
_STATES = (ORANGE, GREEN, BLUE, PURPLE, VERMILION, SKY, INK, GREY)
_DASHES = ("-", "--", "-.", ":")
_LONGEST_NAME = 32
_SMALLEST_TYPE, _SMALLEST_TICK = 7, 5
_LETTER_WIDTH = 0.6  # As a share of the type's size. Measuring each label would cost more than drawing it.

SQUARE, WIDE, OBLONG = (5.0, 4.8), (7.0, 3.4), (5.6, 3.9)
GUIDE: dict[str, Any] = {"color": "#999999", "linewidth": 0.8, "linestyle": "--", "zorder": 1}


class _Unsized(Figure):
    """A figure that takes the size which its plot asks for."""


def new_axes() -> Axes:
    """Axes that pyplot knows nothing of, on a figure that the plot will size to suit what it shows."""
    return _Unsized(layout="constrained").add_subplot()


def axes(ax: Axes | None, size: tuple[float, float], **labels: str) -> Axes:
    """Label the given Axes, or those of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    elif not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    elif isinstance(ax.figure, _Unsized):
        ax.figure.set_size_inches(size)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(**labels)
    return ax


def line_styles(names: Sequence[str]) -> list[dict[str, Any]]:
    """Strategies and models keep their own colour. Other names take the rest, then dashes too."""
    owners = {colour: name for name in reversed(names) if (colour := _own_colour(name))}
    owned = {name: colour for colour, name in owners.items()}
    spare = itertools.cycle(itertools.product(_DASHES, [c for c in _PALETTE if c not in owners]))
    pairs = [("-", owned[name]) if name in owned else next(spare) for name in names]
    return [{"color": colour, "linestyle": dashes} for dashes, colour in pairs]


def _own_colour(name: str) -> str | None:
    model = None if name in COLOURS else model_named(name) if name[-1:].isdigit() else None
    return _BY_SIZE[(model.size - 2) % len(_BY_SIZE)] if model else COLOURS.get(name)


def state_colour(index: int) -> str:
    return _STATES[index % len(_STATES)]


def literal(name: object, longest: int = _LONGEST_NAME) -> str:
    """A name that matplotlib will not read as maths. A long one loses its middle."""
    text, half = plain(name), longest // 2
    if len(text) > longest:
        text = f"{text[: half - 1]}…{text[-half:]}"
    return text.replace("$", r"\$")


def literals(names: Iterable[object]) -> list[str]:
    """Several names, shortened no further than still tells them apart."""
    texts = list(map(str, names))
    for longest in range(40, 128, 8):
        labels = [literal(text, longest) for text in texts]
        if len(set(labels)) == len(set(texts)):
            break
    return labels


def swatch(colour: str, label: str, alpha: float = 1.0) -> Patch:
    """The key to points of one colour. A dot in a legend would pass for one of them."""
    return Patch(facecolor=colour, alpha=alpha, label=label)


def stroke(label: str, **style: Any) -> Line2D:
    return Line2D([], [], label=label, **style)


def legend(ax: Axes, handles: Sequence[Artist], **options: Any) -> Legend:
    """Labels are passed by hand, since matplotlib would skip any that opens with an underscore."""
    look: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small", "handlelength": 1.4}
    look |= {"frameon": True, "fancybox": False, "edgecolor": PALE, "alignment": "left"}
    box = ax.legend(handles, [str(handle.get_label()) for handle in handles], **look | options)
    box.get_frame().set_linewidth(0.6)
    box.set_in_layout(False)
    return box


def legend_beside_diagonal(ax: Axes, handles: Sequence[Artist], above: bool) -> None:
    """Put the legend in a corner of a square plot, in type small enough to keep off the diagonal."""
    corner = "upper left" if above else "lower right"
    box = legend(ax, handles, loc=corner, markerfirst=above, frameon=False)
    box.set_alignment("left" if above else "right")
    ax.apply_aspect()
    excess = box.get_window_extent().width / (0.78 * ax.bbox.width)
    if excess > 1:
        size_legend(box, max(float(box.get_texts()[0].get_fontsize()) / excess, _SMALLEST_TYPE))


def size_legend(box: Legend, size: float | str) -> None:
    for text in [box.get_title(), *box.get_texts()]:
        text.set_fontsize(size)


def legend_over_data(ax: Axes, handles: Sequence[Artist], **options: Any) -> None:
    """Put the legend along the top, in as many columns as fit, and make room for it."""
    for columns in range(min(len(handles), 6) or 1, 0, -1):
        box = legend(
            ax, handles, loc="upper left", ncols=columns, columnspacing=1.2, borderaxespad=0.3, **options
        )
        extent = box.get_window_extent()
        if extent.width < 0.97 * ax.bbox.width:
            break
    low, high = ax.get_ylim()
    ax.set_ylim(low, low + (high - low) / (1 - min(extent.height / ax.bbox.height + 0.05, 0.6)))


def probability_axis(ax: Axes) -> None:
    """Mark 0 to 1 only, whatever room a legend takes above."""
    ax.set_ylim(-0.03, 1.03)
    ax.set_yticks(np.linspace(0, 1, 5))
    ax.spines["left"].set_bounds(0, 1)


def name_ticks(ax: Axes, names: Iterable[object]) -> None:
    label_ticks(ax, literals(names))


def label_ticks(ax: Axes, labels: Sequence[str]) -> None:
    """Label the positions 0, 1, 2... on the x axis, slanted or upright and smaller if they would touch."""
    size = 0.9 * float(rcParams["font.size"])
    room = _points_wide(ax) / (len(labels) + 0.2)
    look: dict[str, Any] = {"fontsize": min(size, max(room * 0.9, _SMALLEST_TICK))}
    if max(map(len, labels)) * size * _LETTER_WIDTH > room:
        slanted = room > 2 * size
        look |= {"rotation": 35 if slanted else 90, "rotation_mode": "anchor", "ha": "right"}
        look |= {"va": "top" if slanted else "center"}
    step = int(np.ceil(look["fontsize"] / room))
    ax.set_xticks(range(0, len(labels), step), labels[::step], **look)
    ax.set_xlim(-0.6, len(labels) - 0.4)
    if step > 1:
        ax.set_xlabel(f"{ax.get_xlabel()} (one in {step} is named)".strip())


def width_for(names: Sequence[object], least: float) -> float:
    """The inches that a figure needs to name so many places along its x axis."""
    return min(max(least, 0.13 * len(names)), 30.0)


def spread(count: int) -> Any:
    """Offsets from -0.5 to 0.5 that keep points apart: multiples of the golden ratio, with no random draw."""
    return (np.arange(count) * 0.6180339887 + 0.5) % 1 - 0.5


def dots(count: int) -> dict[str, Any]:
    """How to draw one of so many points."""
    size, alpha = (2.5, 0.5) if count > 100 else (3.5, 0.65) if count > 20 else (4.5, 0.85)
    return {"marker": "o", "linestyle": "", "markersize": size, "markeredgewidth": 0, "alpha": alpha}


def note_below(ax: Axes, sentences: Sequence[str]) -> None:
    """Say what the marks are, in small type beneath the label of the x axis. Lines end with sentences."""
    if not sentences:
        return
    width = max(int(_points_wide(ax) / (0.75 * float(rcParams["font.size"]) * _LETTER_WIDTH)), 30)
    lines: list[str] = []
    for sentence in sentences:
        if lines and len(lines[-1]) + len(sentence) < width:
            lines[-1] += f" {sentence}"
        else:
            lines += textwrap.wrap(sentence, width, break_long_words=False, break_on_hyphens=False)
    ax.annotate(
        "\n".join(lines),
        (0.5, 0),
        (0, -3),
        xycoords=("axes fraction", ax.xaxis.label),
        textcoords="offset points",
        ha="center",
        va="top",
        size="small",
        color="#555555",
    )


def _points_wide(ax: Axes) -> float:
    return ax.bbox.width * 72 / ax.figure.dpi
