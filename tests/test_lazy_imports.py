import subprocess
import sys

import pytest

import trialwise as tw

HEAVY = {
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "numba",
    "matplotlib",
    "h5py",
    "jinja2",
    "distributed",
    "loky",
}


def modules_loaded(*arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


@pytest.mark.parametrize("command", ["--help", "--version", "fit --help", "analyze --help"])
def test_help_loads_nothing_heavy(command):
    loaded = modules_loaded("-m", "trialwise", *command.split())
    assert "typer" in loaded and not loaded & HEAVY


def test_importing_loads_nothing_heavy():
    loaded = modules_loaded("-c", "import trialwise")
    assert "trialwise" in loaded and not loaded & {*HEAVY, "typer", "rich"}


def test_analysis_loads_only_what_it_needs():
    loaded = modules_loaded("-c", "import trialwise.study.sessions, trialwise.study.tables")
    assert "numba" in loaded and not loaded & {
        "scipy.stats",
        "scipy.optimize",
        "matplotlib",
        "h5py",
        "distributed",
        "formulaic",
    }


def test_every_public_name_resolves():
    assert "analyze" in tw.__all__ and all(getattr(tw, name) is not None for name in tw.__all__)
