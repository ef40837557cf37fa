import numpy as np
import pandas as pd
import pytest
from commands import refusal, run, run_json, strict_json, trials
from sklearn.metrics import roc_auc_score

import trialwise as tw


@pytest.fixture
def scoring(tmp_path):
    def command(y, s):
        pd.DataFrame({"y": y, "s": s}).to_csv(tmp_path / "t.csv", index=False)
        return "score", tmp_path / "t.csv", "--outcome", "y", "--score", "s"

    return command


def test_asah_equals_proc(reference_data):
    markers = "--score wfns --score s100b --score ndka --outcome outcome --positive Poor"
    found = run_json("score", reference_data / "asah/aSAH.csv", *markers.split())
    assert (found["n"], found["positives"]) == (113, 41)
    for key in ("auc", "auc_trapezoid"):
        expected = [0.823678861789, 0.731368563686, 0.611957994580]
        assert [score[key] for score in found["scores"]] == pytest.approx(expected, abs=1e-8)
    ndka = found["scores"][2]
    assert [ndka["auc_low"], ndka["auc_high"]] == pytest.approx([0.501244999, 0.722670990], abs=1e-8)
    assert ndka["accuracy"] is None
    p = np.array([0.0271757822292, 0.00514557970691, 0.164295175223])
    pairs = pd.DataFrame(found["comparisons"])
    assert (pairs["a"] + " " + pairs["b"]).tolist() == ["wfns s100b", "wfns ndka", "s100b ndka"]
    assert pairs["p"].tolist() == pytest.approx(p, abs=1e-8)
    assert pairs["p_adjusted"].tolist() == pytest.approx(p * [2, 3, 1], abs=1e-8)
    assert pairs["difference"][0] == pytest.approx(0.823678861789 - 0.731368563686, abs=1e-8)


@pytest.mark.parametrize(
    ("y", "s", "auc"),
    [
        ([0, 1, 0, 1, 1], [1, 1, 2, 2, 3], 4 / 6),
        ([1, 1, 0, 1, 0], [3, 2, 2, 1, 1], 4 / 6),
        ([1, 0, 0], [1e-10, 0, 0], 1),
        ([0, 1, 0], [98, 100, 99], 1),
        ([1, 1, 0, 0], [1, 3, 2, 4], 0.25),
        ([0, 1, 0, 1], ["-inf", "inf", 5, 1], 0.75),
        (["no", "Yes", " yes", "NO"], [1, 2, 4, 3], 0.75),
        ([-1, 1, 1, -1], [1, 2, 4, 3], 0.75),
        ([False, True, True, False], [1, 2, 4, 3], 0.75),
    ],
)
def test_small_cases_counted_by_pairs(scoring, y, s, auc):
    (found,) = run_json(*scoring(y, s))["scores"]
    assert [found["auc"], found["auc_trapezoid"]] == pytest.approx([auc, auc])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(("base", "dtype"), [(2**53, "Int64"), (-(2**62), "Int64"), (2**63 + 9, "UInt64")])
def test_large_integers_stay_apart(tmp_path, suffix, base, dtype):
    scores = pd.array([base, base + 1, base + 2, None, base + 3], dtype)
    table, path = pd.DataFrame({"y": [0, 1, 0, 1, 1], "s": scores}), tmp_path / f"t.{suffix}"
    getattr(table, f"to_{suffix}")(path)
    found = run_json("score", path, "--outcome", "y", "--score", "s", "-o", tmp_path / "out", "--no-report")
    assert (found["n"], found["scores"][0]["auc"], found["scores"][0]["auc_trapezoid"]) == (4, 0.75, 0.75)
    assert tw.load_results(tmp_path / "out").predictions["s"].tolist() == [base + k for k in range(4)]


def test_labels_in_place_of_scores_get_a_warning(scoring):
    result = run(*scoring([0, 0, 1, 1], [0, 1, 1, 1]))
    assert "0.750" in result.stdout and result.stderr.count("Every score is 0 or 1") == 1


def test_outcomes_that_need_explaining(scoring):
    assert "both outcomes are needed" in refusal(*scoring([1, 1, 1], [1, 2, 3]))
    command = scoring([1, 2, 2, 1], [1, 2, 4, 3])
    assert "'1', '2'" in refusal(*command)
    assert run_json(*command, "--positive", "1")["scores"][0]["auc"] == 0.25
    assert "'3' never occurs" in refusal(*command, "--positive", "3")


def test_a_blank_score_is_left_out_and_counted(scoring):
    result = run(*scoring([0, 1, 1, 0, None], [0.1, 0.9, None, 0.6, None]), "--json", "--threshold", 0.7)
    found = strict_json(result.stdout)
    assert (found["n"], found["rows_left_out"], found["scores"][0]["accuracy"]) == (3, 1, 1)
    assert "Left out 1 row" in result.stderr


def test_one_positive_and_a_perfect_ranking(scoring):
    (one,) = run_json(*scoring([0, 0, 1, 0], [1, 2, 3, 4]))["scores"]
    assert one["auc_low"] is None and one["auc_high"] is None and one["interval_note"]
    (perfect,) = run_json(*scoring([0, 1] * 10, [2, 3] * 10))["scores"]
    assert perfect["auc"] == perfect["auc_high"] == 1 > perfect["auc_low"]


def test_saved_results_and_how_the_interval_is_chosen(tmp_path):
    table = trials().assign(animal=np.arange(600) % 6)
    table.to_csv(tmp_path / "t.csv")
    command = "score", tmp_path / "t.csv", "--outcome", "y", "--score", "x"
    found = run_json(*command, "-o", tmp_path / "out", "--no-report")
    saved = tw.load_results(tmp_path / "out")
    assert saved.result == found and found["scores"][0]["sentence"] in repr(saved).replace("\n", " ")
    np.testing.assert_array_equal(saved.predictions, table[["y", "x"]])
    assert found["scores"][0]["auc"] == pytest.approx(roc_auc_score(table["y"], table["x"]))
    for options, method in [("--independent", "DeLong"), ("--ordered", "5 "), ("--group animal", "6 groups")]:
        assert run_json(*command, *options.split())["scores"][0]["interval_method"].startswith(method)


def test_the_input_is_never_replaced(tmp_path, scoring):
    run(*scoring([0, 1, 0, 1], [1, 2, 3, 4]), "-o", tmp_path / "out", "--no-report")
    again = "score", tmp_path / "out/predictions.csv", "--outcome", "y", "--score", "s"
    assert "would replace the input" in refusal(*again, "-o", tmp_path / "out")
