"""Run one function over many items, on this machine's cores or on any executor, in bounded memory."""

import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Any, TypeVar

Item = TypeVar("Item")

# Each item with its result, or with the exception that stands for a lost worker.
Outcomes = Generator[tuple[Item, Any], None, None]

_QUIET_SECONDS = 5.0
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def available_cores() -> int:
    """Those that this process may use, which under a scheduler or in a container is not all of them."""
    import loky

    return int(loky.cpu_count())


def on_executor(
    executor: Executor, work: Callable[[Item], Any], queue: deque[Item], window: int
) -> Outcomes[Item]:
    """Keep `window` items in flight. If the executor breaks, the rest stay in the queue."""
    import cloudpickle

    def sealed(item: Item) -> tuple[Any, ...]:
        # Dask waits for ever on a task that it cannot unpickle. As a task, the unpickling simply fails.
        return pickle.loads, cloudpickle.dumps(_Call(work, item))

    running: dict[Future[Any], Item] = {}
    try:
        yield from _in_flight(executor, sealed, queue, window, running)
    finally:
        for future in running:
            future.cancel()


class _Call:
    """Unpickling this makes the call."""

    def __init__(self, work: Callable[[Any], Any], item: object) -> None:
        self.work, self.item = work, item

    def __reduce__(self) -> tuple[Any, ...]:
        return self.work, (self.item,)


def _in_flight(
    executor: Executor,
    call: Callable[[Item], tuple[Any, ...]],
    queue: deque[Item],
    window: int,
    running: dict[Future[Any], Item],
) -> Outcomes[Item]:
    """Cancels nothing: loky, told to kill its workers, trips over a future that is cancelled."""
    broken = False
    while running or (queue and not broken):
        while queue and not broken and len(running) < window:
            if future := _submit(executor, *call(queue[0])):
                running[future] = queue.popleft()
            broken = future is None
        done = wait(running, timeout=_QUIET_SECONDS, return_when=FIRST_COMPLETED).done
        # A result that Dask was fetching as its scheduler died never arrives, so ask if it still takes work.
        if not done and (broken or not _submit(executor, int)):
            queue.extend(running.values())
            return
        for future in done:
            item = running.pop(future)
            if future.cancelled():  # As when a scheduler is lost, which is no fault of the item.
                queue.append(item)
                broken = True
            else:
                yield item, future.exception() or future.result()


def _submit(executor: Executor, *call: Any) -> Future[Any] | None:
    try:
        return executor.submit(*call)
    except Exception:  # Each kind of executor has its own way to say that it is closed or broken.
        return None


def on_cores(jobs: int, work: Callable[[Item], Any], queue: deque[Item]) -> Outcomes[Item]:
    """A worker that dies takes its pool's other items with it, so each of those is retried alone."""
    while queue:
        suspects, before = [], len(queue)
        with _pool(jobs) as pool:
            for item, outcome in _in_flight(pool, lambda item: (work, item), queue, 3 * jobs, {}):
                if isinstance(outcome, BrokenExecutor):
                    suspects.append(item)
                else:
                    yield item, outcome
        if len(queue) == before:  # Workers die as they start.
            return
        for item in suspects:
            with _pool(1) as pool:
                yield from _in_flight(pool, lambda item: (work, item), alone := deque([item]), 1, {})
            queue.extend(alone)


@contextmanager
def _pool(jobs: int) -> Iterator[Executor]:
    # Unlike the standard pool, loky's neither forks threads nor reruns a script that has no main guard.
    import loky

    pool = loky.ProcessPoolExecutor(jobs, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)
    try:
        with _interrupts_held():
            pool.submit(int)  # The first task starts every worker.
        yield pool
    finally:
        with _interrupts_held():
            pool.shutdown(kill_workers=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C. A worker started meanwhile inherits that, so it is never caught half-way up."""
    if os.name != "posix" or threading.current_thread() is not threading.main_thread():
        yield
        return
    resource_tracker.ensure_running()  # Starting it later would lift the mask.
    held = []
    handler = signal.signal(signal.SIGINT, lambda *_: held.append(True))  # The mask covers this thread only.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if held:
        signal.raise_signal(signal.SIGINT)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
