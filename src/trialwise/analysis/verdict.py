"""Which model to name, from held-out bits."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from trialwise.analysis.words.text import Limits, is_missing, joined, with_limits
from trialwise.models.registry import BASELINE, model_named

_NO_GAIN: Limits = (0.0, None, None)


class Verdict(NamedTuple):
    """`best` is None where there is no interval to judge by. `tied` are the others not clearly behind."""

    best: str | None
    tied: list[str]
    harmful: list[str]  # Those clearly behind the baseline.
    gain: Limits  # The bits of `best`, or else of the leader, over the baseline's.
    leader: str  # The model with most bits.

    def sentences(self, split: str) -> list[str]:
        gain = f"{with_limits(*self.gain, '+.3f')} bits a trial over {phrase(BASELINE)}"
        if self.best is None:
            ahead = "" if self.leader == BASELINE else f", by {gain}"
            lead = f"On {split}, {titled(self.leader)} is ahead{ahead}."
            return [f"No model can be named, for want of an interval. {lead}"]
        if self.best == BASELINE:
            lines = [f"Best model: {titled(self.best)}. On {split}, no other model clearly predicts better."]
        else:
            lines = [f"Best model: {titled(self.best)}. On {split}, it gains {gain}."]
        if self.tied:
            why = "" if self.best == self.leader else ", but less simple"
            lines.append(f"Not clearly behind{why}: {joined(self.tied)}.")
        if self.harmful:
            lines.append(f"Clearly worse than {phrase(BASELINE)}: {joined(self.harmful)}.")
        return lines


def phrase(name: str) -> str:
    model = model_named(name)
    return model.phrase if model and model.phrase else f"the {name} model"


def titled(name: str) -> str:
    return f"{name} ({phrase(name)})" if model_named(name) else name


def choose(bits: Mapping[str, float], lead: Callable[[str, str], Limits]) -> Verdict | None:
    """Name the model with most bits, unless a plainer one is not clearly behind it.

    `lead` gives one model's bits minus another's, with paired limits. With one model there is no verdict.
    """
    names = [name for name in bits if not is_missing(bits[name])]
    if len(names) < 2 or BASELINE not in names:
        return None
    leader = max(names, key=lambda name: bits[name])
    gains = {name: lead(name, BASELINE) for name in names if name != BASELINE}
    behind = {name: lead(leader, name)[1] for name in names if name != leader}
    if any(map(is_missing, behind.values())):
        return Verdict(None, [], [], gains.get(leader, _NO_GAIN), leader)
    close = [name for name in names if name == leader or behind[name] <= 0]
    if any(low > 0 for _, low, _ in gains.values()):  # Even where the leader is too noisy to show it.
        close = [name for name in close if name != BASELINE]
    best = min(close, key=lambda name: _complexity(name, leader))
    tied, harmful = [name for name in close if name != best], [name for name in gains if gains[name][2] < 0]
    return Verdict(best, tied, harmful, gains.get(best, _NO_GAIN), leader)


def _complexity(name: str, leader: str) -> tuple[int, float, bool]:
    """Plain models come first, then the smallest of the leader's family, then the leader."""
    model, top = model_named(name), model_named(leader)
    size = model.size if model and top and top.family and model.family == top.family else math.inf
    return -model.plainness if model else 0, size, name != leader
