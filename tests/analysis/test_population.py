from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols

import trialwise as tw

MEASURES = ["static_auc", "gain", "weight_omission", "strategy_index", "hit_rate"]


def summary_of(mice, **columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(len(mice), len(MEASURES))), columns=MEASURES)
    names = [f"s{k}" for k in range(len(mice))]
    return frame.assign(session=names, mouse=list(mice), design="paper", status="ok").assign(**columns)


def test_the_mouse_is_the_unit():
    summary = summary_of("aaaaabbcd")
    summary.loc[summary["mouse"] == "d", "weight_omission"] = np.nan
    failed = summary.head(1).assign(status="failed", static_auc=99.0)
    found = tw.population(pd.concat([summary, failed])).to_frame().set_index("measure")
    for measure in MEASURES:
        known = summary.dropna(subset=measure)
        means = [known[measure][known["mouse"] == mouse].mean() for mouse in set(known["mouse"])]
        expected = [
            np.mean(means),
            *stats.ttest_1samp(means, 0).confidence_interval(),
            len(means),
            len(known),
        ]
        row = found.loc[measure, ["mean", "low", "high", "n_mice", "n_sessions"]]
        assert row.tolist() == pytest.approx(expected)


def test_mouse_identity_against_every_shuffle():
    values = [1.0, 2.2, 0.4, 3.1, 2.5, 5.0, 3.3]
    summary = summary_of("aaabbcc", strategy_index=values)
    identity = tw.population(summary).cohorts[0].identity
    assert identity.explained == pytest.approx(ols("strategy_index ~ mouse", summary).fit().rsquared)
    shuffles = np.array(list(permutations(values)))
    within = sum(part.var(axis=1) * part.shape[1] for part in np.split(shuffles, [3, 5], axis=1))
    shares = 1 - within / (7 * np.var(values))
    assert identity.chance == pytest.approx(shares.mean())
    assert identity.p == pytest.approx((shares >= identity.explained - 1e-9).mean(), abs=0.015)


def test_unknown_mice_withhold_what_depends_on_them():
    summary = summary_of(["a", "a", "b", "c", None])
    population = tw.population(summary)
    found = population.to_frame()
    means = dict(zip(found["measure"], found["mean"], strict=True))
    assert means == pytest.approx(summary[list(MEASURES)].mean().to_dict())
    assert found[["low", "high", "n_mice", "p"]].isna().all(axis=None)
    assert "Mouse ids are unknown for 's4'" in population.cohorts[0].note


def test_few_mice_get_no_interval():
    population = tw.population(summary_of("ab"))
    assert population.to_frame()["low"].isna().all() and population.cohorts[0].identity is None
    assert "Intervals need three mice" in population.cohorts[0].note


def test_groups_are_in_natural_order_and_designs_never_mix():
    summary = summary_of("abcdef", day=["10", "2", None, "2", "10", "2"], design=["paper"] * 5 + ["course"])
    cohorts = tw.population(summary, by="day").cohorts
    assert [(c.design, c.group, c.n_sessions) for c in cohorts] == [
        ("course", None, 1),
        ("course", "day = 2", 1),
        ("paper", None, 5),
        ("paper", "day = 2", 2),
        ("paper", "day = 10", 2),
        ("paper", "day = (blank)", 1),
    ]
    assert cohorts[3].estimates["gain"].mean == pytest.approx(summary["gain"][[1, 3]].mean())


def test_missing_columns():
    with pytest.raises(tw.InputError, match="Did you mean 'mouse'"):
        tw.population(summary_of("ab"), by="mous")
    with pytest.raises(tw.InputError, match="no column 'status'"):
        tw.population(summary_of("ab").drop(columns="status"))
