import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trialwise.report.slider import slider


def check_stops(scores, y, named, lower=False, parse=float):
    stops = slider("score", "black", scores, y, named, lower)
    for label, tp, fp in zip(stops["thresholds"], stops["tp"], stops["fp"], strict=True):
        passed = np.zeros(len(y), bool)
        if not label.endswith("every score"):
            passed = scores <= parse(label) if lower else scores >= parse(label)
        assert (tp, fp) == (np.sum(passed & y), np.sum(passed & ~y))
    values = [parse(label) for label in stops["thresholds"] if not label.endswith("every score")]
    assert values == sorted(set(values))
    assert max(stops["tp"]) + max(stops["fp"]) == len(y)
    return stops


@pytest.mark.filterwarnings("ignore::trialwise.TrialwiseWarning")
@given(
    st.lists(st.floats(allow_nan=False), min_size=2),
    st.dictionaries(st.sampled_from(["Best", "Fixed"]), st.floats(-2, 2)),
    st.booleans(),
)
def test_every_stop_has_the_counts_of_the_cutoff_that_it_shows(scores, named, lower):
    stops = check_stops(np.array(scores), np.arange(len(scores)) % 2 == 0, named, lower)
    assert not named or {name: float(stops["thresholds"][k]) for name, k in stops["named"]} == named


@pytest.mark.parametrize("spread", [1, 1e-11])
def test_thinned_stops_stay_exact(spread):
    x = np.random.default_rng(0).normal(size=20_000)
    stops = check_stops(0.5 + spread * x, np.random.default_rng(1).logistic(x) > 0, {"Fixed": 0.5})
    assert 500 < len(stops["tp"]) < 1010


@pytest.mark.parametrize("lower", [False, True])
def test_whole_scores_beyond_floats_keep_their_stops(lower):
    assert len(check_stops(2**60 + np.arange(6), np.arange(6) % 2 == 0, {}, lower, int)["tp"]) == 7
