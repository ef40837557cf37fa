"""Run one function over many items, on this machine's cores or on any executor, in bounded memory."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

Item = TypeVar("Item")

# Each item with its result, or with the exception that stands for a lost worker.
Outcomes = Generator[tuple[Item, Any], None, None]

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def available_cores() -> int:
    """Those that this process may use, which under a scheduler or in a container is not all of them."""
    import loky

    return int(loky.cpu_count())


def on_executor(
    executor: Executor, work: Callable[[Item], Any], queue: deque[Item], window: int
) -> Outcomes[Item]:
    """Keep `window` items in flight. If the executor breaks, the rest stay in the queue."""
    running: dict[Future[Any], Item] = {}
    broken = False
    try:
        while running or (queue and not broken):
            while queue and not broken and len(running) < window:
                try:
                    future = executor.submit(work, queue[0])
                except BrokenExecutor:
                    broken = True
                else:
                    running[future] = queue.popleft()
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                lost = BrokenExecutor("it was cancelled") if future.cancelled() else future.exception()
                yield running.pop(future), lost or future.result()
    finally:
        for future in running:
            future.cancel()


def on_cores(jobs: int, work: Callable[[Item], Any], queue: deque[Item]) -> Outcomes[Item]:
    """A worker that dies takes its pool's other items with it, so each of those is retried alone."""
    while queue:
        suspects = []
        with _pool(jobs) as pool:
            for item, outcome in on_executor(pool, work, queue, window=3 * jobs):
                if isinstance(outcome, BrokenExecutor):
                    suspects.append(item)
                else:
                    yield item, outcome
        for item in suspects:
            with _pool(1) as pool:
                yield from on_executor(pool, work, deque([item]), window=1)


@contextmanager
def _pool(jobs: int) -> Iterator[Executor]:
    # Unlike the standard pool, loky's neither forks threads nor reruns a script that has no main guard.
    import loky

    pool = loky.ProcessPoolExecutor(jobs, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
