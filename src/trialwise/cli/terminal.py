"""Progress, warnings and errors, all on stderr and as plain text."""

import functools
import io
import logging
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import typer

from trialwise.errors import InputError, TrialwiseWarning, plain
from trialwise.options import ON_COMMAND_LINE, worded

UNUSABLE_INPUT = 2
INTERRUPTED = 130
_LONG_RUN = 20  # Units.


def say(message: object) -> None:
    print(plain(message), file=sys.stderr)


class _SayOnce(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(message)

    def emit(self, record: logging.LogRecord) -> None:
        self.once(record.getMessage())


def explained(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's warnings and errors into plain lines and an exit status."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # A name must not fail on a legacy code page.
        handler = _SayOnce()
        logger = logging.getLogger("trialwise")
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        before = ON_COMMAND_LINE.set(True)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("always", TrialwiseWarning)
                warnings.showwarning = lambda message, *_, **__: handler.once(worded(f"Warning: {message}"))
                command(**options)
        except BrokenPipeError:
            raise  # Typer ends quietly, as under `| head`.
        except (InputError, OSError) as error:
            say(worded(f"Error: {error}"))
            raise typer.Exit(UNUSABLE_INPUT) from None
        except MemoryError:
            say("Error: This input needs more memory than there is. Use fewer rows or columns.")
            raise typer.Exit(UNUSABLE_INPUT) from None
        except KeyboardInterrupt:
            say("Stopped.")
            raise typer.Exit(INTERRUPTED) from None
        finally:
            logger.removeHandler(handler)
            ON_COMMAND_LINE.reset(before)

    return run


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Show a bar on a terminal. In a log, as of a cluster job, write a line at each tenth of a long run."""
    if not sys.stderr.isatty():

        def log(done: int, total: int) -> None:
            if total >= _LONG_RUN and done * 10 % total < 10:
                say(f"{title}: {done:,} of {total:,}")

        yield log
        return

    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(title, *columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
