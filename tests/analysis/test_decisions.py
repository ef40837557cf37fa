"""Reading a model, choosing a cut-off, and predicting new rows."""

import numpy as np
import pandas as pd
import pytest
from commands import refusal, run, run_json, run_process, trials
from scipy.special import expit
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score
from statsmodels.formula.api import logit

import trialwise as tw


def odds(entry):
    return np.array(
        [list(entry[key].values()) for key in ("odds_ratio", "odds_ratio_low", "odds_ratio_high")]
    ).T


def statsmodels_odds(formula, table, **how):
    found = logit(formula, table).fit(disp=0, **how)
    return np.exp(np.column_stack([found.params, found.conf_int()]))


def test_odds_ratios_of_codes(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"ward": rng.integers(1, 5, 500)})
    table["y"] = (rng.logistic(np.array([-1, 0.5, 1, -1])[table["ward"] - 1]) > 0) * 1
    table.to_csv(tmp_path / "t.csv")
    (entry,) = run_json("fit", tmp_path / "t.csv", "--outcome=y", "--predictor=C(ward)", "--independent")[
        "models"
    ]
    np.testing.assert_allclose(odds(entry), statsmodels_odds("y ~ C(ward)", table), rtol=1e-5)


def test_odds_ratios_of_many_groups():
    rng = np.random.default_rng(1)
    group = np.repeat(np.arange(400), 8)
    table = pd.DataFrame({"g": group, "x": rng.normal(size=3200) + rng.normal(size=400)[group]})
    table["y"] = (rng.logistic(0.5 * table["x"] + rng.normal(0, 1.5, 400)[group]) > 0) * 1
    (entry,) = tw.fit_table(table, "y", "x", group="g").to_dict()["models"]
    expected = statsmodels_odds("y ~ x", table, cov_type="cluster", cov_kwds={"groups": group})
    np.testing.assert_allclose(odds(entry), expected, rtol=2e-3)
    assert not np.allclose(odds(entry), statsmodels_odds("y ~ x", table), rtol=2e-2)


def test_the_nba_season_and_its_last_week(reference_data, tmp_path, monkeypatch):
    games = pd.read_csv(reference_data / "nba/games_2023_24.csv")
    (entry,) = tw.fit_table(games, "home_win", "net_rating_gap", ordered=False).to_dict()["models"]
    np.testing.assert_allclose(odds(entry), statsmodels_odds("home_win ~ net_rating_gap", games), atol=1e-3)
    dates = pd.to_datetime(games.filter(regex="(?i)date").iloc[:, 0])
    last = dates > dates.max() - pd.Timedelta(days=7)
    games[~last].to_csv(tmp_path / "season.csv", index=False)
    games[last].iloc[:, ::-1].drop(columns="home_win").to_csv(tmp_path / "week.csv", index=False)
    run(
        "fit",
        tmp_path / "season.csv",
        "--outcome=home_win",
        "--predictor=net_rating_gap",
        "-o",
        tmp_path / "a",
        "--no-report",
    )
    (tmp_path / "season.csv").unlink()
    monkeypatch.chdir((tmp_path / "a").rename(tmp_path / "moved"))
    assert run_process("predict", ".", tmp_path / "week.csv", "-o", tmp_path / "p.csv")[0] == 0
    expected = tw.fit_table(games[~last], "home_win", "net_rating_gap").predict(games[last])
    found = pd.read_csv(tmp_path / "p.csv", float_precision="round_trip")["static_prediction"]
    assert len(found) > 10
    np.testing.assert_allclose(found, expected, atol=1e-12, rtol=0)


def test_predict_reads_new_rows_as_the_fitted_ones(tmp_path):
    table = trials().assign(ward=np.arange(600) % 3 + 1)
    table.loc[:20, "x"] = -999
    table.to_csv(tmp_path / "t.csv", index=False)
    options = "--outcome=y --predictor=x+side+C(ward) --na=-999 --missing=median --no-report"
    run("fit", tmp_path / "t.csv", *options.split(), "-o", tmp_path / "out")
    (tmp_path / "new.csv").write_text(
        "id;Ward;Side;x\n007;2.0;LEFT;1,5\n008;2;left;-999\n009;9;left;1\n010;1;up;1\n"
    )
    command = "predict", tmp_path / "out", tmp_path / "new.csv", "-o", tmp_path / "p.csv"
    assert "No prediction for 2 rows" in run(*command).stderr
    fit = tw.fit_table(table.replace(-999, np.nan), "y", "x+side+C(ward)", missing="median")
    found = pd.read_csv(tmp_path / "p.csv", dtype={"id": str})
    expected = fit.predict({"x": [1.5, np.nan], "side": "left", "ward": 2})
    np.testing.assert_allclose(found["static_prediction"], [*expected, np.nan, np.nan])
    assert found["id"][0] == "007" and run(*command[:3]).stdout == (tmp_path / "p.csv").read_text()
    run(*command)
    assert "not an earlier prediction" in refusal(*command[:4], tmp_path / "t.csv")
    assert "not an earlier prediction" in refusal(*command[:4], tmp_path / "out/predictions.csv")
    assert "no column 'side'" in refusal(
        "predict", tmp_path / "out", table[["x", "ward"]].to_csv(tmp_path / "n.csv") or tmp_path / "n.csv"
    )


def test_the_median_is_learnt_inside_each_fold():
    table = trials(200)
    table.loc[:39, "x"] += 50
    table.loc[5::10, "x"] = np.nan
    found = tw.fit_table(table, "y", "x", missing="median", cv="blocks").predictions()["static_prediction"]
    filled = table.assign(blank=table["x"].isna() * 1, x=table["x"].fillna(table["x"][40:].median()))
    np.testing.assert_allclose(
        found[:40], logit("y ~ x + blank", filled[40:]).fit(disp=0).predict(filled[:40]), atol=2e-3
    )


def test_an_unseen_group_or_a_level_that_one_animal_never_saw_blanks_its_own_row():
    table = pd.concat([trials(200, k).assign(rat=k) for k in (1, 2)])
    table = table[(table["rat"] == 1) | (table["side"] != "right")]
    fit = tw.fit_table(table, "y", ["x", "side"], ordered=True, group="rat", models="static")
    with pytest.warns(tw.TrialwiseWarning, match="3 rows"):
        found = fit.predict(
            {"x": 3.0, "side": ["right", "right", "left", "left", "left"], "rat": [1.0, 2, 2, 3, None]}
        )
    assert np.isnan(found).tolist() == [False, True, False, True, True]


@pytest.mark.parametrize("model", ["static", "dynamic", "lapse", "switching_2"])
def test_new_trials_are_predicted_from_those_before_them(model, tmp_path):
    table = tw.simulate_choices(1, 7, 120, kinds=["switching"])[0]
    old, new = table[table["session"] <= 5], table[table["session"] > 5].reset_index(drop=True)
    options = {"session": "session", "models": [model], "out": tmp_path, "report": False}
    fit = tw.fit_table(old, "choice", ["signed_contrast", "prev(choice)"], **options)
    found = tw.load_results(tmp_path).predict(new, model)
    np.testing.assert_allclose(found, fit.predict(new, model), atol=1e-12, rtol=0)
    changed = fit.predict(new.assign(choice=new["choice"].where(new.index < 30, 1 - new["choice"])), model)
    np.testing.assert_array_equal(changed[:31], found[:31])
    assert not np.allclose(changed[31:], found[31:])
    with pytest.raises(tw.InputError, match="no column 'choice'"):
        fit.predict(new.drop(columns="choice"), model)


def test_forecasts_with_one_ranking_differ_in_their_probabilities():
    rng = np.random.default_rng(0)
    z = rng.normal(size=800)
    table = {"y": rng.random(800) < expit(z), "true": expit(z), "bold": expit(4 * z)}
    scores = tw.score_table(table, "y", ["true", "bold"])
    for entry in scores.scores:
        expected = [measure(table["y"], table[entry.name]) for measure in (brier_score_loss, log_loss)]
        assert [entry.brier, entry.log_loss] == pytest.approx(expected)
    (pair,) = scores.comparisons
    assert pair["difference"] == 0 and pair["log_loss_high"] < 0 and "truer probabilities" in repr(scores)


def test_asah_and_its_negation(reference_data):
    (path,) = (reference_data / "asah").glob("*.csv")
    table = pd.read_csv(path)
    (usual,) = tw.score_table(table, "outcome", "s100b", positive="Poor").scores
    best = usual.best_threshold
    assert 0.19 < best["threshold"] < 0.22
    assert [best["sensitivity"], best["specificity"]] == pytest.approx([0.634, 0.806], abs=5e-4)
    (lower,) = tw.score_table(table.eval("s100b = -s100b"), "outcome", lower="s100b", positive="Poor").scores
    assert lower.best_threshold == best | {"threshold": -best["threshold"]}
    assert [lower[key] for key in ("auc", "auc_low", "auc_high")] == [
        usual[key] for key in ("auc", "auc_low", "auc_high")
    ]


def test_a_small_marker_is_no_probability_and_a_backward_one_gets_the_hint(tmp_path):
    trials().eval("small = (x + 5) / 100").eval("back = -x").to_csv(tmp_path / "t.csv")
    command = "score", tmp_path / "t.csv", "--outcome=y", "--score=small", "--score=back"
    small, back = run_json(*command)["scores"]
    assert (
        small["brier"] is None and small["accuracy"] is None and small["best_threshold"]["threshold"] < 0.15
    )
    assert "--lower" in back["sentence"] and "--lower" in run(*command).stdout
    assert run_json(*command, "--sensitivity", 0.9)["scores"][0]["best_threshold"]["sensitivity"] >= 0.9


def test_labels_from_a_second_file_and_subgroups(tmp_path):
    table = trials().assign(id=[f"{k:04d}" for k in range(600)])
    table[["id", "x"]].to_csv(tmp_path / "scores.csv", index=False)
    table[["side", "y", "id"]][2:].sample(frac=1, random_state=0).to_excel(
        tmp_path / "labels.xlsx", index=False
    )
    command = (
        "score",
        tmp_path / "scores.csv",
        "--outcome=y",
        "--score=x",
        "--key=id",
        "--by=side",
        "--labels",
    )
    assert "'0000', '0001'" in run(*command, tmp_path / "labels.xlsx").stderr
    found = run_json(*command, tmp_path / "labels.xlsx")
    expected = {side: roc_auc_score(rows["y"], rows["x"]) for side, rows in table[2:].groupby("side")}
    assert {row["level"]: row["auc"] for row in found["subgroups"]} == pytest.approx(expected)
    assert len(found["subgroup_comparisons"]) == 3
    pd.concat([table, table[7:8]]).to_csv(tmp_path / "twice.csv")
    assert "several rows for the id '0007'" in refusal(*command, tmp_path / "twice.csv")


@pytest.mark.parametrize(
    "options", ["fit --predictor=x --predictor=side", "fit --predictor=x --ordered", "score --score=x"]
)
def test_the_output_fits_one_screen_and_leads_with_the_answer(tmp_path, options):
    trials().to_csv(tmp_path / "t.csv")
    lines = run(*options.split(), tmp_path / "t.csv", "--outcome=y").stdout.splitlines()
    assert "better than chance" in lines[0] and len(lines) <= 40 and max(map(len, lines)) <= 120
