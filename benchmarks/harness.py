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


def timed(call: Call) -> Timing:
    start = time.perf_counter()
    answer = call()
    return Timing(time.perf_counter() - start, answer)


def race(calls: dict[str, Call], seconds: float = 1.0, rounds: int = 5) -> dict[str, Timing]:
    """The median time of each call, warm. Calls take turns, so that a slow spell hits them alike.

    A call that takes over ten seconds is timed once, and one that takes over a second three times.
    """
    return _rerun(calls, {name: timed(call) for name, call in calls.items()}, seconds, rounds)


def _rerun(
    calls: dict[str, Call], first: dict[str, Timing], seconds: float = 1.0, rounds: int = 5
) -> dict[str, Timing]:
    times = {name: [] for name in calls}
    for turn in range(rounds):
        for name, call in calls.items():
            if first[name].seconds > 10 or (turn >= 3 and min(times[name]) > 1):
                continue
            begun = time.perf_counter()
            while time.perf_counter() - begun < seconds / rounds:
                times[name].append(timed(call).seconds)
    return {
        name: first[name]._replace(seconds=statistics.median(times[name] or [first[name].seconds]))
        for name in calls
    }


def duration(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * factor:.3g} {unit}"


def print_header() -> None:
    print("| Work | trialwise | Fastest peer | Its time | Ratio | Target |\n|---|---|---|---|---|---|")


def print_cells(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_row(work: str, ours: Timing, peers: dict[str, Timing], target: float | None) -> None:
    peer = min(peers, key=lambda name: peers[name].seconds)
    ratio = peers[peer].seconds / ours.seconds
    verdict = "" if target is None else f"{target:,}x" + ("" if ratio >= target else " MISSED")
    times = duration(ours.seconds), peer, duration(peers[peer].seconds)
    print_cells(work, *times, f"{ratio:,.{0 if ratio >= 20 else 1}f}x", verdict)


def compare(
    work: str, ours: Call, peers: dict[str, Call], target: float, agree: Callable[[Any, Any], bool]
) -> None:
    """Check that each peer gives our answer, race them, and print the ratio to the fastest.

    A peer whose first call takes over a second, and twice as long as another's, is not run again.
    """
    calls = {"trialwise": ours, **peers}
    first = {name: timed(call) for name, call in calls.items()}
    for name in peers:
        if not agree(first["trialwise"].answer, first[name].answer):
            raise SystemExit(
                f"{work}: {name} gives {first[name].answer}, and trialwise {first['trialwise'].answer}."
            )
    hopeless = max(1, 2 * min(first[name].seconds for name in peers))
    contenders = {name: call for name, call in peers.items() if first[name].seconds <= hopeless}
    timings = _rerun({"trialwise": ours, **contenders}, first)
    print_row(work, timings.pop("trialwise"), timings, target)


def reference_data() -> Path | None:
    folder = os.environ.get("TRIALWISE_REFERENCE_DATA")
    if not folder:
        print("TRIALWISE_REFERENCE_DATA is not set, so real data is left out.", file=sys.stderr)
    return Path(folder) if folder else None


def python(*arguments: object, **options: Any) -> str:
    """Run a fresh interpreter, and give what it prints."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout
