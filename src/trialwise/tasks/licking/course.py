"""The simulated mice of the SWC behaviour course.

Students check their work against printed numbers, so the order of the random draws must never change.
"""

import math

import numpy as np

from trialwise.arrays import Bools, Floats, Ints, check_whole
from trialwise.errors import InputError, listing
from trialwise.tasks.licking.design import HALF_WAIT, STRATEGIES, course_timing
from trialwise.tasks.licking.events import image_table
from trialwise.tasks.licking.session import IMAGE_PERIOD, Session

_STEADY_WEIGHTS = {"visual": (5, 0), "timing": (0, 5), "mixed": (3, 3)}  # (visual, timing)
ARCHETYPES = (*_STEADY_WEIGHTS, "dynamic")


def make_mouse(archetype: str, n_images: int = 4800, seed: int = 0) -> Session:
    """Simulate a session of one of the course's mice.

    Parameters
    ----------
    archetype
        "visual" licks at changes, "timing" licks after a wait, "mixed" does both, and "dynamic" drifts from
        the first strategy to the second.
    n_images
        The length of the session.
    seed
        Mice with the same seed see the same images.

    Returns
    -------
    Session
        With `true_weights`, and the probability of a bout on each image in the column `true_p_lick`.

    Examples
    --------
    >>> make_mouse("visual", seed=0)
    Session 'visual_seed0': 4,800 images, 769 changes, 169 omissions, 861 bouts
    """
    if archetype not in ARCHETYPES:
        raise InputError(f"There is no archetype {archetype!r}. The archetypes are {listing(ARCHETYPES)}.")
    check_whole(1, n_images=n_images)
    check_whole(0, seed=seed)
    image_id, is_change, is_omission = _stimuli(n_images, np.random.default_rng(seed))
    weights = _weights(archetype, n_images, np.random.default_rng(seed + 10_000))
    draws = np.random.default_rng(seed + 10_001).random(n_images)
    p_lick = _lick_probabilities(weights, is_change, draws)

    times = IMAGE_PERIOD * np.arange(n_images, dtype=np.float64)
    table = image_table(times, is_change, is_omission, draws < p_lick, true_p_lick=p_lick)
    table.insert(2, "image_id", image_id)
    return Session(table, f"{archetype}_seed{seed}", true_weights=weights)


def _stimuli(n_images: int, rng: np.random.Generator) -> tuple[Ints, Bools, Bools]:
    images: list[int] = []
    current = int(rng.integers(8))
    while len(images) < n_images:
        images += [current] * (2 + rng.geometric(0.25))
        while current == images[-1]:
            current = int(rng.integers(8))
    image_id = np.array(images[:n_images])
    is_change = np.diff(image_id, prepend=image_id[0]) != 0
    before_change = np.append(is_change[1:], False)
    return image_id, is_change, (rng.random(n_images) < 0.05) & ~is_change & ~before_change


def _weights(archetype: str, n_images: int, rng: np.random.Generator) -> Floats:
    weights = np.zeros((n_images, len(STRATEGIES)))
    weights[:, 0] = -3
    if archetype == "dynamic":
        weights[:, 1] = np.linspace(4, -1, n_images) + rng.normal(0, 0.03, n_images).cumsum()
        weights[:, 4] = np.linspace(-1, 4, n_images) + rng.normal(0, 0.03, n_images).cumsum()
    else:
        weights[:, [1, 4]] = _STEADY_WEIGHTS[archetype]
    return weights


def _lick_probabilities(weights: Floats, is_change: Bools, draws: Floats) -> Floats:
    """Go image by image, because each bout resets the timing of those that follow."""
    timing = course_timing(np.arange(len(draws) + HALF_WAIT)).tolist()
    untimed = weights[:, 0] + weights[:, 1] * is_change
    probabilities, counter = [], HALF_WAIT
    for logit, weight, draw in zip(untimed.tolist(), weights[:, 4].tolist(), draws.tolist(), strict=True):
        probability = 1 / (1 + math.exp(-logit - weight * timing[counter]))
        probabilities.append(probability)
        counter = 0 if draw < probability else counter + 1
    return np.array(probabilities)
