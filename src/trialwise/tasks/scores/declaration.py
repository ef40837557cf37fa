"""What a table of scores calls things, and its methods."""

from dataclasses import dataclass

from trialwise.errors import listing
from trialwise.results.result import Result
from trialwise.results.task import Task
from trialwise.tasks.scores.settings import ScoreSettings
from trialwise.text import Methods
from trialwise.words import methods as shared
from trialwise.words import works


@dataclass(frozen=True, kw_only=True)
class ScoresTask(Task):
    def page_title(self, result: Result) -> str:
        return f"Scores for {result.about.outcome} in {result.about.name}"

    def write_methods(self, result: Result, methods: Methods) -> bool:
        judged = result.judged
        assert judged is not None
        methods.new_paragraph()
        scores = listing(judged.names, shared.MOST_NAMES)
        methods.say(f"The scores in {scores} were judged against {result.about.outcome!r}.")
        lower = [score.name for score in judged.scores if score.lower]
        if lower:
            methods.say(
                f"A lower value of {listing(lower, shared.MOST_NAMES)} counted as more likely positive."
            )
        methods.say(shared.AUC, _dependence(ScoreSettings.from_dict(result.about.settings)))
        shared.write_auc_intervals(judged, methods)
        if judged.pairs:
            methods.say(
                "Scores were compared on the same rows, with p-values adjusted for their number "
                f"({methods.cite(works.HOLM)})."
            )
        if judged.subgroup_contrasts:
            methods.say(
                "Subgroups were compared by unpaired tests of their AUCs, adjusted for their number "
                f"({methods.cite(works.HOLM)})."
            )
        methods.say(
            "Whether the scores were made without sight of these outcomes cannot be told from the table."
        )
        shared.write_decisions(judged, methods)
        return True


def _dependence(settings: ScoreSettings) -> str:
    if settings.group is not None:
        return f"Rows that share a value of {settings.group!r} were taken as related."
    if settings.ordered is None:
        return "Neighbouring rows were checked for dependence."
    return "Rows were taken to be in time order." if settings.ordered else ""


SCORES = ScoresTask(name="scores", unit_noun="table", unit_column="unit", trial_noun="row")
