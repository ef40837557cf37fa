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

_BIAS = STRATEGIES.index("bias")
_VISUAL = STRATEGIES.index("visual")
_TIMING = STRATEGIES.index("timing")

_BIAS_WEIGHT = -3  # Every archetype's.
_STEADY_WEIGHTS = {"visual": (5, 0), "timing": (0, 5), "mixed": (3, 3)}  # (visual, timing)
ARCHETYPES = (*_STEADY_WEIGHTS, "dynamic")
# The dynamic mouse's visual weight falls from the first of these to the second, as its timing weight rises.
_STRONG_WEIGHT = 4
_WEAK_WEIGHT = -1
_DRIFT_SD = 0.03  # Of each step in the random walks that are added to those two.

_SET_SIZE = 8  # Different images.
_LEAST_REPEATS = 2  # Of an image, after its first showing.
_CHANGE_CHANCE = 0.25  # On each showing after those.
_OMISSION_SHARE = 0.05  # Of the images that may be omitted, those that are.

# Added to the seed, so that the weights and the choices each have random numbers of their own.
_WEIGHTS_SEED = 10_000
_CHOICES_SEED = 10_001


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
    stimulus_rng = np.random.default_rng(seed)
    image_id = _draw_images(n_images, stimulus_rng)
    is_change = np.diff(image_id, prepend=image_id[0]) != 0
    is_omission = _draw_omissions(is_change, stimulus_rng)

    weights = _draw_weights(archetype, n_images, np.random.default_rng(seed + _WEIGHTS_SEED))
    draws = np.random.default_rng(seed + _CHOICES_SEED).random(n_images)
    p_lick = _lick_probabilities(weights, is_change, draws)
    bout_start = draws < p_lick

    times = IMAGE_PERIOD * np.arange(n_images, dtype=np.float64)
    table = image_table(times, is_change, is_omission, bout_start, true_p_lick=p_lick)
    table.insert(2, "image_id", image_id)
    return Session(table, f"{archetype}_seed{seed}", true_weights=weights)


def _draw_images(n_images: int, rng: np.random.Generator) -> Ints:
    """Return which image of the set is on the screen each time: runs of one, each followed by another."""
    images: list[int] = []
    current = int(rng.integers(_SET_SIZE))
    while len(images) < n_images:
        run_length = _LEAST_REPEATS + rng.geometric(_CHANGE_CHANCE)
        images += [current] * run_length
        while current == images[-1]:
            current = int(rng.integers(_SET_SIZE))
    return np.array(images[:n_images])


def _draw_omissions(is_change: Bools, rng: np.random.Generator) -> Bools:
    """Return which images are omitted. A change never is, nor the image before one."""
    before_change = np.append(is_change[1:], False)
    return (rng.random(len(is_change)) < _OMISSION_SHARE) & ~is_change & ~before_change


def _draw_weights(archetype: str, n_images: int, rng: np.random.Generator) -> Floats:
    """Return the (T, 5) weights of an archetype."""
    weights = np.zeros((n_images, len(STRATEGIES)))
    weights[:, _BIAS] = _BIAS_WEIGHT
    if archetype == "dynamic":
        visual_walk = rng.normal(0, _DRIFT_SD, n_images).cumsum()
        timing_walk = rng.normal(0, _DRIFT_SD, n_images).cumsum()
        weights[:, _VISUAL] = np.linspace(_STRONG_WEIGHT, _WEAK_WEIGHT, n_images) + visual_walk
        weights[:, _TIMING] = np.linspace(_WEAK_WEIGHT, _STRONG_WEIGHT, n_images) + timing_walk
    else:
        weights[:, [_VISUAL, _TIMING]] = _STEADY_WEIGHTS[archetype]
    return weights


def _lick_probabilities(weights: Floats, is_change: Bools, draws: Floats) -> Floats:
    """Return the probability of a bout on each image. One starts where the draw is below that.

    This goes image by image, because each bout resets the timing of those that follow.
    """
    timing = course_timing(np.arange(len(draws) + HALF_WAIT)).tolist()
    untimed_logits = (weights[:, _BIAS] + weights[:, _VISUAL] * is_change).tolist()
    timing_weights = weights[:, _TIMING].tolist()
    probabilities = []
    counter = HALF_WAIT
    for untimed_logit, timing_weight, draw in zip(
        untimed_logits, timing_weights, draws.tolist(), strict=True
    ):
        logit = untimed_logit + timing_weight * timing[counter]
        probability = 1 / (1 + math.exp(-logit))
        probabilities.append(probability)
        counter = 0 if draw < probability else counter + 1
    return np.array(probabilities)
