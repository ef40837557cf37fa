"""The commands on any table: fit and score."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from trialwise.cli.studies import Report, Seed
from trialwise.cli.terminal import say
from trialwise.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from trialwise.analysis.scores import TableScores
    from trialwise.analysis.table_fit import TableFit

Table = Annotated[Path, Argument(help="CSV, TSV, Parquet or xlsx.")]
Outcome = Annotated[str, Option(metavar="COL", help="The yes/no column. Blank rows are not scored.")]
Positive = Annotated[
    str | None, Option(metavar="LABEL", help="Needed unless outcomes are 0/1, -1/+1, true/false or yes/no.")
]
Negative = Annotated[str | None, Option(metavar="LABEL", help="Beside --positive, masks every other label.")]
Ordered = Annotated[
    bool | None,
    Option("--ordered/--independent", help="Are rows in time order? [default: check]", show_default=False),
]
Group = Annotated[str | None, Option(metavar="COL", help="Animals or other groups of related rows.")]
Threshold = Annotated[float, Option(min=0, max=1, help="For the accuracy of probabilities.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Out = Annotated[Path | None, Option("--out", "-o", metavar="DIR", help="Save the results and a report.")]


def _per_weight(what: str) -> Any:
    return Option(
        metavar="NUMBERS", help=f"{what}: one number, or one a weight with commas, the intercept's first."
    )


def score(
    table: Table,
    outcome: Outcome,
    scores: Annotated[list[str], Option("--score", metavar="COL", help="Repeat it to compare several.")],
    positive: Positive = None,
    negative: Negative = None,
    ordered: Ordered = None,
    group: Group = None,
    threshold: Threshold = 0.5,
    as_json: Json = False,
    out: Out = None,
    report: Report = True,
) -> None:
    """Judge, and compare, predictions made elsewhere."""
    from trialwise.analysis.scores import score_table
    from trialwise.readers.tables import read_table

    frame = read_table(table, scores=scores, labels=[outcome, *filter(None, [group])])
    settings: dict[str, Any] = {
        "outcome": outcome,
        "scores": scores,
        "positive": positive,
        "negative": negative,
        "ordered": ordered,
        "group": group,
        "threshold": threshold,
    }
    result = score_table(frame, **settings)
    _print(result, as_json)
    if out is not None:
        _save(out, "score", table, settings, result, {"predictions": result.predictions()}, report)


def fit(
    table: Table,
    outcome: Outcome,
    predictors: Annotated[
        list[str], Option("--predictor", metavar="COL", help="Numbers or labels. Repeat it.")
    ],
    positive: Positive = None,
    negative: Negative = None,
    missing: Annotated[
        Literal["error", "drop", "zero"], Option(help="What a blank predictor means.")
    ] = "error",
    cv: Annotated[
        Literal["blocks", "random", "forecast", "groups", "holdout"] | None,
        Option(help="The split. [default: blocks; groups under --group; random where blocks would mislead]"),
    ] = None,
    folds: Annotated[int | None, Option(min=2, help="[default: 5 blocks; 10 random or group folds]")] = None,
    test_fraction: Annotated[float | None, Option(help="For --cv holdout. [default: 0.25]")] = None,
    seed: Seed = 0,
    ordered: Ordered = None,
    session: Annotated[str | None, Option(metavar="COL", help="Marks days. Implies --ordered.")] = None,
    group: Group = None,
    sigma: Annotated[str | None, _per_weight("Fix the drift, or leave a blank to learn it")] = None,
    session_sigma: Annotated[str | None, _per_weight("The same between sessions")] = None,
    prior_sd: Annotated[str | None, _per_weight("The prior SD")] = None,
    center: Annotated[bool, Option(help="Centre the predictors for fitting.")] = True,
    threshold: Threshold = 0.5,
    as_json: Json = False,
    out: Out = None,
    report: Report = True,
) -> None:
    """Fit and cross-validate on any table. --ordered fits drifting weights too."""
    from trialwise.analysis.table import fit_table
    from trialwise.readers.tables import read_table

    labels = [outcome, *filter(None, [group, session])]
    frame = read_table(table, either=predictors, labels=labels, rest=out is not None)
    settings: dict[str, Any] = {
        "outcome": outcome,
        "predictors": predictors,
        "positive": positive,
        "negative": negative,
        "missing": missing,
        "cv": cv,
        "folds": folds,
        "test_fraction": test_fraction,
        "seed": seed,
        "ordered": ordered,
        "session": session,
        "group": group,
        "center": center,
        "sigma": _numbers(sigma),
        "session_sigma": _numbers(session_sigma),
        "prior_sd": _numbers(prior_sd),
        "threshold": threshold,
    }
    result = fit_table(frame, **settings)
    _print(result, as_json)
    if out is not None:
        tables = {"predictions": result.predictions(beside=frame), "weights": result.to_frame()}
        if "dynamic" in result.models:
            tables["trial_weights"] = result.trial_weights()
        _save(out, "fit", table, settings, result, tables, report)


def _numbers(text: str | None) -> list[float | None] | None:
    try:
        return None if text is None else [float(part) if part.strip() else None for part in text.split(",")]
    except ValueError:
        raise InputError(f"Expected a number such as 0.03, or several with commas, not {text!r}.") from None


def _print(result: "TableFit | TableScores", as_json: bool) -> None:
    from trialwise.store.formats import json_text

    print(json_text(result.to_dict()).rstrip() if as_json else result)


def _save(
    out: Path,
    command: str,
    source: Path,
    settings: dict[str, Any],
    result: "TableFit | TableScores",
    tables: "dict[str, pd.DataFrame]",
    report: bool,
) -> None:
    from trialwise.store.results import save_table

    saved = save_table(out, command, {"table": source.name, **settings}, result.to_dict(), tables, source)
    if report:
        from trialwise.report.build import write_report

        say(f"The results are in {out}. Open {write_report(saved)}")
    else:
        say(f"The results are in {out}.")
