"""From raw trials to claims about animals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from commands import refusal, run, run_json
from scipy import stats

import trialwise as tw

TERMS = ["signed_contrast", "prev(choice)", "prev(choice):prev(reward)"]
ROLES = {"group": "animal", "session": "session"}
OPTIONS = ["--outcome=choice", "--group=animal", "--session=session", *(f"--predictor={t}" for t in TERMS)]


@pytest.fixture(scope="module")
def study():
    return tw.simulate_choices(10, 5, 150, kinds=["static"], group_effect={"prev(choice)": 1.2})[0]


def fitted(table, **options):
    return tw.fit_table(table, "choice", TERMS, **ROLES | {"models": "static"} | options)


def by_hand(rows):
    """One animal's weights from statsmodels."""
    back = rows.groupby("session", observed=True)[["choice", "reward"]].shift().astype(float)
    choice, reward = (np.sign(back[name] - 0.5).fillna(0) for name in ("choice", "reward"))
    X = np.column_stack([np.ones(len(rows)), rows["signed_contrast"], choice, choice * reward])
    return (
        sm.Logit(rows["choice"].map({0: 0, -1: 0, 1: 1}).to_numpy(float), X, missing="drop")
        .fit(disp=0)
        .params
    )


def test_weights_means_and_contrasts_against_statsmodels_and_scipy(study):
    fit = fitted(study, by="genotype")
    weights = np.array([by_hand(rows) for _, rows in study.groupby("animal")])
    names = [f"static_weight_{name}" for name in ["intercept", *TERMS]]
    np.testing.assert_allclose(fit.summary[names], weights, atol=5e-3)
    entry = fit.to_dict()["models"][0]
    limits = stats.ttest_1samp(weights[:, 2], 0).confidence_interval()
    assert [entry[key]["prev(choice)"] for key in ("weight_low", "weight_high")] == pytest.approx(
        limits, abs=5e-3
    )
    knocked_out = (fit.summary["genotype"] == "ko").to_numpy()
    welch = stats.ttest_ind(weights[knocked_out, 2], weights[~knocked_out, 2], equal_var=False)
    found = fit.population.contrasts.set_index("measure").loc[names[2]]
    assert [found["low"], found["high"]] == pytest.approx(welch.confidence_interval(), abs=5e-3)
    assert (found["a"], found["paired"]) == ("ko", False) and found["low"] > 0.5
    assert "weight of prev(choice) is higher for genotype ko than for wt" in repr(fit)


def test_the_ibl_mice(reference_data):
    path = reference_data / "ibl_mice/trials.parquet"
    text = run("fit", path, *OPTIONS, "--model", "static").stdout
    assert "37 animals" in text and len(text.splitlines()) <= 40
    table = pd.read_parquet(path)
    summary = fitted(table).summary.set_index("unit").filter(like="static_weight_")
    for animal, rows in table.groupby("animal", observed=True):
        np.testing.assert_allclose(summary.loc[animal], by_hand(rows), rtol=5e-3, atol=2e-3)


def test_a_level_that_varies_within_animals_is_paired_and_prev_sees_the_true_trial_before(study):
    table = study.assign(light=np.where(np.random.default_rng(0).random(len(study)) < 0.5, "on", "off"))
    fit = fitted(table, by="light")
    assert len(fit.summary) == 20 and fit.population.contrasts["paired"].all()
    rows = table[table["animal"] == "a001"]
    expected = by_hand(rows)
    before = 2 * rows.groupby("session")["choice"].shift().astype(float).fillna(0.5) - 1
    design = fit.unit("a001, light on").design
    np.testing.assert_array_equal(design["prev(choice)"], before[rows["light"] == "on"])
    assert fit.to_dict()["models"][0]["groups"]["a001, light on"]["weights"][
        "signed_contrast"
    ] == pytest.approx(expected[1], rel=0.4)
    assert fit.predictions()["static_prediction"].notna().all()
    assert np.isfinite(fit.predict(rows.drop(columns="genotype"))).all()


def test_a_trend_within_animals():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"rat": np.repeat(list("abcde"), 1200), "week": np.tile(np.repeat([1, 2, 3], 400), 5)}
    )
    table["x"] = rng.normal(size=len(table))
    table["y"] = rng.logistic(0.5 * table["week"] * table["x"]) > 0
    fit = tw.fit_table(table, "y", "x", ordered=True, group="rat", trend="week", models="static")
    found = fit.population.trends.set_index("measure").loc["static_weight_x"]
    assert 0 < found["low"] < 0.5 < found["high"] and found["within_animals"] and found["n"] == 5


def test_a_folder_of_tables_with_metadata_gives_the_one_tables_result(study, tmp_path):
    table = study[study["animal"] <= "a006"]
    (tmp_path / "data").mkdir()
    for (animal, day), rows in table.groupby(["animal", "session"]):
        kept = rows.drop(columns=["genotype", "session"])
        kept.to_csv(tmp_path / f"data/{animal} day {int(day) + 7}.csv", index=False, sep=";", decimal=",")
    mice = table[["animal", "genotype"]].drop_duplicates().assign(cage="007")
    mice.rename(columns=str.title).to_csv(tmp_path / "mice.csv", index=False)
    options = [option.replace("=session", "=file") for option in OPTIONS]
    options += ["--model=static", "--by=genotype", "--metadata", tmp_path / "mice.csv"]
    run("fit", tmp_path / "data", *options, "-o", tmp_path / "data/out", "--no-report")
    saved, expected = tw.load_results(tmp_path / "data/out"), fitted(table, by="genotype")
    numbers = expected.summary.select_dtypes("number").columns
    pd.testing.assert_frame_equal(saved.summary[numbers], expected.summary[numbers], check_dtype=False)
    assert saved.table("contrasts")["p"].tolist() == pytest.approx(
        expected.population.contrasts["p"], nan_ok=True
    )
    assert set(saved.summary["Cage"]) == {"007"} and saved.predictions["file"][0] == "a001 day 8"
    assert run_json("fit", *sorted((tmp_path / "data").glob("*.csv")), *options) == saved.result
    assert run_json("fit", tmp_path / "data", *options) == saved.result


def test_ablation_finds_the_term_that_matters(study):
    noise = np.random.default_rng(0).choice(list("pqr"), len(study))
    fit = tw.fit_table(
        study.assign(cue=noise), "choice", [*TERMS, "cue"], **ROLES, models="static", ablate=True
    )
    means = fit.population.cohorts[0].estimates
    assert means["static_bits_lost_signed_contrast"].low > 0.1 and means["static_bits_lost_cue"].high < 0.003
    assert "Bits lost without" in repr(fit)


def test_saved_states_are_matched_and_join_back_to_the_input(tmp_path):
    table, truth = tw.simulate_choices(4, 8, 200, kinds=["switching"])
    table = table.sample(frac=1, random_state=0)
    fit = fitted(table, models=None, states=2, time=["session", "trial"], out=tmp_path, report=False)
    saved = tw.load_results(tmp_path)
    assert fit.best_model == saved.result["best_model"] == "switching_2"
    trials = saved.trial_weights
    assert (
        trials["row"].tolist() == list(range(len(table)))
        and trials["group"].tolist() == table["animal"].tolist()
    )
    np.testing.assert_allclose(trials.filter(like="switching_2_state_").sum(axis=1), 1)
    steep = saved.weights.query("column == 'signed_contrast' and model == 'switching_2'")
    assert steep.loc[steep.groupby("group")["weight"].idxmax(), "matched_state"].nunique() == 1
    assert len(saved.states) == 2 * len(truth) and len(saved.table("transitions")) == 4 * len(truth)
    assert (
        saved.unit("a002").tables["switching_2"]["states"] == fit.unit("a002").tables["switching_2"]["states"]
    )


def test_a_simulation_feeds_prev_its_own_draws(study):
    table = study[study["genotype"] == "ko"]
    fit = tw.fit_table(table, "choice", TERMS[:2], **ROLES, models="static")
    drawn = fit.simulate(seed=1)
    again = tw.fit_table(table.assign(choice=drawn), "choice", TERMS[:2], **ROLES, models="static")
    weights = [found.to_dict()["models"][0]["weights"]["prev(choice)"] for found in (fit, again)]
    assert weights[0] > 1 and weights[1] == pytest.approx(weights[0], abs=0.15)
    np.testing.assert_array_equal(fit.simulate(table.drop(columns="choice"), seed=1), drawn)


@dataclass(frozen=True, kw_only=True)
class TimidModel(tw.Model):
    name = "timid"

    def solve(self, problem):
        return tw.Fit(model=self.name, problem=problem, weights=tw.StaticModel().solve(problem).weights / 3)


def test_a_new_model_appears_everywhere(study, tmp_path):
    fit = fitted(study, models=[TimidModel()], out=tmp_path / "fit")
    assert (fit.summary["timid_bits"] < fit.summary["static_bits"]).all()
    (pair,) = fit.comparisons
    assert (pair["a"], pair["difference"]) == ("timid", pytest.approx(0)) and pair["bits_high"] < 0
    assert "Clearly worse than fixed weights: timid" in repr(fit)
    assert tw.load_results(tmp_path / "fit").predict(study, "timid") == pytest.approx(
        fit.predict(study, "timid")
    )
    sessions = tw.analyze_study(
        tw.write_study(tmp_path / "s", 1, 1, 0), tmp_path / "analyze", models=[TimidModel()]
    )
    assert "timid_auc_forecast" in sessions.summary
    for name in ("fit", "analyze"):
        assert "A model named timid" in (tmp_path / name / "report.html").read_text(encoding="utf-8")


def test_an_unexpected_fault_costs_one_animal(study, tmp_path, monkeypatch):
    solve, n = tw.LapseModel.solve, (study["animal"] == "a003").sum()
    monkeypatch.setattr(
        tw.LapseModel, "solve", lambda self, problem: 1 / 0 if len(problem.y) == n else solve(self, problem)
    )
    study.to_parquet(tmp_path / "t.parquet")
    result = run("fit", tmp_path / "t.parquet", *OPTIONS, "--model=lapse", "-j", 1, status=1)
    assert "failed: a003: Unexpected ZeroDivisionError" in result.stdout and "9 animals" in result.stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--states 40", "at most"),
        ("--model glm", "no model 'glm'"),
        ("--independent", "does not go with --independent"),
        ("--by trial", "too many values"),
        ("--trend genotype", "genotype"),
        ("--predictor prev(choise)", "Did you mean 'choice'"),
        ("--predictor choice", "cannot predict itself"),
        ("--predictor __import__('os')", "__import__"),
    ],
)
def test_refusals_come_before_any_fit_and_leave_no_results(study, tmp_path, options, cause):
    study.to_parquet(tmp_path / "t.parquet")
    assert cause in refusal("fit", tmp_path / "t.parquet", *OPTIONS, *options.split(), "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "call",
    [
        lambda t: tw.fit_table(t, t["choice"], "trial"),
        lambda t: tw.fit_table(t, "choice", "trial", group=list(t["animal"])),
        lambda t: tw.fit_table(t, "choice", [t["trial"]]),
        lambda t: tw.fit_table(t, "choice", "trial", by="genotype"),
        lambda t: tw.fit_table(t, "choice", "trial", session_sigma=1),
        lambda t: tw.fit_table(t, "choice", "trial", cv="sessions"),
        lambda t: tw.fit_table(t, "choice", "trial", metadata=t),
        lambda t: tw.fit_table(t, "choice", "reward * trial", test_fraction=0.2, folds=3),
        lambda t: tw.score_table(t, "choice", t["trial"]),
        lambda t: tw.score_table(t, "choice", "trial", key="animal"),
        lambda t: tw.analyze(tw.make_mouse("visual"), folds=3),
        lambda t: tw.analyze(t["choice"]),
        lambda t: tw.population(fitted(t)),
        lambda t: tw.write_report(fitted(t)),
        lambda t: tw.compare_cv(fitted(t), fitted(t)),
        lambda t: tw.load_results(fitted(t)),
    ],
)
def test_python_users_get_errors_in_pythons_terms(study, call):
    with pytest.raises(tw.InputError) as error:
        call(study[:1500])
    assert "--" not in str(error.value)
