"""Analyse units on any number of workers. One unit's fault costs no other, and finished ones are reused."""

import gc
import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from trialwise.analysis.record import UnitRecord, add_shared_measures
from trialwise.analysis.rows import Row
from trialwise.arrays import check_whole
from trialwise.errors import InputError, listing, warn
from trialwise.fan_out import Outcomes, available_cores, on_cores, on_executor
from trialwise.models.model import Model
from trialwise.options import worded
from trialwise.store.formats import json_text
from trialwise.store.migrations import unit_files
from trialwise.store.units import MATCHED, UNITS, Packed, UnitStore, code_digest, labelled, pack, unpacked
from trialwise.version import __version__

_WORK_PER_WORKER = 80_000  # Trials times models. Starting a worker takes about as long as analysing so many.
_CLUSTER_WINDOW = 512


class Job(NamedTuple):
    name: str
    source: str  # Tells namesakes apart.
    content: Callable[[], Iterable[bytes]]  # Whatever its result depends on.
    analyse: Callable[[], UnitRecord]
    work: int  # Trials times models, roughly.
    skips: type[InputError]  # The fault that is no failure.
    labels: Mapping[str, Any]  # For each of its trials.


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None
    executor: Executor | None = None
    progress: Callable[[int, int], object] | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None:
            check_whole(1, jobs=self.jobs)
        if self.jobs is not None and self.executor is not None:
            raise InputError("jobs= is for this machine's cores, so it does not go with executor=.")
        if not (self.executor is None or hasattr(self.executor, "submit")):
            raise InputError("executor must be an Executor, such as a Dask client's get_executor().")


def run_units(
    jobs: Sequence[Job], models: tuple[Model, ...], workers: Workers, store: UnitStore | None
) -> tuple[list[UnitRecord], dict[str, Row]]:
    """The record of each unit that could be analysed, and every unit's row of the summary."""
    done: dict[str, UnitRecord | Row] = {}
    for job in jobs:
        if store and (record := store.reserve(job.name, job.source, _fingerprint(job), job.labels)):
            done[job.name] = record
    show = workers.progress or (lambda done, total: None)
    show(len(done), len(jobs))
    waiting = deque(job._replace(content=list) for job in jobs if job.name not in done)
    work = partial(_attempt, __version__, store.pattern if store else UNITS)
    with closing(_outcomes(work, waiting, workers)) as outcomes:
        for job, outcome in outcomes:
            if isinstance(outcome, Packed):
                done[job.name] = store.save(job.name, outcome) if store else unpacked(job.name, outcome)
            else:
                status, message = (
                    ("failed", _lost(outcome)) if isinstance(outcome, BaseException) else outcome
                )
                done[job.name] = {
                    "status": status,
                    "message": worded(message).encode(errors="replace").decode(),
                }
            show(len(done), len(jobs))
    if waiting:
        raise InputError("The executor stopped working. What is finished is kept: run again to resume.")
    found = {job.name: done[job.name] for job in jobs}
    records = [record for record in found.values() if isinstance(record, UnitRecord)]
    complete(records, models, store)
    if store:
        _name_those_that_left(store, {record.name for record in records})
    return records, {name: own.row if isinstance(own, UnitRecord) else own for name, own in found.items()}


def complete(records: list[UnitRecord], models: tuple[Model, ...], store: UnitStore | None) -> None:
    """What depends on the other units is saved apart, so that each unit's own files stay reusable."""
    if (changed := add_shared_measures(records, models)) and store:
        store.folder.stage({MATCHED: json_text(changed).encode()})


def _fingerprint(job: Job) -> str:
    digest = hashlib.sha256(f"{code_digest()} {job.name!a}".encode())
    for part in job.content():
        digest.update(part)
    return digest.hexdigest()


def _attempt(version: str, pattern: str, job: Job) -> Packed | tuple[str, str]:
    if version != __version__:
        return "failed", f"Its worker has trialwise {__version__}. Install {version} there too."
    try:
        return pack(labelled(job.analyse(), job.labels), pattern)
    except InputError as reason:
        return "skipped" if isinstance(reason, job.skips) else "failed", str(reason)
    except Exception as error:  # One unit's surprise must not cost the others.
        return "failed", f"Unexpected {type(error).__name__}: {error}"
    finally:
        gc.collect(0)  # A problem and its fits refer to each other, and would hold their arrays until then.


def _lost(error: BaseException) -> str:
    cause = f"{type(error).__name__}: {error}".splitlines()[0]
    return f"Its worker was lost. Does it have enough memory, and trialwise installed? ({cause})"


def _outcomes(work: Callable[[Job], Any], waiting: deque[Job], workers: Workers) -> Outcomes[Job]:
    if workers.executor is not None:
        yield from on_executor(workers.executor, work, waiting, _CLUSTER_WINDOW)
        return
    worthwhile = sum(job.work for job in waiting) // _WORK_PER_WORKER
    count = min(workers.jobs or (min(available_cores(), worthwhile) if worthwhile > 1 else 1), len(waiting))
    while waiting:
        job = waiting.popleft()
        yield job, (outcome := work(job))
        if count > 1 and isinstance(outcome, Packed):  # It compiled the kernels, so workers only load them.
            largest_first = sorted(waiting, key=lambda job: -job.work)  # So that workers finish together.
            waiting.clear()
            waiting.extend(largest_first)
            yield from on_cores(count, work, waiting)


def _name_those_that_left(store: UnitStore, analysed: set[str]) -> None:
    run = store.folder.run
    if left := [name for name in unit_files(run) if name not in analysed]:
        warn(
            f"The last run's summary had results for {listing(left, 30)}, and this one's has not. "
            f"Their files stay in {store.folder.path / store.pattern.partition('/')[0]}."
        )
