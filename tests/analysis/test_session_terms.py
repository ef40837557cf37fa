"""Predictors beside the strategies, and the per-image table."""

from dataclasses import replace

import numpy as np
import pytest
from commands import refusal, run, short_sessions

import trialwise as tw


@pytest.fixture(scope="module")
def session():
    return tw.simulate_study(1, 1, seed=2, n_images=2000)[0]


def test_planted_weights_and_a_planted_difference_are_recovered(tmp_path):
    effects = "--extra-weight last_bout_rewarded=0.8 --extra-weight im003=2 --group-effect post_omission=1.5"
    run("simulate", "-o", tmp_path / "study", "--mice", 8, "--sessions", 1, *effects.split())
    options = "--predictor image_name --predictor last_bout_rewarded --by genotype --no-report"
    text = run("analyze", tmp_path / "study", "-o", tmp_path / "out", *options.split()).stdout
    results = tw.load_results(tmp_path / "out")
    means = results.population.cohorts[0].estimates
    for name, truth in {"last_bout_rewarded": 0.8, "image_name[im003]": 2, "image_name[im004]": 0}.items():
        assert means[f"weight_{name}"].mean == pytest.approx(truth, abs=0.2)
    assert means["image_name_index"].low > 0 and not results.summary.filter(like="omitted").size
    assert results.table("ablation")["term"].unique().tolist()[-2:] == ["image_name", "last_bout_rewarded"]
    contrast = results.population.contrasts.set_index("measure").loc["weight_post_omission"]
    assert 0 < contrast["low"] < 1.5 < contrast["high"] and "post_omission is higher for genotype ko" in text


@pytest.mark.parametrize(
    "term",
    [
        "bout_end",
        "reward",
        "response_time",
        "I(2 * licked)",
        "prev(engaged)",
        "prev(rolling_bout_rate)",
        "prev(dynamic_random)",
        ".",
    ],
)
def test_a_column_that_gives_the_outcome_away_is_refused_at_once(tmp_path, term):
    assert "outcome away" in refusal("analyze", tmp_path, "-o", tmp_path / "out", "--predictor", term)


@pytest.mark.parametrize("source", ["bout_end", "response_time"])
def test_so_is_its_copy_under_another_name(session, source):
    copy = replace(session, table=session.table.assign(mine=tw.analyze(session).images()[source]))
    with pytest.raises(tw.InputError, match="outcome away"):
        tw.analyze(copy, predictors="mine", missing="zero")
    assert "weight_prev(mine)" in tw.analyze(copy, predictors="prev(mine)").summary()


def test_the_per_image_table_against_the_events(session):
    analysis = tw.analyze(session)
    images, row = analysis.images(), analysis.summary()
    onsets, starts = images["time"].to_numpy(), images[images["bout_start"] == 1]
    firsts = [
        lick for before, lick in zip([-9, *session.licks], session.licks, strict=False) if lick - before > 0.7
    ]
    expected = [min(lick for lick in firsts if lick > onset) - onset for onset in starts["time"]]
    np.testing.assert_allclose(starts["response_time"], expected)
    assert row["response_time_engaged"] == pytest.approx(
        np.mean(expected, where=starts["engaged"].to_numpy(bool))
    )
    assert images["reward"].sum() == row["n_rewards"] == len(session.rewards)
    assert images["engaged"].mean() == row["fraction_engaged"]
    assert images["rolling_bout_rate"].mean() == pytest.approx(len(starts) / np.ptp(onsets), rel=0.05)
    np.testing.assert_allclose(
        images["timing"] - images["timing"][images["bout_start"].notna()].mean(), analysis.X[:, 4]
    )
    assert row["strategy_index_low"] < row["strategy_index"] < row["strategy_index_high"]

    rewarded, open_reward, found = 0, 0, []
    for image in images.itertuples():
        found.append(rewarded)
        open_reward = image.reward if image.bout_start == 1 else open_reward + image.reward
        rewarded = int(open_reward > 0) if image.bout_end else rewarded
    assert images["last_bout_rewarded"].tolist() == found


def test_a_frame_a_file_and_a_saved_table_give_one_fit(tmp_path):
    (session,) = short_sessions(1)
    expected = tw.analyze(session).strategy_index
    table = session.table.drop(columns="image_index").fillna({"bout_start": 0}).sample(frac=1, random_state=0)
    assert tw.analyze(table).strategy_index == expected
    table.to_csv(tmp_path / "day.csv", index=False)
    saved = tw.analyze_study(tmp_path / "day.csv", tmp_path / "out", report=False)
    assert saved.summary["strategy_index"][0] == expected
    saved.images("day").assign(pupil=np.arange(600) % 7).to_csv(tmp_path / "again.csv", index=False)
    again = tw.read_session(tmp_path / "again.csv")
    assert tw.analyze(again).strategy_index == expected
    assert np.isfinite(tw.analyze(again, predictors="pupil").summary()["pupil_index"])


def test_more_models_are_judged_and_ablated_by_bits():
    analysis = tw.analyze(short_sessions(1)[0], models=["lapse"], states=2)
    row = analysis.summary()
    assert (
        list(analysis.fits) == ["static", "dynamic", "lapse", "switching_2"]
        and analysis.best_model in analysis.fits
    )
    assert np.isfinite([row["lapse_bits_lost_visual"], row["switching_2_bits_forecast"]]).all()
    np.testing.assert_allclose(analysis.images().filter(like="_state_").sum(axis=1), 1)


@pytest.mark.parametrize("manifest", ["behavior_session_table.csv", "ophys_experiment_table.csv"])
def test_allens_cache_with_its_own_manifest(reference_data, tmp_path, manifest):
    cache = reference_data / "allen_cache"
    run("analyze", cache, "--metadata", cache / manifest, "--by", "cre_line", "-o", tmp_path, "--no-report")
    summary = tw.load_results(tmp_path).summary
    imaging = summary[summary["session"].str.contains("ophys_experiment")]
    assert len(imaging) and imaging[["mouse", "cre_line", "session_type"]].notna().all(axis=None)
    assert summary["mouse"].notna().all() and "failed" not in set(summary["status"])
