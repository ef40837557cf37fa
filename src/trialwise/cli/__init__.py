"""The `trialwise` command: arguments in, text out. Each command imports what it needs when it runs."""

import gc
from typing import Annotated

import typer

from trialwise.cli import studies, tables
from trialwise.cli.terminal import explained
from trialwise.version import __version__

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
for command in (
    studies.demo,
    studies.analyze,
    tables.fit,
    tables.score,
    tables.predict,
    studies.report,
    studies.simulate,
):
    app.command()(explained(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"trialwise {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Fit models of trial-by-trial yes/no behaviour, and say honestly how well they predict.

    Exit status: 0 all done, 1 some sessions or animals failed, 2 unusable input.
    """


def main() -> None:
    # Libraries make many lasting objects as they load. Searching those for garbage, on the way up and
    # again at exit, would take a quarter of a short run.
    gc.set_threshold(1_000_000)
    try:
        app(prog_name="trialwise")
    finally:
        gc.freeze()
