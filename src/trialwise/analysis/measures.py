"""Find the models, splits and measures of a summary from its columns' names."""

from collections.abc import Collection, Iterable

import pandas as pd

from trialwise.models.registry import BASELINE
from trialwise.tasks.licking.design import STRATEGIES

SPLIT_TITLES = {
    "blocks": "held-out blocks",
    "random": "random folds",
    "forecast": "forecasts",
    "sessions": "held-out sessions",
    "groups": "held-out groups",
    "holdout": "a random holdout",
}
_IN_SAMPLE = "_auc_in_sample"
_PERFORMANCE = (
    "strategy_index",
    "hit_rate",
    "false_alarm_rate",
    "d_prime",
    "fraction_engaged",
    "positive_rate",
)
_LABELS = ("session", "mouse", "unit", "group")


def models_in(columns: Iterable[str]) -> list[str]:
    return [name.removesuffix(_IN_SAMPLE) for name in columns if name.endswith(_IN_SAMPLE)]


def verdict_suffix(columns: Collection[str]) -> str:
    """That of the bits which models are compared by."""
    return "_forecast" if f"{BASELINE}_bits_forecast" in columns else ""


def weight_prefix(columns: Collection[str]) -> str:
    """That of the weights which claims are made of: the dynamic ones for licking, and else the static."""
    return "weight_" if "strategy_index" in columns else f"{BASELINE}_weight_"


def weights_in(columns: Collection[str]) -> dict[str, str]:
    """Each of those measures, by its predictor's name."""
    prefix = weight_prefix(columns)
    found = {name.removeprefix(prefix): name for name in columns if name.startswith(prefix)}
    return {
        name: found[name]
        for name in sorted(found, key=lambda name: prefix == "weight_" and name not in STRATEGIES)
    }


def main_measures(columns: Collection[str]) -> list[str]:
    """Those that the answer speaks of, and that p-values are first adjusted over."""
    others = (*_PERFORMANCE, f"{BASELINE}_auc")
    return [*weights_in(columns).values(), *(name for name in others if name in columns)]


def measures_in(summary: pd.DataFrame, labels: Collection[str]) -> list[str]:
    """Every column of numbers, but for limits, p-values, sizes and evidence."""

    def is_measure(name: str) -> bool:
        stem, _, end = name.rpartition("_")
        if "weight_" in name or name.startswith("sigma_"):
            return True
        companion = end in ("low", "high", "p", "pooled") and stem in summary and f"{stem}_low" in summary
        size = name.startswith("n_") and name != "n_rewards"
        return not (companion or size or name.endswith("log_evidence"))

    numeric = summary.select_dtypes("number").columns
    return [name for name in numeric if name not in (*_LABELS, *labels) and is_measure(str(name))]
