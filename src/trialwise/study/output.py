"""What every run does with its folder: claim it before any work, and write the report last."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trialwise.errors import InputError
from trialwise.readers.tables import StrPath
from trialwise.readers.trials import Origin
from trialwise.results.result import Result
from trialwise.store.folder import REPORT, Folder, opened
from trialwise.store.saving import EVERY_RUN_WRITES


@contextmanager
def results_folder(
    out: StrPath, command: str, files: Iterable[str], report: bool, inputs: Sequence[Path] = ()
) -> Iterator[Folder]:
    """Lock a folder, unless these files would replace someone else's or one of the run's own `inputs`."""
    path = Path(out).absolute()
    needed = [*EVERY_RUN_WRITES, *files]
    if report:
        needed.append(REPORT)
    with opened(path, command, needed) as folder:
        ours = {os.path.realpath(path / name) for name in folder.run["files"]}
        for file in inputs:
            if os.path.realpath(file) in ours:
                raise InputError(
                    f"Saving to {out} would replace the input {file.name}. Choose another folder."
                )
        yield folder


def add_report(result: Result, folder: Folder) -> None:
    from trialwise.report.build import add_report  # It loads matplotlib, which a run may never need.

    add_report(result, folder.path)


def reading_settings(origin: Origin) -> dict[str, Any]:
    """Return how a table was read, for `run.json`, so that new rows can be read alike."""
    return {"table": origin.name, "case": origin.case, "na": origin.na, "header": origin.header}
