"""What the licking task calls things, measures and says."""

from collections.abc import Sequence
from dataclasses import dataclass

from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure
from trialwise.estimates.names import column_name
from trialwise.models.info import BASELINE, DRIFTING
from trialwise.results.population import Subject
from trialwise.results.result import Result
from trialwise.results.task import Task
from trialwise.results.unit import Unit
from trialwise.tasks.licking import quantities as licking
from trialwise.tasks.licking import words
from trialwise.tasks.licking.design import STRATEGIES
from trialwise.tasks.licking.methods import write_licking_methods
from trialwise.text import Answer, Cell, Methods, Table

SESSION_TYPE = "session_type"


def _first_columns() -> list[str]:
    """Return the columns that every summary opens with, even if no session could be analysed."""
    columns = ["session", "mouse", SESSION_TYPE, "design", "status", "message"]
    columns += [
        "n_images",
        "n_scored",
        "n_bouts",
        "n_changes",
        "n_omissions",
        "bout_rate",
        "never_lick_accuracy",
    ]
    columns += ["hit_rate", "false_alarm_rate", "d_prime", "fraction_engaged"]
    columns += ["log_evidence", "static_log_evidence", "strategy_index"]
    columns += [column_name(Measure(q.INDEX, DRIFTING, term=term)) for term in STRATEGIES[1:]]
    columns += [column_name(Measure(q.AUC_IN_SAMPLE, model)) for model in licking.PAPERS_MODELS]
    for split in licking.SPLITS:
        for model in licking.PAPERS_MODELS:
            auc = column_name(Measure(q.AUC, model, split))
            columns += [auc, f"{auc}_low", f"{auc}_high", column_name(Measure(q.AUC_POOLED, model, split))]
    for split in licking.SPLITS:
        gain = column_name(Measure(licking.AUC_GAIN, split=split))
        columns += [gain, f"{gain}_low", f"{gain}_high", f"{gain}_p"]
    for quantity, model in ((q.WEIGHT, DRIFTING), (q.WEIGHT, BASELINE), (q.DRIFT, DRIFTING)):
        columns += [column_name(Measure(quantity, model, term=term)) for term in STRATEGIES]
    return [*columns, "converged", "notes"]


@dataclass(frozen=True, kw_only=True)
class LickingTask(Task):
    def is_summarised(self, measure: Measure) -> bool:
        """The summary also has the paper's own measures: its models' evidence and the strategy indices."""
        if measure.quantity == q.LOG_EVIDENCE:
            return measure.model in licking.PAPERS_MODELS
        if measure.quantity == q.INDEX:
            return measure.model == DRIFTING
        return measure.quantity.summarised

    def summary_columns(self, ours: list[str], labels: list[str]) -> list[str]:
        """Every session has the same splits, so no column names them."""
        return list(
            dict.fromkeys([*_first_columns(), *(column for column in ours if column != "cv"), *labels])
        )

    def page_title(self, result: Result) -> str:
        if len(result.units) == 1:
            return f"Licking in session {result.units[0].name}"
        return f"Licking in {result.about.name}"

    def unit_heading(self, unit: Unit) -> str:
        return f"Session {unit.name}: {words.size(unit)} ({unit.design} design)."

    def unit_counts(self, unit: Unit) -> str:
        return f"{words.size(unit)}. {words.rates_sentence(unit)}"

    def unit_columns(self, units: Sequence[Unit]) -> list[tuple[str, list[Cell]]]:
        return [("Leads", [Cell(words.leading_strategy(unit)) for unit in units])]

    def answers(self, subject: Subject) -> list[Answer]:
        return [words.which_strategy(subject)]

    def closing_lines(self, subject: Subject, brief: bool = False) -> list[str]:
        lines = words.strategy_sentences(subject)
        return lines if brief else [words.bout_rate_sentence(subject), *lines]

    def score_tables(self, subject: Subject) -> list[Table]:
        return [words.split_table(subject)]

    def weight_table(self, subject: Subject, explained: bool) -> Table:
        return words.strategy_table(subject, explained)

    def write_methods(self, result: Result, methods: Methods) -> bool:
        if result.analysed:
            write_licking_methods(result, methods)
        return True


LICKING = LickingTask(
    name="licking",
    unit_noun="session",
    unit_column="session",
    animal_noun="mouse",
    animals_noun="mice",
    animal_column="mouse",
    trial_noun="image",
    usual_labels={SESSION_TYPE: "Type"},
    measures=licking.EVERY_QUANTITY,
    listed=(licking.N_BOUTS, licking.D_PRIME, licking.FRACTION_ENGAGED, licking.STRATEGY_INDEX),
    listed_note="d' sets hits against false alarms; Engaged is a share of images.",
    followed=(licking.STRATEGY_INDEX, licking.FRACTION_ENGAGED),
    consistent_within_animals=licking.STRATEGY_INDEX,
    weights_model=DRIFTING,
    weights_title="Strategies",
    absent_weight="never occurs",
    figures=(
        "auc_across_sessions",
        "bout_rate",
        "mean_weights",
        "session_weights",
        "visual_against_timing",
        "index_by_mouse",
        "engagement",
        "engagement_against_strategy",
    ),
)
