"""The report of `analyze`."""

import re
from collections.abc import Sequence

import pandas as pd

from trialwise.analysis.population import Cohort
from trialwise.analysis.settings import MODELS
from trialwise.analysis.words import is_missing, number, strategy_sentence, with_limits
from trialwise.errors import counted
from trialwise.licking.design import STRATEGIES
from trialwise.plot.style import COLOURS
from trialwise.report.findings import (
    Row,
    auc_table,
    cohort_answers,
    group_label,
    group_table,
    leading_strategy,
    of_cohort,
    of_session,
    session_answers,
    strategy_table,
)
from trialwise.report.methods import study_methods
from trialwise.report.page import Answer, Cell, Page, Section, Table, estimate
from trialwise.report.session_views import WEIGHT_POINTS, session_drawings
from trialwise.report.study_pictures import (
    ROC_CAPTION,
    WEIGHTS_CAPTION,
    cohort_pictures,
    group_pictures,
    session_pictures,
)
from trialwise.store.results import StudyResults

# The folders of a quoted absolute path, as in the operating system's messages. A report gets emailed.
_FOLDERS = re.compile(r"""(['"])(?:/|[A-Za-z]:[/\\]|\\\\)(?:(?!\1).)*[/\\]""")
_MOST_REASONS = 8
_NUMBERS = {
    "Static AUC": ("static_auc", ".3f"),
    "Dynamic AUC": ("dynamic_auc", ".3f"),
    "Strategy index": ("strategy_index", "+.2f"),
    "Bouts": ("n_bouts", ",.0f"),
    "d′": ("d_prime", ".2f"),  # noqa: RUF001
    "Engaged": ("fraction_engaged", ".0%"),
}


def study_page(results: StudyResults) -> Page:
    summary = results.summary
    rows = summary.to_dict("records")
    analysed = [row for row in rows if row["status"] == "ok"]
    designs = [cohort for cohort in results.population.cohorts if cohort.group is None]
    sections = [
        section for cohort in designs for section in _design_sections(results, cohort, len(designs) > 1)
    ]
    if not analysed:
        answer = Answer(
            "What was found?", "No session was analysed", ["The table gives the reason for each."]
        )
        sections.append(Section("The answer", [answer]))
    viewed = analysed if len(analysed) > 1 else []  # A lone session's figures are its view.
    table = _session_table(summary, rows, viewed, results.settings["by"])
    sections.append(Section("Sessions", tables=[table], notes=_reasons(rows) if analysed else []))
    if viewed:
        sections.append(Section("One session", widget="session"))
    if analysed:
        sections.append(Section("Methods", paragraphs=study_methods(results.settings, designs)))

    statuses = summary["status"].replace("ok", "analysed").value_counts()
    subtitle = f"{counted(len(rows), 'session')}: {', '.join(f'{n:,} {s}' for s, n in statuses.items())}."
    if noted := sum(not is_missing(row["notes"]) for row in analysed):
        subtitle += f" The table has notes on {counted(noted, 'session')}."
    if len(designs) > 1:
        subtitle += " They have two designs, whose results are never mixed."
    drawings = session_drawings(results, [row["session"] for row in viewed])
    for row, drawing in zip(viewed, drawings, strict=True):
        drawing["aucs"] = {model: with_limits(*of_session(row)(f"{model}_auc")) for model in MODELS}
    data = {
        "sessions": drawings,
        "colours": COLOURS,
        "strategies": STRATEGIES,
        "roc_caption": f"{ROC_CAPTION} Brackets hold its 95% interval.",
        "weights_caption": f"{WEIGHTS_CAPTION} Drawn at {WEIGHT_POINTS} evenly spaced images.",
    }
    title = f"Licking in session {rows[0]['session']}" if len(rows) == 1 else "Licking across a study"
    return Page(title, subtitle, sections, [_view(row) for row in viewed], data)


def _design_sections(results: StudyResults, cohort: Cohort, mixed: bool) -> list[Section]:
    summary, by = results.summary, results.settings["by"]
    sessions = summary[(summary["status"] == "ok") & (summary["design"] == cohort.design)]
    rows = sessions.to_dict("records")
    suffix, prefix = (f": {cohort.design} design", f"{cohort.design}_") if mixed else ("", "")
    if len(rows) == 1:
        answers, measures, basis = session_answers(rows[0]), of_session(rows[0]), _counts(rows[0])
        pictures, groups = session_pictures(results, rows[0], prefix), []
    else:
        answers, measures = cohort_answers(cohort, rows), of_cohort(cohort)
        basis, pictures = (
            f"Means for {cohort.title.removeprefix('All: ')}.",
            cohort_pictures(sessions, prefix),
        )
        groups = [c for c in results.population.cohorts if c.design == cohort.design and c.group is not None]
    tables = [auc_table(measures), strategy_table(measures)]
    if groups:
        tables.append(group_table(by, groups))
        pictures += group_pictures(sessions, by, [group_label(by, group) for group in groups], prefix)
    return [
        Section(
            f"The answer{suffix}", answers, [basis], tables, notes=_notes(rows[0]) if len(rows) == 1 else []
        ),
        Section(f"Figures{suffix}", pictures=pictures),
    ]


def _session_table(
    summary: pd.DataFrame, rows: Sequence[Row], viewed: Sequence[Row], by: str | None
) -> Table:
    labels = {"mouse": "Mouse", "session_type": "Type"}
    labels = {name: title for name, title in labels.items() if summary[name].notna().any()}
    if summary["design"].nunique() > 1:
        labels["design"] = "Design"
    if by not in (None, "session", *labels):
        labels[str(by)] = str(by)
    numbers = _NUMBERS if (summary["status"] == "ok").any() else {}
    views = {row["session"]: index for index, row in enumerate(viewed)}
    body = []
    for row in sorted(rows, key=lambda row: ["failed", "skipped", "ok"].index(row["status"])):
        ok = row["status"] == "ok"
        body.append(
            [
                Cell(row["session"], view=views.get(row["session"])),
                Cell(row["status"]),
                *(Cell("" if is_missing(row[name]) else str(row[name])) for name in labels),
                *(estimate(row[name], form=form) if ok else Cell("") for name, form in numbers.values()),
                *([Cell(leading_strategy(row) or "none" if ok else "")] if numbers else []),
                Cell("", _remarks(row)),
            ]
        )
    head = ["Session", "Status", *labels.values(), *numbers, *(["Leads"] if numbers else []), "Notes"]
    if not any(row[-1].detail for row in body):
        head, body = head[:-1], [row[:-1] for row in body]
    caption = "Choose a heading to sort" + (", or a session's name to open it." if viewed else ".")
    if numbers:
        caption += (
            " AUCs are under blocks. d′ sets hits against false alarms; "  # noqa: RUF001
            "Engaged is the share of images on which the mouse was licking or earning at a working rate."
        )
    return Table(caption, head, body, sortable=True)


def _reasons(rows: Sequence[Row]) -> list[str]:
    """Why sessions were not analysed, which a wide table would show only after scrolling."""
    lost = sorted((row for row in rows if row["status"] != "ok"), key=lambda row: row["status"])
    lines = [
        f"{row['status'].capitalize()}: {row['session']}. {_remarks(row)}" for row in lost[:_MOST_REASONS]
    ]
    more = len(lost) - len(lines)
    return [*lines, f"The table has the reasons for {more:,} more."] if more else lines


def _view(row: Row) -> Section:
    measures = of_session(row)
    return Section(
        row["session"],
        paragraphs=[f"{_counts(row)} {strategy_sentence(row)}"],
        tables=[auc_table(measures), strategy_table(measures)],
        notes=_notes(row),
    )


def _counts(row: Row) -> str:
    mouse = "" if is_missing(row["mouse"]) else f", mouse {row['mouse']}"
    return (
        f"Session {row['session']}{mouse}: {row['n_images']:,.0f} images, {row['n_scored']:,.0f} scored, "
        f"{row['n_bouts']:,.0f} bouts. Hit rate {number(row['hit_rate'], '.1%')}, "
        f"false-alarm rate {number(row['false_alarm_rate'], '.1%')}."
    )


def _notes(row: Row) -> list[str]:
    return list(filter(None, [_remarks(row)]))


def _remarks(row: Row) -> str:
    return _FOLDERS.sub(r"\1", " ".join(row[key] for key in ("message", "notes") if not is_missing(row[key])))
