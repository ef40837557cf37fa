"""Messages name options as Python keywords. On the command line they are respelt as flags."""

import re
from contextvars import ContextVar

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)

_SAME = (
    "ablate by case cv folds group jobs key labels lower metadata missing na negative open_loop ordered "
    "positive prior_sd seed sensitivity session session_sigma sigma specificity starts states test_fraction "
    "threshold time trend"
)
_FLAGS = {name: "--" + name.replace("_", "-") for name in _SAME.split()}
_FLAGS |= {"models": "--model", "predictors": "--predictor", "executor": "--scheduler", "out": "-o"}
_NEGATIONS = {"ordered": "--independent", "header": "--no-header", "center": "--no-center"}
# Quoted text is the user's own, and is matched only so as to be left alone.
_KEYWORD = re.compile(
    r"""(?<!\w)'[^']*'|(?<![\w-])([a-z_]+)=(True|False|"\w+"|'\w+'|[A-Z]+\b|\d+|(?![^\s.,;:)?]))"""
)


def worded(message: str) -> str:
    """Turn `missing="drop"` into `--missing drop`, if a command is running."""
    return _KEYWORD.sub(_as_flag, message) if ON_COMMAND_LINE.get() else message


def _as_flag(found: re.Match[str]) -> str:
    name, value = found.groups()
    if value == "False":
        return _NEGATIONS.get(name, found[0])
    if name not in _FLAGS:
        return found[0]
    return _FLAGS[name] if value in ("", "True") else " ".join([_FLAGS[name], value.strip("\"'")])
