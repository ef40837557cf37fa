"""Run the command in this process or in a real one, and write small studies for it."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from trialwise.cli import app
from trialwise.tasks.licking.simulate import simulate_study

PATIENCE = 120  # Seconds before a test that hangs is failed.


def run(*arguments, status=0):
    """Run in this process. An exception that the command does not explain fails the test."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def refusal(*arguments):
    result = run(*arguments, status=2)
    assert "Error" in result.stderr
    return result.stderr


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def run_json(*arguments):
    return strict_json(run(*arguments, "--json").stdout)


def python_running_first(code, folder):
    """An environment in which every Python process, workers included, runs this code as it starts.

    There, `once()` is true for the first caller only, in whichever process that is.
    """
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(f"""
import os, resource, signal, sys
is_worker = "--process-name" in sys.orig_argv
def once():
    try:
        os.mkdir({str(folder / "happened")!r})
    except FileExistsError:
        return False
    return True
{code}
""")
    return os.environ | {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}


def start(*arguments, env=None):
    """Start Python as a terminal would: in a process group of its own, with Ctrl-C live."""
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(process):
    """Its status and stderr. Workers share its pipes, so this returns only once no worker is left."""
    try:
        _, errors = process.communicate(timeout=PATIENCE)
    except BaseException:
        os.killpg(process.pid, signal.SIGKILL)
        raise
    return process.returncode, errors


def run_process(*arguments, env=None):
    return finish(start("-m", "trialwise", *arguments, env=env))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def files_of(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def allen_tables(session):
    table = session.table
    stimuli = pd.DataFrame({"start_time": table["time"], "image_name": table["image_name"].astype(str)})
    stimuli = stimuli.assign(omitted=table["is_omission"], is_change=table["is_change"])
    rewards = pd.DataFrame({"timestamps": session.rewards, "auto_rewarded": session.free_rewards})
    return stimuli, pd.DataFrame({"timestamps": session.licks}), rewards


def write_session(folder, tables):
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in zip(["stimulus_presentations", "licks", "rewards"], tables, strict=False):
        table.to_csv(folder / f"{name}.csv")
    return folder


def short_sessions(n_mice, n_sessions=1, seed=0):
    return simulate_study(n_mice, n_sessions, seed, n_images=600, disengagement=False)


def write_short_study(folder, n_mice, n_sessions=1):
    sessions = short_sessions(n_mice, n_sessions)
    for session in sessions:
        write_session(folder / session.name, allen_tables(session))
    labels = [(s.name, s.mouse, s.session_type) for s in sessions]
    metadata = pd.DataFrame(labels, columns=["session", "mouse", "session_type"])
    metadata.to_csv(folder / "metadata.csv", index=False)
    return folder


def trials(n=600, seed=0):
    """A table with a numeric and a categorical predictor of `y`."""
    rng = np.random.default_rng(seed)
    x, side = rng.normal(3, 2, n), rng.choice(["left", "middle", "right"], n)
    y = rng.logistic(0.7 * (x - 3) + 0.8 * (side == "right")) > 0
    return pd.DataFrame({"y": y.astype(float), "x": x, "side": side})
