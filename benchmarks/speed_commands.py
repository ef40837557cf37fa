"""Whole processes, start-up included: `trialwise score` beside the script that it replaces."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from harness import compare, python

SCRIPT = """
import sys, pandas, sklearn.metrics
table = pandas.read_csv(sys.argv[1], engine=sys.argv[2])
print(sklearn.metrics.roc_auc_score(table["y"], table["p"]))
"""
# The Brier score, log loss and best cut-off, which the command gives too. It still has no interval.
THE_REST = """
sklearn.metrics.brier_score_loss(table["y"], table["p"])
sklearn.metrics.log_loss(table["y"], table["p"])
fpr, tpr, thresholds = sklearn.metrics.roc_curve(table["y"], table["p"])
thresholds[(tpr - fpr).argmax()]
"""


def score(n_rows: int, target: int, script: str, work: str) -> None:
    rng = np.random.default_rng(n_rows)
    p = rng.beta(1, 3, n_rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scores.csv")
        pyarrow.csv.write_csv(pa.table({"y": (rng.random(n_rows) < p).astype(int), "p": p}), path)

        def ours() -> float:
            printed = python("-m", "trialwise", "score", path, "--outcome", "y", "--score", "p", "--json")
            return json.loads(printed)["scores"][0]["auc"]

        peers = {
            "pandas and scikit-learn": lambda: float(python("-c", script, path, "c")),
            "pandas (Arrow engine) and scikit-learn": lambda: float(python("-c", script, path, "pyarrow")),
        }
        compare(
            f"`trialwise score`, {n_rows:,} rows, against {work}",
            ours,
            peers,
            target,
            lambda a, b: abs(a - b) < 1e-9,
        )


def run() -> None:
    score(1_000, 2, SCRIPT, "the AUC alone")
    score(10**7, 2, SCRIPT, "the AUC alone")
    score(10**7, 2, SCRIPT + THE_REST, "four measures")
