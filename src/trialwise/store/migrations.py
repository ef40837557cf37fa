"""Read `run.json` of any released format as today's."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from trialwise.errors import InputError
from trialwise.models.registry import chosen_models
from trialwise.readers.find import is_results_folder
from trialwise.store.ledger import checksum_of
from trialwise.version import __version__

Run = dict[str, Any]

FORMAT_VERSION = 2
RUN = "run.json"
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
        needed = {"files": list, "checksums": dict, "finished": bool}
        needed |= {"settings": dict, "text_columns": dict} if run["finished"] else {}
        if run["command"] in ("analyze", "fit", "score") and all(
            isinstance(run[key], kind) for key, kind in needed.items()
        ):
            names = [*run["checksums"], *unit_files(run).values()]
            if not any(Path(name).anchor or ".." in Path(name).parts for name in names):
                return run
    raise InputError(f"{folder / RUN} is damaged. Run the command again into a new folder.")


def unit_files(run: Run) -> dict[str, str]:
    """The table of each unit that was analysed, by its name."""
    return dict(run.get("sessions") or run.get("units") or {})


def _from_format_1(folder: Path, run: Run) -> Run:
    """Only per-image tables had checksums. Any other file may be edited, if newer than the record."""
    checksums: dict[str, int | None] = {}
    written = (folder / RUN).stat().st_mtime + _CLOCK_SLACK
    for name in set(run["files"]) - {RUN}:
        path = folder / name
        derived = not name.endswith((".csv", ".json"))  # Reports and figures were written after the record.
        if path.is_file() and (derived or path.stat().st_mtime <= written):
            checksums[name] = checksum_of(path)
        else:
            checksums[name] = None
    for path in folder.glob("sessions/*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            checksums[f"sessions/{path.stem}.csv"] = int(json.loads(path.read_bytes())["table_crc32"])
            checksums[f"sessions/{path.name}"] = checksum_of(path)
    run = run | {"format_version": 2, "checksums": dict(sorted(checksums.items()))}
    if not run["finished"]:
        return run
    settings = run["settings"] | {"by": [*filter(None, [run["settings"].get("by")])]}
    drifts = run["command"] == "analyze" or "trial_weights" in run["text_columns"]
    models = chosen_models(["dynamic"] * drifts, **settings) if run["command"] != "score" else ()
    return run | {
        "settings": settings,
        "name": settings.get("table", folder.name),
        "simulated": False,
        "models": [model.name for model in models],
        "terms": settings.get("predictors", []),
        "methods": {model.name: model.methods() for model in models},
    }


# Each takes a record to the next version. Files are never rewritten: a reader gets a migrated view.
_MIGRATIONS: dict[int, Callable[[Path, Run], Run]] = {1: _from_format_1}
