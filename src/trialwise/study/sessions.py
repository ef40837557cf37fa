"""Many licking sessions: find them, analyse each, store the results."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from trialwise.analysis.population import completed, with_claims
from trialwise.errors import InputError, PassiveSession, no_such_column
from trialwise.exports.summary import Summary
from trialwise.frames import as_numbers, as_texts
from trialwise.labels import kept_apart
from trialwise.readers.find import Source, are_simulated, as_roots, find_sessions
from trialwise.readers.metadata import metadata_for
from trialwise.readers.sessions import labels_in, plain_name, read_session
from trialwise.readers.tables import StrPath
from trialwise.results.result import DESIGN_LABEL, Result
from trialwise.results.unit import Status, Unit
from trialwise.store.formats import json_text
from trialwise.store.saving import POPULATION_FILES, save_result
from trialwise.store.units import SESSIONS, UnitStore
from trialwise.study.output import add_report, results_folder
from trialwise.study.runner import Job, Workers, as_unit, run_units
from trialwise.tasks.licking.analysis import about_licking, analyse_session
from trialwise.tasks.licking.declaration import LICKING, SESSION_TYPE
from trialwise.tasks.licking.settings import SessionSettings
from trialwise.views.saved import StudyResults

Labels = Mapping[str, str | None]  # What the metadata says of one session.

_MOUSE = LICKING.animal_column
_REPLACEABLE = (_MOUSE, SESSION_TYPE)  # Metadata overrules what a session's file says of these.
_METADATA_PREFIX = "metadata_"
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
    chosen = SessionSettings.of(settings)
    workers = Workers(jobs, executor, progress)
    roots = as_roots(paths)
    if metadata is not None:  # The shell's `study/*` may name it too.
        roots = [root for root in roots if os.path.realpath(root) != os.path.realpath(metadata)]
    sources = find_sessions(roots, skip=Path(out).absolute())
    labels = metadata_for(sources, roots, metadata, case, as_texts(by))
    columns = list(labels[sources[0].name])
    always_there = [LICKING.unit_column, *_REPLACEABLE, DESIGN_LABEL]
    by = [_column_named(name, [*columns, *always_there]) for name in as_texts(by)]
    trend = [_column_named(name, columns) for name in as_texts(trend)]
    for name in trend:
        as_numbers(pd.Series([row[name] for row in labels.values()], name=name), "trend=")

    name = plain_name(Path(os.path.commonpath(roots)))
    about = about_licking(chosen, name, are_simulated(source.path for source in sources))
    with results_folder(out, "analyze", POPULATION_FILES, report) as folder:
        store = UnitStore(folder, SESSIONS)
        outcomes = run_units(_jobs(sources, labels, chosen, open_loop), workers, store)
        units = completed([as_unit(name, outcome) for name, outcome in outcomes.items()], chosen.all_models())

        # The metadata's names must not repeat the summary's own, which are known only now.
        ours = Summary(Result(LICKING, about, units)).columns
        names = {
            name: name if name in _REPLACEABLE else kept_apart(name, ours, _METADATA_PREFIX)
            for name in columns
        }
        units = tuple(
            _labelled(unit, source, {names[name]: value for name, value in labels[source.name].items()})
            for unit, source in zip(units, sources, strict=True)
        )
        about = replace(
            about,
            by=tuple(names.get(name, name) for name in by),
            trend=tuple(names[name] for name in trend),
        )
        result = with_claims(Result(LICKING, about, units))
        saved = save_result(
            folder, result, store, {"by": about.by, "trend": about.trend, "open_loop": open_loop}
        )
        if report:
            add_report(result, folder)
    return StudyResults(saved, result)


def _jobs(
    sources: list[Source], labels: Mapping[str, Labels], settings: SessionSettings, open_loop: bool
) -> list[Job]:
    recipe = json_text([settings.to_dict(), open_loop]).encode()
    work = _USUAL_IMAGES * len(settings.all_models())
    return [
        Job(
            name=source.name,
            source=str(source.path),
            content=partial(_content, source, recipe),
            analyse=partial(_analyse, source, settings, open_loop),
            work=work,
            skips=PassiveSession,
            labels={_MOUSE: labels[source.name].get(_MOUSE)},
        )
        for source in sources
    ]


def _analyse(source: Source, settings: SessionSettings, open_loop: bool) -> Unit:
    session = replace(read_session(source.path, open_loop=open_loop), name=source.name)
    return analyse_session(session, settings).record()


def _content(source: Source, recipe: bytes) -> Iterator[bytes]:
    """Yield what changes with the input or the settings, but not when a study is moved."""
    yield recipe
    for path in source.files:
        try:
            status = path.stat()
            yield os.fsencode(f"{path.name} {status.st_size}\n")
            yield str(status.st_mtime_ns).encode() if status.st_size > _LARGEST_HASHED else path.read_bytes()
        except OSError:
            yield b"unreadable"  # Reading the session will say why.


def _column_named(name: str, columns: list[str]) -> str:
    """Return the column that a user means, in whatever letter case, with or without the summary's prefix."""
    wanted = name.strip()
    for text in (wanted, wanted.removeprefix(_METADATA_PREFIX)):
        if text in columns:
            return text
        for column in columns:
            if column.casefold() == text.casefold():
                return column
    raise InputError(f"Cannot group by that. {no_such_column(wanted, dict.fromkeys(columns))}")


def _labelled(unit: Unit, source: Source, metadata: Labels) -> Unit:
    """Return a session with its labels: the metadata's, or else those of its own file."""
    in_file = {_MOUSE: unit.animal, **unit.labels} if unit.status is Status.OK else labels_in(source.path)
    labels = dict.fromkeys([SESSION_TYPE, *metadata]) | in_file
    labels |= {name: value for name, value in metadata.items() if value is not None}
    animal = labels.pop(_MOUSE, None)
    return replace(unit, animal=animal, labels=labels)
