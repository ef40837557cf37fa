"""What the plots share: colours, axes, legends, and names as plain text."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend

from trialwise.errors import plain
from trialwise.licking.design import STRATEGIES

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY = "#222222", "#808080"
COLOURS = {
    "bias": GREY,
    "intercept": GREY,
    "visual": ORANGE,
    "omission": GREEN,
    "post_omission": PURPLE,
    "timing": BLUE,
    "static": SKY,
    "dynamic": VERMILION,
}
# A design passed as a plain array has columns x0, x1..., which so keep their strategies' colours.
COLOURS |= {f"x{k}": COLOURS[name] for k, name in enumerate(STRATEGIES)}
_PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)
_DASHES = ("-", "--", "-.", ":")
_LONGEST_NAME = 32
_SMALLEST_TYPE = 7

SQUARE, WIDE = (5.0, 4.8), (7.0, 3.4)
GUIDE: dict[str, Any] = {"color": "#999999", "linewidth": 0.8, "linestyle": "--", "zorder": 1}


def axes(ax: Axes | None, size: tuple[float, float], **labels: str) -> Axes:
    """Label the given Axes, or those of a new pyplot figure."""
    if ax is None:
        from matplotlib import pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(**labels)
    return ax


def line_styles(names: Sequence[str]) -> list[dict[str, Any]]:
    """Strategies and models keep their own colour. Other names take the rest, then dashes too."""
    owners = {COLOURS[name]: name for name in reversed(names) if name in COLOURS}
    spare = itertools.cycle(itertools.product(_DASHES, [c for c in _PALETTE if c not in owners]))
    pairs = [("-", COLOURS[name]) if name in owners.values() else next(spare) for name in names]
    return [{"color": colour, "linestyle": dashes} for dashes, colour in pairs]


def literal(name: object) -> str:
    """A name that matplotlib will not read as maths. A long one loses its middle."""
    text, half = plain(name), _LONGEST_NAME // 2
    if len(text) > _LONGEST_NAME:
        text = f"{text[: half - 1]}…{text[-half:]}"
    return text.replace("$", r"\$")


def legend(ax: Axes, handles: Sequence[Artist], **options: Any) -> Legend:
    """Labels are passed by hand, since matplotlib would skip any that opens with an underscore."""
    sizes: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small", "handlelength": 1.4}
    labels = [str(handle.get_label()) for handle in handles]
    return ax.legend(handles, labels, frameon=False, alignment="left", **sizes, **options)


def legend_beside_diagonal(ax: Axes, handles: Sequence[Artist], title: str, above: bool) -> None:
    """Put the legend in a corner of a square plot, in type small enough to keep off the diagonal."""
    box = legend(ax, handles, title=title, loc="upper left" if above else "lower right", markerfirst=above)
    box.set_alignment("left" if above else "right")
    ax.apply_aspect()
    excess = box.get_window_extent().width / (0.78 * ax.bbox.width)
    if excess > 1:
        size_legend(box, max(float(box.get_title().get_fontsize()) / excess, _SMALLEST_TYPE))


def size_legend(box: Legend, size: float | str) -> None:
    for text in [box.get_title(), *box.get_texts()]:
        text.set_fontsize(size)


def legend_over_data(ax: Axes, handles: Sequence[Artist], **options: Any) -> None:
    """Put the legend along the top, in as many columns as fit, and make room for it."""
    for columns in range(min(len(handles), 6) or 1, 0, -1):
        box = legend(
            ax, handles, loc="upper left", ncols=columns, columnspacing=1.2, borderaxespad=0.2, **options
        )
        extent = box.get_window_extent()
        if extent.width < 0.97 * ax.bbox.width:
            break
    low, high = ax.get_ylim()
    ax.set_ylim(low, low + (high - low) / (1 - min(extent.height / ax.bbox.height + 0.03, 0.6)))


def name_ticks(ax: Axes, names: Iterable[object]) -> None:
    """Name the positions 0, 1, 2... on the x axis, slanted or upright if they would touch."""
    labels = [literal(name) for name in names]
    ax.set_xticks(range(len(labels)), labels)
    ax.set_xlim(-0.6, len(labels) - 0.4)
    room = ax.bbox.width / (len(labels) + 0.2)
    extents = [label.get_window_extent() for label in ax.get_xticklabels()]
    if max(extent.width for extent in extents) > room:
        angle = 40 if room > 2 * extents[0].height else 90
        for label in ax.get_xticklabels():
            label.set(rotation=angle, rotation_mode="anchor", ha="right", va="center", fontsize="small")
