"""How often 95% intervals for an AUC, and for a paired difference, hold the truth.

Run `python benchmarks/coverage_auc.py`. One score is the predictor x; its rival is x plus standard normal
noise. The truth in each setting is the AUC of many draws pooled. Only the grouped setting tells the interval
anything: in the others it has to find out for itself whether rows are independent.
"""

import argparse
from collections.abc import Callable

import numpy as np
from scipy.special import expit

from trialwise.metrics.auc import auc_score
from trialwise.metrics.intervals import auc_interval, compare_auc

Draw = tuple[np.ndarray, np.ndarray]
GROUPS, GROUP_ROWS = 10, 300
MEAN_RUN = {True: 320, False: 120}  # Rows in a spell of engagement, and of disengagement.


def outcomes(rng: np.random.Generator, logits: np.ndarray) -> np.ndarray:
    return (rng.random(len(logits)) < expit(logits)).astype(float)


def independent(rng: np.random.Generator, n_rows: int = 4800) -> Draw:
    """A subject that is always engaged: logit = -2 + 1.8 x."""
    x = rng.normal(size=n_rows)
    return x, outcomes(rng, -2 + 1.8 * x)


def engagement(rng: np.random.Generator, n_rows: int = 4800) -> Draw:
    """The same subject in spells of geometric length, and ignoring x between them. Returns (x, y)."""
    engaged = np.empty(n_rows, dtype=bool)
    row, state = 0, bool(rng.random() < MEAN_RUN[True] / sum(MEAN_RUN.values()))
    while row < n_rows:
        run = rng.geometric(1 / MEAN_RUN[state])
        engaged[row : row + run] = state
        row, state = row + run, not state
    x = rng.normal(size=n_rows)
    return x, outcomes(rng, -2 + 1.8 * x * engaged)


def grouped(rng: np.random.Generator) -> Draw:
    """Groups with slopes of their own: logit = -1 + b x, with b ~ N(1.2, SD 0.6)."""
    x = rng.normal(size=GROUPS * GROUP_ROWS)
    return x, outcomes(rng, -1 + np.repeat(rng.normal(1.2, 0.6, GROUPS), GROUP_ROWS) * x)


def rival(rng: np.random.Generator, x: np.ndarray) -> np.ndarray:
    return x + rng.normal(size=len(x))


def coverage(
    draw: Callable[[np.random.Generator], Draw], groups: np.ndarray | None, repeats: int, seed: int
) -> np.ndarray:
    """Coverage by trialwise and by DeLong, for one AUC and then for the difference."""
    rng = np.random.default_rng(seed)
    x, y = np.concatenate([draw(rng) for _ in range(2000)], axis=1)
    true_auc = auc_score(x, y)
    true_difference = true_auc - auc_score(rival(rng, x), y)

    covered = np.zeros(4)
    for _ in range(repeats):
        x, y = draw(rng)
        other = rival(rng, x)
        results = [
            (auc_interval(x, y, groups=groups), true_auc),
            (auc_interval(x, y, ordered=False), true_auc),
            (compare_auc(x, other, y, groups=groups), true_difference),
            (compare_auc(x, other, y, ordered=False), true_difference),
        ]
        covered += [result.low <= truth <= result.high for result, truth in results]
    return covered / repeats


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    settings = [
        ("Independent rows", independent, None),
        ("In and out of engagement, no flag given", engagement, None),
        (f"{GROUPS} groups of {GROUP_ROWS} rows", grouped, np.repeat(np.arange(GROUPS), GROUP_ROWS)),
    ]
    print("| Setting | AUC: trialwise | AUC: DeLong | Difference: trialwise | Difference: DeLong |")
    print("|---|---|---|---|---|")
    for name, draw, groups in settings:
        shares = coverage(draw, groups, options.repeats, options.seed)
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
