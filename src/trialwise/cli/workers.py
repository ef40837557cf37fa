"""Where a command's units are analysed, and how their end is told."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from trialwise.cli.terminal import progress_bar, say
from trialwise.errors import InputError, counted

if TYPE_CHECKING:
    from trialwise.results.result import Result
    from trialwise.study.runner import Workers

SOME_FAILED = 1


@contextmanager
def working(noun: str, jobs: int | None, scheduler: str | None, saves: bool = True) -> Iterator["Workers"]:
    """Yield the workers, with a progress bar. After Ctrl-C, say that finished units are kept."""
    from trialwise.study.runner import Workers

    try:
        with _cluster(scheduler) as executor, progress_bar("Analysing") as show:
            yield Workers(jobs, executor, show)
    except KeyboardInterrupt:
        if saves:
            say(f"Finished {noun}s are kept: run the same command to resume.")
        raise


def exit_if_failed(result: "Result") -> None:
    from trialwise.results.unit import Status

    n_failed = sum(unit.status is Status.FAILED for unit in result.units)
    if n_failed:
        say(f"{counted(n_failed, result.task.unit_noun)} failed.")
        raise typer.Exit(SOME_FAILED)


@contextmanager
def _cluster(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    if not address.strip():  # An unset shell variable must not make Dask choose an address.
        raise InputError("Cannot reach a Dask scheduler without its address.")
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. In trialwise\'s folder, run: pip install ".[cluster]"'
        ) from None
    for name in ("distributed", "distributed.client", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # They log tracebacks for what we explain.
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            say("The scheduler has no workers yet. Waiting for one.")
        yield client.get_executor(pure=False)
