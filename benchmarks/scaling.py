"""Time and peak memory as the work grows, and on a first-ever run, each in a fresh process. Unix only."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import duration, print_cells, python

import trialwise as tw

WORKLOADS = Path(__file__).with_name("workloads.py")
# Each model's columns, and the longest table that it is fitted to.
MODELS = {"static": (10, 10**7), "dynamic": (10, 10**6), "lapse": (10, 10**6), "switching": (4, 10**6)}


def measured(*arguments: object, **options: object) -> tuple[float, float, str]:
    """Seconds, the peak memory in MB of the largest process, and what was printed."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, **options
    ) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed.")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), printed


def show(work: str, seconds: float, megabytes: float) -> None:
    print_cells(work, duration(seconds), f"{megabytes:,.0f} MB")


def workload(work: str, *arguments: object) -> None:
    _, megabytes, printed = measured(WORKLOADS, *arguments)
    show(work, float(printed), megabytes)


def models(_: Path) -> None:
    for model, (width, longest) in MODELS.items():
        python(WORKLOADS, "fit", model, 10**4, width)  # Compiles.
        for n_rows in (n for n in (10**4, 10**5, 10**6, 10**7) if n <= longest):
            workload(f"`{model.capitalize()}Model`, {n_rows:,} rows by {width}", "fit", model, n_rows, width)


def wide(_: Path) -> None:
    python(WORKLOADS, "validate", "dynamic", 500, 40)  # Compiles.
    for width in (40, 64):
        work = f"`DynamicModel` with bands and five blocks, 5,000 rows by {width}"
        workload(work, "validate", "dynamic", 5_000, width)


def start(folder: Path) -> None:
    print_cells("`trialwise --help`", duration(measured("-m", "trialwise", "--help")[0]), "")
    empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    for work in ("first ever, compiling", "second"):
        show(
            f"`demo`, {work}", *measured("-m", "trialwise", "demo", "-o", folder / work, env=empty_cache)[:2]
        )


def animals(folder: Path) -> None:
    """The static and dynamic models under five blocks, on 60 sessions an animal."""
    table = folder / "animals.parquet"
    options = ["--outcome", "y", "--predictor", ".", "--group", "animal", "--session", "session"]
    options += ["--model", "static", "--model", "dynamic", "--cv", "blocks"]
    python(WORKLOADS, "animals", 1, table)
    python("-m", "trialwise", "fit", table, *options, "-o", folder / "compiled")
    python(WORKLOADS, "animals", 40, table)
    for jobs in (1, 2):
        found = measured(
            "-m", "trialwise", "fit", table, *options, "--jobs", jobs, "-o", folder / f"fit{jobs}"
        )
        show(f"`fit --jobs {jobs}`, 40 animals of 30,000 trials", *found[:2])


def study(folder: Path) -> None:
    python("-m", "trialwise", "analyze", tw.write_study(folder / "one", 1, 1, seed=0), "-o", folder / "warm")
    runs = [
        (38, 1, ["--jobs", 1]),
        (94, 4, ["--jobs", 1]),
        (94, 4, ["--jobs", 2]),
        (94, 4, ["--jobs", 2, "--no-report"]),
    ]
    for index, (mice, sessions, flags) in enumerate(runs):
        source, out = tw.write_study(folder / "study", mice, sessions, seed=0), folder / f"out{index}"
        os.sync()
        work = f"`analyze {' '.join(map(str, flags))}`, {mice * sessions} sessions"
        show(work, *measured("-m", "trialwise", "analyze", source, "-o", out, *flags)[:2])
    show("The same again, all finished", *measured("-m", "trialwise", "analyze", source, "-o", out)[:2])

    summary = tw.load_results(out).summary.query("disengages == 'False'")
    truth = pd.DataFrame(
        pd.read_csv(source / name / "true_weights.csv").mean() for name in summary["session"]
    )
    print(f"\nThe report takes {(out / 'report.html').stat().st_size / 1e6:.1f} MB.")
    for name in ("visual", "timing"):
        r = np.corrcoef(truth[name], summary[f"weight_{name}"])[0, 1]
        print(f"Fitted and true {name} weights correlate at {r:.3f} in {len(truth)} always engaged sessions.")


PARTS = {part.__name__: part for part in (models, wide, start, animals, study)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    names = parser.parse_args().only
    print("| Work | Time | Peak memory of one process |\n|---|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))


if __name__ == "__main__":
    main()
