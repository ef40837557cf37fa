"""The bias and coverage of a chosen cut-off's rates, and of the measures of probabilities, on 100 rows."""

import numpy as np
from scipy import stats
from scipy.special import expit

import trialwise as tw
from trialwise.metrics.intervals import wilson_limits

RULES = {"Youden": {}, "Sensitivity 90%": {"sensitivity": 0.9}, "Specificity 90%": {"specificity": 0.9}}
# The scores of the negatives, and of the positives.
MARKERS = {
    "d' 1": (stats.norm(), stats.norm(1)),
    "d' 2": (stats.norm(), stats.norm(2)),
    "skewed": (stats.lognorm(0.6), stats.lognorm(1.0, scale=2)),
    "useless": (stats.norm(), stats.norm()),
}


def cutoff_trials(marker: tuple, rule: dict, repeats: int, rng: np.random.Generator) -> np.ndarray:
    """(2, 6): for each rate, the bias as seen and held out, Wilson's coverage and width, and ours."""
    found = []
    for _ in range(repeats):
        positives = int(rng.integers(30, 51))
        y = np.arange(100) < positives
        scores = np.where(y, marker[1].rvs(100, random_state=rng), marker[0].rvs(100, random_state=rng))
        best = tw.score_table({"y": y, "s": scores}, "y", "s", ordered=False, **rule).scores[0].best_threshold
        truths = marker[1].sf(best["threshold"]), marker[0].cdf(best["threshold"])
        for name, truth, n in zip(
            ("sensitivity", "specificity"), truths, (positives, 100 - positives), strict=True
        ):
            held, low, high = (best["held_out"][name + end] for end in ("", "_low", "_high"))
            plain = wilson_limits(best[name], n)
            found.append([best[name] - truth, held - truth, plain[0] <= truth <= plain[1], np.ptp(plain)])
            found[-1] += [low <= truth <= high, high - low]
    return np.reshape(found, (repeats, 2, 6)).mean(axis=0)


def probability_trials(n: int, drift: float, repeats: int, rng: np.random.Generator) -> list[float]:
    """Coverage for over-confident forecasts, of each measure and of the paired difference in log loss."""
    found = []
    for _ in range(repeats):
        z, level = rng.normal(size=n), np.repeat(rng.normal(0, drift, 20), n // 20)
        table = {"y": rng.logistic(z + level) > 0, "bold": expit(1.7 * z + 0.3), "fair": expit(z)}
        result = tw.score_table(table, "y", ["bold", "fair"]).to_dict()
        bold, pair = result["scores"][0], result["comparisons"][0]
        names = ("brier", "log_loss", "calibration_intercept", "calibration_slope")
        found.append([[bold[name + end] for end in ("", "_low", "_high")] for name in names])
        found[-1].append([pair[f"log_loss_{end}"] for end in ("difference", "low", "high")])
    value, low, high = np.moveaxis(np.array(found), 2, 0)
    return np.mean((low <= value.mean(axis=0)) & (value.mean(axis=0) <= high), axis=0).tolist()


def main() -> None:
    rng = np.random.default_rng(2027)
    print("| Rule | Marker | Rate | Bias as seen | Bias held out | Wilson's (width) | Ours (width) |")
    print("|---" * 7 + "|")
    for rule, options in RULES.items():
        for name in MARKERS if not options else ["d' 1"]:
            rows = cutoff_trials(MARKERS[name], options, 2000, rng)
            for rate, (seen, held, *rest) in zip(("sensitivity", "specificity"), rows, strict=True):
                cells = "{:.1%} ({:.2f}) | {:.1%} ({:.2f})".format(*rest)
                print(f"| {rule} | {name} | {rate} | {seen:+.3f} | {held:+.3f} | {cells} |", flush=True)
    print("\n| Rows | Brier | Log loss | Intercept | Slope | Paired log loss |\n" + "|---" * 6 + "|")
    for name, n, drift in (
        ("100", 100, 0),
        ("1,000", 1000, 0),
        ("2,000, with a level that wanders", 2000, 0.7),
    ):
        print(
            f"| {name} | {' | '.join(f'{share:.1%}' for share in probability_trials(n, drift, 1000, rng))} |"
        )


if __name__ == "__main__":
    main()
