"""Put a session's images in order, mark its changes and omissions, and note what is odd."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, as_column, as_floats, check_lengths, factorised
from trialwise.errors import InputError, counted
from trialwise.tasks.licking.bouts import LONGEST_LAG
from trialwise.tasks.licking.clocks import check_units
from trialwise.tasks.licking.flags import as_flags

OMITTED = "omitted"  # The name that an omission has in place of an image's.
_NAMELESS = -1
_STRAY_GAP = 60.0  # A first image this many seconds before the next is no part of the task.


class Stimuli(NamedTuple):
    onsets: Floats
    is_change: Bools
    is_omission: Bools
    rows: Ints  # Where each image stood in the input.
    notes: list[str]


def tidy_stimuli(
    onsets: ArrayLike,
    image_names: ArrayLike | None,
    is_change: ArrayLike | None,
    is_omission: ArrayLike | None,
) -> Stimuli:
    """Check and sort the stimuli. A flag counts where it is given; the names fill in the rest."""
    times = as_floats(as_column(onsets, "onsets"), "onsets")
    blank = np.full(len(times), np.nan)
    images, named_omitted = (
        (np.full(len(times), _NAMELESS), np.zeros(len(times), dtype=bool))
        if image_names is None
        else _number_images(image_names)
    )
    changes = blank if is_change is None else as_flags(is_change, "is_change")
    omissions = blank if is_omission is None else as_flags(is_omission, "is_omission")
    check_lengths(
        onsets=times,
        image_names=None if image_names is None else images,
        is_change=None if is_change is None else changes,
        is_omission=None if is_omission is None else omissions,
    )
    omitted = named_omitted | (omissions == 1)

    empty = np.isnan(times) & np.isnan(changes) & np.isnan(omissions) & (images == _NAMELESS)
    notes: list[str] = []
    rows = _in_time_order(
        times, np.flatnonzero(~empty), np.column_stack([images, changes == 1, omitted]), notes
    )
    check_units(times[rows])
    rows = rows[_task_start(times[rows], omitted[rows], notes) :]
    times, omitted = times[rows], omitted[rows]

    gaps = np.diff(times)
    pauses = np.flatnonzero(gaps > LONGEST_LAG)
    if len(pauses):
        longest = gaps.argmax()
        notes.append(
            f"The stimuli have {counted(len(pauses), 'pause')}, the longest of {gaps[longest]:,.1f} s at "
            f"{times[longest]:,.1f} s. Licks more than {LONGEST_LAG} s after an onset belong to no image."
        )
    return Stimuli(times, _find_changes(changes[rows], images[rows], omitted), omitted, rows, notes)


def _number_images(image_names: ArrayLike) -> tuple[Ints, Bools]:
    """Number the images, whatever their letter case or stray spaces, and mark those named as omitted."""
    codes, names = factorised(image_names, "image_names")
    keys = [*(str(name).strip().casefold() for name in names), ""]  # The code of a missing name is -1.
    numbers = {key: number for number, key in enumerate(keys)} | {"": _NAMELESS}
    return np.array([numbers[key] for key in keys])[codes], np.array([key == OMITTED for key in keys])[codes]


def _in_time_order(times: Floats, rows: Ints, content: Ints, notes: list[str]) -> Ints:
    """Sort the rows by onset, keeping one of each repeated row."""
    if not len(rows):
        raise InputError("The session has no images.")
    untimed = rows[~np.isfinite(times[rows])]
    if len(untimed):
        raise InputError(
            f"The onset is blank or infinite for {counted(len(untimed), 'image')}, first on row "
            f"{untimed[0] + 1:,}, so licks cannot be matched to images."
        )
    rows = rows[np.argsort(times[rows], kind="stable")]
    repeats = np.flatnonzero(np.diff(times[rows]) == 0) + 1
    clashes = repeats[(content[rows[repeats]] != content[rows[repeats - 1]]).any(axis=1)]
    if len(clashes):
        raise InputError(
            f"Different images share an onset, first at {times[rows[clashes[0]]]:,.3f} s. "
            "Does the table hold more than one session?"
        )
    if len(repeats):
        notes.append(f"Left out {counted(len(repeats), 'repeated row')} of the stimuli.")
    return np.delete(rows, repeats)


def _task_start(times: Floats, omitted: Bools, notes: list[str]) -> int:
    """Find the first image of the task, past two known artefacts of Allen's tables."""
    stray = np.diff(times, append=times[-1]) > _STRAY_GAP
    if (omitted | stray).all():
        raise InputError("Every image of the session is marked as omitted.")
    first = int(np.argmin(omitted | stray))
    if omitted[:first].any():
        notes.append("The stimuli open with an omission, before there is an image to omit; it was left out.")
    strays = np.flatnonzero(~omitted[:first])
    if len(strays):
        lead = times[first] - times[strays[0]]
        notes.append(f"Left out {counted(len(strays), 'stray image')} {lead:,.0f} s before the rest.")
    return first


def _find_changes(given: Floats, images: Ints, omitted: Bools) -> Bools:
    """Where no flag is given, a change is an image that differs from the previous one shown."""
    shown = np.flatnonzero(~omitted)
    named = shown[images[shown] != _NAMELESS]
    if np.isnan(given).all() and len(named) < len(shown):
        raise InputError(
            "Finding changes needs is_change or the name of every image, but is_change is absent or blank "
            f"and there is no name for {counted(len(shown) - len(named), 'image')}."
        )
    differs = np.zeros(len(images), dtype=bool)
    differs[named[1:]] = np.diff(images[named]) != 0
    return np.where(np.isnan(given), differs, given == 1)
