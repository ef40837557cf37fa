"""The designs that the model benchmarks share, and PsyTrack's fit to one."""

import contextlib
import io
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import trialwise as tw

Design = tuple[np.ndarray, np.ndarray]
ALLEN = ("715887471", "891635659")


def licking_design(session: tw.Session) -> Design:
    """As PsyTrack needs it, having no mask: scored rows only, and no strategy that never occurs."""
    X, y = tw.build_design_matrix(session.table)[0], session.table["bout_start"].to_numpy(float)
    return X[y == y][:, X.any(axis=0)], y[y == y]


def rat_design(data: Path) -> Design:
    table = pd.read_csv(data / "rat/W053.csv").assign(bias=1.0)
    return table[["bias", "c", "h", "s1", "s2", "s_avg"]].to_numpy(), table["choice"].to_numpy()


def psytrack_evidence(X: np.ndarray, y: np.ndarray) -> float:
    """Learn each sigma from PsyTrack's usual start, and find the weights and their SDs, as our fit does."""
    import psytrack

    width = X.shape[1]
    data, weights = {"y": y + 1, "inputs": {"x": X[:, 1:]}}, {"bias": 1, "x": width - 1}
    hyper = {"sigInit": 16.0, "sigma": [2.0**-4] * width, "sigDay": None}
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        return psytrack.hyperOpt(data, hyper, weights, ["sigma"])[1]


def ibl_mice(data: Path) -> dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each mouse's X, y and sessions, on the design of Ashwood et al. 2022."""
    table = pd.read_parquet(data / "ibl_mice/trials.parquet").assign(bias=1.0)
    return {
        name: (
            rows[["paper_stimulus", "paper_previous", "paper_wsls", "bias"]].to_numpy(float),
            rows["choice"].to_numpy(float, na_value=np.nan),
            pd.factorize(rows["session"])[0],
        )
        for name, rows in table.groupby("animal")
    }
