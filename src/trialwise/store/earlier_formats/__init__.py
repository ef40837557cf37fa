"""Formats 1 and 2 stored only exports, in which meaning lay in names. Read those as today's findings."""

from trialwise.store.codec import Findings
from trialwise.store.earlier_formats.about import about_of
from trialwise.store.earlier_formats.judged import judged_of
from trialwise.store.earlier_formats.units import table_units, units_with_records
from trialwise.store.saved import RESULT, SavedRun
from trialwise.tasks.licking.declaration import LICKING
from trialwise.tasks.scores.declaration import SCORES
from trialwise.tasks.table.declaration import TABLE


def findings_of(saved: SavedRun) -> Findings:
    if saved.run["command"] == "analyze":
        units = units_with_records(saved, LICKING)
        return Findings(LICKING, about_of(saved, units), units, None)
    printed = saved.json(RESULT)
    predictions = saved.table("predictions")
    judged = judged_of(saved, printed, predictions)
    if saved.run["command"] == "score":
        return Findings(SCORES, about_of(saved, (), printed, predictions), (), judged)
    units = table_units(saved, printed, judged)
    return Findings(TABLE, about_of(saved, units, printed, predictions), units, judged)
