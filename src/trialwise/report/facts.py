"""What was analysed and what was left out, for the top of the page and for the methods."""

from collections import Counter

from trialwise.analysis.words.text import is_missing, joined
from trialwise.errors import counted
from trialwise.labels import cell_text
from trialwise.report.roster import Roster, counts, remarks
from trialwise.store.results import TableResults

_MOST_REASONS = 6


def table_facts(results: TableResults) -> list[str]:
    result, settings, table = results.result, results.settings, results.predictions
    positive, outcome, n = settings["positive"], result["outcome"], result["n"]
    if positive is None and results.run["command"] == "fit" and outcome in table:
        positive = cell_text(table[outcome][table["observed"] == 1].iloc[0])
    label = f"for {outcome}" if positive is None else f"({outcome} = {positive})"
    facts = [f"Of {counted(n, 'row')} used, {result['positives']:,} were positive {label}."]
    if settings["negative"] is not None:
        facts.append(f"Only {settings['negative']} counted as negative.")
    dropped = [note for note in result.get("notes", ()) if note.startswith("Left out")]
    if blank := result.get("rows_left_out", 0):
        facts.append(f"Left out for a blank score: {counted(blank, 'row')}.")
    total = results.run.get("n_rows", len(table) + blank)
    if (unused := total - n - blank) and (dropped or result.get("left_out")):
        return [*facts, *dropped, f"In all, {unused:,} of {counted(total, 'row')} went unused."]
    return facts + [f"Left out for want of an outcome: {counted(unused, 'row')}."] * bool(unused)


def study_facts(roster: Roster) -> list[str]:
    rows = roster.analysed
    if roster.licking and len(roster.rows) == len(rows) == 1:
        labels = roster.labels_of(rows)
        return [f"One session was analysed{f' ({labels})' * bool(labels)}: {counts(rows[0])}"]
    size, animals = counted(len(rows), roster.kind), [row[roster.animal] for row in rows]
    if len(rows) == 1:
        size += f" ({rows[0][roster.key]})"
    elif roster.divided and animals and not any(map(is_missing, animals)):
        size += f" from {counted(len(set(animals)), roster.animal_noun.lower()).replace('mouses', 'mice')}"
    if roster.licking and rows:
        size += f", with {sum(int(row['n_scored']) for row in rows):,} scored images,"
    elif roster.results.settings.get("session") and not roster.divided:
        size += f", with {counted(sum(int(row['n_sessions']) for row in rows), 'session')},"
    facts = [f"{size} {'was' if len(rows) == 1 else 'were'} analysed."]
    if roster.divided and not roster.licking:
        facts.append(f"A part is one animal's trials at one value of {joined(roster.labels)}.")
    for status in ("skipped", "failed"):
        if names := [row[roster.key] for row in roster.rows if row["status"] == status]:
            which = f"{counted(len(names), roster.kind)} ({joined(names, 3)})"
            facts.append(f"{status.capitalize()}, and left out: {which}.")
    if len(designs := {row.get("design") for row in rows}) > 1:
        facts.append(f"There are {len(designs)} designs, whose results are never mixed.")
    return facts


def exclusions(roster: Roster) -> list[str]:
    """The commonest reasons, without the advice that follows each."""
    reasons = Counter(
        remarks(row).partition(". ")[0].rstrip(".") for row in roster.rows if row["status"] != "ok"
    )
    listed = [f"{reason} ({n:,})" for reason, n in reasons.most_common(_MOST_REASONS)]
    listed += ["and others"] * (len(reasons) > _MOST_REASONS)
    return [f"The reasons were: {'; '.join(listed)}."] if listed else []
