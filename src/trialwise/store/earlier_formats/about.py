"""What an earlier run analysed, from its `run.json` and its JSON."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from trialwise.labels import cell_text
from trialwise.models.info import ModelInfo
from trialwise.models.registry import info_named
from trialwise.results.result import About
from trialwise.results.unit import Status, Unit
from trialwise.store.saved import SavedRun
from trialwise.text import Json
from trialwise.words.notes import unit_notes


def about_of(
    saved: SavedRun,
    units: Sequence[Unit],
    printed: Json | None = None,
    predictions: pd.DataFrame | None = None,
) -> About:
    run = saved.run
    settings = run["settings"]
    models = [
        replace(info_named(name) or ModelInfo(name), methods=run["methods"][name]) for name in run["models"]
    ]
    about = About(
        outcome="licking",
        name=run["name"],
        simulated=run["simulated"],
        version=run["package_version"],
        models=tuple(models),
        terms=tuple(run["terms"]),
        uses_history=any("prev(" in term for term in run["terms"]),
        has_animals=saved.has("population.csv"),
        by=tuple(settings["by"]),
        trend=tuple(settings.get("trend") or ()),
        seed=settings.get("seed", 0),
        settings=settings,
    )
    if printed is None or predictions is None:
        return about

    outcome = printed["outcome"]
    positive_seen = None
    if run["command"] == "fit" and outcome in predictions:
        positive_seen = cell_text(predictions[outcome][predictions["observed"] == 1].iloc[0])
    of_units = unit_notes([unit for unit in units if unit.status is Status.OK], named=about.has_animals)
    return replace(
        about,
        outcome=outcome,
        positive=settings["positive"],
        positive_seen=positive_seen,
        negative=settings["negative"],
        ordered=bool(settings["ordered"]),
        notes=tuple(note for note in printed.get("notes", ()) if note not in of_units),
    )
