"""The designs that the model benchmarks share, and PsyTrack's fit to one."""

import contextlib
import io
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import trialwise as tw

Design = tuple[np.ndarray, np.ndarray]
ALLEN = ("715887471", "891635659")
CONTRASTS = (-1, -0.25, -0.125, -0.0625, 0, 0.0625, 0.125, 0.25, 1)
SESSION_TRIALS = 100


def licking_design(session: tw.Session) -> Design:
    """As PsyTrack needs it, having no mask: scored rows only, and no strategy that never occurs."""
    X, y = tw.build_design_matrix(session.table)[0], session.table["bout_start"].to_numpy(float)
    return X[~np.isnan(y)][:, X.any(axis=0)], y[~np.isnan(y)]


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


class Animal(NamedTuple):
    """A simulated chooser, with weights on a bias, a signed contrast and a cue of -1 or +1."""

    weights: np.ndarray  # A row for each state.
    transitions: np.ndarray = np.ones((1, 1))
    lapse: tuple[float, float] = (0.0, 0.0)
    drift: float = 0.0  # The SD of each weight's step, over the SD of its column.
    path_seed: int = 0

    def trials(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """X, y and sessions. A session starts in any state with equal chance."""
        X = np.column_stack([np.ones(n), rng.choice(CONTRASTS, n), rng.choice([-1, 1], n)])
        states = np.empty((SESSION_TRIALS, n // SESSION_TRIALS), int)
        states[0] = rng.integers(len(self.weights), size=states.shape[1])
        bounds = self.transitions.cumsum(axis=1)[:, :-1]
        for t, draws in enumerate(rng.random((*states[1:].shape, 1)), 1):
            states[t] = (draws > bounds[states[t - 1]]).sum(axis=1)
        steps = np.random.default_rng(self.path_seed).normal(0, self.drift, X.shape)
        path = steps.cumsum(axis=0) / [1, np.std(CONTRASTS), 1]
        logits = np.sum(X * (self.weights[states.T.ravel()] + path - path.mean(axis=0)), axis=1)
        y = rng.random(n) < self.lapse[0] + (1 - sum(self.lapse)) * expit(logits)
        return X, y.astype(float), np.arange(n) // SESSION_TRIALS


def sticky(n_states: int, stay: float) -> np.ndarray:
    return np.where(np.eye(n_states), stay, (1 - stay) / (n_states - 1))
