"""Read back what a figure shows."""

import io
from xml.etree import ElementTree

import matplotlib
import numpy as np


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def words(ax):
    return " ".join(text.get_text() for text in ax.texts).replace("\n", " ")


def line(ax, label):
    return next(found for found in ax.lines if found.get_label().startswith(label))


def collections(ax, label):
    return [found for found in ax.collections if found.get_label() == label]


def points(ax):
    return [found.get_ydata() for found in ax.lines if found.get_marker() == "o"]


def ends(bars, axis=1):
    """Each bar's two ends, along x (0) or y (1)."""
    return np.array(bars.get_segments())[:, :, axis]


def area(curve):
    return np.trapezoid(curve.get_ydata(), curve.get_xdata())


def rendered_text(ax):
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format="svg")
    return [node.text for node in ElementTree.fromstring(file.getvalue()).findall(".//{*}text")]
