"""Simulate a two-choice study, in which animals keep their weights, lapse, drift or switch between states.

Nothing here comes from `models`, so that it can test them.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from trialwise.arrays import Bools, Floats, Ints, check_whole
from trialwise.errors import InputError, listing
from trialwise.tasks.effects import named_weights

KINDS = ("static", "lapse", "dynamic", "switching")
WEIGHTS = ("intercept", "signed_contrast", "prev(choice)", "prev(choice):prev(reward)")
DEFAULT_EFFECT = {"prev(choice)": 0.6}

_CONTRASTS = np.array([-1, -0.5, -0.25, -0.125, 0, 0.125, 0.25, 0.5, 1])
_BLANK_SHARE = 0.02
# One value a weight.
_TYPICAL = np.array([0, 5, 0.2, 0.3])
_ANIMAL_SD = np.array([0.3, 0.6, 0.15, 0.15])
_DRIFT_SD = np.array([0.04, 0.03, 0.005, 0.005])  # A trial.
_LAPSES = (0.06, 0.15)
_BIASED = (1.5, 0.8)  # The size of the intercept, and the weight on contrast, in the second state.
_STAY = np.array([0.985, 0.96])


def simulate_choices(
    n_animals: int = 12,
    n_sessions: int = 20,
    n_trials: int = 200,
    seed: int = 0,
    *,
    kinds: Sequence[str] | None = None,
    group_effect: Mapping[str, float] | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate animals that say on which side a stimulus is, and are rewarded when they are right.

    Each weighs an intercept, `signed_contrast`, `prev(choice)` and `prev(choice):prev(reward)`. As in a term,
    the last choice and reward count as -1 and +1, and as 0 on a session's first trial and after a blank.

    Parameters
    ----------
    n_animals, n_sessions
        How many animals, and how many sessions for each.
    n_trials
        The mean length of a session. Each has from 0.7 to 1.3 times as many trials.
    seed
        An animal depends on the seed, its number and its kind, and not on the number of animals.
    kinds
        The kinds that the animals take in turn, by default all four. A "static" animal keeps its weights. A
        "lapse" animal also guesses on some trials. The weights of a "dynamic" one take a random walk. A
        "switching" one has a second state, in which it favours one side and hardly looks.
    group_effect
        Weight to add in the knock-outs, by default ``{"prev(choice)": 0.6}``. Pass ``{}`` for none. The
        animals of each kind are "wt" and "ko" in turn.

    Returns
    -------
    trials : DataFrame
        `animal, genotype, session, trial, signed_contrast, choice, reward`. `choice` is 1 for the side of
        positive contrasts, 0 for the other, and blank on 2% of trials.
    truth : DataFrame
        A row an animal: `animal, genotype, kind` and `weight_NAME`, which is the mean of a walk, or the first
        state's. By kind, also `lapse_low` (the floor) and `lapse_high` (1 - the ceiling); `sigma_NAME`; or
        `state_2_weight_NAME`, and `stay_1` and `stay_2`, the chances of keeping each state.

    Examples
    --------
    >>> trials, truth = simulate_choices(n_animals=4, n_sessions=2)
    >>> truth["kind"].tolist()
    ['static', 'lapse', 'dynamic', 'switching']
    """
    check_whole(1, n_animals=n_animals, n_sessions=n_sessions, n_trials=n_trials)
    check_whole(0, seed=seed)
    kinds = KINDS if kinds is None else [kinds] if isinstance(kinds, str) else list(kinds)
    if not kinds or any(kind not in KINDS for kind in kinds):
        raise InputError(f"kinds must be some of {listing(KINDS)}, but it is {kinds!r}.")
    effect = named_weights(DEFAULT_EFFECT if group_effect is None else group_effect, WEIGHTS, "group_effect")
    tables, truths = [], []
    for k in range(n_animals):
        turn, place = divmod(k, len(kinds))
        knocked_out = (turn + place) % 2  # So that no kind belongs to one genotype.
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(k,)))
        weights = rng.normal(_TYPICAL, _ANIMAL_SD) + knocked_out * np.array([*effect.values()])
        lengths = np.ceil(n_trials * rng.uniform(0.7, 1.3, n_sessions) - 0.5).astype(np.int64)
        trials, truth = _animal(kinds[place], weights, lengths, rng)
        labels = {"animal": f"a{k + 1:03d}", "genotype": "ko" if knocked_out else "wt"}
        tables.append(pd.DataFrame(labels | trials))
        truths.append(labels | {"kind": kinds[place]} | truth)
    return pd.concat(tables, ignore_index=True), pd.DataFrame(truths)


def _animal(
    kind: str, typical: Floats, lengths: Ints, rng: np.random.Generator
) -> tuple[dict[str, Any], dict[str, float]]:
    """One animal's columns, and its parameters."""
    trial = np.concatenate([np.arange(1, length + 1) for length in lengths])
    weights, truth = np.tile(typical, (len(trial), 1)), _named("weight", typical)
    low = high = 0.0
    if kind == "lapse":
        low, high = rng.uniform(*_LAPSES, 2)
        truth |= {"lapse_low": low, "lapse_high": high}
    elif kind == "dynamic":
        walk = rng.normal(0, _DRIFT_SD, weights.shape).cumsum(axis=0)
        weights += walk - walk.mean(axis=0)
        truth |= _named("sigma", _DRIFT_SD)
    elif kind == "switching":
        second = np.array([rng.choice([-1, 1]) * _BIASED[0], _BIASED[1], *typical[2:]])
        to_second = np.array([[1 - _STAY[0]], [_STAY[1]]])
        chances = np.where(trial == 1, (1 - _STAY[0]) / (2 - _STAY.sum()), to_second)
        weights[_chain(rng.random(len(trial)) < chances)] = second
        truth |= _named("state_2_weight", second) | {"stay_1": _STAY[0], "stay_2": _STAY[1]}

    contrast = rng.choice(_CONTRASTS, len(trial))
    paid_side = np.where(contrast == 0, rng.random(len(trial)) < 0.5, contrast > 0)
    blank = rng.random(len(trial)) < _BLANK_SHARE
    # The last choice times its reward is the side that paid, whichever was chosen.
    last_paid, has_history = 2 * np.roll(paid_side, 1) - 1, (trial > 1) & ~np.roll(blank, 1)
    history = weights[:, 2] * [[-1], [1]] + weights[:, 3] * last_paid
    chances = low + (1 - low - high) * expit(weights[:, 0] + weights[:, 1] * contrast + has_history * history)
    chosen = _chain(rng.random(len(trial)) < chances)
    columns = {
        "session": np.cumsum(trial == 1),
        "trial": trial,
        "signed_contrast": contrast,
        "choice": np.where(blank, np.nan, chosen),
        "reward": ((chosen == paid_side) & ~blank).astype(np.int64),
    }
    return columns, truth


def _chain(after: Bools) -> Bools:
    """Follow a sequence whose value on trial t is `after[0, t]` after a no, and `after[1, t]` after a yes."""
    steps = zip(*after.tolist(), strict=True)
    return np.array([*accumulate(steps, lambda last, step: step[last], initial=False)][1:])


def _named(prefix: str, values: Floats) -> dict[str, float]:
    return {f"{prefix}_{name}": value for name, value in zip(WEIGHTS, values.tolist(), strict=True)}
