"""Messages name options as Python keywords. On the command line they are respelt as flags."""

import re
from contextvars import ContextVar

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)

# The flag that stands for each keyword.
_FLAGS = {
    "ablate": "--ablate",
    "by": "--by",
    "case": "--case",
    "cv": "--cv",
    "executor": "--scheduler",
    "folds": "--folds",
    "group": "--group",
    "jobs": "--jobs",
    "key": "--key",
    "labels": "--labels",
    "lower": "--lower",
    "metadata": "--metadata",
    "missing": "--missing",
    "models": "--model",
    "na": "--na",
    "negative": "--negative",
    "open_loop": "--open-loop",
    "ordered": "--ordered",
    "out": "-o",
    "positive": "--positive",
    "predictors": "--predictor",
    "prior_sd": "--prior-sd",
    "seed": "--seed",
    "sensitivity": "--sensitivity",
    "session": "--session",
    "session_sigma": "--session-sigma",
    "sigma": "--sigma",
    "specificity": "--specificity",
    "starts": "--starts",
    "states": "--states",
    "test_fraction": "--test-fraction",
    "threshold": "--threshold",
    "time": "--time",
    "trend": "--trend",
}
# The flag that stands for `keyword=False`.
_NEGATIONS = {"ordered": "--independent", "header": "--no-header", "center": "--no-center"}
_KEYWORD = re.compile(
    r"""
    (?<!\w)'[^']*'                  # Quoted text is the user's own, and is matched only to be left alone.
    |
    (?<![\w-])(?P<name>[a-z_]+)=
    (?P<value>
        True | False
        | "\w+" | '\w+'
        | [A-Z]+\b                  # A placeholder, such as COL.
        | \d+
        | (?![^\s.,;:)?])           # No value, as in "Name it with negative=."
    )
    """,
    re.VERBOSE,
)


def worded(message: str) -> str:
    """Turn `missing="drop"` into `--missing drop`, if a command is running."""
    if not ON_COMMAND_LINE.get():
        return message
    return _KEYWORD.sub(_as_flag, message)


def _as_flag(match: re.Match[str]) -> str:
    """Return the flag for a matched keyword and its value, or the text as it was if there is no such flag."""
    unchanged = match[0]
    name = match["name"]
    value = match["value"]
    if value == "False":
        return _NEGATIONS.get(name, unchanged)
    if name not in _FLAGS:
        return unchanged
    if value in ("", "True"):
        return _FLAGS[name]
    unquoted = value.strip("\"'")
    return f"{_FLAGS[name]} {unquoted}"
