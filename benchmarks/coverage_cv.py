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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Split | Static | Static, DeLong | Dynamic | Dynamic, DeLong | Dynamic minus static |")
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
