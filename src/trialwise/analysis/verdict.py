"""Which model to name, from held-out bits."""

import math
from collections.abc import Callable, Mapping, Sequence

from trialwise.estimates.measures import Limits
from trialwise.models.info import BASELINE, ModelInfo
from trialwise.results.unit import Verdict

Lead = Callable[[str, str], Limits]  # One model's bits minus another's, with paired limits.


def choose(models: Sequence[ModelInfo], bits: Mapping[str, float], lead: Lead) -> Verdict | None:
    """Name the model with most bits, unless a plainer one is not clearly behind it.

    With only one model there is no verdict.
    """
    rivals = {model.name: model for model in models if not math.isnan(bits[model.name])}
    if len(rivals) < 2 or BASELINE not in rivals:
        return None
    leader = max(rivals, key=lambda name: bits[name])
    least_behind = {name: lead(leader, name)[1] for name in rivals if name != leader}
    if any(math.isnan(low) for low in least_behind.values()):
        return Verdict(None, leader)

    gains = {name: lead(name, BASELINE) for name in rivals if name != BASELINE}
    close = [name for name in rivals if name == leader or least_behind[name] <= 0]
    if any(low > 0 for _, low, _ in gains.values()):  # Even where the leader is too noisy to show it.
        close = [name for name in close if name != BASELINE]
    best = min(close, key=lambda name: _complexity(rivals[name], rivals[leader]))
    tied = tuple(name for name in close if name != best)
    harmful = tuple(name for name, (_, _, high) in gains.items() if high < 0)
    return Verdict(best, leader, tied, harmful)


def _complexity(model: ModelInfo, leader: ModelInfo) -> tuple[int, float, bool]:
    """Return a key: plain models come first, then the smallest of the leader's family, then the leader."""
    in_family = bool(leader.family) and model.family == leader.family
    return -model.plainness, model.size if in_family else math.inf, model is not leader
