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

from trialwise.arrays import Floats
from trialwise.errors import InputError, plain
from trialwise.models.model import ModelOptions
from trialwise.models.registry import EVERY_MODEL, chosen_models
from trialwise.models.switching.chain import MAX_STATES
from trialwise.tasks.licking.design import STRATEGIES

Style = dict[str, Any]  # Keywords for matplotlib.

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
ORANGE = "#E69F00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
INK = "#222222"
GREY = "#808080"
PALE = "#cccccc"

_PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)
_STATES = (ORANGE, GREEN, BLUE, PURPLE, VERMILION, SKY, INK, GREY)
_DASHES = ("-", "--", "-.", ":")
_LONGEST_NAME = 32
_SMALLEST_TYPE = 7
_SMALLEST_TICK = 5
_LETTER_WIDTH = 0.6  # As a share of the type's size. Measuring each label would cost more than drawing it.

# Sizes of figures, in inches.
SQUARE = (5.0, 4.8)
WIDE = (7.0, 3.4)
OBLONG = (5.6, 3.9)
GUIDE: Style = {"color": "#999999", "linewidth": 0.8, "linestyle": "--", "zorder": 1}


def _fixed_colours() -> dict[str, str]:
    """Return the colours that the strategies and our models keep in every figure."""
    colours = dict(zip(STRATEGIES, (GREY, ORANGE, GREEN, PURPLE, BLUE), strict=True))
    # A design passed as a plain array has columns x0, x1..., which so keep their strategies' colours.
    colours |= {f"x{k}": colours[name] for k, name in enumerate(STRATEGIES)}
    colours["intercept"] = GREY

    of_one_size = itertools.cycle((SKY, VERMILION, GREEN))
    by_size = (BLUE, PURPLE, ORANGE)
    for model in chosen_models([EVERY_MODEL], ModelOptions(states=range(1, MAX_STATES + 1))):
        colours[model.name] = by_size[model.size % len(by_size)] if model.family else next(of_one_size)
    return colours


COLOURS = _fixed_colours()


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


def line_styles(names: Sequence[str]) -> list[Style]:
    """Return a style for each name. The first to claim a fixed colour keeps it, and others take the rest."""
    owner_of: dict[str, str] = {}
    for name in names:
        if name in COLOURS:
            owner_of.setdefault(COLOURS[name], name)
    spare_colours = [colour for colour in _PALETTE if colour not in owner_of]
    spare = itertools.cycle(itertools.product(_DASHES, spare_colours))

    styles = []
    for name in names:
        keeps_colour = name in COLOURS and owner_of[COLOURS[name]] == name
        dashes, colour = ("-", COLOURS[name]) if keeps_colour else next(spare)
        styles.append({"color": colour, "linestyle": dashes})
    return styles


def state_colour(index: int) -> str:
    return _STATES[index % len(_STATES)]


def literal(name: object, longest: int = _LONGEST_NAME) -> str:
    """Return a name that matplotlib will not read as maths. A long one loses its middle."""
    text = plain(name)
    if len(text) > longest:
        half = longest // 2
        text = f"{text[: half - 1]}…{text[-half:]}"
    return text.replace("$", r"\$")


def literals(names: Iterable[object]) -> list[str]:
    """Return several names, shortened no further than still tells them apart."""
    texts = list(map(str, names))
    for longest in range(40, 128, 8):
        labels = [literal(text, longest) for text in texts]
        if len(set(labels)) == len(set(texts)):
            break
    return labels


def with_minus_signs(number: str) -> str:
    """Return a number as an axis would set it."""
    return number.replace("-", "−")


def swatch(colour: str, label: str, alpha: float = 1.0) -> Patch:
    """Return the key to points of one colour. A dot in a legend would pass for one of them."""
    return Patch(facecolor=colour, alpha=alpha, label=label)


def stroke(label: str, **style: Any) -> Line2D:
    return Line2D([], [], label=label, **style)


def legend(ax: Axes, handles: Sequence[Artist], **options: Any) -> Legend:
    """Add a legend. Labels are passed by hand, or matplotlib would skip any that opens with an underscore."""
    look: Style = {"fontsize": "small", "title_fontsize": "small", "handlelength": 1.4}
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
    look: Style = {"fontsize": min(size, max(room * 0.9, _SMALLEST_TICK))}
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
    """Return the inches that a figure needs to name so many places along its x axis."""
    return min(max(least, 0.13 * len(names)), 30.0)


def spread(count: int) -> Floats:
    """Return offsets from -0.5 to 0.5 that keep points apart: multiples of the golden ratio, not draws."""
    return (np.arange(count) * 0.6180339887 + 0.5) % 1 - 0.5


def dots(count: int) -> Style:
    """Return how to draw one of so many points."""
    if count > 100:
        size, alpha = 2.5, 0.5
    elif count > 20:
        size, alpha = 3.5, 0.65
    else:
        size, alpha = 4.5, 0.85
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
