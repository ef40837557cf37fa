"""A study's units and animals, and the tables that list them."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd

from trialwise.analysis.measures import models_in, weights_in
from trialwise.analysis.population import Cohort
from trialwise.analysis.words.licking import leading_strategy
from trialwise.analysis.words.study import Row
from trialwise.analysis.words.text import Cell, Table, estimate, is_missing, joined, number
from trialwise.errors import counted
from trialwise.labels import cell_text
from trialwise.models.registry import BASELINE
from trialwise.options import worded
from trialwise.report.page import Section
from trialwise.store.results import Results

# The folders of a quoted absolute path, as in the operating system's messages. A report gets emailed.
_FOLDERS = re.compile(r"""(['"])(?:/|[A-Za-z]:[/\\]|\\\\)(?:(?!\1).)*[/\\]""")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z'])")
_MOST_WEIGHTS = 24
_SHORT = 10  # Rows. A longer table sorts and scrolls.
_OF_TABLES = {"n_scored": ("Trials", ",.0f"), "n_sessions": ("Sessions", ",.0f")}
_OF_LICKING = {
    "n_bouts": ("Bouts", ",.0f"),
    "d_prime": ("d'", ".2f"),
    "fraction_engaged": ("Engaged", ".0%"),
    "strategy_index": ("Strategy index", "+.2f"),
}


class Roster:
    """A study's summary, with the names that its task gives to things."""

    def __init__(self, results: Results) -> None:
        summary, settings, together = results.summary, results.settings, results.population
        self.results, self.rows, self.licking = results, summary.to_dict("records"), "design" in summary
        self.analysed = [row for row in self.rows if row["status"] == "ok"]
        self.designs = [cohort for cohort in together.cohorts if cohort.by is None] if together else []
        self.key, self.animal = ("session", "mouse") if self.licking else ("unit", "group")
        self.animal_noun = "Mouse" if self.licking else "Animal"
        # Where each unit is a whole animal, the animal needs no view of its own.
        self.divided = self.licking or any(row["unit"] != row["group"] for row in self.rows)
        self.kind = "session" if self.licking else "part" if self.divided else "animal"
        labels = ["session_type", *settings["by"], *(settings.get("trend") or ())]
        self.labels = [
            name
            for name in dict.fromkeys(labels + ["design"] * (len(self.designs) > 1))
            if name in summary and name not in (self.key, self.animal) and summary[name].notna().any()
        ]

    def animals(self) -> Iterator[tuple[str, Cohort, pd.DataFrame]]:
        """Each animal that has units of its own, with those of each design."""
        for cohort in self.designs if self.divided else ():
            for name, units in cohort.units.groupby(self.animal, sort=False):
                yield cell_text(name), cohort, units

    def labels_of(self, rows: Sequence[Row], animal: bool = True) -> str:
        names = [*[self.animal] * (animal and self.divided), *self.labels]
        found = (cell_text(row[name]) for name in names for row in rows)
        return ", ".join(dict.fromkeys(filter(None, found)))


def roster_section(roster: Roster) -> Section:
    """A table's notes are with its answer, so only licking sessions' are listed here."""
    title, several = roster.kind.capitalize(), len(roster.analysed) > 1
    lost = [row for row in roster.rows if row["status"] != "ok"]
    reasons = [[Cell(row[roster.key], row["status"]), Cell(remarks(row))] for row in lost]
    noted: dict[str, list[str]] = {}
    for row in roster.analysed if roster.licking and several else ():
        for note in filter(None, _SENTENCE_END.split(remarks(row))):
            noted.setdefault(note, []).append(row[roster.key])
    notes = [[Cell(joined(names, 3), opens=len(names) == 1), Cell(note)] for note, names in noted.items()]
    tables = [
        Table("Not analysed.", [title, "Why"], reasons, len(reasons) > _SHORT),
        *([unit_table(roster, roster.analysed)] if several else []),
        *([] if roster.licking else [_weight_table(roster)]),
        Table("Notes on the data and the fits.", [title, "Note"], notes, len(notes) > _SHORT),
    ]
    return Section(f"{title}s", tables=[table for table in tables if table.rows], kind=roster.kind)


def unit_table(roster: Roster, rows: Sequence[Row], numbered: bool = False) -> Table:
    models, numbers = models_in(rows[0]), _OF_LICKING if roster.licking else _OF_TABLES
    animals = roster.divided and not numbered and any(not is_missing(row[roster.animal]) for row in rows)
    verdicts = len(models) > 1 and "best_model" in rows[0]
    body = [
        [
            Cell(row[roster.key], f"number {place}" * numbered, opens=True),
            *[Cell(cell_text(row[roster.animal]), opens=not is_missing(row[roster.animal]))] * animals,
            *(Cell(cell_text(row[name])) for name in roster.labels),
            *(estimate(row[f"{model}_auc"]) for model in models),
            *[Cell(cell_text(row.get("best_model")))] * verdicts,
            *(estimate(row[name], form=form) for name, (_, form) in numbers.items()),
            *([Cell(leading_strategy(row))] if roster.licking else []),
        ]
        for place, row in enumerate(rows, 1)
    ]
    head = [
        roster.kind.capitalize(),
        *[roster.animal_noun] * animals,
        *("Type" if name == "session_type" else name for name in roster.labels),
        *(f"{model} AUC" for model in models),
        *["Best model"] * verdicts,
        *(title for title, _ in numbers.values()),
        *["Leads"] * roster.licking,
    ]
    caption = f"Each {roster.kind}, with its held-out AUCs. A name opens its own scores and figures."
    caption += " d' sets hits against false alarms; Engaged is a share of images." * roster.licking
    return Table(caption, head, body, sortable=True)


def remarks(row: Row) -> str:
    text = " ".join(row[key] for key in ("message", "notes") if not is_missing(row.get(key)))
    return _FOLDERS.sub(r"\1", worded(text))


def counts(row: Row) -> str:
    if "design" not in row:
        sessions = f" in {counted(int(row['n_sessions']), 'session')}" * bool(row["n_sessions"] > 1)
        return f"{counted(int(row['n_scored']), 'trial')}{sessions}, {row['positive_rate']:.1%} positive."
    hits, false_alarms = (number(row[name], ".1%") for name in ("hit_rate", "false_alarm_rate"))
    return (
        f"{row['n_images']:,.0f} images, {row['n_scored']:,.0f} scored, {row['n_bouts']:,.0f} bouts. "
        f"Hit rate {hits}, false-alarm rate {false_alarms}."
    )


def _weight_table(roster: Roster) -> Table:
    every = weights_in(roster.analysed[0])
    shown = dict(list(every.items())[:_MOST_WEIGHTS])
    rows = [
        [Cell(row[roster.key], opens=True), *(estimate(row[name], form="+#.3g") for name in shown.values())]
        for row in roster.analysed
    ]
    which = f" These are the first {len(shown)} of {len(every):,}." * (len(shown) < len(every))
    caption = f"Each {roster.kind}'s weights in the {BASELINE} model.{which}"
    return Table(caption, [roster.kind.capitalize(), *shown], rows, sortable=True)
