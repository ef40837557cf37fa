"""Simulate a study: mice with stable strategies that vary between sessions and drift within them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from trialwise.arrays import Bools, Floats, Ints, check_whole
from trialwise.tasks.effects import named_weights
from trialwise.tasks.licking.design import STRATEGIES
from trialwise.tasks.licking.events import image_table
from trialwise.tasks.licking.flags import image_after
from trialwise.tasks.licking.session import Session
from trialwise.tasks.licking.stimuli import OMITTED
from trialwise.tasks.licking.task import Extras, Record, play

# One value a strategy, before centring. The typical weights are those of Piet et al. 2024, but for the bias,
# which is that of real engaged mice. At the paper's -2.9 a mouse licks too little to put changes off, and
# sees a third more of them than real mice do.
_TYPICAL_WEIGHTS = np.array([-2.0, 1.6, -0.6, 1.0, 1.1])
_MOUSE_SD = np.array([0, 0.8, 0, 0, 0.8])  # Between mice.
_SESSION_SD = np.array([0, 0.4, 0, 0, 0.4])  # Between one mouse's sessions.
_DRIFT_SD = 0.02  # Of every weight's step from one image to the next.

_DISENGAGED_WEIGHTS = np.array([-5.0, 0, 0, 0, 0])  # The mouse ignores the images, and hardly licks.
_MOST_SPELLS = 3  # Of disengagement, in one session.
_SPELL_SHARES = (0.05, 0.2)  # The least and the most of a session that one spell takes.

_SET_SIZE = 8  # Different images in a session.
_IMAGES = [f"im{image:03d}" for image in range(1, 2 * _SET_SIZE + 1)]
_IMAGE_SETS = {"familiar": _IMAGES[:_SET_SIZE], "novel": _IMAGES[_SET_SIZE:]}
_LAST_BOUT_REWARDED = "last_bout_rewarded"


class _Planted(NamedTuple):
    """The effects that the user asked for."""

    group_effect: Floats  # One value a strategy, like the next.
    type_effect: Floats
    extra_weights: dict[str, float]  # Empty if none was asked for.


class _Slot(NamedTuple):
    """A session's place in the study. Both numbers count from 1."""

    mouse_number: int
    session_number: int

    @property
    def mouse(self) -> str:
        return f"m{self.mouse_number:03d}"

    @property
    def name(self) -> str:
        return f"{self.mouse}_s{self.session_number:02d}"

    @property
    def session_type(self) -> str:
        return "familiar" if self.session_number % 2 == 1 else "novel"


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
        Weight to add to strategies, such as ``{"visual": 1}``, in every second mouse (m002, m004, ...).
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
    all_extra_weights = named_weights(extra_weights, [_LAST_BOUT_REWARDED, *_IMAGES], "extra_weights")
    planted = _Planted(
        group_effect=_by_strategy(group_effect, "group_effect"),
        type_effect=_by_strategy(type_effect, "type_effect"),
        extra_weights=all_extra_weights if extra_weights else {},
    )
    # Mice take turns to disengage. Genotypes alternate too, so where there are any, the turns go by pairs.
    mice_per_turn = 1 if group_effect is None else 2

    def disengages(slot: _Slot) -> bool:
        turn = (slot.mouse_number - 1) // mice_per_turn
        return disengagement and turn % 2 == 1

    # With `yield`, the checks above would wait until the first session was asked for.
    return (_simulate(slot, seed, n_images, disengages(slot), planted) for slot in _slots(n_mice, n_sessions))


def genotype_of(mouse_number: int) -> str:
    """Return the group of a simulated mouse, counted from 1. A `group_effect` is added to "ko"."""
    return "wt" if mouse_number % 2 == 1 else "ko"


def session_names(n_mice: int, n_sessions: int) -> Iterator[str]:
    """Name a study's sessions without simulating them."""
    return (slot.name for slot in _slots(n_mice, n_sessions))


def _slots(n_mice: int, n_sessions: int) -> Iterator[_Slot]:
    for mouse_number in range(1, n_mice + 1):
        for session_number in range(1, n_sessions + 1):
            yield _Slot(mouse_number, session_number)


def _by_strategy(effect: Mapping[str, float] | None, keyword: str) -> Floats:
    """Return an effect as an array, with a value for each strategy."""
    return np.array(list(named_weights(effect, STRATEGIES, keyword).values()))


def _simulate(slot: _Slot, seed: int, n_images: int, disengages: bool, planted: _Planted) -> Session:
    """Simulate one session."""
    # Sessions count from 1, which leaves the key 0 for what a mouse keeps in all of them.
    mouse_rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(slot.mouse_number, 0)))
    rng = np.random.default_rng(
        np.random.SeedSequence(seed, spawn_key=(slot.mouse_number, slot.session_number))
    )
    weights = _draw_weights(n_images, mouse_rng, rng)
    weights += _planted_effect(slot, planted)
    engaged = _draw_engagement(n_images, rng) if disengages else np.ones(n_images, dtype=bool)
    weights[~engaged] = _DISENGAGED_WEIGHTS

    # The order of the images is drawn before playing only if the mouse's choices depend on it.
    images = _IMAGE_SETS[slot.session_type]
    if planted.extra_weights:
        steps = rng.integers(1, _SET_SIZE, n_images)
        extras = Extras(
            steps=steps,
            images=np.outer(engaged, [planted.extra_weights[image] for image in images]),
            last_bout_rewarded=np.where(engaged, planted.extra_weights[_LAST_BOUT_REWARDED], 0.0),
        )
        record = play(weights, rng, extras)
    else:
        record = play(weights, rng)
        steps = rng.integers(1, _SET_SIZE, n_images)

    # The means that the design is centred on are known only now. The bias takes them up.
    weights[:, 0] += weights[:, 1:] @ _strategy_means(record)

    table = image_table(
        record.onsets,
        record.is_change,
        record.is_omission,
        record.bout_start,
        bout_end=record.bout_end,
        image_name=_image_names(record, images, steps),
        true_p_lick=expit(record.logits),
        true_engaged=engaged,
    )
    return Session(
        table,
        name=slot.name,
        mouse=slot.mouse,
        session_type=slot.session_type,
        licks=record.licks,
        rewards=record.rewards,
        free_rewards=np.zeros(len(record.rewards), dtype=bool),
        true_weights=weights,
        true_extra_weights=planted.extra_weights if planted.extra_weights else None,
    )


def _draw_weights(n_images: int, mouse_rng: np.random.Generator, rng: np.random.Generator) -> Floats:
    """Return (T, 5) weights that drift about the session's means, which lie about the mouse's."""
    drift = rng.normal(0, _DRIFT_SD, (n_images, len(STRATEGIES))).cumsum(axis=0)
    mouse_means = mouse_rng.normal(_TYPICAL_WEIGHTS, _MOUSE_SD)
    session_means = rng.normal(mouse_means, _SESSION_SD)
    # A free walk would move a session's mean as much as mice differ, and hide whose session it is.
    return session_means + drift - drift.mean(axis=0)


def _planted_effect(slot: _Slot, planted: _Planted) -> Floats:
    """Return what this session's genotype and type add to each strategy's weight."""
    effect = np.zeros(len(STRATEGIES))
    if genotype_of(slot.mouse_number) == "ko":
        effect += planted.group_effect
    if slot.session_type == "novel":
        effect += planted.type_effect
    return effect


def _draw_engagement(n_images: int, rng: np.random.Generator) -> Bools:
    """Return whether the mouse is engaged on each image: it is but for a few spells, which may overlap."""
    engaged = np.ones(n_images, dtype=bool)
    n_spells = rng.integers(1, _MOST_SPELLS + 1)
    for share in rng.uniform(*_SPELL_SHARES, n_spells):
        length = int(np.ceil(share * n_images))
        start = rng.integers(n_images - length + 1)
        engaged[start : start + length] = False
    return engaged


def _strategy_means(record: Record) -> list[float]:
    """Return the mean of each strategy but the bias, over the images on which the mouse had a choice."""
    scored = ~np.isnan(record.bout_start)
    strategies = [record.is_change, record.is_omission, image_after(record.is_omission), record.timing]
    return [strategy[scored].mean() for strategy in strategies]


def _image_names(record: Record, images: list[str], steps: Ints) -> NDArray[np.object_]:
    """Return the name of each image shown, given how far through the set each change moves."""
    place_in_set = np.cumsum(np.where(record.is_change, steps, 0)) % _SET_SIZE
    names = np.array(images, dtype=object)[place_in_set]
    names[record.is_omission] = OMITTED
    return names
