"""Simulate a two-choice study, in which animals keep their weights, lapse, drift or switch between states.

Nothing here comes from `models`, so that it can test them.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from trialwise.arrays import Bools, Floats, Ints, check_whole
from trialwise.errors import InputError, listing
from trialwise.tasks.effects import named_weights

KINDS = ("static", "lapse", "dynamic", "switching")
WEIGHTS = ("intercept", "signed_contrast", "prev(choice)", "prev(choice):prev(reward)")
DEFAULT_EFFECT = {"prev(choice)": 0.6}

_CONTRASTS = np.array([-1, -0.5, -0.25, -0.125, 0, 0.125, 0.25, 0.5, 1])
_BLANK_SHARE = 0.02  # Of trials, those on which no choice is made.
_SESSION_LENGTHS = (0.7, 1.3)  # The shortest and the longest session, as multiples of the mean.

# These have one value for each of the WEIGHTS.
_TYPICAL_WEIGHTS = np.array([0, 5, 0.2, 0.3])
_ANIMAL_SD = np.array([0.3, 0.6, 0.15, 0.15])  # Between animals.
_DRIFT_SD = np.array([0.04, 0.03, 0.005, 0.005])  # Of a dynamic animal's step from one trial to the next.

_LAPSE_RATES = (0.06, 0.15)  # The limits that each of an animal's two lapse rates is drawn between.

# In its second state, a switching animal favours one side and hardly looks.
_STATE_2_BIAS = 1.5  # The size of the intercept. Its sign is drawn for each animal.
_STATE_2_CONTRAST_WEIGHT = 0.8
_STAY_1 = 0.985  # The chance of keeping the first state for another trial.
_STAY_2 = 0.96  # The same, for the second.


class _Policy(NamedTuple):
    """How one animal chooses."""

    weights: Floats  # (T, 4): those in force on each trial.
    parameters: dict[str, float]  # The columns of the truth table that only its kind has.
    lapse_low: float = 0.0
    lapse_high: float = 0.0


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
    kinds = _checked_kinds(kinds)
    if group_effect is None:
        group_effect = DEFAULT_EFFECT
    knock_out_effect = np.array(list(named_weights(group_effect, WEIGHTS, "group_effect").values()))

    tables = []
    truths = []
    for animal in range(n_animals):
        turn, kind_index = divmod(animal, len(kinds))
        kind = kinds[kind_index]
        knocked_out = (turn + kind_index) % 2 == 1  # So that no kind belongs to one genotype.
        labels = {"animal": f"a{animal + 1:03d}", "genotype": "ko" if knocked_out else "wt"}

        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(animal,)))
        weights = rng.normal(_TYPICAL_WEIGHTS, _ANIMAL_SD)
        if knocked_out:
            weights += knock_out_effect
        trial_numbers = _draw_trial_numbers(n_sessions, n_trials, rng)
        policy = _draw_policy(kind, weights, trial_numbers, rng)
        columns = _draw_trials(policy, trial_numbers, rng)

        tables.append(pd.DataFrame(labels | columns))
        truths.append(labels | {"kind": kind} | _by_weight("weight", weights) | policy.parameters)
    return pd.concat(tables, ignore_index=True), pd.DataFrame(truths)


def _checked_kinds(kinds: Sequence[str] | None) -> list[str]:
    """Return the kinds as a list: all four by default, and one if it is given as a bare name."""
    if kinds is None:
        return list(KINDS)
    kinds = [kinds] if isinstance(kinds, str) else list(kinds)
    if not kinds or any(kind not in KINDS for kind in kinds):
        raise InputError(f"kinds must be some of {listing(KINDS)}, but it is {kinds!r}.")
    return kinds


def _draw_trial_numbers(n_sessions: int, mean_length: int, rng: np.random.Generator) -> Ints:
    """Return each trial's number in its session, from 1, for all of an animal's sessions in a row."""
    unrounded = mean_length * rng.uniform(*_SESSION_LENGTHS, n_sessions)
    lengths = np.ceil(unrounded - 0.5).astype(np.int64)
    return np.concatenate([np.arange(1, length + 1) for length in lengths])


def _draw_policy(kind: str, usual_weights: Floats, trial_numbers: Ints, rng: np.random.Generator) -> _Policy:
    """Return how an animal of this kind departs from its usual weights."""
    weights = np.tile(usual_weights, (len(trial_numbers), 1))
    if kind == "lapse":
        low, high = rng.uniform(*_LAPSE_RATES, 2)
        return _Policy(weights, {"lapse_low": low, "lapse_high": high}, low, high)
    if kind == "dynamic":
        walk = rng.normal(0, _DRIFT_SD, weights.shape).cumsum(axis=0)
        weights += walk - walk.mean(axis=0)
        return _Policy(weights, _by_weight("sigma", _DRIFT_SD))
    if kind == "switching":
        favoured_side = rng.choice([-1, 1])
        history_weights = usual_weights[2:]
        state_2 = np.array([favoured_side * _STATE_2_BIAS, _STATE_2_CONTRAST_WEIGHT, *history_weights])
        weights[_draw_states(trial_numbers, rng)] = state_2
        parameters = _by_weight("state_2_weight", state_2) | {"stay_1": _STAY_1, "stay_2": _STAY_2}
        return _Policy(weights, parameters)
    return _Policy(weights, {})


def _draw_states(trial_numbers: Ints, rng: np.random.Generator) -> Bools:
    """Return whether a switching animal is in its second state on each trial."""
    # A session starts afresh, with each state as likely as it is in the long run.
    opens_session = trial_numbers == 1
    long_run_share = (1 - _STAY_1) / (2 - (_STAY_1 + _STAY_2))
    chance_after_state_1 = np.where(opens_session, long_run_share, 1 - _STAY_1)
    chance_after_state_2 = np.where(opens_session, long_run_share, _STAY_2)
    return _draw_chain(chance_after_state_1, chance_after_state_2, rng)


def _draw_trials(policy: _Policy, trial_numbers: Ints, rng: np.random.Generator) -> dict[str, ArrayLike]:
    """Return one animal's columns of the table: what it saw, chose and got."""
    n_trials = len(trial_numbers)
    contrast = rng.choice(_CONTRASTS, n_trials)
    paid_side = np.where(contrast == 0, rng.random(n_trials) < 0.5, contrast > 0)
    blank = rng.random(n_trials) < _BLANK_SHARE

    has_history = (trial_numbers > 1) & ~np.roll(blank, 1)
    # The last choice times its reward is the side that paid, whichever was chosen.
    last_paid_side = np.where(np.roll(paid_side, 1), 1, -1)
    intercept, contrast_weight, choice_weight, paid_side_weight = policy.weights.T

    def chance_after(last_choice: int) -> Floats:
        history = choice_weight * last_choice + paid_side_weight * last_paid_side
        logit = intercept + contrast_weight * contrast + np.where(has_history, history, 0.0)
        return policy.lapse_low + (1 - policy.lapse_low - policy.lapse_high) * expit(logit)

    choice = _draw_chain(chance_after(-1), chance_after(+1), rng)
    return {
        "session": np.cumsum(trial_numbers == 1),
        "trial": trial_numbers,
        "signed_contrast": contrast,
        "choice": np.where(blank, np.nan, choice),
        "reward": ((choice == paid_side) & ~blank).astype(np.int64),
    }


def _draw_chain(chance_after_no: Floats, chance_after_yes: Floats, rng: np.random.Generator) -> Bools:
    """Draw a yes or no for each trial, whose chance depends on the one before. The first follows a no."""
    draws = rng.random(len(chance_after_no))
    values_after_no = (draws < chance_after_no).tolist()
    values_after_yes = (draws < chance_after_yes).tolist()
    chain = []
    value = False
    for after_no, after_yes in zip(values_after_no, values_after_yes, strict=True):
        value = after_yes if value else after_no
        chain.append(value)
    return np.array(chain)


def _by_weight(prefix: str, values: Floats) -> dict[str, float]:
    """Return columns of the truth table, `PREFIX_NAME`, from a value for each of the weights."""
    return {f"{prefix}_{name}": value for name, value in zip(WEIGHTS, values.tolist(), strict=True)}
