"""Judge a table's scores, and save the results."""

from dataclasses import replace
from typing import Any

from trialwise.readers.tables import StrPath
from trialwise.readers.trials import Origin
from trialwise.store.formats import json_text
from trialwise.store.saved import RESULT
from trialwise.store.saving import save_result
from trialwise.study.output import add_report, reading_settings, results_folder
from trialwise.tasks.scores.analysis import judge_scores
from trialwise.tasks.scores.settings import ScoreSettings
from trialwise.views.scores import TableScores


def score_into(
    out: StrPath, table: Any, labels: Any, settings: ScoreSettings, origin: Origin, report: bool
) -> TableScores:
    """Check the folder, and only then work the scores out."""
    with results_folder(out, "score", [RESULT, "predictions.csv"], report, origin.files) as folder:
        result = judge_scores(table, settings, labels)
        result = replace(result, about=replace(result.about, name=origin.name, simulated=origin.simulated))
        scores = TableScores(result)
        folder.stage({RESULT: json_text(scores.to_dict()).encode()})
        folder.stage_table("predictions", scores.predictions())
        save_result(folder, result, settings=reading_settings(origin))
        if report:
            add_report(result, folder)
    return scores
