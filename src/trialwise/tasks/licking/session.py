"""One session of the change-detection task."""

from dataclasses import dataclass

import pandas as pd

from trialwise.arrays import Bools, Floats
from trialwise.errors import counted

IMAGE_PERIOD = 0.75  # Seconds from one image to the next, nominally.


@dataclass(frozen=True, eq=False, repr=False)
class Session:
    """What a mouse saw and did in one session.

    Attributes
    ----------
    table
        A row an image, in time order. `bout_start` is the outcome: 1 where a licking bout starts, NaN where
        an earlier bout leaves the mouse no choice, and 0 elsewhere.
    name, mouse, session_type
        Labels; the last two are None where unknown.
    licks, rewards
        Times in seconds, in order, or None where unknown.
    free_rewards
        For each reward, whether it was given without being earned.
    notes
        Sentences on the quality of the data.
    true_weights
        For a simulated session, the (T, 5) weights behind its choices.
    true_extra_weights
        For a simulated session, any weights beside those five, by name.

    Examples
    --------
    >>> Session(pd.DataFrame({"is_change": [False, True], "bout_start": [0, 1]}), mouse="007")
    Session 'session' (mouse 007): 2 images, 1 change, 1 bout
    """

    table: pd.DataFrame
    name: str = "session"
    mouse: str | None = None
    session_type: str | None = None
    licks: Floats | None = None
    rewards: Floats | None = None
    free_rewards: Bools | None = None
    notes: tuple[str, ...] = ()
    true_weights: Floats | None = None
    true_extra_weights: dict[str, float] | None = None

    def to_frame(self) -> pd.DataFrame:
        """Return a copy of the table."""
        return self.table.copy()

    def __repr__(self) -> str:
        labels = []
        if self.mouse:
            labels.append(f"mouse {self.mouse}")
        if self.session_type:
            labels.append(self.session_type)
        title = f"Session {self.name!r}"
        if labels:
            title += f" ({', '.join(labels)})"

        counts = [counted(len(self.table), "image")]
        for column, noun in [("is_change", "change"), ("is_omission", "omission"), ("bout_start", "bout")]:
            if column in self.table:
                n_marked = int((self.table[column] == 1).sum())
                counts.append(counted(n_marked, noun))
        headline = f"{title}: {', '.join(counts)}"
        return "\n  ".join([headline, *self.notes])
