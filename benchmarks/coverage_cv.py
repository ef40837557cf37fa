"""How often `cv.interval` holds the truth, for a subject that is in and out of engagement.

Run `python benchmarks/coverage_cv.py`. The truth is the AUC that the same model and split hold out on average
over all the repeats, each of which is fresh data from the same subject.
"""

import argparse

import numpy as np
from coverage_auc import engagement

import trialwise as tw

SPLITS = {
    "`Blocks(5)`": tw.Blocks(5),
    "`RandomFolds(10)`": tw.RandomFolds(10),
    "`Forecast(5)`": tw.Forecast(5),
}


def covered(estimates: list[tuple[float, float, float]]) -> str:
    value, low, high = np.array(estimates).T
    return f"{np.mean((low <= value.mean()) & (value.mean() <= high)):.1%}"


def width_ratio(rng: np.random.Generator, width: int, rate: float, gap: float) -> float:
    """Our width over DeLong's, on 1,000 independent rows where one predictor holds all the signal."""
    X, y = rng.normal(size=(1000, 1 + width)), rng.random(1000) < rate
    X[:, 0], X[:, 1] = 1, X[:, 1] + gap * y
    cv = tw.cross_validate(tw.StaticModel(), X, y, tw.RandomFolds(), ordered=False)
    return np.ptp(list(cv.interval)) / np.ptp(list(tw.auc_interval(cv.logits, y, ordered=False)))


def print_widths(rng: np.random.Generator) -> None:
    print("| Predictors | Positive | d' | Mean width over DeLong's | Largest of 200 |\n" + "|---" * 5 + "|")
    for width, rate, gap in ((1, 0.5, 1), (3, 0.3, 1.5), (10, 0.3, 1), (3, 0.06, 1.5), (3, 0.5, 3)):
        ratios = [width_ratio(rng, width, rate, gap) for _ in range(200)]
        print(f"| {width} | {rate:.0%} | {gap} | {np.mean(ratios):.2f} | {max(ratios):.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print_widths(np.random.default_rng(options.seed))
    print("\n| Split | Static | Static, DeLong | Dynamic | Dynamic, DeLong | Dynamic minus static |")
    print("|---|---|---|---|---|---|")
    for name, split in SPLITS.items():
        rng, rows = np.random.default_rng(options.seed), []
        for _ in range(options.repeats):
            x, y = engagement(rng)
            X, row = np.column_stack([np.ones(len(x)), x]), []
            both = [tw.cross_validate(model, X, y, split) for model in (tw.StaticModel(), tw.DynamicModel())]
            for cv in both:
                delong = tw.auc_interval(cv.logits, cv.y_test, ordered=False)
                row += [(cv.auc, *cv.interval), (delong.auc, *delong)]
            gain = tw.compare_cv(both[1], both[0])
            rows.append([*row, (gain.difference, gain.low, gain.high)])
        print(
            f"| {name} | {' | '.join(covered(list(column)) for column in zip(*rows, strict=True))} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
