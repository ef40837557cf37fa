"""Simulate a study: mice with stable strategies that vary between sessions and drift within them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from trialwise.arrays import Bools, Floats, check_whole
from trialwise.tasks.effects import named_weights
from trialwise.tasks.licking.design import STRATEGIES
from trialwise.tasks.licking.events import image_table
from trialwise.tasks.licking.flags import image_after
from trialwise.tasks.licking.session import Session
from trialwise.tasks.licking.stimuli import OMITTED
from trialwise.tasks.licking.task import Extras, play

# One value a strategy, before centring. The typical weights are those of Piet et al. 2024, but for the bias,
# which is that of real engaged mice. At the paper's -2.9 a mouse licks too little to put changes off, and
# sees a third more of them than real mice do.
_TYPICAL = np.array([-2.0, 1.6, -0.6, 1.0, 1.1])
_MOUSE_SD = np.array([0, 0.8, 0, 0, 0.8])
_SESSION_SD = np.array([0, 0.4, 0, 0, 0.4])
_DISENGAGED = np.array([-5.0, 0, 0, 0, 0])
_DRIFT_SD = 0.02
_SET_SIZE = 8
_IMAGES = [f"im{image:03d}" for image in range(1, 2 * _SET_SIZE + 1)]
_IMAGE_SETS = {"familiar": _IMAGES[:_SET_SIZE], "novel": _IMAGES[_SET_SIZE:]}
_LAST_BOUT_REWARDED = "last_bout_rewarded"


class _Planted(NamedTuple):
    group: Floats
    type: Floats
    extra: dict[str, float]


def simulate_study(
    n_mice: int = 12,
    n_sessions: int = 4,
    seed: int = 0,
    *,
    n_images: int = 4800,
    disengagement: bool = True,
    group_effect: Mapping[str, float] | None = None,
    type_effect: Mapping[str, float] | None = None,
    extra_weights: Mapping[str, float] | None = None,
) -> list[Session]:
    """Simulate mice doing the real, closed-loop task, down to their lick and reward times.

    Visual and timing weights have an SD of 0.8 between mice and 0.4 between a mouse's sessions. Every weight
    drifts by 0.02 an image about its mean for the session. Sessions alternate between the types "familiar"
    and "novel", which differ only in the names of their images and by any `type_effect`.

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
        ignores the images and hardly licks. The other mice never do. With a `group_effect`, even an empty
        one, it is every second pair (m003, m004, m007, ...), so that it is no part of the genotype.
    group_effect
        Weight to add to strategies, such as ``{"visual": 1}``, in every second mouse: see `genotype_of`.
    type_effect
        The same, for the "novel" sessions.
    extra_weights
        Weights for `last_bout_rewarded`, which is 1 if the latest bout that has ended earned a reward, and
        for images by name: "im001" to "im008" are familiar, and "im009" to "im016" novel. An omission is no
        image. Like the strategies, they count for nothing in a spell of disengagement.

    Returns
    -------
    list of Session
        The tables also have `image_name`, `true_engaged` and `true_p_lick` (NaN inside a bout).
        `true_weights` are the weights in force on each image, spells included, for the centred columns of
        `build_design_matrix`: together, and with any `true_extra_weights`, they give `true_p_lick`.

    Examples
    --------
    >>> [session.name for session in simulate_study(n_mice=2, n_sessions=2)]
    ['m001_s01', 'm001_s02', 'm002_s01', 'm002_s02']
    """
    sessions = simulated_sessions(
        n_mice,
        n_sessions,
        seed,
        n_images=n_images,
        disengagement=disengagement,
        group_effect=group_effect,
        type_effect=type_effect,
        extra_weights=extra_weights,
    )
    return list(sessions)


def simulated_sessions(
    n_mice: int = 12,
    n_sessions: int = 4,
    seed: int = 0,
    *,
    n_images: int = 4800,
    disengagement: bool = True,
    group_effect: Mapping[str, float] | None = None,
    type_effect: Mapping[str, float] | None = None,
    extra_weights: Mapping[str, float] | None = None,
) -> Iterator[Session]:
    """Make the sessions of `simulate_study` one at a time, as they are asked for.

    Examples
    --------
    >>> next(simulated_sessions(n_mice=10_000)).mouse
    'm001'
    """
    check_whole(1, n_mice=n_mice, n_sessions=n_sessions, n_images=n_images)
    check_whole(0, seed=seed)
    extra = named_weights(extra_weights, [_LAST_BOUT_REWARDED, *_IMAGES], "extra_weights")
    planted = _Planted(
        np.array([*named_weights(group_effect, STRATEGIES, "group_effect").values()]),
        np.array([*named_weights(type_effect, STRATEGIES, "type_effect").values()]),
        extra if extra_weights else {},
    )
    run = 1 if group_effect is None else 2  # Mice in a row that disengage, or that do not.
    return (
        _simulate(seed, mouse, number, n_images, disengagement and (mouse - 1) // run % 2 == 1, planted)
        for mouse, number in _roster(n_mice, n_sessions)
    )


def genotype_of(mouse: int | str) -> str:
    """The group of a simulated mouse, from its number or its name. A `group_effect` is added to "ko".

    Examples
    --------
    >>> genotype_of(1), genotype_of("m002")
    ('wt', 'ko')
    """
    return "wt" if int(str(mouse).removeprefix("m")) % 2 else "ko"


def session_names(n_mice: int, n_sessions: int) -> Iterator[str]:
    """Name a study's sessions without simulating them."""
    return (_labels(mouse, number)[0] for mouse, number in _roster(n_mice, n_sessions))


def _roster(n_mice: int, n_sessions: int) -> Iterator[tuple[int, int]]:
    return ((mouse, number) for mouse in range(1, n_mice + 1) for number in range(1, n_sessions + 1))


def _labels(mouse: int, number: int) -> tuple[str, str, str]:
    """The session's name, its mouse and its type."""
    return f"m{mouse:03d}_s{number:02d}", f"m{mouse:03d}", "familiar" if number % 2 else "novel"


def _simulate(
    seed: int, mouse: int, number: int, n_images: int, disengages: bool, planted: _Planted
) -> Session:
    name, mouse_id, session_type = _labels(mouse, number)
    mouse_rng, rng = (
        np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(mouse, key))) for key in (0, number)
    )
    drift = rng.normal(0, _DRIFT_SD, (n_images, len(_TYPICAL))).cumsum(axis=0)
    # A free walk would move a session's mean as much as mice differ, and hide whose session it is.
    weights = rng.normal(mouse_rng.normal(_TYPICAL, _MOUSE_SD), _SESSION_SD) + drift - drift.mean(axis=0)
    weights += planted.group * (genotype_of(mouse) == "ko") + planted.type * (session_type == "novel")
    engaged = _engagement(n_images, rng) if disengages else np.ones(n_images, dtype=bool)
    weights[~engaged] = _DISENGAGED
    images, extras = _IMAGE_SETS[session_type], None
    if planted.extra:
        extras = Extras(
            rng.integers(1, _SET_SIZE, n_images),
            np.outer(engaged, [planted.extra[image] for image in images]),
            np.where(engaged, planted.extra[_LAST_BOUT_REWARDED], 0.0),
        )
    record = play(weights, rng, extras)

    # The means that the design is centred on are known only now. The bias takes them up.
    scored = ~np.isnan(record.bout_start)
    strategies = [record.is_change, record.is_omission, image_after(record.is_omission), record.timing]
    weights[:, 0] += weights[:, 1:] @ [column[scored].mean() for column in strategies]

    names = np.array([*images, OMITTED], dtype=object)
    steps = extras.steps if extras else rng.integers(1, _SET_SIZE, n_images)
    shown = np.cumsum(record.is_change * steps) % _SET_SIZE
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
        table,
        name,
        mouse_id,
        session_type,
        record.licks,
        record.rewards,
        free,
        true_weights=weights,
        true_extra_weights=planted.extra or None,
    )


def _engagement(n_images: int, rng: np.random.Generator) -> Bools:
    """Engaged but for one to three spells, which may overlap, each of 5% to 20% of the session."""
    engaged = np.ones(n_images, dtype=bool)
    for share in rng.uniform(0.05, 0.2, rng.integers(1, 4)):
        length = int(np.ceil(share * n_images))
        start = rng.integers(n_images - length + 1)
        engaged[start : start + length] = False
    return engaged
