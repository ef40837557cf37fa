"""Write a result's report, and its figures as files if they are wanted."""

import os
import warnings
from pathlib import Path

from trialwise.errors import InputError, TrialwiseWarning, listing
from trialwise.report.contents import page_of
from trialwise.report.figure_files import FOLDER, figure_files
from trialwise.report.page import render
from trialwise.report.pictures import FORMATS, house_style
from trialwise.results.result import Result
from trialwise.store.folder import REPORT, add_files, opened
from trialwise.store.migrations import REPORT_ONLY
from trialwise.store.saved import SavedRun
from trialwise.views.base import WholeResult


def write_report(
    results: WholeResult, figures: str | None = None, *, out: str | os.PathLike[str] | None = None
) -> Path:
    """Write `report.html`, and return its path.

    Parameters
    ----------
    results
        From `fit_table`, `score_table`, `analyze`, `analyze_study` or `load_results`.
    figures : {"svg", "pdf", "png"}, optional
        Also save every figure in the folder `figures`, each animal's and session's under its name. Those
        saved before are replaced.
    out
        A folder for the report alone. By default it goes beside the results, which must then be saved.

    Examples
    --------
    >>> import tempfile, trialwise as tw
    >>> scores = tw.score_table({"won": [0, 0, 1, 1], "p": [0.1, 0.4, 0.35, 0.8]}, "won", "p")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(scores, out=folder).name
    'report.html'
    """
    if figures is not None and figures not in FORMATS:
        raise InputError(f"figures must be one of {listing(FORMATS)}, not {figures!r}.")
    if not isinstance(results, WholeResult):
        raise InputError(
            "A report is made from the result of fit_table, score_table, analyze or load_results, not from a "
            f"{type(results).__name__}."
        )
    if out is not None and not isinstance(out, str | os.PathLike):
        raise InputError(f"out= must be the path of a folder, not a {type(out).__name__}.")

    saved = results.saved
    if saved is not None and (out is None or os.path.realpath(out) == os.path.realpath(saved.folder)):
        return _beside_results(results.core, saved, figures)
    if out is None:
        raise InputError("These results are in no folder. Name one for their report with out=.")
    return _in_own_folder(results.core, Path(out).absolute(), figures)


def add_report(result: Result, folder: Path, figures: str | None = None) -> None:
    """Add the report to the folder that holds its results."""
    add_files(folder, _report_files(result, figures), replacing=FOLDER if figures else None)


def _beside_results(result: Result, saved: SavedRun, figures: str | None) -> Path:
    with opened(saved.folder):
        if not saved.is_current():
            raise InputError(
                f"{saved.folder} holds a later run's results now. Load those, or name a folder with out=."
            )
        add_report(result, saved.folder, figures)
    return saved.folder / REPORT


def _in_own_folder(result: Result, path: Path, figures: str | None) -> Path:
    """Like any results folder, it keeps a record of its files, so that it never replaces anyone else's."""
    with opened(path, REPORT_ONLY, [REPORT]) as folder:
        folder.stage(_report_files(result, figures))
        folder.finish({"settings": {}})
    return path / REPORT


def _report_files(result: Result, figures: str | None) -> dict[str, bytes]:
    with house_style(), warnings.catch_warnings():
        warnings.simplefilter("ignore", TrialwiseWarning)  # The analysis has given these already.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        page = page_of(result)
        files = figure_files(result, page, figures) if figures else {}
        files[REPORT] = render(page, result.about.version, result.about.simulated).encode()
    return files
