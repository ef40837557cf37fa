"""Read `run.json` of any released format as today's."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from trialwise.errors import InputError
from trialwise.models.info import DRIFTING
from trialwise.readers.find import is_results_folder
from trialwise.store.ledger import checksum_of
from trialwise.version import __version__

Run = dict[str, Any]  # The content of `run.json`, which users read as a dict.

FORMAT_VERSION = 3
RUN = "run.json"
REPORT_ONLY = "report"  # The command of a folder that holds the report of results that were never saved.
COMMANDS = ("analyze", "fit", "score", REPORT_ONLY)
_TASK_BEFORE_FORMAT_3 = {"analyze": "licking", "fit": "table", "score": "scores"}
_CLOCK_SLACK = 2.0  # Seconds: some file systems keep no finer times.


def read_run(folder: Path) -> Run:
    if not is_results_folder(folder):
        raise InputError(f"{folder} holds no trialwise results: there is no {RUN} that trialwise wrote.")
    run: Run = json.loads((folder / RUN).read_bytes())
    version = run.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {version}, which is newer than trialwise {__version__} reads "
            f"(version {FORMAT_VERSION}). Upgrade trialwise."
        )
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        while run["format_version"] != FORMAT_VERSION:
            run = _MIGRATIONS[run["format_version"]](folder, run)
        if _is_sound(run):
            return run
    raise InputError(f"{folder / RUN} is damaged. Run the command again into a new folder.")


def unit_files(run: Run) -> dict[str, str]:
    """Return the table of each unit that was analysed, by its name."""
    return run.get("sessions") or run.get("units") or {}


def _is_sound(run: Run) -> bool:
    """Tell whether a record has what every reader takes on trust, and names no file outside its folder."""
    needed: dict[str, type] = {"files": list, "checksums": dict, "finished": bool}
    if run["finished"]:
        needed |= {"settings": dict, "text_columns": dict}
    if not all(isinstance(run[key], kind) for key, kind in needed.items()):
        return False
    paths = [Path(name) for name in (*run["checksums"], *unit_files(run).values())]
    is_inside = not any(path.anchor or ".." in path.parts for path in paths)
    return is_inside and run["command"] in COMMANDS


def _from_format_1(folder: Path, run: Run) -> Run:
    from trialwise.models.model import Model, ModelOptions
    from trialwise.models.registry import chosen_models

    run = run | {"format_version": 2, "checksums": _checksums_of_format_1(folder, run)}
    if not run["finished"]:
        return run
    by = run["settings"].get("by")
    settings = run["settings"] | {"by": [by] if by else []}
    models: tuple[Model, ...] = ()
    if run["command"] != "score":
        drifts = run["command"] == "analyze" or "trial_weights" in run["text_columns"]
        options = ModelOptions(settings.get("prior_sd"), settings.get("sigma"), settings.get("session_sigma"))
        models = chosen_models([DRIFTING] if drifts else [], options)
    return run | {
        "settings": settings,
        "name": settings.get("table", folder.name),
        "simulated": False,
        "models": [model.name for model in models],
        "terms": settings.get("predictors", []),
        "methods": {model.name: model.methods() for model in models},
    }


def _checksums_of_format_1(folder: Path, run: Run) -> dict[str, int | None]:
    """Only per-image tables had checksums. Any other file may be edited, if newer than the record."""
    checksums: dict[str, int | None] = {}
    written = (folder / RUN).stat().st_mtime + _CLOCK_SLACK
    for name in set(run["files"]) - {RUN}:
        path = folder / name
        derived = not name.endswith((".csv", ".json"))  # Reports and figures were written after the record.
        is_as_written = path.is_file() and (derived or path.stat().st_mtime <= written)
        checksums[name] = checksum_of(path) if is_as_written else None
    for path in folder.glob("sessions/*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            checksums[f"sessions/{path.stem}.csv"] = int(json.loads(path.read_bytes())["table_crc32"])
            checksums[f"sessions/{path.name}"] = checksum_of(path)
    return dict(sorted(checksums.items()))


def _from_format_2(folder: Path, run: Run) -> Run:
    """It lists no `findings.json`, so its result is read from its exports, by `earlier_formats`."""
    return run | {"format_version": 3, "task": _TASK_BEFORE_FORMAT_3[run["command"]]}


# Each takes a record to the next version. Files are never rewritten: a reader gets a migrated view.
_MIGRATIONS: dict[int, Callable[[Path, Run], Run]] = {1: _from_format_1, 2: _from_format_2}
