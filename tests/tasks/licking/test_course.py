import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from trialwise.errors import InputError
from trialwise.tasks.licking.course import make_mouse
from trialwise.tasks.licking.design import build_design_matrix


def test_the_visual_mouse_is_the_courses(reference_data):
    expected = pd.read_csv(reference_data / "course" / "visual_seed0.csv")
    pd.testing.assert_frame_equal(make_mouse("visual").to_frame().drop(columns="true_p_lick"), expected)


@pytest.mark.parametrize(
    ("archetype", "bouts"), [("visual", 861), ("timing", 968), ("mixed", 1028), ("dynamic", 492)]
)
def test_counts_and_true_probabilities(archetype, bouts):
    session = make_mouse(archetype)
    assert session.table[["is_change", "is_omission", "bout_start"]].sum().tolist() == [769, 169, bouts]
    X, _ = build_design_matrix(session.table)
    assert_allclose(expit((X * session.true_weights).sum(axis=1)), session.table["true_p_lick"])


def test_the_ceiling_on_dynamic_mice():
    tables = [make_mouse("dynamic", seed=seed).table for seed in range(18)]
    blocks = [table[start : start + 960] for table in tables for start in range(0, 4800, 960)]
    aucs = [roc_auc_score(block["bout_start"], block["true_p_lick"]) for block in blocks]
    assert round(np.mean(aucs), 3) == 0.797


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["visul"], "'visual'"),
        (["visual", 0], "n_images"),
        (["visual", 9.5], "n_images"),
        (["mixed", 9, -1], "seed"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        make_mouse(*arguments)
