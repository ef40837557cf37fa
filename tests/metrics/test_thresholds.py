import numpy as np
import pytest
from hypothesis import given
from naive_metrics import scored

from trialwise.errors import InputError
from trialwise.metrics.thresholds import accuracy, best_threshold, threshold_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("grid", [None, [0, -np.inf, 3, 0.5, np.inf, 0]])
@pytest.mark.parametrize("weighted", [False, True])
@given(scored())
def test_table_equals_a_plain_sweep(grid, weighted, data):
    scores, y = data
    weights = 1 + np.arange(len(y)) % 3 * weighted
    table = threshold_table(scores, y, grid, weights if weighted else None)
    assert table.threshold.tolist() == (grid or sorted(set(scores[y == y]), reverse=True))
    for row in table.itertuples():
        said = scores >= row.threshold
        tp, fp, fn, tn = (weights[side & (y == label)].sum() for side in (said, ~said) for label in (1, 0))
        assert (row.tp, row.fp, row.tn, row.fn) == (tp, fp, tn, fn)
        assert (row.tpr, row.fpr) == (tp / (tp + fn), fp / (fp + tn))
        assert row.accuracy == (tp + tn) / (tp + tn + fp + fn)
        assert row.precision == tp / (tp + fp) if tp + fp else np.isnan(row.precision)


@given(scored(awkward=False))
def test_best_threshold_beats_every_other(data):
    scores, y = data

    def rates(threshold):
        return np.mean(scores[y == 1] >= threshold), np.mean(scores[y == 0] < threshold)

    options = [rates(threshold) for threshold in [np.inf, *scores]]
    assert sum(rates(best_threshold(scores, y).threshold)) == pytest.approx(max(map(sum, options)))
    for need in (0, 0.5, 0.9, 1):
        best = best_threshold(scores, y, sensitivity=need)
        assert rates(best.threshold) == (best.sensitivity, best.specificity)
        assert (best.specificity, best.sensitivity) == max((b, a) for a, b in options if a >= need)
        best = best_threshold(scores, y, specificity=need)
        assert rates(best.threshold) == max((a, b) for a, b in options if b >= need)
        assert best.accuracy == accuracy(scores, y, best.threshold).accuracy


def test_accuracy_stands_beside_the_majority_class():
    result = accuracy([0.5, 0.2, 0.7, 0.1, 0.6, 0.9], [1, 0, 0, 0, 0, np.nan])
    assert result.to_frame().to_dict("records") == [{"accuracy": 0.6, "baseline": 0.8, "threshold": 0.5}]


@pytest.mark.parametrize(
    ("scores", "threshold"), [(np.float32([0.6, 0.7]), 0.7), (np.array([2**62, 2**62 + 1]), 2**62 + 1)]
)
def test_a_score_reaches_the_threshold_that_it_equals(scores, threshold):
    assert accuracy(scores, [0, 1], threshold).accuracy == 1
    assert threshold_table(scores, [0, 1], [threshold]).accuracy.tolist() == [1]
    assert threshold_table(scores, [0, 1]).threshold.tolist() == scores[::-1].tolist()
    assert best_threshold(scores, [0, 1]).threshold == scores[1].item()


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (best_threshold, {"sensitivity": 0.9, "specificity": 0.9}, "not both"),
        (best_threshold, {"sensitivity": 90}, "from 0 to 1"),
        (best_threshold, {"y": [1, 1]}, "one outcome"),
        (accuracy, {"threshold": np.nan}, "NaN"),
        (accuracy, {"threshold": [0.1, 0.2]}, "one number"),
        (accuracy, {"y": [np.nan, np.nan]}, "No row is left"),
        (threshold_table, {"weights": [0, 0]}, "No row is left"),
        (threshold_table, {"thresholds": ["high"]}, "numbers"),
    ],
)
def test_bad_options_are_refused(function, options, message):
    with pytest.raises(InputError, match=message):
        function([0.2, 0.7], **{"y": [0, 1], **options})
