"""The figures of a study's report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trialwise import plot
from trialwise.analysis.settings import MODELS
from trialwise.analysis.words import evidence_losses
from trialwise.licking.design import STRATEGIES
from trialwise.plot.curves import draw_roc
from trialwise.plot.fits import draw_paths
from trialwise.plot.predictions import as_scored
from trialwise.report.findings import Row, of_session
from trialwise.report.pictures import SQUARE, Picture, picture
from trialwise.report.session_views import IMAGE_COLUMNS
from trialwise.store.results import StudyResults
from trialwise.validation.ablation import Ablation

ROC_CAPTION = (
    "Bout starts caught against false alarms as the threshold falls, on held-out blocks. "
    "The curves pool the blocks; each AUC is the mean over blocks."
)
WEIGHTS_CAPTION = "The dynamic model's weights, with 95% bands. Above 0, a strategy makes a bout likelier."
CALIBRATION_CAPTION = (
    "Rows in bins of about equal size. On the diagonal, predictions come true as often as they say."
)
_BOXES = "A point is a session; a box marks the quartiles and median of five or more."
_MOST_GROUPS = 24


def session_pictures(results: StudyResults, row: Row, prefix: str) -> list[Picture]:
    images = results.images(row["session"], IMAGE_COLUMNS).astype(float)
    held_out = {model: images[f"{model}_blocks"] for model in MODELS}
    y = images["bout_start"].mask(held_out["static"].isna())
    aucs = [of_session(row)(f"{model}_auc") for model in MODELS]
    weights, sd = (images[[f"{kind}_{name}" for name in STRATEGIES]].to_numpy() for kind in ("weight", "sd"))
    ablation = Ablation(row["log_evidence"], evidence_losses(row), None, row["converged"])
    return [
        picture(
            f"{prefix}weights",
            "Weights through the session",
            WEIGHTS_CAPTION,
            draw_paths,
            STRATEGIES,
            weights,
            sd,
            None,
            "Image",
        ),
        picture(
            f"{prefix}bout_rate",
            "Bout rate",
            "What the mouse did, and what each model predicts on held-out blocks. The timing strategy "
            "raises the prediction while the mouse pauses, so the lines can part there.",
            plot.bout_rate,
            held_out,
            y,
        ),
        picture(
            f"{prefix}roc",
            "Held-out ROC",
            ROC_CAPTION,
            draw_roc,
            as_scored(held_out, y),
            aucs,
            [True, True],
            None,
            size=SQUARE,
        ),
        picture(
            f"{prefix}calibration",
            "Calibration",
            CALIBRATION_CAPTION,
            plot.calibration,
            held_out,
            y,
            size=SQUARE,
        ),
        picture(
            f"{prefix}ablation",
            "What each strategy adds",
            "The dynamic model refitted without each strategy. A loss over 3 is a Bayes factor over 20.",
            plot.ablation,
            ablation,
            size=(3.3, 1.6),
        ),
    ]


def cohort_pictures(sessions: pd.DataFrame, prefix: str) -> list[Picture]:
    views = [
        (plot.auc_across_sessions, "Held-out AUC across sessions", _BOXES),
        (plot.mean_weights, "Mean weights", f"The dynamic model's weights, averaged over time. {_BOXES}"),
    ]
    indexed = sessions.dropna(subset="strategy_index")
    if len(indexed):
        caption = (
            "An index is the share of log evidence lost without that strategy. A point is a session: "
            "orange, above the line, leans on vision; blue, below it, on timing."
        )
        views.append((plot.visual_against_timing, "Visual against timing", caption))
    if len(indexed) and sessions["mouse"].notna().all():
        caption = (
            "The visual index minus the timing index. Sessions cluster where a mouse keeps to its strategy."
        )
        views.append((plot.index_by_mouse, "Strategy by mouse", caption))
    return [picture(prefix + draw.__name__, title, text, draw, sessions) for draw, title, text in views]


def group_pictures(sessions: pd.DataFrame, by: str, labels: Sequence[str], prefix: str) -> list[Picture]:
    values = sessions[by].astype(object).fillna("(blank)").astype(str)
    groups = {label: sessions[values == label] for label in labels}
    largest = sorted(groups, key=lambda name: -len(groups[name]))[:_MOST_GROUPS]
    which = f" These are the {len(largest)} largest groups." if len(largest) < len(groups) else ""
    pictures = []
    for model in MODELS:
        aucs = {name: np.asarray(group[f"{model}_auc"]) for name, group in groups.items() if name in largest}
        title, caption = f"{model.capitalize()} AUC by {by}", f"On held-out blocks. {_BOXES}{which}"
        pictures.append(picture(f"{prefix}{model}_auc_by_group", title, caption, plot.auc_by_group, aucs))
    return pictures
