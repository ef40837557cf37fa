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
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")

# Each item with its result, or with the exception that stands for a lost worker.
Outcomes = Generator[tuple[Item, Any], None, None]

# After this long with no result, an executor is asked whether it is still there.
_QUIET_SECONDS = 5.0
# How often a worker looks whether its parent has died.
_WATCH_SECONDS = 0.5
# Enough that no worker waits for its next item, and few enough to bound the memory.
_ITEMS_PER_WORKER = 3
# The workers fill the cores already, so threads within them would only compete.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class _Task(NamedTuple):
    """A function of one argument for an executor to call, and that argument."""

    function: Callable[[Any], Any]
    argument: object


def available_cores() -> int:
    """Return how many cores this process may use, which under a scheduler or in a container is not all."""
    import loky

    return int(loky.cpu_count())


def on_executor(
    executor: Executor, work: Callable[[Item], Any], queue: deque[Item], window: int
) -> Outcomes[Item]:
    """Yield each item with its outcome, keeping `window` items in flight on the executor.

    If the executor breaks, the rest stay in the queue.
    """
    import cloudpickle

    def pickled_task(item: Item) -> _Task:
        # Dask waits for ever on a task that it cannot unpickle. As a task, the unpickling simply fails.
        return _Task(pickle.loads, cloudpickle.dumps(_Call(work, item)))

    running: dict[Future[Any], Item] = {}
    try:
        yield from _in_flight(executor, pickled_task, queue, window, running)
    finally:
        for future in running:
            future.cancel()


class _Call:
    """Unpickling this makes the call."""

    def __init__(self, work: Callable[[Any], Any], item: object) -> None:
        self.work = work
        self.item = item

    def __reduce__(self) -> tuple[Any, ...]:
        return self.work, (self.item,)


def _in_flight(
    executor: Executor,
    task_for: Callable[[Item], _Task],
    queue: deque[Item],
    window: int,
    running: dict[Future[Any], Item],
) -> Outcomes[Item]:
    """Yield each item with its outcome, moving items from `queue` to `running` while the window has room.

    Nothing is cancelled here: loky, told to kill its workers, trips over a future that is cancelled.
    """
    broken = False
    while running or (queue and not broken):
        while queue and not broken and len(running) < window:
            future = _submit(executor, task_for(queue[0]))
            if future is None:
                broken = True
            else:
                running[future] = queue.popleft()

        done = wait(running, timeout=_QUIET_SECONDS, return_when=FIRST_COMPLETED).done
        # A result that Dask was fetching as its scheduler died never arrives, so ask if it still takes work.
        if not done and (broken or not _takes_work(executor)):
            queue.extend(running.values())
            return
        for future in done:
            item = running.pop(future)
            if future.cancelled():  # As when a scheduler is lost, which is no fault of the item.
                queue.append(item)
                broken = True
            elif error := future.exception():
                yield item, error
            else:
                yield item, future.result()


def _submit(executor: Executor, task: _Task) -> Future[Any] | None:
    """Return the task's future, or None if the executor is closed or broken."""
    try:
        return executor.submit(task.function, task.argument)
    except Exception:  # Each kind of executor has its own way to say so.
        return None


def _takes_work(executor: Executor) -> bool:
    """Tell whether the executor still accepts a task, by giving it a trivial one."""
    return _submit(executor, _Task(int, 0)) is not None


def on_cores(jobs: int, work: Callable[[Item], Any], queue: deque[Item]) -> Outcomes[Item]:
    """Yield each item with its outcome, from `jobs` processes on this machine.

    A worker that dies takes its pool's other items with it, so each of those is retried in a pool of its own.
    """

    def task_for(item: Item) -> _Task:
        return _Task(work, item)

    while queue:
        suspects = []
        n_waiting = len(queue)
        with _pool(jobs) as pool:
            for item, outcome in _in_flight(pool, task_for, queue, _ITEMS_PER_WORKER * jobs, running={}):
                if isinstance(outcome, BrokenExecutor):
                    suspects.append(item)
                else:
                    yield item, outcome
        if len(queue) == n_waiting:  # Workers die as they start.
            return
        for item in suspects:
            retry_queue = deque([item])
            with _pool(1) as pool:
                yield from _in_flight(pool, task_for, retry_queue, window=1, running={})
            queue.extend(retry_queue)  # It still holds the item if that never ran.


@contextmanager
def _pool(jobs: int) -> Iterator[Executor]:
    """Start a pool of worker processes, and kill them on leaving."""
    # Unlike the standard pool, loky's neither forks threads nor reruns a script that has no main guard.
    import loky

    pool = loky.ProcessPoolExecutor(
        jobs, initializer=_prepare_worker, initargs=(os.getpid(),), env=_ONE_THREAD
    )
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
    interrupted = False

    def note_interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True

    old_handler = signal.signal(signal.SIGINT, note_interrupt)  # The mask covers this thread only.
    old_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, old_mask)
        signal.signal(signal.SIGINT, old_handler)
    if interrupted:
        signal.raise_signal(signal.SIGINT)


def _prepare_worker(parent_pid: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""

    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=exit_with_parent, daemon=True).start()
