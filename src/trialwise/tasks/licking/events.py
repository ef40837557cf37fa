"""Build a session from event times, or from a table with a row an image."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, as_column, as_floats, check_aligned, check_lengths
from trialwise.errors import InputError, counted
from trialwise.labels import kept_apart
from trialwise.tasks.licking.bouts import find_bouts, mark_bouts
from trialwise.tasks.licking.clocks import check_clocks
from trialwise.tasks.licking.flags import as_flags, image_after, table_flags
from trialwise.tasks.licking.session import IMAGE_PERIOD, Session
from trialwise.tasks.licking.stimuli import tidy_stimuli


def session_from_events(
    onsets: ArrayLike,
    licks: ArrayLike,
    *,
    image_names: ArrayLike | None = None,
    is_change: ArrayLike | None = None,
    is_omission: ArrayLike | None = None,
    rewards: ArrayLike | None = None,
    free_rewards: ArrayLike | None = None,
    name: str = "session",
    mouse: str | None = None,
    session_type: str | None = None,
    columns: pd.DataFrame | None = None,
    open_loop: bool = False,
) -> Session:
    """Group licks into bouts, and mark the images on which they start and end.

    A lick belongs to the last image with an onset strictly before it, unless that is more than 1.5 s back
    (0.75 s for the last image). A gap of more than 0.7 s between licks starts a new bout.

    Parameters
    ----------
    onsets, licks, rewards
        Times in seconds on one clock, in any order. Omitted images have an onset too.
    image_names, is_change, is_omission
        A value an onset; one of the first two is needed. Where a flag is absent or blank, an omission is an
        image named "omitted", and a change is an image that differs from the previous one shown.
    free_rewards
        For each reward, whether it was given without being earned. By default none was.
    name, mouse, session_type
        Labels for the session.
    columns
        Further columns for the table, with a row an onset. A name of the table's own gains `stimulus_`.
    open_loop
        True if changes do not wait for the mouse to stop licking, so that this cannot vouch for the clock.

    Returns
    -------
    Session
        Its `notes` say what was odd: repeated rows, a pause, an opening omission, a stray early image.

    Examples
    --------
    >>> session = session_from_events([0, 0.75, 1.5, 2.25], [1.2, 1.4, 1.6], image_names=["a", "b", "b", "b"])
    >>> session.table["bout_start"].tolist()
    [0.0, 1.0, nan, 0.0]
    """
    check_aligned(onsets=onsets, image_names=image_names, is_change=is_change, is_omission=is_omission)
    stimuli = tidy_stimuli(onsets, image_names, is_change, is_omission)
    notes = stimuli.notes
    lick_times, _ = _event_times(licks, "lick", notes)
    if not len(lick_times):
        notes.append("The session has no licks.")

    if rewards is None:
        if free_rewards is not None:
            raise InputError("free_rewards marks which rewards were free, so it needs rewards beside it.")
        reward_times = None
        is_free = None
        earned_times = np.empty(0)
    else:
        reward_times, is_free = _tidy_rewards(rewards, free_rewards, notes)
        earned_times = reward_times[~is_free]
    change_times = stimuli.onsets[stimuli.is_change]
    check_clocks(stimuli.onsets, change_times, lick_times, earned_times, open_loop)

    bout_start, bout_end = find_bouts(lick_times, stimuli.onsets)
    table = image_table(stimuli.onsets, stimuli.is_change, stimuli.is_omission, bout_start, bout_end=bout_end)
    if image_names is not None:
        table["image_name"] = pd.Series(image_names).iloc[stimuli.rows].array
    if columns is not None:
        check_lengths(onsets=onsets, columns=columns)
        further = columns.iloc[stimuli.rows].reset_index(drop=True)
        further = further.rename(columns=lambda column: kept_apart(column, table, "stimulus_"))
        table = table.join(further)
    return Session(
        table,
        name=name,
        mouse=mouse,
        session_type=session_type,
        licks=lick_times,
        rewards=reward_times,
        free_rewards=is_free,
        notes=tuple(notes),
    )


def session_from_table(table: pd.DataFrame, *, name: str = "session") -> Session:
    """Check a table with a row an image, and complete it.

    Parameters
    ----------
    table
        It has `is_change` and `bout_start`, and optionally `is_omission`, `is_post_omission`, `bout_end`,
        `time` and `image_index`; either of the last two sets the order of the rows. Other columns are kept.
        A blank `bout_start` is an image on which no choice was observed, and any other blank flag means no.
    name
        A label for the session.

    Examples
    --------
    >>> session_from_table(pd.DataFrame({"is_change": [0, 1, 0], "bout_start": [0, 1, None]}))
    Session 'session': 3 images, 1 change, 0 omissions, 1 bout
    """
    table_flags(table)  # A fault in the flags is the one to report first.
    table = table.dropna(how="all")
    if "time" in table:
        table = _sorted_by(table, "time")
    elif "image_index" in table:
        table = _sorted_by(table, "image_index")
    table = table.reset_index(drop=True)

    flags = table_flags(table)
    has_unscored_images = np.isnan(flags["bout_start"]).any()
    saved_without_ends = "static_blocks" in table and "bout_end" not in table and "timing" not in table
    if saved_without_ends and has_unscored_images:
        raise InputError(
            "This is a saved per-image table without bout_end, so its design cannot be rebuilt. "
            "Analyse the session's own files again, and use the table that that saves."
        )
    notes = []
    if "bout_end" in flags and not has_unscored_images:
        inside = _inside_bouts(flags["bout_start"] == 1, flags["bout_end"])
        if inside.any():
            flags["bout_start"] = np.where(inside, np.nan, flags["bout_start"])
            notes.append(f"Left unscored {counted(int(inside.sum()), 'image')} inside bouts, by bout_end.")

    index = np.arange(len(table))
    defaults = {"image_index": index, "time": IMAGE_PERIOD * index}
    absent = {column: values for column, values in defaults.items() if column not in table}
    return Session(table.assign(**absent, **flags), name, notes=tuple(notes))


def image_table(
    times: Floats, is_change: Bools, is_omission: Bools, bout_start: ArrayLike, **more: ArrayLike
) -> pd.DataFrame:
    """Lay out the columns that every session has, and then any others."""
    return pd.DataFrame(
        {
            "image_index": np.arange(len(times)),
            "time": times,
            "is_change": is_change,
            "is_omission": is_omission,
            "is_post_omission": image_after(is_omission),
            "bout_start": bout_start,
            **more,
        }
    )


def _event_times(values: ArrayLike, noun: str, notes: list[str]) -> tuple[Floats, Ints]:
    """Return the distinct times in order, and the row that each came from. Note any that are left out."""
    times = as_floats(as_column(values, f"{noun}s"), f"{noun}s")
    timed_rows = np.flatnonzero(np.isfinite(times))
    n_untimed = len(times) - len(timed_rows)
    if n_untimed:
        notes.append(f"Left out {counted(n_untimed, noun)} with no time.")
    distinct_times, first_of_each = np.unique(times[timed_rows], return_index=True)
    n_repeats = len(timed_rows) - len(distinct_times)
    if n_repeats:
        notes.append(f"Left out {counted(n_repeats, f'repeated {noun}')}.")
    return distinct_times, timed_rows[first_of_each]


def _tidy_rewards(
    rewards: ArrayLike, free_rewards: ArrayLike | None, notes: list[str]
) -> tuple[Floats, Bools]:
    """Return the distinct times of the rewards in order, and whether each was free."""
    times, rows = _event_times(rewards, "reward", notes)
    if free_rewards is None:
        return times, np.zeros(len(times), dtype=bool)
    flags = as_flags(free_rewards, "free_rewards")
    check_lengths(rewards=rewards, free_rewards=free_rewards)
    return times, flags[rows] == 1


def _sorted_by(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the table in the order of a column, which must hold a different number on each row."""
    values = as_floats(as_column(table[column], column), column)
    n_blank = int(np.count_nonzero(~np.isfinite(values)))
    if n_blank:
        raise InputError(
            f"{column} is blank or infinite on {counted(n_blank, 'row')}, so their order is unknown."
        )
    distinct, order = np.unique(values, return_index=True)
    n_repeats = len(values) - len(distinct)
    if n_repeats:
        raise InputError(
            f"{column} repeats on {counted(n_repeats, 'row')}, where a session has one row "
            "an image. Does the table hold more than one session?"
        )
    if column == "time":
        table = table.assign(time=values)  # It may have been given as text.
    return table.iloc[order]


def _inside_bouts(starts: Bools, ends: Bools) -> Bools:
    """Mark the images after a bout's start, up to its end, for a table that gives them as plain zeros."""
    marked_images = np.flatnonzero(starts | ends)
    first = marked_images[:-1]
    last = marked_images[1:]
    # A bout runs from a start to the next mark if that is an end, unless each image holds a whole bout.
    both_whole = ends[first] & starts[last]
    is_bout = starts[first] & ends[last] & ~both_whole
    bout_start, _ = mark_bouts(first[is_bout], last[is_bout], len(starts))
    return np.isnan(bout_start) & ~starts
