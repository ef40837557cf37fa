"""Write a results folder's report, and its figures as files if they are wanted."""

import warnings
from pathlib import Path

from trialwise.errors import InputError, TrialwiseWarning, listing
from trialwise.report.contents import page_of
from trialwise.report.figure_files import FOLDER, figure_files
from trialwise.report.page import render
from trialwise.report.pictures import FORMATS, house_style
from trialwise.store.folder import REPORT, add_files
from trialwise.store.results import StudyResults, TableResults


def write_report(results: StudyResults | TableResults, figures: str | None = None) -> Path:
    """Write `report.html` beside the results, and return its path.

    Parameters
    ----------
    results
        From `analyze_study` or `load_results`.
    figures : {"svg", "pdf", "png"}, optional
        Also save every figure in the folder `figures`, each animal's and session's under its name. Those
        saved before are replaced.

    Examples
    --------
    >>> import tempfile, trialwise as tw
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     study = tw.write_study(f"{folder}/study", n_mice=1, n_sessions=1, seed=0)
    ...     write_report(tw.analyze_study(study, f"{folder}/out", report=False)).name
    'report.html'
    """
    if figures is not None and figures not in FORMATS:
        raise InputError(f"figures must be one of {listing(FORMATS)}, not {figures!r}.")
    if not isinstance(results, StudyResults | TableResults):
        raise InputError(f"A report is made from load_results(DIR), not from a {type(results).__name__}.")
    with house_style(), warnings.catch_warnings():
        warnings.simplefilter("ignore", TrialwiseWarning)  # The analysis has given these already.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        page = page_of(results)
        files = figure_files(results, page, figures) if figures else {}
        files[REPORT] = render(page, results.run["package_version"], results.run["simulated"]).encode()
    add_files(results.folder, files, replacing=FOLDER if figures else None)
    return results.folder / REPORT
