"""Read a session of any form."""

import os
from pathlib import Path

from trialwise.errors import InputError
from trialwise.readers.allen import read_flags
from trialwise.readers.folders import read_folder, session_tables
from trialwise.readers.request import Request
from trialwise.readers.tables import StrPath, faults_of, has_column, kinds_of, read_request
from trialwise.tasks.licking.events import session_from_table
from trialwise.tasks.licking.session import Session

# The columns of a session that comes as one table.
_REQUIRED_FLAGS = ("is_change", "bout_start")
_OPTIONAL_FLAGS = ("is_omission", "is_post_omission", "bout_end")
_FLAGS = _REQUIRED_FLAGS + _OPTIONAL_FLAGS
_ORDER_COLUMNS = ("image_index", "time")


def read_session(path: StrPath, *, open_loop: bool = False) -> Session:
    """Read one session, and name it after its folder or file.

    Parameters
    ----------
    path
        A folder with the tables `stimulus_presentations`, `licks` and optionally `rewards`; an Allen NWB
        file; or one table with a row an image and the columns `is_change` and `bout_start`. The
        stimulus table's other columns are kept, with its own row ids as `stimulus_presentations_id`.
    open_loop
        As for `session_from_events`.

    Raises
    ------
    PassiveSession
        If the mouse only watched, or saw static gratings.
    InputError
        With the cause, if the session cannot be read.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "day1.csv")
    ...     _ = path.write_text("is_change,bout_start\\n0,0\\n1,1\\n0,0\\n")
    ...     read_session(path)
    Session 'day1': 3 images, 1 change, 0 omissions, 1 bout
    """
    path = absolute(path)
    name = plain_name(path)
    if path.is_dir():
        return read_folder(path, name, open_loop)
    if path.suffix.lower() == ".nwb":
        from trialwise.readers.nwb import read_nwb

        return read_nwb(path, name, open_loop)
    if session_tables([path]) and not has_column(path, "bout_start"):
        raise InputError(f"{path.name} is only one of a session's tables. Give the folder that holds it.")
    return _read_one_table(path, name)


def _read_one_table(path: Path, name: str) -> Session:
    """Read a session from a table with a row an image."""
    kinds = kinds_of(numbers=_ORDER_COLUMNS, outcomes=_FLAGS)
    optional = frozenset(_OPTIONAL_FLAGS + _ORDER_COLUMNS)
    table = read_request(path, Request(kinds, optional, rest=True, numbers_in_rest=True))
    with faults_of(path):
        flags = {column: read_flags(table[column], column) for column in _FLAGS if column in table}
        return session_from_table(table.assign(**flags), name=name)


def labels_in(path: Path) -> dict[str, str | None]:
    """Return the mouse and the session type, if a session's file says them, even if it cannot be analysed."""
    if path.suffix.lower() != ".nwb":
        return {}
    from trialwise.readers.nwb import nwb_labels

    return nwb_labels(path)


def absolute(path: StrPath) -> Path:
    """Make a path absolute, but keep its last name, which for a link is the one that the user knows."""
    path = Path(path).absolute()
    if not os.path.lexists(path):
        raise InputError(f"There is no file or folder {str(path)!r}.")
    if ".." not in path.parts:
        return path
    if path.name == "..":
        return path.resolve()
    return path.parent.resolve() / path.name


def plain_name(path: Path) -> str:
    """Return the name of a folder, or of a file without its extension."""
    name = path.name if path.is_dir() else path.stem
    return printable(name) if name else "session"  # The root of a drive has no name.


def printable(name: str) -> str:
    """Make a file name valid text, whatever the locale and the bytes in it."""
    return os.fsencode(name).decode(errors="replace")
