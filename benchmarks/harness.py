"""Time several ways of doing one job, side by side."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

Call = Callable[[], Any]


class Timing(NamedTuple):
    seconds: float
    answer: Any


def race(calls: dict[str, Call], seconds: float = 1.0, rounds: int = 5) -> dict[str, Timing]:
    """The median time of each call, warm. Calls take turns, so that a slow spell hits them alike.

    A call that takes over ten seconds is timed once, and one that takes over a second three times.
    """
    answers, first, times = {}, {}, {name: [] for name in calls}
    for name, call in calls.items():
        start = time.perf_counter()
        answers[name] = call()
        first[name] = time.perf_counter() - start
    for turn in range(rounds):
        for name, call in calls.items():
            if first[name] > 10 or (turn >= 3 and min(times[name]) > 1):
                continue
            begun = time.perf_counter()
            while True:
                start = time.perf_counter()
                call()
                times[name].append(time.perf_counter() - start)
                if time.perf_counter() - begun > seconds / rounds:
                    break
    return {name: Timing(statistics.median(times[name] or [first[name]]), answers[name]) for name in calls}


def duration(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * factor:.3g} {unit}"


def print_header() -> None:
    print("| Work | trialwise | Fastest peer | Its time | Ratio | Target |\n|---|---|---|---|---|---|")


def print_row(work: str, ours: Timing, peers: dict[str, Timing], target: float) -> None:
    peer = min(peers, key=lambda name: peers[name].seconds)
    ratio = peers[peer].seconds / ours.seconds
    cells = [work, duration(ours.seconds), peer, duration(peers[peer].seconds)]
    cells += [
        f"{ratio:,.{0 if ratio >= 20 else 1}f}x",
        f"{target:,}x" + ("" if ratio >= target else " MISSED"),
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def compare(
    work: str, ours: Call, peers: dict[str, Call], target: float, agree: Callable[[Any, Any], bool]
) -> None:
    """Race the peers, check that each gives our answer, and print the ratio to the fastest."""
    timings = race({"trialwise": ours, **peers})
    mine = timings.pop("trialwise")
    for name, timing in timings.items():
        if not agree(mine.answer, timing.answer):
            raise SystemExit(f"{work}: {name} gives {timing.answer}, and trialwise {mine.answer}.")
    print_row(work, mine, timings, target)


def reference_data() -> Path | None:
    folder = os.environ.get("TRIALWISE_REFERENCE_DATA")
    if not folder:
        print("TRIALWISE_REFERENCE_DATA is not set, so real data is left out.", file=sys.stderr)
    return Path(folder) if folder else None


def python(*arguments: object, **options: Any) -> str:
    """Run a fresh interpreter, and give what it prints."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout
