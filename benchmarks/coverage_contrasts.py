"""How often a contrast of a weight rejects with no difference planted, and covers one that is.

Run `python benchmarks/coverage_contrasts.py`. An animal has 1 to 6 sessions of 100 trials at each of its
levels, and one static fit to them. Slopes have an SD of 0.3 between animals, and of 0.1 between an animal's
levels.
"""

import argparse

import numpy as np

import trialwise as tw
from trialwise.analysis.contrasts import contrast

PLANTED = 0.5


def fitted_slope(slope: float, rng: np.random.Generator) -> float:
    X = rng.normal(size=(100 * rng.integers(1, 7), 2))
    X[:, 0] = 1
    return tw.fit_static(X, rng.logistic(slope * X[:, 1]) > 0)[1]


def study(size: int, shared: int, rng: np.random.Generator) -> np.ndarray:
    """Each animal's slope at level a, at a with the difference planted, and at b. NaN where it lacks one."""
    own = rng.normal(0.8, 0.3, 2 * size - shared)
    found = np.full((3, len(own)), np.nan)
    at_a, at_b = slice(size), slice(-size, None)
    for row, animals, gain in zip(found, (at_a, at_a, at_b), (0, PLANTED, 0), strict=True):
        row[animals] = [fitted_slope(slope, rng) for slope in rng.normal(own[animals] + gain, 0.1)]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=2000)
    repeats, rng = parser.parse_args().repeats, np.random.default_rng(2027)
    print(f"| Design | Animals a level | Rejects with no difference | Finds, of {PLANTED} | Covers it |")
    print("|---" * 5 + "|")
    for design, share in (("Between animals", 0), ("Within animals", 1), ("Half have both levels", 0.5)):
        for size in (4, 10):
            rows = []
            for _ in range(repeats):
                a, raised, b = study(size, int(share * size), rng)
                null, real = contrast(a, b), contrast(raised, b)
                rows.append([null.p < 0.05, real.value, real.low <= PLANTED <= real.high])
            print(
                "| {} | {} | {:.1%} | {:.3f} | {:.1%} |".format(design, size, *np.mean(rows, 0)), flush=True
            )


if __name__ == "__main__":
    main()
