"""What trialwise raises and warns, and the wording that its messages share."""

import difflib
import warnings
from collections.abc import Iterable
from pathlib import Path

# A longer item is cut short in a message, so that one cell cannot swamp it.
_LONGEST_ITEM = 60
_ELLIPSIS = "..."
# How many names are offered for a misspelt one, and how alike they must be, from 0 to 1.
_MOST_SUGGESTIONS = 3
_LEAST_LIKENESS = 0.6
# How many columns are listed when no name is alike.
_MOST_COLUMNS_LISTED = 20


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
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame = frame.f_back
        level += 1
    warnings.warn(message, TrialwiseWarning, stacklevel=level)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    texts = [str(item) for item in items]
    quoted = ", ".join(repr(_shortened(text)) for text in texts[:most])
    if len(texts) <= most:
        return quoted
    return f"{quoted} and {len(texts) - most:,} more"


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST_ITEM:
        return text
    return text[: _LONGEST_ITEM - len(_ELLIPSIS)] + _ELLIPSIS


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in '1 row' or '1,200 rows'."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def no_such_column(name: str, columns: Iterable[object]) -> str:
    """Say that a column is missing, with the nearest names or else all of them."""
    spellings = {str(column).casefold(): str(column) for column in columns}
    nearest = difflib.get_close_matches(
        name.casefold(), spellings, n=_MOST_SUGGESTIONS, cutoff=_LEAST_LIKENESS
    )
    if nearest:
        suggestions = listing(spellings[key] for key in nearest)
        return f"There is no column {name!r}. Did you mean {suggestions}?"
    every_column = listing(spellings.values(), most=_MOST_COLUMNS_LISTED)
    return f"There is no column {name!r}. The columns are {every_column}."


def plain(text: object) -> str:
    """Spell out control characters, so that a user's text cannot steer a terminal."""
    return "".join(char if char.isprintable() else _escaped(char) for char in str(text))


def _escaped(char: str) -> str:
    """Return a character as Python would write it, without the quotes."""
    return ascii(char)[1:-1]
