"""The default split, and rows in an order that misleads."""

import numpy as np
import pandas as pd
import pytest
from commands import refusal, run, run_json, trials
from scipy.special import expit

import trialwise as tw


def auc(table, predictors="x", **options):
    return tw.fit_table(table, "y", predictors, **options).models["static"].cv.auc


def walk(rng, n):
    return np.cumsum(rng.normal(0, 0.15, n))


def days(n_days=6, n=60, seed=0, **columns):
    table = trials(n_days * n, seed)
    dates = pd.date_range("2024-01-28", periods=n_days, freq="3D").repeat(n)
    return table.assign(date=dates, trial=np.tile(np.arange(n), n_days), **columns)


@pytest.mark.parametrize(
    ("options", "split"),
    [
        ({}, "blocks"),
        ({"ordered": False}, "random"),
        ({"ordered": True}, "blocks"),
        ({"session": "date"}, "sessions"),
        ({"group": "date"}, "groups"),
        ({"group": "date", "ordered": False}, "groups"),
        ({"session": "date", "cv": "random"}, "random"),
    ],
)
def test_the_rule(options, split):
    assert tw.fit_table(days(), "y", "x", models="static", **options).split == split


@pytest.mark.parametrize("clock", ["step", "stamp", "year"])
def test_a_date_or_counter_is_time_so_drifting_noise_stays_at_chance(clock):
    beats = 0
    for seed in range(30):
        rng, n = np.random.default_rng(seed), 500
        table = {name: walk(rng, n) for name in "abc"} | {"y": rng.logistic(walk(rng, n)) > 0}
        table["step"], table["year"] = 3 * np.arange(n) + 7, 1990 + np.arange(n) // 25
        table["stamp"] = pd.date_range("2020-01-01", periods=n // 2).repeat(2).strftime("%Y%m%d").astype(int)
        fit = tw.fit_table(table, "y", [clock, "a", "b", "c"])
        assert fit.split == "blocks" or fit.split_reason.startswith("A contiguous block would lack")
        beats += "predicted better than chance" in repr(fit)
    assert beats <= 3


@pytest.mark.parametrize("kind", ["plain", "lapses", "skewed"])
def test_a_table_sorted_by_its_predictor_scores_as_the_shuffled_one(kind):
    rng = np.random.default_rng(1)
    x = rng.lognormal(0, 1.2, 1500) if kind == "skewed" else rng.normal(size=1500)
    p = expit(2 * np.log(x)) if kind == "skewed" else expit(3 * x)
    table = pd.DataFrame({"x": x, "y": rng.random(1500) < (0.15 + 0.7 * p if kind == "lapses" else p)})
    fit = tw.fit_table(table.sort_values("x"), "y", "x")
    assert fit.split == "random" and fit.models["static"].cv.auc == pytest.approx(auc(table), abs=0.02)


def test_an_order_that_is_ambiguous_and_matters_shows_both_answers(tmp_path):
    table = trials(900).eval("severity = x + 3 * y").sort_values("severity").drop(columns="severity")
    table.to_csv(tmp_path / "t.csv")
    command = "fit", tmp_path / "t.csv", "--outcome", "y", "--predictor", "x"
    blocks, random = auc(table, cv="blocks"), auc(table, ordered=False)
    assert random == pytest.approx(auc(trials(900)), abs=0.01) and blocks < 0.5
    text = run(*command).stdout
    assert f"{blocks:.3f}" in text and f"{random:.3f}" in text and "--independent" in text
    assert "not clearly better than chance" in text.splitlines()[0]
    assert run_json(*command, "--independent")["other_split"] is None
    assert tw.fit_table(trials(3000), "y", "x").to_dict()["other_split"] is None


def test_no_animal_changes_anothers_numbers():
    good = [days(seed=seed, animal=f"m{seed}") for seed in range(3)]
    odd = [
        days(1, 3, animal="tiny"),
        days(animal="one-sided").assign(y=1.0),
        days(2, 80, seed=5, animal="two days"),
    ]
    options = {"group": "animal", "session": "date"}
    alone = tw.fit_table(pd.concat(good), "y", "x", **options).summary.set_index("unit")
    fit = tw.fit_table(pd.concat([odd[0], *good, *odd[1:]]), "y", "x", **options)
    summary, numbers = fit.summary.set_index("unit"), alone.select_dtypes("number").columns
    pd.testing.assert_frame_equal(summary.loc[alone.index, numbers], alone[numbers], check_dtype=False)
    assert summary["status"][["tiny", "one-sided", "two days"]].tolist() == ["skipped", "skipped", "ok"]
    assert summary["cv"]["two days"] == "forecast" and "'two days'" in fit.split_reason
    assert "skipped: tiny" in repr(fit) and "skipped: one-sided" in repr(fit)
    assert fit.models["static"].cv.auc == pytest.approx(summary["static_auc"].mean())


def test_ordered_rows_never_default_to_random_folds():
    table = trials()
    table.loc[:130, "y"] = 0
    assert tw.fit_table(table, "y", "x", ordered=True).split == "blocks"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: t.sort_values(["animal", "date", "y"]), "sorted by outcome within each date"),
        (
            lambda t: pd.concat([t[:360], t[360:].sort_values(["date", "y"])]),
            "animal 'b' are sorted by outcome",
        ),
        (
            lambda t: t.sort_values(["animal", "date"], ascending=False, kind="stable"),
            "dates in 'date' do not rise",
        ),
        (lambda t: t.sample(frac=1, random_state=0), "comes back"),
    ],
)
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%Y%m%d"])
def test_an_order_that_cannot_be_times_stops_and_time_mends_it(tmp_path, spoil, cause, form):
    table = pd.concat([days(animal="a"), days(seed=1, animal="b")], ignore_index=True)
    options = "--outcome y --predictor x --predictor prev(y) --group animal --session date --model static"

    def command(rows):
        rows.assign(date=rows["date"].dt.strftime(form)).to_csv(tmp_path / "t.csv", index=False)
        return "fit", tmp_path / "t.csv", *options.split()

    expected = run_json(*command(table))["models"][0]["groups"]
    message = refusal(*command(spoil(table)))
    assert cause in message and "--time" in message
    assert (
        run_json(*command(spoil(table)), "--time", "date", "--time", "trial")["models"][0]["groups"]
        == expected
    )


def test_time_as_numbered_labels_or_as_dates_that_could_be_read_two_ways():
    table = days(12, 30)
    day = table["date"].rank(method="dense").astype(int)
    expected = auc(table, ordered=True, models="static")
    labelled = table.assign(day="day " + day.astype(str)).sort_values("day", kind="stable")
    assert auc(labelled, time="day", models="static") == expected
    with pytest.raises(tw.InputError, match="day or the month first"):
        auc(table.assign(day=[f"{k}/{13 - k}/2024" for k in day]), time="day")
    with pytest.raises(tw.InputError, match="order in time is unclear"):
        auc(table.assign(day=day.map({1: "mon"}).fillna("tue")), time="day")


def test_an_order_that_may_be_a_design_gets_a_note():
    table = days()
    blocked = tw.fit_table(table.sort_values(["date", "x"]), "y", "x", session="date", models="static")
    assert "sorted by 'x' within each date" in blocked.notes[0]
    ids = table.assign(day=np.repeat([5, 3, 9, 1, 2, 4], 60))
    assert "do not rise" in tw.fit_table(ids, "y", "x", session="day", models="static").notes[0]
    assert tw.fit_table(table, "y", ["x", "trial"], session="date", models="static").notes == ()


def test_patients_stay_whole_under_any_split():
    rng = np.random.default_rng(3)
    patient = np.repeat(np.arange(40), 6)
    table = pd.DataFrame(
        rng.normal(size=(40, 5))[patient] + rng.normal(0, 0.05, (240, 5)), columns=list("abcde")
    )
    table = table.assign(id=patient, y=patient % 2)
    for cv in (None, "random", "blocks", "holdout"):
        fit = tw.fit_table(table, "y", ".", group="id", cv=cv)
        assert fit.predictions().groupby(patient)["fold"].nunique(dropna=False).max() == 1
        assert not fit.models["static"].cv.interval.low > 0.5


def test_a_fitted_model_is_never_told_to_flip():
    table = trials(2000)
    table.loc[:999, "y"] = 1 - table["y"][:1000]
    (found,) = tw.fit_table(table.assign(site=np.arange(2000) // 250), "y", "x", group="site").to_dict()[
        "models"
    ]
    assert found["auc_high"] < 0.5 and "worse than guessing" in found["sentence"]
    assert "positive one" not in found["sentence"] and "lower" not in found["sentence"]
