"""Kernels and their cache, as fresh processes meet them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trialwise as tw

PROGRAM = """
import logging, sys
import numpy as np, trialwise as tw
logging.basicConfig(level=logging.INFO)
rng = np.random.default_rng(0)
X, y = rng.normal(size=(200, int(sys.argv[1]))), rng.random(200) < 0.4
print(round(tw.DynamicModel(sigma=0.1).fit(X, y).log_evidence, 6), tw.auc_score(X[:, 0], y))
"""

EVERY_MODEL = """
import numpy as np, trialwise as tw
rng = np.random.default_rng(0)
X, sessions = rng.normal(size=(60, 9)), np.arange(60) // 20
y = rng.logistic(2 * X[:, 0] * (sessions - 1)) > 0
models = tw.StaticModel(), tw.LapseModel(), tw.DynamicModel(starts=1), tw.SwitchingModel(2, starts=1)
fits = [model.fit(X[:, :2], y, sessions) for model in models] + [tw.DynamicModel(sigma=0.1).fit(X, y)]
found = [value for fit in fits for value in (fit.log_likelihood, fit.weight_sd.mean())]
found.append(tw.cross_validate(tw.DynamicModel(sigma=0.1), X[:, :2], y, tw.Forecast(2)).bits)
found.append(tw.auc_score(rng.normal(size=1200), rng.random(1200) < 0.3))
print([float(value) for value in found])
"""


def start(width, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", PROGRAM, str(width)],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


@pytest.fixture(scope="module")
def answers():
    found = {width: start(width).communicate()[0] for width in (2, 3)}
    assert len(set(found.values()) - {""}) == 2
    return found


def test_processes_share_an_empty_cache_and_later_ones_compile_nothing(tmp_path, answers):
    widths = [2, 3] * (int(os.environ.get("TRIALWISE_TEST_PROCESSES", "4")) // 2)
    racing = [start(width, NUMBA_CACHE_DIR=str(tmp_path)) for width in widths]
    printed, said = zip(*(process.communicate() for process in racing), strict=True)
    assert list(printed) == [answers[width] for width in widths]
    assert any("Compiling" in text for text in said)
    for width in answers:
        assert start(width, NUMBA_CACHE_DIR=str(tmp_path)).communicate() == (answers[width], "")


def test_an_install_with_nowhere_to_cache(tmp_path, answers):
    # A file where each cache folder would go stops root too, which permissions would not.
    package = tmp_path / "trialwise"
    shutil.copytree(Path(tw.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        (module.parent / "__pycache__").touch()
    nowhere = str(package / "__pycache__" / "home")
    homeless = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), nowhere)
    printed, said = start(2, PYTHONPATH=str(tmp_path), **homeless).communicate()
    assert printed == answers[2] and "Compiling" in said
    assert not list(tmp_path.rglob("*.nbi"))


def test_every_model_runs_with_the_compiler_off_and_agrees():
    def answers(**environment):
        command = [sys.executable, "-W", "error", "-c", EVERY_MODEL]
        found = subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, check=True)
        return json.loads(found.stdout)

    assert answers(NUMBA_DISABLE_JIT="1") == pytest.approx(answers(NUMBA_DISABLE_JIT="0"), rel=1e-4)
