"""Matplotlib figures of results. Every plot takes `ax=` and returns the Axes."""

from trialwise.plot.behaviour import bout_rate, engagement, licks
from trialwise.plot.comparisons import contrast, trend
from trialwise.plot.curves import calibration, precision_recall, roc
from trialwise.plot.fitted_weights import weights
from trialwise.plot.hidden_states import state_weights, states, transitions
from trialwise.plot.losses import ablation
from trialwise.plot.model_scores import models
from trialwise.plot.population import (
    auc_across_sessions,
    auc_by_group,
    engagement_against_strategy,
    index_by_mouse,
    mean_weights,
    visual_against_timing,
)
from trialwise.plot.psychometrics import psychometric

__all__ = [
    "ablation",
    "auc_across_sessions",
    "auc_by_group",
    "bout_rate",
    "calibration",
    "contrast",
    "engagement",
    "engagement_against_strategy",
    "index_by_mouse",
    "licks",
    "mean_weights",
    "models",
    "precision_recall",
    "psychometric",
    "roc",
    "state_weights",
    "states",
    "transitions",
    "trend",
    "visual_against_timing",
    "weights",
]
