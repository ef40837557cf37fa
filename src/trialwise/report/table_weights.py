"""The weights in the report of `fit`."""

import numpy as np
import pandas as pd

from trialwise.analysis.encoding import INTERCEPT
from trialwise.errors import counted
from trialwise.plot.fits import SDS_IN_95, draw_estimates, draw_paths
from trialwise.report.page import Answer, Cell, Section, Table, estimate
from trialwise.report.pictures import Picture, picture
from trialwise.store.results import TableResults

_MOST_ESTIMATES, _MOST_PATHS, _MOST_GROUPS, _MOST_ROWS = 20, 7, 6, 2000
_COLUMNS = {
    "weight": "Weight",
    "sd": "Error (SD)",
    "sigma": "Drift per row",
    "session_sigma": "Drift per session",
}


def leading_predictor(weights: pd.DataFrame) -> Answer:
    """The static weight that lies most errors from 0, which no predictor's unit can change."""
    static = weights[(weights["model"] == "static") & (weights["column"] != INTERCEPT)]
    clear = static[_errors_from_zero(static) > SDS_IN_95]
    question = "Which predictor stands out?"
    if clear.empty:
        return Answer(
            question, "None clearly", ["Every predictor's static weight has 0 inside its 95% interval."]
        )
    if "group" in weights:
        leaders = clear.loc[
            _errors_from_zero(clear).groupby(clear["group"]).idxmax(), "column"
        ].value_counts()
        share = f"{leaders.iloc[0]:,} of {counted(weights['group'].nunique(), 'group')}"
        return Answer(
            question, leaders.index[0], [f"Its static weight is the clearest, for its error, in {share}."]
        )
    best = clear.loc[_errors_from_zero(clear).idxmax()]
    sentences = [
        f"Its static weight is {best['weight']:+.3g} (error {best['sd']:.2g}), so a positive outcome gets "
        f"{'more' if best['weight'] > 0 else 'less'} likely with it."
    ]
    if len(static) > 1:
        sentences.append(
            f"It is the clearest for its error. The 95% interval excludes 0 for {len(clear):,} of "
            f"{len(static):,} weights, with no allowance for their number or for related rows."
        )
    return Answer(question, best["column"], sentences)


def weights_section(results: TableResults, weights: pd.DataFrame) -> Section:
    trials, notes = results.trial_weights, []
    if "group" not in weights:
        pictures = _pictures(weights, trials, "", "")
    else:
        labels, pictures = weights["group"].unique(), []
        for number, label in enumerate(labels[:_MOST_GROUPS], 1):
            own = None if trials is None else trials[trials["group"] == label]
            title = f": {results.settings['group']} {label}"
            pictures += _pictures(weights[weights["group"] == label], own, f"_{number}", title)
        if len(labels) > _MOST_GROUPS:
            notes.append(f"The figures show the first {_MOST_GROUPS} of {len(labels):,} groups.")
    return Section("Weights", tables=[_table(weights)], pictures=pictures, notes=notes)


def _errors_from_zero(weights: pd.DataFrame) -> pd.Series:
    return (weights["weight"] / weights["sd"]).abs().fillna(0)


def _pictures(weights: pd.DataFrame, trials: pd.DataFrame | None, suffix: str, title: str) -> list[Picture]:
    static = weights[weights["model"] == "static"]

    def clearest(most: int) -> tuple[pd.DataFrame, str]:
        kept = static.loc[_errors_from_zero(static).nlargest(most).index].sort_index()
        which = f" Of {len(static):,}, these {most} have the largest static weights for their errors."
        return kept, which if len(static) > most else ""

    shown, which = clearest(_MOST_ESTIMATES)
    caption = f"The change in log odds for one unit of each predictor, fitted to all rows.{which}"
    columns = shown["column"].tolist(), shown["weight"].to_numpy(float), shown["sd"].to_numpy(float)
    size = 3.2, 0.4 + 0.25 * len(shown)
    pictures = [
        picture(f"weights{suffix}", f"Static weights{title}", caption, draw_estimates, *columns, size=size)
    ]
    if trials is not None:
        shown, which = clearest(_MOST_PATHS)
        names = shown["column"].tolist()
        paths = (np.asarray(trials[[f"{kind}_{name}" for name in names]], float) for kind in ("weight", "sd"))
        words = f"Drifting weights{title}", f"The dynamic model's weights on each row, with 95% bands.{which}"
        pictures.append(picture(f"weight_paths{suffix}", *words, draw_paths, names, *paths, None, "Trial"))
    return pictures


def _table(weights: pd.DataFrame) -> Table:
    labels = [name for name in ("column", "group") if name in weights]
    labels += ["model"] if weights["model"].nunique() > 1 else []
    numbers = [name for name in _COLUMNS if name in weights]
    rows = [
        [
            *(Cell(row[name]) for name in labels),
            *(Cell("") if pd.isna(row[name]) else estimate(row[name], form=".4g") for name in numbers),
        ]
        for row in weights.head(_MOST_ROWS).to_dict("records")
    ]
    caption = "Weights on the table's own scale."
    if "sigma" in weights:
        caption += " Dynamic weights and their errors are means over rows; a drift is the SD of a step."
    if len(weights) > _MOST_ROWS:
        caption += f" These are the first {_MOST_ROWS:,} of the {len(weights):,} in weights.csv."
    return Table(
        caption, [*map(str.capitalize, labels), *map(_COLUMNS.__getitem__, numbers)], rows, sortable=True
    )
