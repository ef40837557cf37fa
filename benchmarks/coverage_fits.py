"""Coverage and mean width of four 95% intervals, each beside the plain one that ignores its difficulty.

Run `python benchmarks/coverage_fits.py`. Where a quantity has no value apart from the sample size, as a
held-out AUC or an index has not, its truth is its mean over the repeats.
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
from coverage_auc import engagement, outcomes
from harness import reference_data
from problems import ALLEN
from scipy import stats
from scipy.signal import lfilter

import trialwise as tw
from trialwise.errors import counted
from trialwise.tasks.licking.events import image_table
from trialwise.tasks.licking.task import play

Rng = np.random.Generator
Row = tuple[str, list]  # A setting, and for each repeat and interval: the truth or estimate, low and high.


def coverage(repeats: list, known: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each interval, whether each holds the truth, and its width. Absent intervals do not count."""
    for value, low, high in np.moveaxis(np.array(repeats, float), 0, 2):
        truth, given = value if known else np.nanmean(value), ~np.isnan(low)
        yield ((low <= truth) & (truth <= high))[given], (high - low)[given]


def session_design() -> np.ndarray:
    data = reference_data()
    table = (tw.read_session(data / "allen" / ALLEN[0]) if data else tw.simulate_study(1, 1, 2027)[0]).table
    return np.where(table[["bout_start"]].isna(), np.nan, tw.build_design_matrix(table)[0])


def bands(rng: Rng, X: np.ndarray, sigma: object, start: object, sessions: object = None) -> list:
    steps = rng.normal(0, sigma, X.shape)
    if sessions is not None:
        steps[np.diff(sessions, prepend=0) > 0] *= 10
    truth = start + steps.cumsum(axis=0)
    logits = np.sum(X * truth, axis=1)
    fit = tw.DynamicModel().fit(X, np.where(np.isnan(logits), np.nan, outcomes(rng, logits)), sessions)
    w = fit.weights[::50]
    return [
        (truth[::50], w - 1.96 * sd[::50], w + 1.96 * sd[::50])
        for sd in (fit.weight_sd, fit.weight_sd_given_sigma)
    ]


def band_rows(rng: Rng, repeats: int) -> Iterator[Row]:
    X, typical = session_design(), [-1.5, 1.6, -0.6, 1.0, 1.1]
    for sigma in (0.01, 0.02, 0.05):
        yield f"A session's design, drift {sigma}", [bands(rng, X, sigma, typical) for _ in range(repeats)]
    for name, n, width, days in (
        ("8 days of 250 trials", 2000, 3, 250),
        ("10 correlated columns", 1500, 10, 0),
    ):
        X = rng.normal(size=(n, width)) + 0.7 * rng.normal(size=(n, 1))
        X[:, 0], sessions = 1, np.arange(n) // days if days else None
        yield f"{name}, drift 0.01", [bands(rng, X, 0.01, 0.2, sessions) for _ in range(repeats)]


def held_out(X: np.ndarray, y: np.ndarray, split: object, **how: object) -> list:
    cv = tw.cross_validate(tw.StaticModel(), np.column_stack([np.ones(len(y)), X]), y, split, **how)
    folds = cv.fold_auc[~np.isnan(cv.fold_auc)]
    if isinstance(split, tw.RandomFolds):
        half = 1.96 * tw.auc_interval(cv.logits, cv.y_test, ordered=False).se
    else:
        half = stats.t.ppf(0.975, len(folds) - 1) * stats.sem(folds) if len(folds) > 2 else np.nan
    return [(cv.auc, *cv.interval), (cv.auc, cv.auc - half, cv.auc + half)]


def weak(rng: Rng, n: int, width: int, rate: float, slope: float, split: object) -> list:
    y = rng.permutation(np.arange(n) < round(rate * n)).astype(float)
    X = rng.normal(size=(n, width))
    X[:, 0] += slope * y
    return held_out(X, y, split, ordered=False)


def patients(rng: Rng, count: int, width: int, slope: float, visits: int = 10) -> list:
    ids, ill = np.repeat(np.arange(count), visits), np.arange(count) % 2
    X = rng.normal(size=(count, width))[ids] + 0.5 * rng.normal(size=(len(ids), width))
    X[:, 0] += slope * ill[ids]
    return held_out(X, ill[ids].astype(float), tw.Groups(ids))


def weak_rows(rng: Rng, repeats: int) -> Iterator[Row]:
    settings = [(60, 1, 0.3, 0), (60, 10, 0.3, 0), (60, 3, 0.06, 0), (200, 3, 0.06, 0), (200, 3, 0.3, 0)]
    settings += [
        (1000, 1, 0.06, 0),
        (1000, 10, 0.3, 0),
        (200, 3, 0.3, 0.4),
        (100, 5, 0.5, 0.8),
        (1000, 3, 0.3, 1.5),
    ]
    for n, width, rate, slope in settings:
        for split in (tw.RandomFolds(), tw.Blocks()):
            name = f"{n:,} rows, {counted(width, 'predictor')}, {rate:.0%} positive, d' {slope}"
            yield (
                f"{name}; {type(split).__name__}",
                [weak(rng, n, width, rate, slope, split) for _ in range(repeats)],
            )
    for count, width, slope in [(10, 1, 0), (10, 1, 1), (10, 5, 0), (20, 5, 0), (20, 1, 1), (40, 3, 1)]:
        name = f"{count} patients, {counted(width, 'predictor')}, d' {slope}; Groups"
        yield name, [patients(rng, count, width, slope) for _ in range(repeats)]


def slope(x: np.ndarray, y: np.ndarray, **how: object) -> list:
    fit = tw.StaticModel().fit(np.column_stack([np.ones(len(x)), x]), y)
    w, half = fit.weights[1], 1.96 * fit.weight_sd[1]
    return [(w, *fit.intervals(**how).iloc[1][["low", "high"]]), (w, w - half, w + half)]


def animals(rng: Rng, sizes: np.ndarray, own_level: bool = False) -> list:
    ids = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.normal(size=len(sizes))[ids] if own_level else rng.normal(size=len(ids))
    offsets, slopes = rng.normal([[0], [1]], [[0.5], [0.0 if own_level else 0.6]], (2, len(sizes)))[:, ids]
    return slope(x, outcomes(rng, offsets + slopes * x), groups=ids)


def slow(rng: Rng, n: int = 2000, memory: float = 0.97) -> list:
    x, bias = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(2, n)))
    return slope(x, outcomes(rng, 0.5 * x + bias))


def weight_rows(rng: Rng, repeats: int) -> Iterator[Row]:
    settings: dict[str, Callable[[], list]] = {
        "8 animals whose slopes differ": lambda: animals(rng, np.full(8, 1000)),
        "The same, with 50 to 3,000 rows each": lambda: animals(rng, np.geomspace(50, 3000, 8).astype(int)),
        "12 animals, a predictor of the animal": lambda: animals(rng, np.full(12, 200), own_level=True),
        "In and out of engagement, `ordered`": lambda: slope(*engagement(rng), ordered=True),
        "The same, no flag given": lambda: slope(*engagement(rng)),
        "A slow predictor and a slow bias, no flag given": lambda: slow(rng),
    }
    for name, draw in settings.items():
        yield name, [draw() for _ in range(repeats)]


def indices(rng: Rng, weights: np.ndarray) -> list:
    record = play(weights, rng)
    table = image_table(*record[:3], record.bout_start, bout_end=record.bout_end)
    X, cols = tw.build_design_matrix(table)
    found = tw.ablate(tw.DynamicModel(prior_sd=16), X, record.bout_start, cols)
    return [(e.value, *e) for e in (found.strategy_index_interval, *found.index_interval.values())]


def index_rows(rng: Rng, repeats: int) -> Iterator[Row]:
    drift, spell = rng.normal(0, 0.02, (4800, 5)).cumsum(axis=0), np.arange(4800)[:, np.newaxis] // 1200 == 2
    mice = {
        "Typical, drifting": drift - drift.mean(axis=0) + np.array([-2, 1.6, -0.6, 1, 1.1]),
        "Visual only": np.tile([-2.5, 3, 0, 0, 0], (4800, 1)),
        "Timing only": np.tile([-3, 0, 0, 0, 3], (4800, 1)),
        "Disengaged for a quarter": np.where(spell, [-5, 0, 0, 0, 0], [-2, 1.6, -0.6, 1, 1.1]),
        "1,200 images": np.tile([-2, 1.6, -0.6, 1, 1.1], (1200, 1)),
    }
    for name, weights in mice.items():
        yield name, [indices(rng, weights.astype(float)) for _ in range(repeats)]


TABLES = {
    "bands": (band_rows, 200, True, ["Band", "At the learnt `sigma` alone"]),
    "auc": (weak_rows, 1000, False, ["Held-out AUC", "DeLong, or t over folds"]),
    "weights": (weight_rows, 1000, False, ["Static weight", "Rows as independent"]),
    "index": (index_rows, 300, False, ["Strategy index", *(f"`{name}`" for name in tw.STRATEGIES[1:])]),
}


def print_tables(tables: dict, description: str) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--repeats", type=int)
    options = parser.parse_args()
    for name in options.only:
        rows, usual, known, titles = tables[name]
        repeats = options.repeats or usual
        print(f"\n| Setting, {repeats:,} repeats | {' | '.join(titles)} |\n|{'---|' * (len(titles) + 1)}")
        for setting, found in rows(np.random.default_rng(2027), repeats):
            cells = (
                f"{held.mean():.1%} ({width.mean():#.3g})" if len(held) else "none"
                for held, width in coverage(found, known)
            )
            print(f"| {setting} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    print_tables(TABLES, __doc__)
