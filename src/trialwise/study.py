"""Many sessions: find them, fan out, store, report."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from trialwise.analysis.session import SUMMARY_COLUMNS, analyze
from trialwise.analysis.settings import Settings
from trialwise.arrays import check_whole
from trialwise.errors import InputError, PassiveSession, no_such_column
from trialwise.fan_out import Outcomes, available_cores, on_cores, on_executor
from trialwise.labels import kept_apart
from trialwise.readers.find import Source, as_roots, find_sessions
from trialwise.readers.metadata import metadata_for
from trialwise.readers.sessions import read_session
from trialwise.readers.tables import StrPath
from trialwise.store.folder import REPORT, claim
from trialwise.store.results import STUDY_FILES, StudyResults, save_study
from trialwise.store.sessions import Row, Slot, find_slots, images_csv, save_session
from trialwise.version import __version__

_REPLACEABLE = ("mouse", "session_type")  # Metadata overrules what a session's file says of these.
_SESSIONS_PER_WORKER = 8  # Starting a worker takes about as long as analysing this many.
_CLUSTER_WINDOW = 512


def analyze_study(
    paths: StrPath | Iterable[StrPath],
    out: StrPath,
    *,
    metadata: StrPath | None = None,
    by: str | None = None,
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
        A column of the summary, for each value of which to give population statistics too.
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
    chosen, folder, roots = Settings(**settings), Path(out).absolute(), as_roots(paths)
    if jobs is not None:
        check_whole(1, jobs=jobs)
    if jobs is not None and executor is not None:
        raise InputError(
            "--jobs is for this machine's cores, so it does not go with a scheduler or executor."
        )
    if metadata is not None:  # The shell's `study/*` may name it too.
        roots = [root for root in roots if os.path.realpath(root) != os.path.realpath(metadata)]
    _refuse_to_hide_sessions(folder, roots)
    sources = find_sessions(roots, skip=folder)
    labels = _renamed(metadata_for(sources, roots, metadata))
    if by is not None:
        by = _column_named(by, ["session", *_REPLACEABLE, "design", *labels[sources[0].name]])
    claim(folder, "analyze", [*STUDY_FILES, REPORT] if report else STUDY_FILES)

    slots = find_slots(folder, sources, chosen)
    rows = {slot.source.name: slot.finished for slot in slots if slot.finished is not None}
    show = progress or (lambda done, total: None)
    show(len(rows), len(slots))
    waiting = deque(slot for slot in slots if slot.finished is None)
    with closing(_run(partial(_analyze_slot, __version__, chosen), waiting, jobs, executor)) as outcomes:
        for slot, outcome in outcomes:
            if isinstance(outcome, BaseException):
                outcome = _unfinished("failed", _worker_fault(outcome))
            row, table = outcome
            if table is not None:
                save_session(folder, slot, row, table)
            rows[slot.source.name] = row
            show(len(rows), len(slots))
    if waiting:
        raise InputError("The executor stopped working. Finished sessions are kept: run again to resume.")

    results = save_study(folder, asdict(chosen) | {"by": by}, _summary(sources, rows, labels), slots)
    if report:
        from trialwise.report.build import write_report

        write_report(results)
    return results


def _analyze_slot(version: str, settings: Settings, slot: Slot) -> tuple[Row, bytes | None]:
    """A session's summary row and per-image table. Only the calling process writes, never a worker."""
    if version != __version__:
        return _unfinished("failed", f"Its worker has trialwise {__version__}. Install {version} there too.")
    try:
        analysis = analyze(replace(read_session(slot.source.path), name=slot.source.name), **asdict(settings))
        return analysis.summary(), images_csv(analysis)
    except PassiveSession as reason:
        return _unfinished("skipped", str(reason))
    except InputError as reason:
        return _unfinished("failed", str(reason))
    except Exception as error:  # One session's surprise must not cost the others.
        return _unfinished("failed", f"Unexpected {type(error).__name__}: {error}")


def _unfinished(status: str, message: str) -> tuple[Row, None]:
    return {"status": status, "message": message.encode(errors="replace").decode()}, None


def _worker_fault(error: BaseException) -> str:
    cause = f"{type(error).__name__}: {error}".splitlines()[0]
    return f"Its worker was lost. Does it have enough memory, and trialwise installed? ({cause})"


def _run(
    work: Callable[[Slot], Any], waiting: deque[Slot], jobs: int | None, executor: Executor | None
) -> Outcomes[Slot]:
    if executor is not None:
        yield from on_executor(executor, work, waiting, _CLUSTER_WINDOW)
        return
    jobs = min(jobs or min(available_cores(), len(waiting) // _SESSIONS_PER_WORKER), len(waiting))
    while waiting:
        slot = waiting.popleft()
        row, table = work(slot)
        yield slot, (row, table)
        if jobs > 1 and table is not None:  # That session compiled the kernels, so workers only load them.
            yield from on_cores(jobs, work, waiting)


def _refuse_to_hide_sessions(folder: Path, roots: list[Path]) -> None:
    """A results folder is never searched, so a folder that holds this study's input must not become one."""
    searched = any(Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(root)) for root in roots)
    if searched and folder.is_dir():
        try:
            inside = find_sessions(folder)
        except InputError:
            return
        raise InputError(
            f"The output folder {folder} holds sessions, such as {inside[0].name!r}. Choose another."
        )


def _renamed(labels: dict[str, dict[str, str | None]]) -> dict[str, dict[str, str | None]]:
    """Keep a metadata column such as `notes` apart from the summary's own."""
    ours = set(SUMMARY_COLUMNS) - set(_REPLACEABLE)
    return {
        name: {kept_apart(key, ours, "metadata_"): value for key, value in row.items()}
        for name, row in labels.items()
    }


def _column_named(name: str, columns: list[str]) -> str:
    for wanted in (name, f"metadata_{name}"):
        for column in sorted(columns, key=lambda column: column != wanted):
            if column.casefold() == wanted.strip().casefold():
                return column
    raise InputError(f"Cannot group by that. {no_such_column(name, dict.fromkeys(columns))}")


def _summary(
    sources: list[Source], rows: dict[str, Row], labels: dict[str, dict[str, str | None]]
) -> pd.DataFrame:
    records = []
    for name in (source.name for source in sources):
        known = {key: value for key, value in labels[name].items() if value is not None}
        records.append(rows[name] | known | {"session": name})
    return pd.DataFrame(records, columns=list(dict.fromkeys([*SUMMARY_COLUMNS, *labels[sources[0].name]])))
