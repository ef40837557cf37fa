"""What trialwise raises and warns, and the wording that its messages share."""

import difflib
import warnings
from collections.abc import Iterable
from pathlib import Path


class InputError(ValueError):
    """The input cannot be used. The message names the cause and, where there is one, the fix."""


class PassiveSession(InputError):
    """The session is passive, or shows static gratings: nothing to fit. A study skips it."""


class TrialwiseWarning(UserWarning):
    """The result is right for the input, but the input may not be what was meant."""


def warn(message: str) -> None:
    """Issue a `TrialwiseWarning`, attributed to the first caller outside the package."""
    import inspect

    package = str(Path(__file__).parent)
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TrialwiseWarning, stacklevel=level)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    texts = [str(item) for item in items]
    shown = ", ".join(repr(text if len(text) <= 60 else text[:57] + "...") for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Write '1 row' or '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def no_such_column(name: str, columns: Iterable[object]) -> str:
    """Say that a column is missing, with the nearest names or else all of them."""
    known = {str(column).casefold(): str(column) for column in columns}
    nearest = difflib.get_close_matches(name.casefold(), known, n=3, cutoff=0.6)
    if nearest:
        return f"There is no column {name!r}. Did you mean {listing(known[key] for key in nearest)}?"
    return f"There is no column {name!r}. The columns are {listing(known.values(), most=20)}."


def plain(text: object) -> str:
    """Spell out control characters, so that a user's text cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))
