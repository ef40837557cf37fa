"""The jobs that scaling.py gives a process each.

workloads.py fit|validate MODEL ROWS COLUMNS    prints the warm time in seconds
workloads.py animals COUNT FILE                 writes a table of choices
"""

import sys
from functools import partial

import numpy as np
from harness import timed

import trialwise as tw

SESSION = 500


def simulated(model: str, n_rows: int, width: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Outcomes of the kind that the model looks for."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, width))
    X[:, 0] = 1
    if model == "switching":
        weights = rng.normal(0, 1.5, (3, width))
        states = np.cumsum((rng.random(n_rows) < 0.02) * rng.integers(1, 3, n_rows)) % 3
        logits = sum(x * w[states] for x, w in zip(X.T, weights.T, strict=True))
    elif model == "lapse":
        logits = np.where(rng.random(n_rows) < 0.1, 0, X @ rng.normal(size=width))
    else:  # Weights wander about as far whatever the length, so that a longer table is not also a harder one.
        logits = sum(x * rng.normal(0, n_rows**-0.5, n_rows).cumsum() for x in X.T)
    return X, rng.logistic(logits) > 0


def fit(model: object, X: np.ndarray, y: np.ndarray) -> None:
    found = model.fit(X, y)
    if not (found.converged and np.isfinite(found.weight_sd).all()):
        raise SystemExit(f"{model} did not converge.")


def validate(model: object, X: np.ndarray, y: np.ndarray) -> None:
    fit(model, X, y)
    tw.cross_validate(model, X, y, tw.Blocks(5))


def print_time(job: str, name: str, n_rows: str, width: str) -> None:
    """The best of three runs, or one run if that is long."""
    run = partial({"fit": fit, "validate": validate}[job], getattr(tw, f"{name.capitalize()}Model")())
    run(*simulated(name, min(int(n_rows), 10**4), int(width)))
    call = partial(run, *simulated(name, int(n_rows), int(width)))
    first = timed(call).seconds
    print(first if first > 3 else min(first, timed(call).seconds, timed(call).seconds))


def write_animals(count: str, path: str, n_rows: int = 30_000) -> None:
    import pandas as pd

    def animal(seed: int) -> pd.DataFrame:
        X, y = simulated("dynamic", n_rows, 5, seed)
        labels = {"animal": f"m{seed}", "session": np.arange(n_rows) // SESSION}
        return pd.DataFrame(X[:, 1:], columns=list("abcd")).assign(y=y.astype(int), **labels)

    pd.concat(map(animal, range(int(count))), ignore_index=True).to_parquet(path)


if __name__ == "__main__":
    if sys.argv[1] == "animals":
        write_animals(*sys.argv[2:])
    else:
        print_time(*sys.argv[1:])
