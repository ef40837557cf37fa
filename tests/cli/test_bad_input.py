import numpy as np
import pytest
from commands import refusal, run, run_json, trials, write_short_study

FIT, SCORE = "fit t.csv --outcome y --predictor x", "score t.csv --outcome y --score x"
ANALYZE = "analyze study -o out --no-report"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    rows = np.arange(200)
    table = trials(200).assign(one="a", day=rows % 2, id=[f"row{k}" for k in rows], animal=rows // 199)
    table.assign(gaps=np.where(rows % 9, "a", None), huge=table["x"] * 1e307).to_csv(folder / "t.csv")
    table.head(0).to_csv(folder / "header.csv")
    table.head(0).to_parquet(folder / "header.parquet")
    table.head(0).to_excel(folder / "header.xlsx")
    table.assign(x=np.nan).to_csv(folder / "blank.csv")
    table.sort_values("y").to_csv(folder / "sorted.csv")
    (folder / "two.csv").write_text("y,x\n0,1\n1,2\n")
    (folder / "empty.csv").touch()
    (folder / "loop").symlink_to("loop")
    write_short_study(folder / "study", 1)
    return folder


@pytest.fixture(autouse=True)
def _inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        *(
            (command.replace("t.csv", name), cause)
            for command in (FIT, SCORE)
            for name, cause in [
                ("header.csv", "holds no outcomes"),
                ("header.parquet", "holds no outcomes"),
                ("header.xlsx", "holds no outcomes"),
                ("empty.csv", "is empty"),
                ("absent.csv", "no file"),
                ("loop", "cannot be read"),
            ]
        ),
        *(
            (f"{command} {options}", cause)
            for command in (FIT, SCORE)
            for options, cause in [
                ("--group animl", "Did you mean 'animal'"),
                ("--group gaps", "blank on 23"),
                ("--group y", "role"),
                ("--group X", "are one column"),
                ("--negative 0", "needs a positive"),
                ("--threshold nan", "threshold"),
                ("-o t.csv", "Cannot write"),
                ("-o loop", "Cannot write"),
                (f"-o {'x' * 300}", "Cannot write"),
            ]
        ),
        ("score t.csv --outcome x --score y", "--positive"),
        ("score blank.csv --outcome y --score x", "holds no outcomes"),
        (f"{SCORE} --score side", "is not a number"),
        (f"{SCORE} --score x", "named once"),
        (f"{FIT} --predictor sid --predictor dya", "Did you mean 'side'"),
        (f"{FIT} --predictor id", "like an id"),
        (f"{FIT} --predictor gaps", "'gaps' is blank or infinite on 23 rows"),
        (f"{FIT} --predictor huge", "too large"),
        (f"{FIT} --cv groups", "needs --group"),
        (f"{FIT} --cv groups --group day --ordered", "no --ordered"),
        (f"{FIT} --group one", "two groups"),
        (f"{FIT} --threshold 2", "--threshold"),
        (f"{FIT} --group id", None),
        (f"{FIT} --session day", "comes back on row 3"),
        (f"{FIT} --session one --independent", "--independent"),
        (f"{FIT} --folds 1", "--folds"),
        (f"{FIT} --folds 201", "cannot be split"),
        (f"{FIT} --folds 200", "No fold holds both"),
        (f"{FIT} --folds 3 --cv holdout", "--test-fraction goes with"),
        (f"{FIT} --test-fraction nan", "between 0 and 1"),
        (f"{FIT} --test-fraction 0.001", "No fold holds both"),
        (f"{FIT} --test-fraction 0.9999", "nothing to train on"),
        (f"{FIT} --sigma fast", "such as 0.03"),
        (f"{FIT} --sigma -1", "not negative"),
        (f"{FIT} --sigma 1,2,3", "each of the 2 weights"),
        (f"{FIT} --session-sigma 1", "needs --session"),
        (f"{FIT} --prior-sd 0", "above 0"),
        (f"{FIT} --predictor one --group one", "one role"),
        (f"{FIT} --seed {10**30} --cv random", None),
        (f"{FIT} --predictor one --ordered", None),
        (f"{FIT} --sigma nan --session one", None),
        (FIT.replace("t.csv", "two.csv"), "cannot be split"),
        (FIT.replace("t.csv", "sorted.csv") + " --ordered", "sorted by outcome"),
        ("analyze absent -o out", "no file or folder"),
        ("analyze study -o study", "Choose another"),
        ("analyze study -o t.csv", "Cannot write"),
        ("analyze study -o loop", "Cannot write"),
        (f"analyze {'x' * 300} -o out", "no file or folder"),
        (f"{ANALYZE} --by mose", "Did you mean 'mouse'"),
        (f"{ANALYZE} --by=", "Cannot group"),
        (f"{ANALYZE} --metadata absent.csv", "no file"),
        (f"{ANALYZE} --metadata t.csv", "no column 'session'"),
        (f"{ANALYZE} --jobs 0", "--jobs"),
        (f"{ANALYZE} --scheduler nonsense://", "Cannot reach"),
        (f"{ANALYZE} --scheduler=", "Cannot reach"),
        ("report study", "no trialwise results"),
        ("simulate -o t.csv", "Cannot write"),
        ("demo -o t.csv", "Cannot write"),
    ],
    ids=lambda value: str(value)[-60:],
)
def test_each_gets_its_cause_or_a_result(folder, command, cause):
    if cause is None:
        assert 0.7 < run_json(*command.split())["models"][0]["auc"] < 0.9
    else:
        assert cause in refusal(*command.split())
    assert not (folder / "out").exists()


@pytest.mark.parametrize("option", ["--sigma", "--prior-sd"])
@pytest.mark.parametrize("value", ["1e-300", "1e300"])
def test_absurd_sizes_are_refused(option, value):
    if (option, value) == ("--sigma", "1e-300"):
        assert "dynamic" in run(*FIT.split(), option, value).stdout
    else:
        assert option[2:].replace("-", "_") in refusal(*FIT.split(), "--ordered", option, value)
