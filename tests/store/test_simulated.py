import pandas as pd
import pytest
from numpy.testing import assert_allclose

from trialwise.errors import InputError
from trialwise.store.simulated import MARKER, write_study
from trialwise.tasks.licking.design import STRATEGIES
from trialwise.tasks.licking.events import session_from_events


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_files_give_back_what_was_simulated(tmp_path):
    sessions = []
    out = write_study(tmp_path / "new" / "study", 2, 2, 0, on_session=sessions.append)
    assert pd.read_csv(out / "metadata.csv").to_dict("list") == {
        "session": [session.name for session in sessions],
        "mouse": ["m001", "m001", "m002", "m002"],
        "session_type": ["familiar", "novel"] * 2,
        "disengages": [False, False, True, True],
    }
    for session in sessions:
        stimuli, licks, rewards, truth = (
            pd.read_csv(out / session.name / f"{name}.csv")
            for name in ("stimulus_presentations", "licks", "rewards", "true_weights")
        )
        found = session_from_events(
            stimuli["start_time"],
            licks["timestamps"],
            is_change=stimuli["is_change"],
            is_omission=stimuli["omitted"],
            rewards=rewards["timestamps"],
            free_rewards=rewards["auto_rewarded"],
        )
        pd.testing.assert_frame_equal(found.table, session.table[found.table.columns])
        assert stimuli["image_name"].tolist() == session.table["image_name"].tolist()
        assert_allclose(found.rewards, session.rewards)
        assert_allclose(truth[list(STRATEGIES)], session.true_weights, atol=1e-5)


def test_a_rerun_replaces_a_whole_or_an_interrupted_study(tmp_path):
    def interrupt(session):
        raise KeyboardInterrupt

    expected = contents(write_study(tmp_path / "fresh", 1, 2, 5))
    out = write_study(tmp_path / "used", 3, 1, 0)
    assert contents(write_study(out, 1, 2, 5)) == expected
    with pytest.raises(KeyboardInterrupt):
        write_study(out, 3, 1, 0, on_session=interrupt)
    (out / "m001_s01" / "true_weights.csv").write_bytes(b"")
    assert contents(write_study(out, 1, 2, 5)) == expected


def test_other_files_survive_a_rerun(tmp_path):
    write_study(tmp_path, 2, 1, 0)
    mine = ["notes.txt", "m001_s01/notes.csv", "m002_s01/notes.csv"]
    for name in mine:
        (tmp_path / name).write_text("mine")
    write_study(tmp_path, 1, 1, 1)
    assert [(tmp_path / name).read_text() for name in mine] == ["mine"] * 3
    assert list(contents(tmp_path / "m002_s01")) == ["notes.csv"]


@pytest.mark.parametrize("rerun", [False, True])
@pytest.mark.parametrize(
    "name", ["metadata.csv", MARKER, "m001_s01/licks.csv", "m002_s01/licks.parquet", "m002_s01"]
)
def test_files_in_the_way_stop_the_run_before_anything_changes(tmp_path, name, rerun):
    if rerun:
        write_study(tmp_path, 1, 1, 0)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"did not write.*{name.partition('/')[0]}"):
        write_study(tmp_path, 2, 1, 0)
    assert contents(tmp_path) == before


def test_bad_arguments_leave_the_earlier_study(tmp_path):
    before = contents(write_study(tmp_path, 1, 1, 0))
    with pytest.raises(InputError, match="n_mice"):
        write_study(tmp_path, 0, 1, 0)
    with pytest.raises(InputError, match="Cannot write the study"):
        write_study(tmp_path / "metadata.csv", 1, 1, 0)
    assert contents(tmp_path) == before
