"""The commands on any table: fit, score and predict."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from trialwise.cli import options
from trialwise.cli.terminal import say
from trialwise.cli.workers import exit_if_failed, working
from trialwise.errors import InputError

if TYPE_CHECKING:
    from trialwise.views.scores import TableScores
    from trialwise.views.table_fit import TableFit

Table = Annotated[Path, Argument(help="CSV, TSV, Parquet or xlsx.")]


def _per_weight(what: str) -> Any:
    return Option(
        metavar="NUMBERS", help=f"{what}: one number, or one a weight with commas, the intercept's first."
    )


def score(
    table: Table,
    outcome: options.Outcome,
    scores: Annotated[
        options.Names, Option("--score", metavar="COL", help="Repeat it to compare several.")
    ] = None,
    lower: Annotated[
        options.Names, Option(metavar="COL", help="A score in which lower means positive.")
    ] = None,
    positive: options.Positive = None,
    negative: options.Negative = None,
    ordered: options.Ordered = None,
    group: options.Group = None,
    by: Annotated[
        options.Names, Option(metavar="COL", help="An AUC for each subgroup, with unpaired tests.")
    ] = None,
    labels: Annotated[Path | None, Option(metavar="TABLE", help="A second table, with the outcome.")] = None,
    key: Annotated[str | None, Option(metavar="COL", help="The column that both tables have.")] = None,
    threshold: options.Threshold = None,
    sensitivity: options.Required = None,
    specificity: options.Required = None,
    case: options.Case = None,
    na: options.Blanks = None,
    header: options.Header = True,
    as_json: options.Json = False,
    out: options.Out = None,
    report: options.Report = True,
) -> None:
    """Judge, and compare, predictions made elsewhere."""
    from trialwise.readers.trials import Origin, read_scores
    from trialwise.tasks.scores.analysis import judge_scores
    from trialwise.tasks.scores.settings import ScoreSettings
    from trialwise.views.scores import TableScores

    if not (scores or lower):
        raise InputError("Name at least one score, with --score COL or --lower COL.")
    if (labels is None) != (key is None):
        raise InputError("--labels and --key go together: the second names the column that both tables have.")
    settings = ScoreSettings(
        outcome=outcome,
        scores=scores or (),
        lower=lower or (),
        positive=positive,
        negative=negative,
        ordered=ordered,
        group=group,
        by=by or (),
        key=key,
        threshold=threshold,
        sensitivity=sensitivity,
        specificity=specificity,
    ).checked()
    origin = Origin([table] if labels is None else [table, labels], case, na or (), header)
    frame, label_table = read_scores(origin, settings)
    if out is None:
        result = TableScores(judge_scores(frame, settings, label_table))
    else:
        from trialwise.study.scores import score_into

        result = score_into(out, frame, label_table, settings, origin, report)
    _print(result, as_json, out, report)


def fit(
    tables: Annotated[
        list[Path], Argument(help="CSV, TSV, Parquet or xlsx; several, or a folder, are stacked.")
    ],
    outcome: options.Outcome,
    predictors: Annotated[
        list[str],
        Option("--predictor", metavar="TERM", help="A column, or a term such as 'prev(choice)'. Repeat it."),
    ],
    positive: options.Positive = None,
    negative: options.Negative = None,
    missing: options.Missing = "error",
    ordered: options.Ordered = None,
    session: Annotated[str | None, Option(metavar="COL", help="Marks days. Implies --ordered.")] = None,
    group: options.Group = None,
    time: Annotated[
        options.Names, Option(metavar="COL", help="Put each animal's rows in this order. Repeat it.")
    ] = None,
    by: options.By = None,
    trend: options.Trend = None,
    metadata: options.Metadata = None,
    models: options.Models = None,
    states: options.States = None,
    ablate: Annotated[bool, Option("--ablate", help="Measure what each term contributes.")] = False,
    cv: Annotated[
        Literal["blocks", "random", "forecast", "sessions", "groups", "holdout"] | None,
        Option(help="The split. [default: from --ordered, --independent, --session and --group]"),
    ] = None,
    folds: Annotated[int | None, Option(min=2, help="[default: 5; 10 random or group folds]")] = None,
    test_fraction: Annotated[float | None, Option(help="For --cv holdout. [default: 0.25]")] = None,
    seed: options.Seed = 0,
    sigma: Annotated[str | None, _per_weight("Fix the drift, or leave a blank to learn it")] = None,
    session_sigma: Annotated[str | None, _per_weight("The same between sessions")] = None,
    prior_sd: Annotated[str | None, _per_weight("The prior SD")] = None,
    center: Annotated[bool, Option(help="Centre the predictors for fitting.")] = True,
    threshold: options.Threshold = None,
    sensitivity: options.Required = None,
    specificity: options.Required = None,
    case: options.Case = None,
    na: options.Blanks = None,
    header: options.Header = True,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    out: options.Out = None,
    report: options.Report = True,
) -> None:
    """Fit and cross-validate on any table. With --ordered --group, each animal on its own."""
    from trialwise.readers.find import find_tables
    from trialwise.readers.trials import Origin, kinds_by_role, read_metadata, read_trials
    from trialwise.study.tables import fit_table

    sigmas = _numbers(sigma)
    session_sigmas = _numbers(session_sigma)
    prior_sds = _numbers(prior_sd)
    files = find_tables(tables)
    if metadata is not None:  # The shell's `data/*` may name it too.
        files = [path for path in files if os.path.realpath(path) != os.path.realpath(metadata)]
    origin = Origin(files or tables, case, na or (), header)
    roles = kinds_by_role(outcome, group, session, time or (), by or (), trend or ())
    of_animals = None if metadata is None else read_metadata(origin, metadata, group, roles, predictors)
    elsewhere = [] if of_animals is None else list(of_animals.drop(columns=group))
    frame = read_trials(origin, roles, predictors, elsewhere, rest=out is not None)
    with working("animal", jobs, scheduler, saves=out is not None) as workers:
        result = fit_table(
            frame,
            outcome,
            predictors,
            positive=positive,
            negative=negative,
            missing=missing,
            cv=cv,
            folds=folds,
            test_fraction=test_fraction,
            seed=seed,
            ordered=ordered,
            session=session,
            group=group,
            time=time,
            by=by,
            trend=trend,
            metadata=of_animals,
            models=models,
            states=states,
            ablate=ablate,
            center=center,
            threshold=threshold,
            sensitivity=sensitivity,
            specificity=specificity,
            out=out,
            report=report,
            origin=origin,
            sigma=sigmas,
            session_sigma=session_sigmas,
            prior_sd=prior_sds,
            jobs=workers.jobs,
            executor=workers.executor,
            progress=workers.progress,
        )
    _print(result, as_json, out, report)
    exit_if_failed(result.core)


def predict(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results of fit -o.")],
    table: Table,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE", help="A CSV file. [default: print it]")
    ] = None,
    models: Annotated[
        options.Names, Option("--model", metavar="NAME", help="[default: each that was fitted]")
    ] = None,
    na: options.Blanks = None,
) -> None:
    """Add a saved model's predictions to new rows."""
    from trialwise.store.formats import csv_chunks
    from trialwise.study.predictions import predicted, save_predictions

    frame = predicted(folder, table, models or [], na or [])
    if out is None:
        sys.stdout.buffer.writelines(csv_chunks(frame))
    else:
        save_predictions(out, frame, table)
        say(f"The predictions are in {out}.")


def _numbers(text: str | None) -> list[float | None] | None:
    """Return the numbers in a list with commas, and None for a blank among them."""
    if text is None:
        return None
    try:
        return [float(part) if part.strip() else None for part in text.split(",")]
    except ValueError:
        raise InputError(f"Expected a number such as 0.03, or several with commas, not {text!r}.") from None


def _print(result: "TableFit | TableScores", as_json: bool, out: Path | None, report: bool) -> None:
    from trialwise.store.formats import json_text

    print(json_text(result.to_dict()).rstrip() if as_json else result, flush=True)
    if out is not None and report:
        say(f"The results are in {out}. Open {out / 'report.html'}")
    elif out is not None:
        say(f"The results are in {out}.")
