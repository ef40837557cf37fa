import numpy as np
import pandas as pd
import pytest
from commands import python_running_first, run, run_json, run_process, trials
from statsmodels.formula.api import logit

import trialwise as tw

KEYS = {"model", "cv", "n_test", "positives_test", "auc", "auc_trapezoid", "auc_low", "auc_high", "accuracy"}
KEYS |= {"weights", "sigma", "log_evidence", "converged"}


@pytest.fixture
def fitting(tmp_path):
    def command(table):
        table.to_csv(tmp_path / "t.csv", index=False)
        return "fit", tmp_path / "t.csv", "--outcome", "y", "--predictor", "x"

    return command


def test_nba(reference_data):
    options = "--outcome home_win --predictor net_rating_gap --cv holdout --seed 74"
    text = run("fit", reference_data / "nba/games_2023_24.csv", *options.split()).stdout
    assert "308 rows held out, 174 positive" in text and "68.8%" in text and "AUC 0.757 " in text


def test_ibl(reference_data):
    options = "--outcome choice --predictor contrastLeft --predictor contrastRight --missing zero"
    options += " --independent"
    (found,) = run_json("fit", reference_data / "ibl/trials.csv", *options.split())["models"]
    assert list(found["weights"].values()) == pytest.approx([-0.09, 6.92, -8.29], abs=0.02)
    assert list(found["weight_sd"].values()) == pytest.approx([0.18, 1.47, 1.83], abs=0.01)


def test_the_rat_reaches_psytracks_evidence(reference_data):
    command = ["fit", reference_data / "rat/W053.csv", "--outcome", "choice", "--session", "day"]
    command += [f"--predictor={name}" for name in ("c", "h", "s1", "s2", "s_avg")]
    command += ["--no-center", "--prior-sd", 16, "--folds", 2]
    fixed = run_json(*command, "--sigma", 2**-5, "--session-sigma", 0.25)["models"][1]
    assert fixed["log_evidence"] == pytest.approx(-6274.29318, abs=1e-4)
    learnt = run_json(*command)["models"][1]
    assert learnt["converged"] and learnt["log_evidence"] > -6182.73


@pytest.mark.parametrize(("cv", "n"), [("blocks", 600), ("random", 600), ("forecast", 480), ("holdout", 150)])
def test_json_under_each_split(fitting, cv, n):
    table = trials()
    found = run_json(*fitting(table), "--ordered", "--cv", cv)
    assert (found["n"], found["positives"]) == (600, table["y"].sum())
    static, dynamic, _ = found["models"]
    for model in found["models"]:
        assert model.keys() >= KEYS and (model["cv"], model["n_test"], model["converged"]) == (cv, n, True)
        assert model["auc_low"] < model["auc"] < model["auc_high"]
    assert found["comparisons"][0]["difference"] == pytest.approx(dynamic["auc"] - static["auc"])


def test_sigma_fixed_for_some_or_all(fitting):
    command = fitting(trials())
    static, dynamic, _ = run_json(*command, "--sigma", 0)["models"]
    assert dynamic["weights"] == pytest.approx(static["weights"], abs=1e-6)
    assert run_json(*command, "--sigma", ",0.02")["models"][1]["sigma"]["x"] == pytest.approx(0.02)


def test_saved_files_give_blank_outcomes_the_full_fit(tmp_path, fitting):
    table, out = trials().assign(game=[f"{k:04d}" for k in range(600)], fold="mine"), tmp_path / "out"
    table.loc[590:, "y"] = np.nan
    run(*fitting(table), "--ordered", "-o", out, "--no-report")
    assert list(tw.load_results(out).trial_weights) == [
        "weight_intercept",
        "weight_x",
        "sd_intercept",
        "sd_x",
        "row",
    ]

    found = run_json(*fitting(table), "-o", out, "--no-report")
    assert {path.name for path in out.iterdir()} == {
        "predictions.csv",
        "weights.csv",
        "estimates.csv",
        "findings.json",
        "result.json",
        "run.json",
        "model.json",
        "units",
    }
    saved = tw.load_results(out)
    rows, full = saved.predictions, logit("y ~ x", table).fit(disp=0)
    assert saved.result == found and saved.trial_weights is None
    assert rows["game"].tolist() == table["game"].tolist() and set(rows["input_fold"]) == {"mine"}
    assert rows["prediction_from"].tolist() == ["held out"] * 590 + ["full fit"] * 10
    np.testing.assert_allclose(rows["static_prediction"][590:], full.predict(table[590:]), atol=1e-3)
    first_block = logit("y ~ x", table[118:]).fit(disp=0).predict(table[:118])
    np.testing.assert_allclose(rows["static_prediction"][:118], first_block, atol=1e-3)
    np.testing.assert_allclose(saved.weights["weight"], full.params, atol=1e-2)


def test_no_response_trials_keep_their_place_in_time(fitting):
    table = trials()
    table.loc[100:180, "y"] = np.nan
    blank = run_json(*fitting(table), "--sigma", 0.1)
    dropped = run_json(*fitting(table.dropna()), "--sigma", 0.1)
    command = fitting(table.assign(y=table["y"].map({1: "L", 0: "R"}).fillna("none given")))
    assert run_json(*command, "--positive", "L", "--negative", "R", "--sigma", 0.1) == blank
    assert blank["models"][1]["log_evidence"] != dropped["models"][1]["log_evidence"]
    assert "all count as negative" in run(*command, "--positive", "L").stderr


def test_a_separating_predictor_is_named(fitting):
    (found,) = (whole := run_json(*fitting(trials().eval("x = y"))))["models"]
    assert found["auc"] == 1 and 5 < found["weights"]["x"] < 30 and "'x' separates" in whole["notes"][0]


def test_an_id_as_a_predictor_is_refused_under_a_cap(tmp_path, fitting):
    """Its design would take 320 GB."""
    rows = np.arange(200_000)
    command = fitting(pd.DataFrame({"y": rows % 2, "x": np.char.add("id", rows.astype(str))}))
    caps = "resource.setrlimit(resource.RLIMIT_DATA, (2**31,) * 2)\n"
    caps += "resource.setrlimit(resource.RLIMIT_CPU, (60, 60))"
    env = python_running_first(caps, tmp_path / "hook") | {"OMP_NUM_THREADS": "1"}
    status, errors = run_process(*command, env=env)
    assert status == 2 and "200,000 different labels" in errors and "an id" in errors
