"""Analyse units on any number of workers. One unit's fault costs no other, and finished ones are reused."""

import gc
import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from trialwise.arrays import check_whole
from trialwise.errors import InputError, listing, warn
from trialwise.fan_out import Outcomes, available_cores, on_cores, on_executor
from trialwise.options import worded
from trialwise.results.unit import Failure, Status, Unit
from trialwise.store.migrations import unit_files
from trialwise.store.units import UNITS, Packed, TrialLabels, UnitFiles, UnitStore, code_digest, pack
from trialwise.version import __version__

_WORK_PER_WORKER = 80_000  # Trials times models. Starting a worker takes about as long as analysing so many.
_CLUSTER_WINDOW = 512


class Job(NamedTuple):
    name: str
    source: str  # Tells namesakes apart.
    content: Callable[[], Iterable[bytes]]  # Whatever its result depends on.
    analyse: Callable[[], Unit]
    work: int  # Trials times models, roughly.
    skips: type[InputError]  # The fault that is no failure.
    labels: TrialLabels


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

    def show(self, done: int, total: int) -> None:
        if self.progress is not None:
            self.progress(done, total)


def run_units(jobs: Sequence[Job], workers: Workers, store: UnitStore | None) -> dict[str, Unit | Failure]:
    """Return each unit's record or the reason why it has none, by name and in the order of the jobs."""
    done: dict[str, Unit | Failure] = {}
    if store is not None:
        for job in jobs:
            finished = store.reserve(job.name, job.source, _fingerprint(job), job.labels)
            if finished is not None:
                done[job.name] = finished
    workers.show(len(done), len(jobs))

    # A worker has no use for a job's content, which may be costly to send.
    waiting = deque(job._replace(content=list) for job in jobs if job.name not in done)
    work = partial(_attempt, __version__, store.files if store else UNITS, len(waiting))
    with closing(_outcomes(work, waiting, workers)) as outcomes:
        for job, outcome in outcomes:
            if isinstance(outcome, Packed):
                done[job.name] = store.save(job.name, outcome) if store else outcome.unpacked()
            else:
                done[job.name] = in_users_terms(
                    _lost(outcome) if isinstance(outcome, BaseException) else outcome
                )
            workers.show(len(done), len(jobs))
    if waiting:
        raise InputError("The executor stopped working. What is finished is kept: run again to resume.")
    if store is not None:
        _name_those_that_left(store, {name for name, unit in done.items() if isinstance(unit, Unit)})
    return {job.name: done[job.name] for job in jobs}


def as_unit(name: str, outcome: Unit | Failure) -> Unit:
    """Return a unit's record, or one that says only why it was not analysed."""
    if isinstance(outcome, Unit):
        return outcome
    return Unit(name=name, status=outcome.status, message=outcome.message)


def in_users_terms(failure: Failure) -> Failure:
    """Return a failure whose message names options as the user gives them, and can be written to a file."""
    return failure._replace(message=worded(failure.message).encode(errors="replace").decode())


def _fingerprint(job: Job) -> str:
    digest = hashlib.sha256(f"{code_digest()} {job.name!a}".encode())
    for part in job.content():
        digest.update(part)
    return digest.hexdigest()


def _attempt(version: str, files: UnitFiles, n_jobs: int, job: Job) -> Packed | Failure:
    if version != __version__:
        return Failure(Status.FAILED, f"Its worker has trialwise {__version__}. Install {version} there too.")
    try:
        return pack(job.analyse(), files, job.labels)
    except InputError as reason:
        return Failure(Status.SKIPPED if isinstance(reason, job.skips) else Status.FAILED, str(reason))
    except Exception as error:  # One unit's surprise must not cost the others.
        return Failure(Status.FAILED, f"Unexpected {type(error).__name__}: {error}")
    finally:
        if n_jobs > 1:  # A problem and its fits refer to each other, so their arrays would pile up.
            gc.collect(0)


def _lost(error: BaseException) -> Failure:
    cause = f"{type(error).__name__}: {error}".splitlines()[0]
    return Failure(
        Status.FAILED, f"Its worker was lost. Does it have enough memory, and trialwise installed? ({cause})"
    )


def _outcomes(work: Callable[[Job], Any], waiting: deque[Job], workers: Workers) -> Outcomes[Job]:
    if workers.executor is not None:
        yield from on_executor(workers.executor, work, waiting, _CLUSTER_WINDOW)
        return
    n_workers = min(workers.jobs or _worthwhile_workers(waiting), len(waiting))
    while waiting:
        job = waiting.popleft()
        outcome = work(job)
        yield job, outcome
        # The first unit that succeeds has compiled the kernels, so that workers only load them.
        if n_workers > 1 and isinstance(outcome, Packed):
            largest_first = sorted(waiting, key=lambda job: -job.work)  # So that workers finish together.
            waiting.clear()
            waiting.extend(largest_first)
            yield from on_cores(n_workers, work, waiting)


def _worthwhile_workers(jobs: Iterable[Job]) -> int:
    enough_work_for = sum(job.work for job in jobs) // _WORK_PER_WORKER
    return min(available_cores(), enough_work_for) if enough_work_for > 1 else 1


def _name_those_that_left(store: UnitStore, analysed: set[str]) -> None:
    left = [name for name in unit_files(store.folder.run) if name not in analysed]
    if left:
        warn(
            f"The last run's summary had results for {listing(left, 30)}, and this one's has not. "
            f"Their files stay in {store.folder.path / store.files.folder}."
        )
