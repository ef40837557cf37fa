"""Real processes, disturbed at exact points by audit hooks that they install as they start."""

import json
import os
import signal
from contextlib import contextmanager, suppress

import pytest
from commands import (
    files_of,
    finish,
    python_running_first,
    run,
    run_process,
    start,
    wait_until,
    write_short_study,
)

import trialwise as tw

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Uses process groups")

DIE, CTRL_C = "os.kill(os.getpid(), signal.SIGKILL)", "os.killpg(0, signal.SIGINT)"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_short_study(tmp_path_factory.mktemp("study"), 4, 2)


@pytest.fixture(scope="module")
def undisturbed(study, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    run("analyze", study, "-o", out, "--jobs", 1, "--no-report")
    assert set(tw.load_results(out).summary["status"]) == {"ok"}
    return files_of(out)


@pytest.fixture
def command(study, tmp_path):
    return "analyze", study, "-o", tmp_path / "out", "--no-report"


def when(event, path, action, condition="once()"):
    """Code that acts as a file is about to be opened, or renamed into place."""
    return f"""
def hook(event, arguments):
    if event == {event!r} and {path!r} in str(arguments[event == "os.rename"]) and {condition}:
        {action}
sys.addaudithook(hook)
"""


def resume(study, out, **settings):
    """How many sessions were finished already."""
    done = []
    tw.analyze_study(study, out, report=False, progress=lambda count, _: done.append(count), **settings)
    return done[0]


@pytest.mark.parametrize(
    ("path", "jobs", "finished"),
    [
        ("run.json", 1, [0]),
        ("m002_s01.csv", 1, [2]),
        ("m003_s01.csv", 2, range(1, 8)),
        ("population.csv", 1, [8]),
    ],
)
def test_sigkill_then_rerun(study, undisturbed, command, tmp_path, path, jobs, finished):
    env = python_running_first(when("os.rename", path, DIE), tmp_path / "hook")
    assert run_process(*command, "--jobs", jobs, env=env)[0] == -signal.SIGKILL
    with pytest.raises(tw.InputError, match=r"not finished|no trialwise results"):
        tw.load_results(tmp_path / "out")
    assert resume(study, tmp_path / "out") in finished
    assert files_of(tmp_path / "out") == undisturbed


@pytest.mark.parametrize(
    ("path", "seed"), [("last/sessions/m002_s01.json", 1), ("out/sessions/m002_s01.json", 0)]
)
def test_sigkill_while_old_results_make_way_for_new(study, undisturbed, command, tmp_path, path, seed):
    run(*command, "--seed", 1)
    env = python_running_first(when("os.rename", path, DIE), tmp_path / "hook")
    assert run_process(*command, env=env)[0] == -signal.SIGKILL
    results = tw.load_results(tmp_path / "out")
    assert results.settings["seed"] == seed and all(len(results.images(s)) for s in results.unit_names)
    assert resume(study, tmp_path / "out") == 8
    assert files_of(tmp_path / "out") == undisturbed


FULL_DISK = "raise OSError(28, 'No space left on device')"


@pytest.mark.parametrize(
    ("code", "status"),
    [
        (when("os.rename", "units/a004.parquet", DIE), -signal.SIGKILL),
        (when("os.rename", "units/a004.parquet", CTRL_C), 130),
        (when("open", "predictions.csv", FULL_DISK), 2),
        (when("import", "trialwise.tasks.table.analysis", DIE, "is_worker and once()"), 0),
    ],
    ids=["a kill", "Ctrl-C", "a full disk", "a lost worker"],
)
def test_a_disturbed_fit_loses_nothing(tmp_path, code, status):
    tw.simulate_choices(6, 3, 80)[0].to_csv(tmp_path / "t.csv")
    options = (
        "--outcome=choice --predictor=prev(choice) --group=animal --session=session --states=2 --no-report"
    )
    command = "fit", tmp_path / "t.csv", *options.split(), "-o"
    expected = run(*command, tmp_path / "whole", "--jobs", 1).stdout
    env = python_running_first(code, tmp_path / "hook")
    found, errors = run_process(*command, tmp_path / "out", "--jobs", 1 if status else 2, env=env)
    assert found == status and "Traceback" not in errors and (tmp_path / "hook/happened").exists()
    saved = {path.name: path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("a00[123].*")}
    assert run(*command, tmp_path / "out").stdout == expected
    assert files_of(tmp_path / "out") == files_of(tmp_path / "whole")
    assert len(saved) == 6 and all(
        (tmp_path / "out/units" / n).stat().st_mtime_ns == t for n, t in saved.items()
    )


def test_the_command_ends_without_pgrep(command):
    assert run_process(*command, "--jobs", 2, env=os.environ | {"PATH": ""}) == (0, "")


@pytest.mark.parametrize(
    ("code", "jobs"),
    [
        (when("os.rename", "m002_s01.csv", CTRL_C), 1),
        (f"if is_worker and once(): {CTRL_C}", 2),
        # The worker then never finishes, so the run ends only if it does not wait for its workers.
        (when("open", "m003_s01/licks", f"{CTRL_C}; signal.pause()", "is_worker and once()"), 2),
    ],
    ids=["one process", "while workers start", "while workers work"],
)
def test_ctrl_c(study, undisturbed, command, tmp_path, code, jobs):
    status, errors = run_process(*command, "--jobs", jobs, env=python_running_first(code, tmp_path / "hook"))
    assert (status, errors) == (
        130,
        "Finished sessions are kept: run the same command to resume.\nStopped.\n",
    )
    assert 1 <= resume(study, tmp_path / "out") < 8
    assert files_of(tmp_path / "out") == undisturbed


def test_a_local_worker_that_dies_costs_nothing(undisturbed, command, tmp_path):
    env = python_running_first(when("open", "m004_s02/licks", DIE, "is_worker and once()"), tmp_path / "hook")
    assert run_process(*command, "--jobs", 2, env=env) == (0, "")
    assert (tmp_path / "hook/happened").exists() and files_of(tmp_path / "out") == undisturbed


def test_a_script_needs_no_main_guard(study, undisturbed, tmp_path):
    script = "import sys, trialwise as tw\nprint('ran', file=sys.stderr)\n"
    script += f"tw.analyze_study({str(study)!r}, {str(tmp_path / 'out')!r}, jobs=2, report=False)\n"
    (tmp_path / "script.py").write_text(script)
    assert finish(start(tmp_path / "script.py")) == (0, "ran\n")
    assert files_of(tmp_path / "out") == undisturbed


@contextmanager
def dask_cluster(folder, env, n_workers, n_threads):
    quiet = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    env = env | {"DASK_TEMPORARY_DIRECTORY": str(folder), "DASK_LOGGING__DISTRIBUTED": "critical"}

    def address():
        with suppress(OSError, ValueError):
            return json.loads((folder / "scheduler.json").read_text())["address"]

    processes = [
        start(
            "-m",
            "dask",
            "scheduler",
            "--port",
            0,
            "--scheduler-file",
            folder / "scheduler.json",
            *quiet,
            env=env,
        )
    ]
    try:
        worker = "-m", "dask", "worker", wait_until(address), "--nthreads", n_threads, "--no-nanny", *quiet
        processes += [start(*worker, env=env) for _ in range(n_workers)]
        yield address(), processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def test_a_dask_cluster_with_a_worker_killed_midway(undisturbed, command, tmp_path):
    env = python_running_first(when("open", "m003_s01/licks", DIE), tmp_path / "hook")
    with dask_cluster(tmp_path, env, 2, 1) as (address, (_, *workers)):
        status, errors = run_process(*command, "--scheduler", address)
        assert {worker.poll() for worker in workers} == {None, -signal.SIGKILL}
    assert status == 0 and "Traceback" not in errors
    assert files_of(tmp_path / "out") == undisturbed


def test_ctrl_c_on_a_dask_cluster_and_then_the_loss_of_its_scheduler(study, undisturbed, command, tmp_path):
    # One session never ends, so neither run can finish first. Each run leaves one thread stuck.
    stall = python_running_first(when("open", "m003_s01/licks", "signal.pause()"), tmp_path / "stall")
    with dask_cluster(tmp_path, stall, 1, 3) as (address, (scheduler, *_)):
        env = python_running_first(when("os.rename", "sessions/m", CTRL_C), tmp_path / "hook")
        status, errors = run_process(*command, "--scheduler", address, env=env)
        assert status == 130 and "Traceback" not in errors, errors

        crash = when("os.rename", "sessions/m", f"os.kill({scheduler.pid}, signal.SIGKILL)")
        env = python_running_first(crash, tmp_path / "crash") | {
            "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"
        }
        status, errors = run_process(*command, "--scheduler", address, env=env)
        assert status == 2 and "run again to resume" in errors and "Traceback" not in errors, errors
    assert resume(study, tmp_path / "out") >= 1
    assert files_of(tmp_path / "out") == undisturbed


def test_a_dask_worker_without_trialwise(command, tmp_path):
    env = python_running_first("sys.modules['trialwise'] = None", tmp_path / "hook")
    with dask_cluster(tmp_path, env, 1, 1) as (address, _):
        assert run_process(*command, "--scheduler", address)[0] == 1
    assert tw.load_results(tmp_path / "out").summary["message"].str.contains("trialwise installed").all()
