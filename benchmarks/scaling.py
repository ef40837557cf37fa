"""Time and peak memory as the work grows, and on a first-ever run, each in a fresh process. Unix only."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import duration, python

import trialwise as tw

# The weights wander about as far whatever the length, so that a longer table is not also a harder one.
FIT = """
import sys, timeit, numpy as np, trialwise as tw
n_rows, rng = int(sys.argv[2]), np.random.default_rng(0)
X = rng.normal(size=(n_rows, 10))
X[:, 0] = 1
y = rng.logistic(sum(x * rng.normal(0, n_rows**-0.5, n_rows).cumsum() for x in X.T)) > 0
model = getattr(tw, sys.argv[1])()
assert model.fit(X, y).converged
print(min(timeit.repeat(lambda: model.fit(X, y), number=1, repeat=3)))
"""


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
    print(f"| {work} | {duration(seconds)} | {megabytes:,.0f} MB |", flush=True)


def study(folder: Path) -> None:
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


def main() -> None:
    print("| Work | Time | Peak memory of one process |\n|---|---|---|")
    for model in ("StaticModel", "DynamicModel"):
        python("-c", FIT, model, 1000)  # Compiles.
        for n_rows in (10**4, 10**5, 10**6, 10**7)[: 4 if model == "StaticModel" else 3]:
            _, megabytes, printed = measured("-c", FIT, model, n_rows)
            show(f"`{model}`, {n_rows:,} rows by 10", float(printed), megabytes)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print(f"| `trialwise --help` | {duration(measured('-m', 'trialwise', '--help')[0])} | |")
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
        for work in ("first ever, compiling", "second"):
            show(
                f"`demo`, {work}",
                *measured("-m", "trialwise", "demo", "-o", folder / work, env=empty_cache)[:2],
            )
        python("-m", "trialwise", "demo", "-o", folder / "warm")
        study(folder)


if __name__ == "__main__":
    main()
