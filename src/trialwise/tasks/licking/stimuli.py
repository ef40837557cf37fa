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
_NAMELESS = -1  # The number of an image whose name is not given.
_STRAY_GAP = 60.0  # A first image this many seconds before the next is no part of the task.


class Stimuli(NamedTuple):
    """The images of the task, in time order, and notes on what was odd about them."""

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
    if image_names is None:
        images = np.full(len(times), _NAMELESS)
        named_omitted = np.zeros(len(times), dtype=bool)
    else:
        images, named_omitted = _number_images(image_names)
    blank = np.full(len(times), np.nan)
    change_flags = blank if is_change is None else as_flags(is_change, "is_change")
    omission_flags = blank if is_omission is None else as_flags(is_omission, "is_omission")
    check_lengths(
        onsets=times,
        image_names=None if image_names is None else images,
        is_change=None if is_change is None else change_flags,
        is_omission=None if is_omission is None else omission_flags,
    )
    omitted = named_omitted | (omission_flags == 1)

    notes: list[str] = []
    is_empty = np.isnan(times) & np.isnan(change_flags) & np.isnan(omission_flags) & (images == _NAMELESS)
    rows = _in_time_order(np.flatnonzero(~is_empty), times)
    content = np.column_stack([images, change_flags == 1, omitted])
    rows = _without_repeats(rows, times, content, notes)
    check_units(times[rows])
    first = _task_start(times[rows], omitted[rows], notes)
    rows = rows[first:]

    times = times[rows]
    omitted = omitted[rows]
    _note_pauses(times, notes)
    changes = _find_changes(change_flags[rows], images[rows], omitted)
    return Stimuli(onsets=times, is_change=changes, is_omission=omitted, rows=rows, notes=notes)


def _number_images(image_names: ArrayLike) -> tuple[Ints, Bools]:
    """Number the images, whatever their letter case or stray spaces, and mark those named as omitted."""
    codes, names = factorised(image_names, "image_names")
    keys = [str(name).strip().casefold() for name in names]
    keys.append("")  # For the code of a missing name, which is -1.
    number_of_key = {key: number for number, key in enumerate(keys)}
    number_of_key[""] = _NAMELESS
    numbers = np.array([number_of_key[key] for key in keys])
    is_omitted = np.array([key == OMITTED for key in keys])
    return numbers[codes], is_omitted[codes]


def _in_time_order(rows: Ints, times: Floats) -> Ints:
    """Return the rows sorted by onset, which each of them must have."""
    if not len(rows):
        raise InputError("The session has no images.")
    untimed = rows[~np.isfinite(times[rows])]
    if len(untimed):
        raise InputError(
            f"The onset is blank or infinite for {counted(len(untimed), 'image')}, first on row "
            f"{untimed[0] + 1:,}, so licks cannot be matched to images."
        )
    return rows[np.argsort(times[rows], kind="stable")]


def _without_repeats(rows: Ints, times: Floats, content: Ints, notes: list[str]) -> Ints:
    """Return the sorted rows with one for each onset. Those that share an onset must share their content."""
    repeats = np.flatnonzero(np.diff(times[rows]) == 0) + 1
    repeated_rows = rows[repeats]
    rows_before = rows[repeats - 1]
    differs = (content[repeated_rows] != content[rows_before]).any(axis=1)
    if differs.any():
        first_clash = repeated_rows[differs][0]
        raise InputError(
            f"Different images share an onset, first at {times[first_clash]:,.3f} s. "
            "Does the table hold more than one session?"
        )
    if len(repeats):
        notes.append(f"Left out {counted(len(repeats), 'repeated row')} of the stimuli.")
    return np.delete(rows, repeats)


def _task_start(times: Floats, omitted: Bools, notes: list[str]) -> int:
    """Find the first image of the task, past two known artefacts of Allen's tables."""
    is_stray = np.diff(times, append=times[-1]) > _STRAY_GAP
    may_open_task = ~omitted & ~is_stray
    if not may_open_task.any():
        raise InputError("Every image of the session is marked as omitted.")
    first = int(np.argmax(may_open_task))
    if omitted[:first].any():
        notes.append("The stimuli open with an omission, before there is an image to omit; it was left out.")
    strays = np.flatnonzero(~omitted[:first])
    if len(strays):
        lead = times[first] - times[strays[0]]
        notes.append(f"Left out {counted(len(strays), 'stray image')} {lead:,.0f} s before the rest.")
    return first


def _note_pauses(times: Floats, notes: list[str]) -> None:
    """Add a note if any gap between images is so long that licks in it belong to none."""
    gaps = np.diff(times)
    n_pauses = int(np.count_nonzero(gaps > LONGEST_LAG))
    if n_pauses:
        longest = gaps.argmax()
        notes.append(
            f"The stimuli have {counted(n_pauses, 'pause')}, the longest of {gaps[longest]:,.1f} s at "
            f"{times[longest]:,.1f} s. Licks more than {LONGEST_LAG} s after an onset belong to no image."
        )


def _find_changes(change_flags: Floats, images: Ints, omitted: Bools) -> Bools:
    """Mark the changes. Where the flag is blank, a change is an image that differs from the last shown."""
    is_blank = np.isnan(change_flags)
    presented_rows = np.flatnonzero(~omitted)
    named_rows = presented_rows[images[presented_rows] != _NAMELESS]
    n_nameless = len(presented_rows) - len(named_rows)
    if is_blank.all() and n_nameless:
        raise InputError(
            "Finding changes needs is_change or the name of every image, but is_change is absent or blank "
            f"and there is no name for {counted(n_nameless, 'image')}."
        )
    differs = np.zeros(len(images), dtype=bool)
    differs[named_rows[1:]] = np.diff(images[named_rows]) != 0
    return np.where(is_blank, differs, change_flags == 1)
