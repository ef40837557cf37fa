import warnings

import h5py
import numpy as np
import pandas as pd
import pytest
from commands import allen_tables, short_sessions, write_session
from nwb_files import LAYOUTS, stimulus_tables, write_nwb

from trialwise.errors import InputError, PassiveSession, TrialwiseWarning
from trialwise.readers.find import find_sessions
from trialwise.readers.metadata import metadata_for
from trialwise.readers.sessions import labels_in, read_session
from trialwise.tasks.licking.design import build_design_matrix
from trialwise.tasks.licking.events import session_from_events, session_from_table
from trialwise.tasks.licking.simulate import simulate_study


@pytest.fixture
def tables():
    """200 images, a change every tenth with a bout on it, and the first two rewards free."""
    index = np.arange(200)
    onsets, omitted, change = 310 + 0.7506 * index, index % 20 == 4, (index % 10 == 0) & (index > 0)
    names = np.where(omitted, "omitted", [f"im{i // 10 % 8}" for i in index])
    stimuli = pd.DataFrame(
        {"start_time": onsets, "image_name": names, "omitted": omitted, "is_change": change}
    )
    licks = pd.DataFrame({"timestamps": (onsets[change, None] + [0.3, 0.6, 0.9]).ravel()})
    rewards = pd.DataFrame({"timestamps": onsets[change] + 0.31, "auto_rewarded": np.arange(19) < 2})
    return stimuli, licks, rewards


def write_folder(folder, tables, suffix="csv"):
    folder.mkdir(exist_ok=True)
    for name, table in zip(["stimulus_presentations", "licks", "rewards"], tables, strict=False):
        write = {"csv": table.to_csv, "parquet": table.to_parquet, "xlsx": table.to_excel}[suffix]
        write(folder / f"{name}.{suffix}")
    return folder


def check(session, tables):
    stimuli, licks, rewards = tables
    table = session.table
    np.testing.assert_allclose(table["time"], stimuli["start_time"], rtol=1e-14)
    assert table["is_change"].tolist() == stimuli["is_change"].tolist()
    assert table["is_omission"].tolist() == stimuli["omitted"].tolist()
    assert (table["bout_start"] == 1).tolist() == stimuli["is_change"].tolist()
    np.testing.assert_allclose(session.licks, licks["timestamps"], rtol=1e-14)
    assert session.free_rewards.tolist() == rewards["auto_rewarded"].tolist()
    assert session.notes == ()


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_folder(tmp_path, tables, suffix):
    session = read_session(write_folder(tmp_path / "day.1", tables, suffix))
    check(session, tables)
    assert session.name == "day.1"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_as_nwb_and_as_an_export_equals_the_plain_folder(tmp_path, tables, layout):
    plain = read_session(write_folder(tmp_path / "plain", tables))
    nwb = read_session(write_nwb(tmp_path / "one.nwb", layout, *tables, mouse="007", session_type="OPHYS_3"))
    joined = pd.concat(stimulus_tables(layout, tables[0]).values())
    export = read_session(write_folder(tmp_path / "export", (joined, *tables[1:])))
    for session in (nwb, export):
        check(session, tables)
        pd.testing.assert_frame_equal(
            *(s.table.loc[:, :"bout_end"] for s in (session, plain)), check_exact=True
        )
    assert (nwb.name, nwb.mouse, nwb.session_type) == ("one", "007", "OPHYS_3")


@pytest.mark.parametrize(
    ("yes", "no"), [("1", "0"), ("1.0", "0.0"), ("TRUE", "false"), ("True", "<NA>"), ("1", ""), ("1", "-99")]
)
def test_flags_as_seen_in_the_wild(tmp_path, tables, yes, no):
    stimuli, licks, rewards = tables
    written = stimuli.drop(columns="image_name")
    for name in ("omitted", "is_change"):
        written[name] = np.where(stimuli[name], yes, no)
    free = pd.DataFrame({"Timestamps": rewards["timestamps"]})
    free["autorewarded"] = np.where(rewards["auto_rewarded"], yes, no)
    check(read_session(write_folder(tmp_path, (written, licks, free))), tables)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_passive_sessions(tmp_path, tables, layout):
    named = None if layout == "2021" else "OPHYS_2"
    with pytest.raises(PassiveSession):
        read_session(write_nwb(tmp_path / "a.nwb", layout, *tables, passive=True, session_type=named))
    if layout != "2021":
        joined = pd.concat(stimulus_tables(layout, tables[0], passive=True).values())
        with pytest.raises(PassiveSession):
            read_session(write_folder(tmp_path / "export", [joined]))


def test_broken_folders_name_the_cause(tmp_path, tables):
    stimuli, licks, _ = tables

    def fails(message):
        with pytest.raises(InputError, match=message) as caught:
            read_session(tmp_path)
        assert not isinstance(caught.value, PassiveSession)

    write_folder(tmp_path, [stimuli])
    fails("no licks table")
    for text, message in [("", "licks.csv: It is empty"), (",timestamps\n", "no licks")]:
        (tmp_path / "licks.csv").write_text(text)
        fails(message)
    (tmp_path / "licks.csv").write_text(licks.to_csv().rpartition(",")[0] + ",45")
    fails("cut short")
    write_folder(tmp_path, [stimuli, licks * 1000])
    fails("milliseconds")
    write_folder(tmp_path, [stimuli[["start_time"]], licks])
    fails("'image_name' or 'is_change'")
    write_folder(tmp_path, [stimuli.assign(stimulus_block_name="movie"), licks])
    fails("The blocks are 'movie'")
    with pytest.raises(InputError, match="Give the folder"):
        read_session(tmp_path / "licks.csv")
    (tmp_path / "stimulus_presentations.csv").unlink()
    fails("no stimulus_presentations table")


def test_a_table_in_two_formats_must_agree(tmp_path, tables):
    write_folder(tmp_path, tables)
    check(read_session(write_folder(tmp_path, tables, "parquet")), tables)
    (tables[1] + 0.01).to_parquet(tmp_path / "licks.parquet")
    with pytest.raises(InputError, match=r"'licks\.csv', 'licks\.parquet' differ"):
        read_session(tmp_path)


def test_broken_nwb_files_name_the_cause(tmp_path, tables):
    path = write_nwb(tmp_path / "a.nwb", "2023", *tables)
    whole = path.read_bytes()
    for data, message in [(whole[: len(whole) // 2], "truncated"), (b"", "not a readable"), (b"a,b", "NWB")]:
        path.write_bytes(data)
        with pytest.raises(InputError, match=message):
            read_session(path)
    for key, message in [("processing/licking", "no licks"), ("intervals", "no /intervals")]:
        path.write_bytes(whole)
        with h5py.File(path, "a") as file:
            del file[key]
        with pytest.raises(InputError, match=message):
            read_session(path)


def test_nwb_without_rewards_or_subject(tmp_path, tables):
    session = read_session(write_nwb(tmp_path / "a.nwb", "2021", *tables[:2], mouse=None))
    assert (session.mouse, len(session.rewards)) == (None, 0)


def test_imaging_files_of_one_session_are_found_once(tmp_path, tables):
    stimuli, licks, _ = tables
    for name in ("plane2", "plane1"):
        write_nwb(tmp_path / f"{name}.nwb", "2023", stimuli, licks)
        write_nwb(tmp_path / f"passive_{name}.nwb", "2023", stimuli, licks, passive=True)
    write_nwb(tmp_path / "other_mouse.nwb", "2023", stimuli, licks, mouse="2")
    write_nwb(tmp_path / "other_day.nwb", "2023", stimuli, licks + 0.01)
    sources = find_sessions(tmp_path)
    assert [source.name for source in sources] == ["other_day", "other_mouse", "passive_plane1", "plane1"]
    (tmp_path / "metadata.csv").write_text("session,line\nplane2,Vip\n")
    assert metadata_for(sources, tmp_path)["plane1"] == {"line": "Vip"}


def test_one_table(tmp_path):
    path = tmp_path / "day1.tsv"
    path.write_text("Time\tIs Change\tBout Start\n1,5\tFALSE\t\n0\tFALSE\t0,0\n0,75\tTRUE\t1,0\n")
    table = read_session(path).table
    assert table["time"].tolist() == [0, 0.75, 1.5]
    assert table["is_change"].tolist() == [False, True, False]
    np.testing.assert_array_equal(table["bout_start"], [0, 1, np.nan])


@pytest.mark.parametrize(
    ("name", "counts"), [("715887471", (4786, 206, 201, 846)), ("891635659", (4789, 99, 0, 965))]
)
def test_real_sessions_in_every_form(tmp_path, reference_data, name, counts):
    folder = reference_data / "allen" / name
    table = read_session(folder).table
    assert (len(table), *table[["is_change", "is_omission", "bout_start"]].sum()) == counts
    stimuli, licks, rewards = (
        pd.read_csv(folder / f"{part}.csv") for part in ("stimulus_presentations", "licks", "rewards")
    )
    direct = session_from_events(
        stimuli["start_time"], licks["timestamps"], image_names=stimuli["image_name"]
    )
    pd.testing.assert_frame_equal(table.loc[:, :"bout_end"], direct.table.loc[:, :"bout_end"])
    for layout in LAYOUTS:
        path = write_nwb(tmp_path / f"{layout}.nwb", layout, stimuli, licks, rewards)
        pd.testing.assert_frame_equal(
            *(t.loc[:, :"bout_end"] for t in (read_session(path).table, table)), check_exact=True
        )


@pytest.mark.parametrize("session_type", ["TRAINING_0_gratings_autorewards_15min", "TRAINING_1_gratings"])
def test_static_gratings_are_skipped_and_keep_their_labels(tmp_path, tables, session_type):
    path = write_nwb(tmp_path / "a.nwb", "2023", *tables, mouse="31", session_type=session_type)
    with pytest.raises(PassiveSession, match="static gratings"):
        read_session(path)
    assert labels_in(path) == {"mouse": "31", "session_type": session_type}


def test_flashed_gratings_are_read(tmp_path, tables):
    path = write_nwb(tmp_path / "a.nwb", "2023", *tables, session_type="TRAINING_2_gratings_flashed")
    check(read_session(path), tables)


def test_files_of_field_potentials_are_passed_over(tmp_path, tables):
    write_nwb(tmp_path / "ecephys_session_1234567.nwb", "neuropixels", *tables)
    h5py.File(tmp_path / "probe_probeB_lfp.nwb", "w").close()
    assert [source.name for source in find_sessions(tmp_path)] == ["ecephys_session_1234567"]


def test_allens_own_tables_are_matched_by_id(tmp_path, tables):
    stimuli, licks, _ = tables
    study, manifest = tmp_path / "study", tmp_path / "manifest.csv"
    study.mkdir()
    for plane in (900000011, 900000012):
        write_nwb(study / f"behavior_ophys_experiment_{plane}.nwb", "2023", stimuli, licks)
    write_nwb(study / "behavior_session_800000002.nwb", "2023", stimuli, licks + 0.01)
    sources = find_sessions(study)

    manifest.write_text(
        "behavior_session_id,ophys_experiment_id,mouse_id,cre_line\n"
        '800000001,"[900000012, 900000013]",41,Vip\n800000002,,42,Sst\n800000003,[90000001],43,Slc\n'
    )
    rows = metadata_for(sources, study, manifest).values()
    assert [(row["mouse"], row["cre_line"]) for row in rows] == [("41", "Vip"), ("42", "Sst")]

    manifest.write_text("ophys_experiment_id,mouse_id,depth\n900000011,41,75\n900000012,41,275\n")
    with pytest.warns(TrialwiseWarning, match="no row for 1 session"):
        rows = metadata_for(sources, study, manifest).values()
    assert [(row["mouse"], row["depth"]) for row in rows] == [("41", None), (None, None)]


def test_genotypes_in_metadata_never_merge_unasked(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.nwb").touch()
    (tmp_path / "metadata.csv").write_text("session,genotype\na,Bb\nb,bb\nc,bb\n")

    def genotypes(**options):
        return [
            row["genotype"] for row in metadata_for(find_sessions(tmp_path), tmp_path, **options).values()
        ]

    assert genotypes() == genotypes(case="keep", compared=["genotype"]) == ["Bb", "bb", "bb"]
    with pytest.raises(InputError, match=r"'Bb', 'bb' differ only in letter case"):
        genotypes(compared=["Genotype"])
    with pytest.warns(TrialwiseWarning, match="read 'Bb' as 'bb'"):
        assert genotypes(case="fold") == ["bb"] * 3


def test_the_stimulus_tables_own_ids_and_columns_are_kept(tmp_path, tables):
    stimuli = tables[0].assign(speed=np.arange(200) / 4, phase=["early", "late"] * 100)
    joined = pd.concat(stimulus_tables("2023", stimuli).values()).sort_values("start_time")
    joined = joined.merge(stimuli[["start_time", "speed", "phase"]], how="left")
    numbered = joined.set_index(pd.RangeIndex(50, 50 + len(joined), name="stimulus_presentations_id"))
    for name, table, first in [("unnamed", joined, 1), ("named", numbered, 51)]:
        found = read_session(write_folder(tmp_path / name, (table, *tables[1:]))).table
        assert found["stimulus_presentations_id"].tolist() == [*range(first, first + 200)]  # After the grey.
        assert found["image_index"].tolist() == [*range(200)]
        assert found[["speed", "phase"]].to_dict("list") == stimuli[["speed", "phase"]].to_dict("list")
    found = read_session(write_nwb(tmp_path / "a.nwb", "2023", *tables)).table
    assert found["stimulus_presentations_id"].tolist() == [*range(1, 201)]


def test_a_table_is_the_same_session_from_a_file_and_from_memory(tmp_path):
    whole = simulate_study(1, 1, seed=2, n_images=400)[0].table
    untidy = whole.assign(bout_start=whole["bout_start"].fillna(0)).sample(frac=1, random_state=0)
    untidy.to_csv(tmp_path / "day.csv", index=False)
    for session in (read_session(tmp_path / "day.csv"), session_from_table(untidy)):
        np.testing.assert_array_equal(session.table["bout_start"], whole["bout_start"])
        np.testing.assert_array_equal(build_design_matrix(session.table)[0], build_design_matrix(whole)[0])


def test_a_saved_table_without_the_ends_of_bouts_is_refused():
    saved = simulate_study(1, 1, n_images=400)[0].table.drop(columns="bout_end").assign(static_blocks=0.5)
    with pytest.raises(InputError, match="saved per-image table without bout_end"):
        session_from_table(saved)


def test_allens_cache_with_either_manifest(reference_data):
    cache = reference_data / "allen_cache"
    sources = find_sessions(cache / "ophys")
    for manifest in ("behavior_session_table.csv", "ophys_experiment_table.csv"):
        with warnings.catch_warnings(action="ignore"):  # One has no row for the session without imaging.
            rows = metadata_for(sources, cache, cache / manifest)
        experiments = pd.read_csv(cache / "ophys_experiment_table.csv", index_col="ophys_experiment_id")
        for number in (951980471, 953659743):
            row, expected = rows[f"behavior_ophys_experiment_{number}"], experiments.loc[number]
            assert (row["mouse"], row["cre_line"]) == (str(expected["mouse_id"]), expected["cre_line"])


def test_named_ids_count_beside_a_later_index_column(tmp_path):
    stimuli, *events = allen_tables(short_sessions(1)[0])
    stimuli = stimuli.set_axis(stimuli.index + 1000).rename_axis("stimulus_presentations_id")
    folder = write_session(tmp_path / "day", [stimuli.assign(**{"Unnamed: 0": range(600)}), *events])
    assert read_session(folder).table["stimulus_presentations_id"].tolist() == list(range(1000, 1600))
