"""Many licking sessions: find them, analyse each, store the results."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from trialwise.analysis.frames import as_list, as_numbers
from trialwise.analysis.population import population
from trialwise.analysis.record import UnitRecord, parameter_frames
from trialwise.analysis.rows import Row
from trialwise.analysis.session import SUMMARY_COLUMNS, analyze_with
from trialwise.analysis.session_settings import SessionSettings
from trialwise.errors import InputError, PassiveSession, no_such_column
from trialwise.labels import kept_apart
from trialwise.readers.find import SIMULATED, Source, as_roots, find_sessions
from trialwise.readers.metadata import metadata_for
from trialwise.readers.sessions import labels_in, plain_name, read_session
from trialwise.readers.tables import StrPath
from trialwise.store.folder import REPORT, opened
from trialwise.store.formats import json_text
from trialwise.store.results import StudyResults, population_tables, save_run
from trialwise.store.units import SESSIONS, UnitStore
from trialwise.study.runner import Job, Workers, run_units
from trialwise.tasks.licking.design import STRATEGIES

Labels = Mapping[str, Mapping[str, str | None]]

STUDY_FILES = ("summary.csv", "population.csv")
_REPLACEABLE = ("mouse", "session_type")  # Metadata overrules what a session's file says of these.
_USUAL_IMAGES = 5000
_LARGEST_HASHED = 32_000_000  # NWB files run to gigabytes, so beyond this, size and time stand for content.


def analyze_study(
    paths: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    metadata: StrPath | None = None,
    by: str | Iterable[str] | None = None,
    trend: str | Iterable[str] | None = None,
    case: str | None = None,
    open_loop: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    report: bool = True,
    progress: Callable[[int, int], object] | None = None,
    **settings: Any,
) -> StudyResults:
    """Analyse every session below the paths, and write the results. A rerun skips what is finished.

    A session that cannot be analysed gets a `failed` row with the reason, and the rest go on.

    Parameters
    ----------
    paths
        Session folders, NWB files, one-table sessions, or folders to search for them.
    out
        The results folder.
    metadata
        A table with `session`, `mouse` and any other columns. By default the study's own `metadata.csv`.
    by
        Labels, such as a column of the metadata, whose values to summarise and contrast over mice.
    trend
        Columns of numbers in the metadata, on which to give each measure's slope.
    case
        As for `read_table`, for the metadata.
    open_loop
        As for `read_session`.
    jobs
        How many processes to use. By default every core.
    executor
        Where to run sessions instead, such as a Dask client's. Its workers need to read the inputs only.
    report
        Whether to write `report.html`.
    progress
        Called with the number of sessions done and their total.
    **settings
        As for `analyze`.

    Examples
    --------
    >>> import tempfile, trialwise as tw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     study = tw.write_study(f"{folder}/study", n_mice=2, n_sessions=1, seed=0)
    ...     tw.analyze_study(study, f"{folder}/out", report=False).summary["mouse"].tolist()
    ['m001', 'm002']
    """
    chosen, workers = SessionSettings.of(settings), Workers(jobs, executor, progress)
    path, roots = Path(out).absolute(), as_roots(paths)
    if metadata is not None:  # The shell's `study/*` may name it too.
        roots = [root for root in roots if os.path.realpath(root) != os.path.realpath(metadata)]
    sources = find_sessions(roots, skip=path)
    labels = metadata_for(sources, roots, metadata, case, [*map(str, as_list(by))])
    theirs = list(labels[sources[0].name])
    by = [_column_named(name, [*theirs, "session", *_REPLACEABLE, "design"]) for name in as_list(by)]
    trend = [_column_named(name, theirs) for name in as_list(trend)]
    for name in trend:
        as_numbers(pd.Series([row[name] for row in labels.values()], name=name), "trend=")

    recipe = json_text([chosen.to_dict(), open_loop]).encode()
    tasks = [
        Job(
            source.name,
            str(source.path),
            partial(_content, source, recipe),
            partial(_analyse, source, chosen, open_loop),
            _USUAL_IMAGES * len(chosen.all_models()),
            PassiveSession,
            {"mouse": labels[source.name].get("mouse")},
        )
        for source in sources
    ]
    with opened(path, "analyze", [*STUDY_FILES, *[REPORT] * report]) as folder:
        store = UnitStore(folder, SESSIONS)
        records, rows = run_units(tasks, chosen.all_models(), workers, store)
        summary, renamed = _summary(sources, rows, labels)
        options: dict[str, Any] = {
            "by": [*map(renamed, by)],
            "trend": [*map(renamed, trend)],
            "open_loop": open_loop,
        }
        options = chosen.to_dict() | options
        together = population(summary, options["by"], chosen.seed, trend=options["trend"])
        results: StudyResults = save_run(
            folder,
            population_tables(summary, together)
            | parameter_frames(records, lambda record: {"session": record.name}),
            models=chosen.all_models(),
            settings=options,
            name=plain_name(Path(os.path.commonpath(roots))),
            simulated=all(os.path.lexists(source.path.parent / SIMULATED) for source in sources),
            terms=[*STRATEGIES, *chosen.predictors],
            sessions={record.name: store.tables[record.name] for record in records},
        )
        vars(results).update(
            summary=results.summary, population=together
        )  # Spares a second permutation test.
        if report:
            from trialwise.report.build import write_report

            write_report(results)
    return results


def _analyse(source: Source, settings: SessionSettings, open_loop: bool) -> UnitRecord:
    session = replace(read_session(source.path, open_loop=open_loop), name=source.name)
    return analyze_with(session, settings).unit()


def _content(source: Source, recipe: bytes) -> Iterator[bytes]:
    """It changes with the input or the settings, but not when a study is moved."""
    yield recipe
    for path in source.files:
        try:
            status = path.stat()
            yield os.fsencode(f"{path.name} {status.st_size}\n")
            yield str(status.st_mtime_ns).encode() if status.st_size > _LARGEST_HASHED else path.read_bytes()
        except OSError:
            yield b"unreadable"  # Reading the session will say why.


def _column_named(name: object, columns: list[str]) -> str:
    wanted = str(name).strip()
    for text in (wanted, wanted.removeprefix("metadata_")):
        for column in sorted(columns, key=lambda column: column != text):
            if column.casefold() == text.casefold():
                return column
    raise InputError(f"Cannot group by that. {no_such_column(wanted, dict.fromkeys(columns))}")


def _summary(
    sources: list[Source], rows: Mapping[str, Row], labels: Labels
) -> tuple[pd.DataFrame, Callable[[str], str]]:
    """A row a session; and the name there of a metadata column, which may not be one of the summary's own."""
    ours = dict.fromkeys([*SUMMARY_COLUMNS, *(key for row in rows.values() for key in row)])
    theirs = labels[sources[0].name]
    names = {key: key if key in _REPLACEABLE else kept_apart(key, ours, "metadata_") for key in theirs}
    records = []
    for source in sources:
        row = rows[source.name]
        own = {} if row["status"] == "ok" else labels_in(source.path)
        known = {names[key]: value for key, value in labels[source.name].items() if value is not None}
        records.append(own | row | known | {"session": source.name})
    columns = list(dict.fromkeys([*ours, *names.values()]))
    return pd.DataFrame(records, columns=columns), lambda name: names.get(name, name)
