"""Simulate a study: mice with stable strategies that vary between sessions and drift within them."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit

from trialwise.arrays import Bools, check_whole
from trialwise.licking.events import image_table
from trialwise.licking.flags import image_after
from trialwise.licking.session import Session
from trialwise.licking.stimuli import OMITTED
from trialwise.licking.task import play

# One value a strategy, before centring. The typical weights are those of Piet et al. 2024, but for the bias,
# which is that of real engaged mice. At the paper's -2.9 a mouse licks too little to put changes off, and
# sees a third more of them than real mice do.
_TYPICAL = np.array([-2.0, 1.6, -0.6, 1.0, 1.1])
_MOUSE_SD = np.array([0, 0.8, 0, 0, 0.8])
_SESSION_SD = np.array([0, 0.4, 0, 0, 0.4])
_DISENGAGED = np.array([-5.0, 0, 0, 0, 0])
_DRIFT_SD = 0.02
_IMAGE_SETS = {"familiar": range(1, 9), "novel": range(9, 17)}


def simulate_study(
    n_mice: int = 12, n_sessions: int = 4, seed: int = 0, *, n_images: int = 4800, disengagement: bool = True
) -> list[Session]:
    """Simulate mice doing the real, closed-loop task, down to their lick and reward times.

    Visual and timing weights have an SD of 0.8 between mice and 0.4 between a mouse's sessions. Every weight
    drifts by 0.02 an image about its mean for the session. Sessions alternate between the types "familiar"
    and "novel", which differ only in the names of their images.

    Parameters
    ----------
    n_mice, n_sessions
        How many mice, and how many sessions for each.
    seed
        A session depends on the seed, its mouse and its number, and not on the size of the study.
    n_images
        The length of a session.
    disengagement
        If true, every second mouse (m002, m004, ...) has one to three spells in each session during which it
        ignores the images and hardly licks. The other mice never do.

    Returns
    -------
    list of Session
        The tables also have `image_name`, `true_engaged` and `true_p_lick` (NaN inside a bout).
        `true_weights` are the weights in force on each image, spells included, for the centred columns of
        `build_design_matrix`: together they give `true_p_lick`.

    Examples
    --------
    >>> [session.name for session in simulate_study(n_mice=2, n_sessions=2)]
    ['m001_s01', 'm001_s02', 'm002_s01', 'm002_s02']
    """
    return list(simulated_sessions(n_mice, n_sessions, seed, n_images=n_images, disengagement=disengagement))


def simulated_sessions(
    n_mice: int = 12, n_sessions: int = 4, seed: int = 0, *, n_images: int = 4800, disengagement: bool = True
) -> Iterator[Session]:
    """Make the sessions of `simulate_study` one at a time, as they are asked for.

    Examples
    --------
    >>> next(simulated_sessions(n_mice=10_000)).mouse
    'm001'
    """
    check_whole(1, n_mice=n_mice, n_sessions=n_sessions, n_images=n_images)
    check_whole(0, seed=seed)
    return (
        _simulate(seed, mouse, number, n_images, disengagement and mouse % 2 == 0)
        for mouse, number in _roster(n_mice, n_sessions)
    )


def session_names(n_mice: int, n_sessions: int) -> Iterator[str]:
    """Name a study's sessions without simulating them."""
    return (_labels(mouse, number)[0] for mouse, number in _roster(n_mice, n_sessions))


def _roster(n_mice: int, n_sessions: int) -> Iterator[tuple[int, int]]:
    return ((mouse, number) for mouse in range(1, n_mice + 1) for number in range(1, n_sessions + 1))


def _labels(mouse: int, number: int) -> tuple[str, str, str]:
    """The session's name, its mouse and its type."""
    return f"m{mouse:03d}_s{number:02d}", f"m{mouse:03d}", "familiar" if number % 2 else "novel"


def _simulate(seed: int, mouse: int, number: int, n_images: int, disengages: bool) -> Session:
    mouse_rng, rng = (
        np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(mouse, key))) for key in (0, number)
    )
    drift = rng.normal(0, _DRIFT_SD, (n_images, len(_TYPICAL))).cumsum(axis=0)
    # A free walk would move a session's mean as much as mice differ, and hide whose session it is.
    weights = rng.normal(mouse_rng.normal(_TYPICAL, _MOUSE_SD), _SESSION_SD) + drift - drift.mean(axis=0)
    engaged = _engagement(n_images, rng) if disengages else np.ones(n_images, dtype=bool)
    weights[~engaged] = _DISENGAGED
    record = play(weights, rng)

    # The means that the design is centred on are known only now. The bias takes them up.
    scored = ~np.isnan(record.bout_start)
    strategies = [record.is_change, record.is_omission, image_after(record.is_omission), record.timing]
    weights[:, 0] += weights[:, 1:] @ [column[scored].mean() for column in strategies]

    name, mouse_id, session_type = _labels(mouse, number)
    names = np.array([*(f"im{image:03d}" for image in _IMAGE_SETS[session_type]), OMITTED], dtype=object)
    shown = np.cumsum(record.is_change * rng.integers(1, 8, n_images)) % 8
    table = image_table(
        record.onsets,
        record.is_change,
        record.is_omission,
        record.bout_start,
        bout_end=record.bout_end,
        image_name=names[np.where(record.is_omission, -1, shown)],
        true_p_lick=expit(record.logits),
        true_engaged=engaged,
    )
    free = np.zeros(len(record.rewards), dtype=bool)
    return Session(
        table, name, mouse_id, session_type, record.licks, record.rewards, free, true_weights=weights
    )


def _engagement(n_images: int, rng: np.random.Generator) -> Bools:
    """Engaged but for one to three spells, which may overlap, each of 5% to 20% of the session."""
    engaged = np.ones(n_images, dtype=bool)
    for share in rng.uniform(0.05, 0.2, rng.integers(1, 4)):
        length = int(np.ceil(share * n_images))
        start = rng.integers(n_images - length + 1)
        engaged[start : start + length] = False
    return engaged
