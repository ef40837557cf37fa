"""Matplotlib figures of results. Every plot takes `ax=` and returns the Axes."""

from trialwise.plot.behaviour import bout_rate, licks
from trialwise.plot.curves import calibration, precision_recall, roc
from trialwise.plot.fits import ablation, weights
from trialwise.plot.population import (
    auc_across_sessions,
    auc_by_group,
    index_by_mouse,
    mean_weights,
    visual_against_timing,
)

__all__ = [
    "ablation",
    "auc_across_sessions",
    "auc_by_group",
    "bout_rate",
    "calibration",
    "index_by_mouse",
    "licks",
    "mean_weights",
    "precision_recall",
    "roc",
    "visual_against_timing",
    "weights",
]
