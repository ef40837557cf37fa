import pytest
from matplotlib.figure import Figure

import trialwise as tw
from trialwise.tasks.table.simulate import simulate_choices


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="session")
def mouse():
    return tw.make_mouse("dynamic", n_images=1500, seed=0)


@pytest.fixture(scope="session")
def analysis(mouse):
    return tw.analyze(mouse)


@pytest.fixture(scope="session")
def trials():
    table = simulate_choices(n_animals=6, n_sessions=6, n_trials=100, kinds=["switching"])[0]
    return table.assign(age=table["animal"].str[1:].astype(int) ** 2)


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    return tmp_path_factory.mktemp("plots") / "choices"


@pytest.fixture(scope="session")
def choices(trials, saved):
    return tw.fit_table(
        trials,
        "choice",
        ["signed_contrast", "prev(choice)"],
        group="animal",
        session="session",
        models=["dynamic", "switching_2"],
        by="genotype",
        trend="age",
        ablate=True,
        jobs=1,
        out=saved,
        report=False,
    )


@pytest.fixture(scope="session")
def loaded(choices, saved):
    return tw.load_results(saved)
