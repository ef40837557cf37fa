"""Format 1 kept no record of a fitted table. Make as much of one as its files hold."""

import pandas as pd

from trialwise.analysis.record import UnitRecord
from trialwise.analysis.words.fits import entries_of
from trialwise.store.results import TableResults

_SPLIT = "prediction"  # So that each model's column keeps its name.


def record_of(results: TableResults) -> UnitRecord:
    """Where each group was fitted apart, it has their predictions but no weights."""
    entries, table, weights = entries_of(results.result), results.predictions, results.weights
    row = {
        f"{model}_{key}": found.get(key)
        for model, found in entries.items()
        for key in ("auc_in_sample", "auc", "auc_low", "auc_high")
    }
    trials = table[["observed", *(f"{model}_{_SPLIT}" for model in entries)]]
    trials, tables = trials.assign(**{f"fold_{_SPLIT}": table["fold"]}), {}
    if weights is not None and "group" not in weights:
        trials = pd.concat([trials, results.trial_weights], axis=1)
        for model, own in weights.groupby("model"):
            tables[model] = {"weights": own.dropna(axis=1, how="all").to_dict("list")}
    return UnitRecord(results.run["name"], row, tables, {"splits": [_SPLIT], "scale": {}}, lambda: trials)
