"""Finish a run: the result itself, and its exports."""

import json
from collections.abc import Mapping
from typing import Any

from trialwise.exports.estimates import TEXT_COLUMNS, estimate_frame
from trialwise.exports.parameters import parameter_frames
from trialwise.exports.population import contrast_frame, population_frame, trend_frame
from trialwise.exports.summary import Summary
from trialwise.results.result import DESIGN_LABEL, Result
from trialwise.store.codec import Findings, compact, to_json
from trialwise.store.folder import Folder
from trialwise.store.formats import json_text
from trialwise.store.saved import FINDINGS, MATCHED, SavedRun
from trialwise.store.units import UnitStore

EVERY_RUN_WRITES = (FINDINGS, "estimates.csv")
POPULATION_FILES = ("summary.csv", "population.csv")
_SUMMARY_TEXT = (DESIGN_LABEL, "status", "message", "notes", "best_model")


def save_result(
    folder: Folder, result: Result, store: UnitStore | None = None, settings: Mapping[str, Any] | None = None
) -> SavedRun:
    """Finish a run with a result's files, and whatever was staged before. `settings` add to the task's."""
    folder.stage({FINDINGS: compact(to_json(Findings.of(result)))})
    folder.stage_table("estimates", estimate_frame(result), TEXT_COLUMNS)
    if result.claims is not None:
        _stage_population(folder, result)
    if result.analysed:
        for name, table in parameter_frames(result).items():
            folder.stage_table(name, table)
    matched = {unit.name: unit.matched for unit in result.analysed if unit.matched}
    if matched:
        folder.stage({MATCHED: json_text(matched).encode()})

    about = result.about
    details = {
        "task": result.task.name,
        "settings": {**about.settings, **(settings or {})},
        "name": about.name,
        "simulated": about.simulated,
        "terms": about.terms,
        "models": result.model_names,
        "methods": {model.name: model.methods for model in about.models},
    }
    if store is not None:
        details[store.files.folder] = {unit.name: store.tables[unit.name] for unit in result.analysed}
    folder.finish(details)
    return SavedRun(folder.path, json.loads(json_text(folder.run)))


def _stage_population(folder: Folder, result: Result) -> None:
    assert result.claims is not None
    task = result.task
    summary = Summary(result)
    text = (task.unit_column, task.animal_column, *task.usual_labels, *_SUMMARY_TEXT)
    folder.stage_table("summary", summary.to_frame(), text)
    folder.stage_table("population", population_frame(result.claims, summary))
    if result.claims.contrasts:
        folder.stage_table("contrasts", contrast_frame(result.claims, summary))
    if result.claims.trends:
        folder.stage_table("trends", trend_frame(result.claims, summary))
