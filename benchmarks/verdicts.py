"""How often the verdict names the kind of model that an animal was simulated from.

Run `python benchmarks/verdicts.py`. Each animal has parameters of its own, and sessions of 100 trials.
"""

import argparse
from collections import Counter

import numpy as np
from problems import Animal, sticky

import trialwise as tw
from trialwise.analysis.unit import Plan, analyse_unit
from trialwise.metrics.dependence import Dependence
from trialwise.models.problem import as_problem
from trialwise.models.registry import chosen_models
from trialwise.validation.plan import plan_folds

KINDS = ("static", "lapse", "dynamic", "switching")
# The weight on contrast. Most IBL mice have a steep one; a shallow curve seldom reaches its floor or ceiling.
STEEP, SHALLOW = (8, 16), (4, 8)
MODELS = chosen_models(["all"])


def draw_animal(kind: str, slopes: tuple[int, int], rng: np.random.Generator) -> Animal:
    weights = np.array([[rng.normal(0, 0.3), rng.uniform(*slopes), rng.normal(0, 0.3)]])
    if kind == "lapse":
        return Animal(weights, lapse=tuple(rng.uniform(0.05, 0.15, 2)))
    if kind == "dynamic":
        return Animal(weights, drift=rng.uniform(0.02, 0.05), path_seed=rng.integers(2**32))
    if kind == "switching":  # An engaged state, and one or two that are biased to opposite sides.
        n = rng.integers(2, 4)
        sides = rng.permutation([-1, 1])[: n - 1]
        biased = [[side * rng.uniform(1, 2.5), rng.uniform(0.5, 2), rng.normal(0, 0.3)] for side in sides]
        return Animal(np.vstack([weights, biased]), sticky(n, rng.uniform(0.95, 0.98)))
    return Animal(weights)


def tally(kind: str, slopes: tuple[int, int], n_trials: int, n_animals: int) -> list[object]:
    rng, named = np.random.default_rng([2027, KINDS.index(kind)]), Counter()
    for _ in range(n_animals):
        animal = draw_animal(kind, slopes, rng)
        problem = as_problem(*animal.trials(n_trials, rng))
        folds = plan_folds(tw.WholeSessions(), problem.y, problem.new_session, Dependence(True))
        verdict = analyse_unit(problem, Plan(MODELS, {"sessions": folds})).verdict
        named[verdict.best.split("_")[0]] += 1
        named["kept"] += any(name.startswith(kind) for name in (verdict.best, *verdict.tied))
        named["size"] += verdict.best == f"switching_{len(animal.weights)}"
    return [*(named[key] for key in (*KINDS, "kept")), named["size"] if kind == "switching" else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--animals", type=int, default=100)
    parser.add_argument("--trials", type=int, nargs="+", default=[5000, 1000])
    options = parser.parse_args()
    print(f"| Trials | Truth | {' | '.join(KINDS)} | The truth named or tied | Right number of states |")
    print("|---" * (len(KINDS) + 4) + "|")
    for n_trials in options.trials:
        for kind, slopes in [*((kind, STEEP) for kind in KINDS), ("lapse", SHALLOW)]:
            cells = " | ".join(map(str, tally(kind, slopes, n_trials, options.animals)))
            print(f"| {n_trials:,} | {kind}{', shallow' * (slopes == SHALLOW)} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
