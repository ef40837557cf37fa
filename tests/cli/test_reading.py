"""Inputs that invite a wrong answer, through the command and through `tw`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from commands import allen_tables, refusal, run, run_json, trials, write_session
from numpy.testing import assert_allclose
from nwb_files import write_nwb
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import trialwise as tw

FIT = ("--outcome", "y", "--model", "static", "--jobs", 1)
ANALYZE = ("--jobs", 1, "--no-report")


@pytest.fixture
def saved(tmp_path):
    def save(table, name="table.csv", **options):
        table.to_csv(tmp_path / name, **{"index": False} | options)
        return tmp_path / name

    return save


def weights(*arguments):
    return run_json("fit", *arguments, *FIT)["models"][0]["weights"]


def auc(path, score="x", outcome="y", *options):
    return run_json("score", path, "--outcome", outcome, "--score", score, *options)["scores"][0]["auc"]


def test_genotypes_stop_the_command_and_can_be_kept_apart(saved):
    table = trials()
    table["coat"] = table["side"].map({"left": "BB", "middle": "Bb", "right": "bb"})
    path = saved(table)
    for command in (("fit", "--predictor", "coat"), ("score", "--score", "x", "--by", "coat")):
        message = refusal(command[0], path, "--outcome", "y", *command[1:])
        assert all(part in message for part in ("'BB', 'Bb', 'bb'", "--case keep", "--case fold"))
    expected = sm.Logit.from_formula("y ~ coat", table).fit(disp=0).params
    found = weights(path, "--predictor", "coat", "--case", "keep")
    assert list(found) == ["intercept", "coat[Bb]", "coat[bb]"]
    assert_allclose([*found.values()], expected, atol=0.01)


def test_other_spellings_merge_and_are_named(saved):
    table = trials()
    clean = weights(saved(table), "--predictor", "side")
    table["side"] = table["side"].mask(table.index % 5 == 0, table["side"].str.title())
    table["y"] = np.where(table["y"] == 1, ["yes", "YES"] * 300, "no")
    assert weights(saved(table), "--predictor", "side") == clean
    warning = run("fit", saved(table), "--predictor", "side", *FIT).stderr
    assert "'Left' as 'left'" in warning and "--case keep" in warning and "YES" not in warning


def test_another_columns_commas_are_no_evidence_for_thousands(saved):
    table = trials().assign(x=lambda t: t["x"].abs().clip(1, 9), ports="1,2")
    message = refusal("score", saved(table, sep="\t", float_format="%.3f"), "--outcome", "y", "--score", "x")
    assert "is ambiguous" in message


def test_blanks_as_other_programs_write_them(saved):
    table = trials()
    kept = table[30:]
    path = saved(table.assign(x=[*["?", ".", "-999"] * 10, *kept["x"]]))
    assert auc(path, "x", "y", "--na", "-999") == pytest.approx(roc_auc_score(kept["y"], kept["x"]))
    found = weights(path, "--predictor", "x", "--na", "-999", "--missing", "drop")
    assert_allclose([*found.values()], sm.Logit.from_formula("y ~ x", kept).fit(disp=0).params, atol=0.01)


@pytest.mark.parametrize("separator", "\t ")
def test_tables_from_r_and_without_a_header(saved, separator):
    table = trials()
    expected = pytest.approx(roc_auc_score(table["y"], table["x"]))
    path = saved(table, sep=separator, index=True, index_label=False, quoting=2)
    assert auc(path) == expected
    named = weights(path, "--predictor", "x", "--predictor", "side")
    path = saved(table, sep=separator, header=False)
    assert auc(path, "2", "1", "--no-header") == expected
    numbered = run_json("fit", path, "--no-header", "--outcome", "1", "--predictor", "2", "--predictor", "3")
    assert [*numbered["models"][0]["weights"].values()] == [*named.values()]


@pytest.mark.parametrize("rows", [0, 5])
@pytest.mark.parametrize("options", [(), ("--positive", "poor")])
def test_no_outcomes_are_called_that(saved, rows, options):
    path = saved(pd.DataFrame({"x": range(rows), "y": None}))
    for command, role in (("score", "--score"), ("fit", "--predictor")):
        assert "holds no outcomes" in refusal(command, path, "--outcome", "y", role, "x", *options)


def test_pandas_arguments_in_different_orders_are_refused():
    table = trials()
    X, y = table[["x"]].sort_values("x"), table["y"]
    for call in (
        lambda: tw.auc_score(X["x"], y),
        lambda: tw.StaticModel().fit(X, y),
        lambda: tw.cross_validate(tw.StaticModel(), X, y),
        lambda: tw.fit_table({"x": X["x"], "y": y}, "y", ["x"]),
    ):
        with pytest.raises(tw.InputError, match="same index in different orders"):
            call()


def days():
    dates = pd.date_range("2025-03-01", periods=6).strftime("%Y-%m-%d")
    return trials().assign(
        day=np.repeat(dates, 100), trial=np.tile(np.arange(100), 6), rat=np.repeat([*"ab"], 300)
    )


@pytest.mark.parametrize(
    ("disorder", "cause"),
    [
        (lambda t: t.sort_values(["day", "y"]), "sorted by"),
        (lambda t: pd.concat([t[:300], t[300:].sort_values(["day", "y"])]), "sorted by"),
        (lambda t: t.sort_values(["rat", "day"], ascending=[True, False], kind="stable"), "date"),
    ],
    ids=["by outcome", "by outcome in one animal", "dates that fall"],
)
def test_rows_out_of_time_order_stop_until_time_is_named(saved, disorder, cause):
    options = ("--predictor", "x", "--session", "day", "--group", "rat", *FIT)
    message = refusal("fit", path := saved(disorder(days())), *options)
    assert cause in message and "--time" in message
    mended = run_json("fit", path, *options, "--time", "day", "--time", "trial")["models"][0]
    in_order = run_json("fit", saved(days()), *options)["models"][0]
    assert [mended[key] for key in ("auc", "groups")] == [in_order[key] for key in ("auc", "groups")]


def test_one_blank_among_integer_categories_costs_one_prediction(saved, tmp_path):
    table = trials().assign(ward=np.tile([1, 2, 3], 200), rat=np.repeat([1, 2], 300))
    options = ("--predictor", "x", "--predictor", "C(ward)", "--ordered", "--group", "rat", *FIT)
    run("fit", saved(table), *options, "-o", tmp_path / "out", "--no-report")
    new = table.drop(columns="y").astype({"ward": float, "rat": float})
    new.loc[7, "ward"] = np.nan
    run("predict", tmp_path / "out", saved(new, "new.csv"), "-o", tmp_path / "predicted.csv")
    fits = [sm.Logit.from_formula("y ~ x + C(ward)", rows).fit(disp=0) for _, rows in table.groupby("rat")]
    expected = expit(pd.concat([fit.fittedvalues for fit in fits])).mask(table.index == 7)
    assert_allclose(pd.read_csv(tmp_path / "predicted.csv")["static_prediction"], expected, atol=0.005)


@pytest.fixture(scope="module")
def mice():
    return tw.simulate_study(2, 1, seed=0, n_images=1500, disengagement=False)


def summary_of(*arguments, status=0):
    run("analyze", *arguments, *ANALYZE, status=status)
    return pd.read_csv(arguments[-1] / "summary.csv", index_col="session", dtype={"mouse": str})


def test_one_session_by_three_roads(mice, saved, tmp_path):
    """As Allen's tables; as the table that that saves, with a new column; and as an untidy DataFrame."""
    out, columns = tmp_path / "out", ["strategy_index", "static_auc", "dynamic_auc"]
    first = summary_of(write_session(tmp_path / "day", allen_tables(mice[0])), "-o", out).loc["day"]
    per_image = pd.read_csv(out / "sessions/day.csv").assign(pupil=1.5)
    again = summary_of(saved(per_image), "-o", tmp_path / "again").loc["table"]
    assert again["design"] == first["design"] == "paper"
    assert_allclose(again[columns].astype(float), first[columns].astype(float), atol=1e-4)
    untidy = mice[0].table.fillna({"bout_start": 0}).sample(frac=1, random_state=0)
    assert tw.analyze(untidy).strategy_index == pytest.approx(first["strategy_index"], abs=1e-4)


def test_licks_off_the_clock_fail_with_the_cause(mice, tmp_path):
    (stimuli, licks, rewards), other = map(allen_tables, mice)
    study = tmp_path / "study"
    causes = {
        "early": ((stimuli, licks - 1, rewards), " s early"),
        "late": ((stimuli, licks + 5, rewards), " s late"),
        "cut": ((stimuli, licks[: len(licks) // 2], rewards), "cut short"),
        "swapped": ((stimuli, other[1], rewards), "another session"),
        "unheld": ((stimuli, other[1]), "--open-loop"),
    }
    for name, (tables, _) in causes.items():
        write_session(study / name, tables)
    write_session(study / "sound", (stimuli, licks))
    summary = summary_of(study, "--model", "static", "-o", tmp_path / "out", status=1)
    assert summary["status"].to_dict() == dict.fromkeys(causes, "failed") | {"sound": "ok"}
    for name, (_, cause) in causes.items():
        assert cause in summary["message"][name]
    summary = summary_of(study, "--model", "static", "--open-loop", "-o", tmp_path / "out", status=1)
    assert summary.index[summary["status"] == "ok"].tolist() == ["sound", "unheld"]


def test_an_allen_download_with_its_own_table_of_sessions(mice, saved, tmp_path):
    stimuli, licks, rewards = allen_tables(mice[0])
    (cache := tmp_path / "cache").mkdir()
    kinds = ["OPHYS_1_images_A", "TRAINING_1_gratings", "OPHYS_3_images_A"]
    for k, (kind, shift) in enumerate(zip(kinds, [0, 0.01, 5], strict=True)):
        path = cache / f"behavior_session_70000000{k}.nwb"
        write_nwb(path, "2023", stimuli, licks + shift, rewards, mouse=f"4{k}", session_type=kind)
    (cache / "probe_probeC_lfp.nwb").write_bytes(b"")
    manifest = pd.DataFrame({"behavior_session_id": 700000000 + np.arange(3), "mouse_id": [40, 41, 42]})
    manifest = saved(manifest.assign(cre_line=["Vip", "Sst", "Vip"])[::-1])
    summary = summary_of(cache, "--metadata", manifest, "--by", "cre_line", "-o", tmp_path / "out", status=1)
    assert summary[["status", "mouse", "cre_line", "session_type"]].to_dict("list") == {
        "status": ["ok", "skipped", "failed"],
        "mouse": ["40", "41", "42"],
        "cre_line": ["Vip", "Sst", "Vip"],
        "session_type": kinds,
    }
    assert "static gratings" in summary["message"].iloc[1]
    per_image = pd.read_csv(tmp_path / "out/sessions/behavior_session_700000000.csv")
    assert (
        per_image["stimulus_presentations_id"] == per_image["image_index"] + 1
    ).all()  # A grey screen first.


@pytest.mark.parametrize("manifest", ["behavior_session_table.csv", "ophys_experiment_table.csv"])
def test_allens_cache(reference_data, tmp_path, manifest):
    cache = reference_data / "allen_cache"
    options = ("--metadata", cache / manifest, "--by", "cre_line", "--model", "static")
    summary = summary_of(cache, *options, "-o", tmp_path)
    assert summary["status"].tolist() == ["ok", "skipped", "skipped", "ok"]
    assert summary["cre_line"].tolist()[:2] == ["Sst-IRES-Cre"] * 2
