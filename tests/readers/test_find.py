import pickle
from itertools import permutations

import pytest

from trialwise.errors import InputError, TrialwiseWarning
from trialwise.readers.find import find_sessions, is_results_folder
from trialwise.readers.metadata import metadata_for

SESSION = "is_change,bout_start\n0,1\n"


def make(root, *sessions):
    for name in sessions:
        write(root / name, SESSION)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def names(paths, **options):
    return [source.name for source in find_sessions(paths, **options)]


def metadata(paths, table=None):
    return metadata_for(find_sessions(paths), paths, table)


def test_sessions_of_every_form_are_found_and_nothing_else(tmp_path):
    make(tmp_path, "deep/er/one.CSV", "cut.nwb", "half/licks.csv", "full/Licks.csv", "full/rewards.csv")
    make(tmp_path, "full/stimulus_presentations.parquet", ".git/a.csv", "._b.csv", "~$c.xlsx", "notes.txt")
    make(tmp_path, "metadata.csv", "old/edited/a.csv", "old/sessions/a.csv")
    write(tmp_path / "old/sessions/a.json", '{"tool": "trialwise"}')
    write(tmp_path / "old/run.json", '{"tool": "trialwise"}')
    write(tmp_path / "full/true_weights.csv", "bias,visual\n1,2\n")
    write(tmp_path / "deep/run.json", '["trialwise"]')
    sources = find_sessions([tmp_path], skip=tmp_path / "out")
    assert [source.name for source in sources] == ["cut", "full", "half", "one"]
    assert [f.name for f in sources[1].files] == [
        "Licks.csv",
        "rewards.csv",
        "stimulus_presentations.parquet",
    ]
    assert pickle.loads(pickle.dumps(sources)) == sources
    assert names(tmp_path / "notes.txt") == ["notes"]
    assert is_results_folder(tmp_path / "old")
    assert not is_results_folder(tmp_path / "deep")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("pad", range(3))
def test_a_long_table_is_known_by_its_top(tmp_path, encoding, pad):
    text = "\ufeff" * ("16" in encoding) + "bout_start,note" + " " * pad + "\n" + "1,été chaud\n" * 9000
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    assert names(tmp_path) == ["a"]


def test_an_unreadable_table_is_not_passed_over_in_silence(tmp_path):
    make(tmp_path, "a.csv")
    write(tmp_path / "b.parquet", "PAR1 and no more")
    with pytest.warns(TrialwiseWarning, match=r"b\.parquet"):
        assert names(tmp_path) == ["a"]


def test_namesakes_are_told_apart_whatever_the_order(tmp_path):
    make(
        tmp_path, "a/x/day1.csv", "b/x/DAY1.csv", "a/s.csv", "a/s.nwb", "b/t/licks.csv", "c/t.csv", "c/u.csv"
    )
    found = [find_sessions(paths) for paths in permutations([tmp_path / name for name in "abc"])]
    assert all(sources == found[0] for sources in found)
    assert [s.name for s in found[0]] == ["a/x/day1", "b/t", "b/x/DAY1", "c/t", "s.csv", "s.nwb", "u"]


def test_names_that_differ_only_in_case_keep_their_own_metadata(tmp_path):
    make(tmp_path, "A/licks.csv", "a/licks.csv")
    if len(list(tmp_path.iterdir())) == 1:
        pytest.skip("this file system ignores case")
    write(tmp_path / "metadata.csv", "session,mouse\na,1\nA,2\n")
    assert metadata(tmp_path) == {"A": {"mouse": "2"}, "a (2)": {"mouse": "1"}}


def test_a_session_reached_twice_appears_once(tmp_path, monkeypatch):
    make(tmp_path, "study/m/real/licks.csv", "study/z.csv", "elsewhere/far.csv", "unrelated.csv")
    study = tmp_path / "study"
    links = {"alias": "m/real", "a.csv": "z.csv", "m/up": "..", "top": "..", "self": "self"}
    for link, target in (links | {"more": "../elsewhere"}).items():
        (study / link).symlink_to(target)
    monkeypatch.chdir(study / "m")
    sources = find_sessions(["..", ".", "real", "real/licks.csv", "../z.csv"])
    assert [source.name for source in sources] == ["far", "real", "z"]
    assert all(source.path.is_absolute() for source in sources)


def test_unusable_paths(tmp_path):
    with pytest.raises(InputError, match="No session was found"):
        find_sessions(tmp_path)
    with pytest.raises(InputError, match="no file or folder"):
        find_sessions(tmp_path / "absent")
    with pytest.raises(InputError, match="both an input and the output"):
        find_sessions(tmp_path, skip=tmp_path)
    write(tmp_path / "run.json", '{"tool": "trialwise"}')
    with pytest.raises(InputError, match="holds results"):
        find_sessions(tmp_path)


def test_the_nearest_metadata_that_lists_a_session_wins(tmp_path):
    make(tmp_path, "study/a/day1.csv", "study/a/day2.csv", "study/b/day1.csv", "study/b/day3.csv")
    write(tmp_path / "metadata.csv", "session,mouse\nday3,outside\n")
    write(tmp_path / "study/metadata.csv", "session,mouse,Line\na/day1,far,x\nday2,007,WT\nb\\day1,7,wt \n")
    write(tmp_path / "study/a/metadata.csv", "Session;MOUSE;line\nDAY1 ;007;WT\n")
    assert metadata(tmp_path / "study") == {
        "a/day1": {"mouse": "007", "line": "WT"},
        "b/day1": {"mouse": "7", "line": "WT"},
        "day2": {"mouse": "007", "line": "WT"},
        "day3": {"mouse": None, "line": None},
    }


def test_a_session_given_by_itself_finds_the_metadata_beside_it(tmp_path):
    make(tmp_path, "123/licks.csv")
    write(tmp_path / "metadata.csv", ",session,mouse,note\n0,123.0,=1+1,NA\n")
    assert metadata(tmp_path / "123") == {"123": {"mouse": "=1+1", "note": None}}


def test_an_explicit_table(tmp_path):
    make(tmp_path, "a/day1.csv", "b/day1.csv", "NA.csv")
    table = write(tmp_path / "mice.csv", "session,mouse\nday1,1\nNA,m2\nNA.csv,M2\nNA,m2\n")
    with pytest.warns(TrialwiseWarning) as caught:
        assert [row["mouse"] for row in metadata(tmp_path, table).values()] == [None, None, "m2"]
    assert "write one of 'a/day1', 'b/day1'" in str(caught[0].message)
    assert "no row for 2 sessions" in str(caught[1].message)
    write(table, "session,mouse\nNA,1\nNA,2\n")
    with pytest.raises(InputError, match="disagree on 'mouse'"):
        metadata(tmp_path, table)
