"""The commands on licking sessions, on simulated studies, and the one that rebuilds any report."""

import itertools
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from trialwise.cli import options, tables
from trialwise.cli.terminal import progress_bar
from trialwise.cli.workers import exit_if_failed, working
from trialwise.errors import InputError, counted, plain

Results = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The results folder.")]
_USUAL_SESSIONS = {"licking": 4, "choice": 20}
_CHOICE_TERMS = ["signed_contrast", "prev(choice)", "prev(choice):prev(reward)"]


def _effect(help_text: str) -> Any:
    return Option(metavar="NAME=SIZE", help=help_text)


def demo(out: Results = Path("trialwise-demo"), report: options.Report = True) -> None:
    """Simulate a small study of each task, and analyse it."""
    from trialwise.store.folder import opened
    from trialwise.store.saving import POPULATION_FILES
    from trialwise.store.simulated import TRIALS

    with opened(out, "analyze", POPULATION_FILES):
        simulate(out / "study", mice=6, sessions=3)
        analyze([out / "study"], out, report=report)
    print()
    choices = out / "choice"
    with opened(choices, "fit"):
        simulate(choices / "study", "choice", mice=12, sessions=8, group_effect=["prev(choice)=1"])
        tables.fit(
            [choices / "study" / TRIALS],
            "choice",
            _CHOICE_TERMS,
            group="animal",
            session="session",
            by=["genotype"],
            models=["all"],
            states=[2],
            out=choices,
            report=report,
        )


def analyze(
    paths: Annotated[
        list[Path], Argument(help="Session folders, NWB files, tables, or folders that hold them.")
    ],
    out: Results,
    metadata: options.Metadata = None,
    by: options.By = None,
    trend: options.Trend = None,
    predictors: Annotated[
        options.Names,
        Option(
            "--predictor",
            metavar="TERM",
            help="Beside the strategies: a stimulus column, or last_bout_rewarded.",
        ),
    ] = None,
    missing: options.Missing = "error",
    models: options.Models = None,
    states: options.States = None,
    open_loop: Annotated[
        bool,
        Option("--open-loop", help="Changes do not wait for licking to stop, so cannot vouch for the clock."),
    ] = False,
    case: options.Case = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    folds: Annotated[int, Option(min=2, help="Contiguous blocks to hold out and to forecast.")] = 5,
    starts: Annotated[int, Option(min=1, help="Starting points in the search for sigma.")] = 3,
    seed: options.Seed = 0,
    report: options.Report = True,
) -> None:
    """Fit and judge licking sessions. A rerun skips what is finished."""
    from trialwise.study.sessions import analyze_study

    with working("session", jobs, scheduler) as workers:
        results = analyze_study(
            paths,
            out,
            metadata=metadata,
            by=by,
            trend=trend,
            case=case,
            open_loop=open_loop,
            report=report,
            predictors=predictors,
            missing=missing,
            models=models,
            states=states,
            n_blocks=folds,
            starts=starts,
            seed=seed,
            jobs=workers.jobs,
            executor=workers.executor,
            progress=workers.progress,
        )
    first = "report.html" if report else "summary.csv"
    print(f"{results}\nThe results are in {plain(out)}. Open {plain(out / first)}")
    exit_if_failed(results.core)


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results of analyze, demo, fit or score.")],
    figures: Annotated[
        Literal["svg", "pdf", "png"] | None, Option(help="Also save each figure in DIR/figures.")
    ] = None,
) -> None:
    """Rebuild the report and figures from saved results."""
    from trialwise.report.build import write_report
    from trialwise.views.saved import load_results

    print(f"The report is {plain(write_report(load_results(folder), figures))}")
    if figures:
        print(f"The figures are in {plain(folder / 'figures')}")


def simulate(
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder for the study.")],
    task: Annotated[Literal["licking", "choice"], Option(help="For analyze, or for fit.")] = "licking",
    mice: Annotated[int, Option(min=1)] = 12,
    sessions: Annotated[int | None, Option(min=1, help="For each mouse. [default: 4; 20 of choices]")] = None,
    group_effect: Annotated[
        options.Names, _effect("Add to a weight of every second mouse, the knock-outs.")
    ] = None,
    type_effect: Annotated[options.Names, _effect("Add to a strategy's weight in novel sessions.")] = None,
    extra_weight: Annotated[options.Names, _effect("Give last_bout_rewarded, or an image, a weight.")] = None,
    seed: options.Seed = 0,
) -> None:
    """Write a synthetic study, with its truth."""
    from trialwise.store.simulated import write_choice_study, write_study

    sessions_a_mouse = sessions or _USUAL_SESSIONS[task]
    total = mice * sessions_a_mouse
    group = _sizes(group_effect)
    novel = _sizes(type_effect)
    extra = _sizes(extra_weight)
    if task == "licking":
        done = itertools.count(1)
        with progress_bar("Simulating") as show:
            write_study(
                out,
                mice,
                sessions_a_mouse,
                seed,
                on_session=lambda _: show(next(done), total),
                group_effect=group,
                type_effect=novel,
                extra_weights=extra,
            )
    elif novel or extra:
        raise InputError("--type-effect and --extra-weight are for the licking task.")
    else:
        write_choice_study(out, mice, sessions_a_mouse, seed=seed, group_effect=group)
    print(f"Simulated {counted(total, 'session')}, {sessions_a_mouse:,} for each mouse, in {plain(out)}\n")


def _sizes(effects: options.Names) -> dict[str, float] | None:
    """Return the size of each effect that is written as NAME=SIZE."""
    if not effects:
        return None
    try:
        pairs = (effect.rpartition("=") for effect in effects)
        return {name.strip(): float(size) for name, _, size in pairs}
    except ValueError:
        raise InputError(
            f"Write an effect as a name and a size, such as 'visual=1', not {effects}."
        ) from None
