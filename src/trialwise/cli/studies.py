"""The commands on licking sessions, and the one that rebuilds any report."""

import itertools
import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from trialwise.cli.terminal import progress_bar, say
from trialwise.errors import InputError, counted, plain

SOME_FAILED = 1

Seed = Annotated[int, Option(min=0, help="For everything random.")]
Report = Annotated[bool, Option(help="Write report.html.")]
Results = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The results folder.")]


def demo(out: Results = Path("trialwise-demo"), report: Report = True) -> None:
    """Simulate a small study, and analyse it."""
    from trialwise.store.folder import claim
    from trialwise.store.results import STUDY_FILES

    claim(out, "analyze", STUDY_FILES)
    simulate(out / "study", mice=6, sessions=3)
    _analyze([out / "study"], out, report=report)


def analyze(
    paths: Annotated[
        list[Path], Argument(help="Session folders, NWB files, tables, or folders that hold them.")
    ],
    out: Results,
    metadata: Annotated[
        Path | None, Option(metavar="TABLE", help="Columns session, mouse and any others.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COL", help="Also summarise for each value of this column.")
    ] = None,
    jobs: Annotated[
        int | None, Option("--jobs", "-j", min=1, help="Processes to use. [default: every core]")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send sessions to this Dask scheduler.")
    ] = None,
    folds: Annotated[int, Option(min=2, help="Contiguous blocks to hold out and to forecast.")] = 5,
    starts: Annotated[int, Option(min=1, help="Starting points in the search for sigma.")] = 3,
    seed: Seed = 0,
    report: Report = True,
) -> None:
    """Fit and judge licking sessions. A rerun skips what is finished."""
    with _cluster(scheduler) as executor:
        how = {"metadata": metadata, "by": by, "jobs": jobs, "executor": executor, "report": report}
        _analyze(paths, out, **how, n_blocks=folds, starts=starts, seed=seed)


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results of analyze, demo, fit or score.")],
    figures: Annotated[
        Literal["svg", "pdf", "png"] | None, Option(help="Also save each figure in DIR/figures.")
    ] = None,
) -> None:
    """Rebuild the report and figures from saved results."""
    from trialwise.report.build import write_report
    from trialwise.store.results import load_results

    print(f"The report is {plain(write_report(load_results(folder), figures))}")
    if figures:
        print(f"The figures are in {plain(folder / 'figures')}")


def simulate(
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder for the study.")],
    mice: Annotated[int, Option(min=1)] = 12,
    sessions: Annotated[int, Option(min=1, help="For each mouse.")] = 4,
    seed: Seed = 0,
) -> None:
    """Write a synthetic study for analyze, with its true weights."""
    from trialwise.store.simulated import write_study

    total, done = mice * sessions, itertools.count(1)
    with progress_bar("Simulating") as show:
        write_study(out, mice, sessions, seed, on_session=lambda _: show(next(done), total))
    print(f"Simulated {counted(total, 'session')}, {sessions:,} for each mouse, in {plain(out)}\n")


def _analyze(paths: list[Path], out: Path, **options: Any) -> None:
    from trialwise.study import analyze_study

    try:
        with progress_bar("Analysing") as show:
            results = analyze_study(paths, out, progress=show, **options)
    except KeyboardInterrupt:
        say("Finished sessions are kept: run the same command to resume.")
        raise
    first = "report.html" if options["report"] else "summary.csv"
    print(f"{results}\nThe results are in {plain(out)}. Open {plain(out / first)}")
    if failed := int((results.summary["status"] == "failed").sum()):
        say(f"{counted(failed, 'session')} failed.")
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
