import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from naive_metrics import scored
from sklearn import metrics

from trialwise.errors import InputError
from trialwise.metrics.curves import average_precision, partial_auc, precision_recall_curve, roc_curve


@pytest.mark.parametrize("weighted", [False, True])
@given(scored(awkward=False))
def test_curves_agree_with_scikit_learn(weighted, data):
    scores, y = data
    seen = y == y
    weights = np.random.default_rng(0).lognormal(size=len(y)) if weighted else None
    theirs = {
        "y_true": y[seen],
        "y_score": scores[seen],
        "sample_weight": weights[seen] if weighted else None,
    }
    curve = roc_curve(scores, y, weights)
    np.testing.assert_allclose(
        [*curve, curve.thresholds], metrics.roc_curve(**theirs, drop_intermediate=False)
    )
    expected = np.array(metrics.precision_recall_curve(**theirs)[:2])[:, ::-1]
    np.testing.assert_allclose(precision_recall_curve(scores, y, weights), expected)
    assert average_precision(scores, y, weights) == pytest.approx(metrics.average_precision_score(**theirs))


@given(scored())
def test_each_distinct_score_gives_one_point_at_its_threshold(data):
    scores, y = data
    curve = roc_curve(scores, y)
    assert curve.thresholds[1:].tolist() == np.unique(scores[y == y])[::-1].tolist()
    reached = scores >= curve.thresholds[:, None]
    np.testing.assert_allclose(curve, [reached[:, y == 0].mean(1), reached[:, y == 1].mean(1)])


@pytest.mark.parametrize("make", [roc_curve, precision_recall_curve])
def test_a_curve_is_a_frozen_pair_that_pickles(make):
    curve = make([0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1])
    copy = pickle.loads(pickle.dumps(curve))
    assert isinstance(copy, tuple) and len(copy) == 2 and copy.area == curve.area
    pd.testing.assert_frame_equal(copy.to_frame(), curve.to_frame())
    assert "5 points" in repr(curve)
    with pytest.raises(AttributeError):
        curve.area = 1


@given(scored(awkward=False))
def test_partial_areas_agree_with_scikit_learn_and_add_up(data):
    scores, y = data
    for limit in (0.1, 0.5):
        expected = metrics.roc_auc_score(y[y == y], scores[y == y], max_fpr=limit)
        assert partial_auc(scores, y, (1, 1 - limit), corrected=True) == pytest.approx(expected)
    parts = [partial_auc(scores, y, ends) for ends in [(0, 0.25), (0.25, 0.5), (0.5, 1)]]
    assert sum(parts) == pytest.approx(roc_curve(scores, y).area)


@pytest.mark.parametrize(
    ("marker", "area", "corrected"),
    [("ndka", 0.0107046070461, 0.530024247611), ("wfns", 0.0334417344173, 0.649693339039)],
)
def test_partial_auc_agrees_with_proc(reference_data, marker, area, corrected):
    table = pd.read_csv(reference_data / "asah" / "aSAH.csv")
    data = table[marker], table.outcome == "Poor"
    assert partial_auc(*data) == pytest.approx(area, abs=1e-10)
    assert partial_auc(*data, corrected=True) == pytest.approx(corrected, abs=1e-10)


@pytest.mark.parametrize("ends", [0.9, (0.9, 0.9), (90, 100), (np.nan, 1), (0, 0.5, 1), None])
def test_a_bad_range_is_refused(ends):
    with pytest.raises(InputError, match="specificity"):
        partial_auc([2, 3], [0, 1], ends)
