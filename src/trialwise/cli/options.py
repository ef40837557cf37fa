"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

Names = list[str] | None

Seed = Annotated[int, Option(min=0, help="For everything random.")]
Report = Annotated[bool, Option(help="Write report.html.")]
Case = Annotated[
    Literal["keep", "fold"] | None,
    Option(
        help="Whether labels that differ only in letter case stay apart. [default: merge, but stop at "
        "genotypes]"
    ),
]
Blanks = Annotated[Names, Option("--na", metavar="TEXT", help="Another way to write a blank, such as -999.")]
Header = Annotated[bool, Option(" /--no-header", help="Columns are then named 1, 2, ...", show_default=False)]
Missing = Annotated[Literal["error", "drop", "zero", "median"], Option(help="What a blank predictor means.")]
Models = Annotated[
    Names, Option("--model", metavar="NAME", help="static, dynamic, lapse, switching or all. Repeat it.")
]
States = Annotated[
    list[int] | None, Option(metavar="N", help="For the switching model. Repeat it. [default: 2, 3 and 4]")
]
By = Annotated[
    Names, Option(metavar="COL", help="Means for each level, and contrasts over animals. Repeat it.")
]
Trend = Annotated[Names, Option(metavar="COL", help="Slopes on a number, such as days of training.")]
Metadata = Annotated[
    Path | None, Option(metavar="TABLE", help="More about each session (analyze) or --group (fit).")
]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, help="Processes to use. [default: every core]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Send the work to this Dask scheduler.")]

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
Threshold = Annotated[float | None, Option(help="A cut-off to judge at. [default: 0.5, for probabilities]")]
Required = Annotated[
    float | None, Option(metavar="SHARE", help="What the best cut-off must reach, such as 0.9.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Out = Annotated[Path | None, Option("--out", "-o", metavar="DIR", help="Save the results and a report.")]
