"""AUC, ROC and DeLong's interval, beside the fastest libraries. Each peer gets its inputs in its own form."""

import warnings
from functools import partial

import confidenceinterval
import numpy as np
import pauc
import polars as pl
import polars_ds
import rapidstats
import scors
from harness import compare
from sklearn import metrics

import trialwise as tw

close = partial(np.allclose, rtol=0, atol=1e-6)


def draw(n_rows: int, tied: bool) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities and outcomes. Tied probabilities have two decimals."""
    rng = np.random.default_rng(n_rows)
    p = 1 / (1 + np.exp(1.3 - 1.5 * rng.normal(size=n_rows)))
    return p.round(2) if tied else p, rng.random(n_rows) < p


def auc(n_rows: int, tied: bool) -> None:
    scores, y = draw(n_rows, tied)
    frame, labels = pl.DataFrame({"y": y.astype(np.uint32), "s": scores}), y.astype(np.uint8)
    peers = {
        "scors": lambda: scors.roc_auc(labels, scores),
        "rapidstats": lambda: rapidstats.metrics.roc_auc(y, scores),
        "polars-ds": lambda: frame.select(polars_ds.query_roc_auc("y", "s")).item(),
        "scikit-learn": lambda: metrics.roc_auc_score(y, scores),
    }
    target = 1 if n_rows == 300 else 5 if n_rows == 10**7 and not tied else 3
    work = f"`auc_score`, {n_rows:,} {'tied' if tied else 'distinct'}"
    compare(work, lambda: tw.auc_score(scores, y), peers, target, close)


def roc(n_rows: int) -> None:
    scores, y = draw(n_rows, tied=False)
    peers = {"scikit-learn": lambda: metrics.roc_curve(y, scores, drop_intermediate=False)[:2]}
    compare(f"`roc_curve`, {n_rows:,}", lambda: tw.roc_curve(scores, y), peers, 5, close)


def delong(n_rows: int) -> None:
    scores, y = draw(n_rows, tied=False)
    other, labels = scores + np.random.default_rng(0).normal(0, 0.002, n_rows), y.astype(int)
    peers = {
        "confidenceinterval": lambda: confidenceinterval.roc_auc_score(labels, scores)[1],
        "pauc": lambda: pauc.ci_auc(pauc.ROC(labels, scores, direction="<")),
    }
    compare(f"DeLong interval, {n_rows:,}", lambda: tuple(tw.auc_interval(scores, y)), peers, 3, close)
    peers = {
        "pauc": lambda: pauc.compare(*(pauc.ROC(labels, s, direction="<") for s in (scores, other))).p_value
    }
    compare(f"DeLong paired test, {n_rows:,}", lambda: tw.compare_auc(scores, other, y).p, peers, 3, close)


def run() -> None:
    warnings.simplefilter("ignore")
    for n_rows in (300, 4_800, 10**5, 10**7):
        for tied in (False, True):
            auc(n_rows, tied)
    for n_rows in (4_800, 10**5, 10**7):
        roc(n_rows)
    delong(10**6)
