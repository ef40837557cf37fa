"""Coverage and mean width of 95% intervals on lapse rates, on the weights of states, and on bits.

Run `python benchmarks/coverage_animals.py`. Each setting is one animal, whose trials are drawn afresh on each
repeat. The truth for bits is their mean over the repeats.
"""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
from coverage_fits import Rng, Row, print_tables
from problems import Animal, sticky

import trialwise as tw
from trialwise.metrics.dependence import Dependence

THREE_STATES = Animal(
    np.array([[0, 6, 0.1], [2, 1.5, 0.4], [-2.5, 1.5, -0.3]]),
    np.array([[0.98, 0.01, 0.01], [0.04, 0.95, 0.01], [0.04, 0.01, 0.95]]),
)
TWO_STATES = Animal(np.array([[0, 5, 0.1], [0.5, 0.7, 0.5]]), sticky(2, 0.97))
STEEP = np.array([[0.2, 8, 0.3]])


def rates(rng: Rng, animal: Animal, n_trials: int) -> list:
    tables = tw.LapseModel().fit(*animal.trials(n_trials, rng)).tables(Dependence(ordered=True))
    found = [(animal.lapse, tables["lapses"]), (animal.weights[0], tables["weights"])]
    return [np.array([truth, table["low"], table["high"]])[:, -2:] for truth, table in found]


def lapse_rows(rng: Rng, repeats: int) -> Iterator[Row]:
    for lapse, steepness in (((0.05, 0.05), 8), ((0.02, 0.15), 8), ((0.01, 0.01), 8), ((0.1, 0.1), 3)):
        animal = Animal(np.array([[0.2, steepness, 0.3]]), lapse=lapse)
        for n_trials in (1000, 5000):
            name = f"Rates {lapse[0]} and {lapse[1]}, stimulus weight {steepness}, {n_trials:,} trials"
            yield name, [rates(rng, animal, n_trials) for _ in range(repeats)]


def states(rng: Rng, animal: Animal, n_trials: int) -> list:
    n = len(animal.weights)
    tables = tw.SwitchingModel(n, starts=4 * (n - 1)).fit(*animal.trials(n_trials, rng)).tables()
    weights, low, high = (tables["weights"][key].reshape(n, -1) for key in ("weight", "low", "high"))
    order = min(map(list, permutations(range(n))), key=lambda o: np.sum((weights[o] - animal.weights) ** 2))
    stay, sd = (tables["transitions"][key][:: n + 1][order] for key in ("probability", "sd"))
    stays = np.repeat([animal.transitions.diagonal(), stay - 1.96 * sd, stay + 1.96 * sd], 3, axis=1)
    return [np.reshape([animal.weights, low[order], high[order]], (3, -1)), stays]


def state_rows(rng: Rng, repeats: int) -> Iterator[Row]:
    for animal in (TWO_STATES, THREE_STATES):
        for n_trials in (1000, 5000):
            name = f"{len(animal.weights)} states, {n_trials:,} trials"
            yield name, [states(rng, animal, n_trials) for _ in range(repeats)]


def bits(rng: Rng, animal: Animal, model: tw.Model, n_trials: int, split: object) -> list:
    X, y, sessions = animal.trials(n_trials, rng)
    own, static = (tw.cross_validate(m, X, y, split, sessions=sessions) for m in (model, tw.StaticModel()))
    gain = tw.compare_cv(own, static, measure="bits")
    return [*((cv.bits, *cv.bits_interval) for cv in (own, static)), (gain.difference, gain.low, gain.high)]


def bit_rows(rng: Rng, repeats: int) -> Iterator[Row]:
    settings = {
        "Fixed weights; lapse model": (Animal(STEEP / 2), tw.LapseModel()),
        "Weak fixed weights; dynamic model": (Animal(STEEP / 20), tw.DynamicModel()),
        "Lapses; lapse model": (Animal(STEEP, lapse=(0.05, 0.1)), tw.LapseModel()),
        "One path of drift; dynamic model": (Animal(STEEP, drift=0.03), tw.DynamicModel()),
        "2 states; switching model": (TWO_STATES, tw.SwitchingModel(2)),
        "3 states; dynamic model": (THREE_STATES, tw.DynamicModel()),
    }
    for name, (animal, model) in settings.items():
        for n_trials, split in ((500, tw.WholeSessions()), (3000, tw.WholeSessions()), (1000, tw.Forecast())):
            setting = f"{name}; {n_trials:,} trials, {type(split).__name__}"
            yield setting, [bits(rng, animal, model, n_trials, split) for _ in range(repeats)]


TABLES = {
    "lapses": (lapse_rows, 500, True, ["Lapse rates", "Slopes"]),
    "states": (state_rows, 300, True, ["Weights of states", "Chance of staying, ± 1.96 SD"]),
    "bits": (bit_rows, 300, False, ["Its bits", "The static model's", "Their difference"]),
}

if __name__ == "__main__":
    print_tables(TABLES, __doc__)
