"""The documented outputs of a few simulated runs, flattened. `pinned_0_1_0.json` holds what 0.1.0 gave."""

import json

import numpy as np
import pandas as pd
from commands import run, run_json, trials

import trialwise as tw


def flattened(value, path=""):
    if isinstance(value, list):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {path: value}
    return {
        key: leaf for name, item in value.items() for key, leaf in flattened(item, f"{path}/{name}").items()
    }


def some_rows(table, rows):
    return json.loads(table.iloc[rows].to_json(orient="index", double_precision=9))


def outputs(folder):
    found = {}
    run("simulate", "-o", folder / "study", "--mice", 3, "--sessions", 1)
    run("analyze", folder / "study", "-o", folder / "analyze", "--no-report")
    study = tw.load_results(folder / "analyze")
    found["summary"] = some_rows(study.summary, [0, 1])
    found["images"] = some_rows(study.images("m001_s01"), [5, 3000])
    population = pd.read_csv(folder / "analyze/population.csv").set_index("measure")
    found["population"] = some_rows(population.loc[["dynamic_auc", "weight_visual", "gain"]], slice(None))

    table = pd.concat([trials(400, seed).assign(rat=f"r{seed}") for seed in range(3)], ignore_index=True)
    table.assign(day=np.arange(1200) // 100).to_csv(folder / "t.csv", index=False)
    fit = "fit", folder / "t.csv", "--outcome", "y", "--predictor", "x", "--predictor", "side", "--no-report"
    runs = {
        "plain": [],
        "holdout": ["--cv", "holdout", "--seed", 74],
        "ordered": ["--ordered"],
        "animals": ["--group", "rat", "--session", "day", "--cv", "blocks"],
    }
    for name, flags in runs.items():
        found[name] = run_json(*fit, *flags, "-o", folder / name)
        saved = tw.load_results(folder / name)
        found[f"{name} predictions"] = some_rows(saved.predictions, [2, 700])
        found[f"{name} weights"] = some_rows(saved.weights, [0, 3])
        if saved.trial_weights is not None:
            found[f"{name} trial_weights"] = some_rows(saved.trial_weights, [700])
    scores = "--score", "static_prediction", "--score", "x"
    found["score"] = run_json("score", folder / "plain/predictions.csv", "--outcome", "observed", *scores)
    return flattened(found)
