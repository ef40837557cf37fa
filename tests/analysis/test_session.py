from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from commands import short_sessions
from sklearn.metrics import roc_auc_score

import trialwise as tw

# For sessions 715887471 and 891635659, with the tolerance.
ALLEN = {
    "n_images": (4786, 4789, 0),
    "n_changes": (206, 99, 0),
    "n_omissions": (201, 0, 0),
    "n_bouts": (846, 965, 0),
    "n_scored": (3858, 4362, 0),
    "static_log_evidence": (-1844.21, -1962.62, 0.02),
    "log_evidence": (-1820.60, -1909.32, 0.02),
    "strategy_index": (2.92, -15.15, 0.1),
    "static_auc": (0.694, 0.785, 0.005),
    "dynamic_auc": (0.683, 0.773, 0.005),
    "static_auc_random": (0.691, 0.779, 0.01),
    "dynamic_auc_random": (0.704, 0.796, 0.01),
    "static_auc_forecast": (0.672, 0.777, 0.005),
    "dynamic_auc_forecast": (0.679, 0.773, 0.005),
}


@pytest.mark.parametrize(("k", "name"), [(0, "715887471"), (1, "891635659")])
def test_real_sessions(reference_data, k, name):
    row = tw.analyze(tw.read_session(reference_data / "allen" / name)).summary()
    for column, values in ALLEN.items():
        assert row[column] == pytest.approx(values[k], abs=values[2]), column
    assert row["converged"]


def test_the_summary_follows_from_the_per_image_table():
    analysis = tw.analyze(short_sessions(1)[0])
    row, images = analysis.summary(), analysis.images()
    scored = images.dropna(subset="bout_start")
    assert row["never_lick_accuracy"] == pytest.approx((scored["bout_start"] == 0).mean())
    assert row["weight_visual"] == pytest.approx(images["weight_visual"].mean())
    assert row["strategy_index"] == pytest.approx(row["visual_index"] - row["timing_index"])
    block = np.repeat(range(5), 120)[scored.index]
    for model in ("static", "dynamic"):
        for split, suffix, rows in [("blocks", "", block >= 0), ("forecast", "_forecast", block > 0)]:
            parts = scored[rows].groupby(block[rows])
            aucs = [roc_auc_score(part["bout_start"], part[f"{model}_{split}"]) for _, part in parts]
            assert row[f"{model}_auc{suffix}"] == pytest.approx(np.mean(aucs), abs=1e-9)
        pooled = roc_auc_score(scored["bout_start"], scored[f"{model}_random"])
        assert row[f"{model}_auc_random_pooled"] == pytest.approx(pooled, abs=1e-9)
    assert row["gain_forecast"] == pytest.approx(row["dynamic_auc_forecast"] - row["static_auc_forecast"])


@pytest.mark.parametrize(
    ("rows", "outcome", "note"),
    [
        ("is_change", 1, "'visual' separates"),
        ("is_omission", 0, "'omission' separates"),
        ("image_index >= 500", 0, "leaves out 3 folds"),
    ],
    ids=["never misses", "never licks on omissions", "quits after a third"],
)
def test_extreme_mice_get_a_finite_converged_analysis(rows, outcome, note):
    table = tw.make_mouse("mixed", n_images=1500).table
    table["bout_start"] = np.where(table.eval(rows), outcome, table["bout_start"])
    analysis = tw.analyze(table)
    row = analysis.summary()
    assert row["converged"] and note in row["notes"]
    assert np.isfinite(analysis.images().filter(regex="^(weight|sd)_|_blocks|_random")).all(axis=None)
    assert np.isfinite([row[key] for key in ("log_evidence", "strategy_index", "dynamic_auc", "gain")]).all()
    assert "nan" not in repr(analysis)


def test_an_absent_strategy_is_missing_and_never_zero():
    session = short_sessions(1)[0]
    table = session.table.assign(is_omission=False, is_post_omission=False)
    analysis = tw.analyze(replace(session, table=table))
    row, images = analysis.to_frame(), analysis.images()
    absent = row.filter(regex="omission($|_index)")
    assert absent.shape[1] == 12 and absent.isna().all(axis=None)
    assert images.filter(regex="^(weight|sd)_.*omission").isna().all(axis=None)
    assert row.filter(regex="visual|timing|bias").notna().all(axis=None)
    assert "never occurs: omission, post_omission" in repr(analysis)


def test_what_cannot_be_analysed():
    table = pd.DataFrame({"is_change": np.arange(90) % 5 == 0, "bout_start": np.arange(90) % 10 == 0})
    with pytest.raises(tw.InputError, match="9 bouts: fewer than 10"):
        tw.analyze(table)
    with pytest.raises(tw.InputError, match="every scored image"):
        tw.analyze(table.assign(bout_start=1))
    with pytest.raises(tw.InputError, match="read_session"):
        tw.analyze("a/path")
    with pytest.raises(tw.InputError, match="n_blocks"):
        tw.analyze(table, n_blocks=1)


def test_a_search_does_not_circle_a_flat_peak():
    # One of this session's fits has its best drift next to zero, where the gradient is tiny.
    assert tw.analyze(tw.simulate_study(25, 1, seed=77)[-1]).converged
