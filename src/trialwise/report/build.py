"""Write a results folder's report, and its figures as files if they are wanted."""

import warnings
from pathlib import Path

from trialwise.errors import InputError, TrialwiseWarning, listing
from trialwise.report.page import render
from trialwise.report.pictures import FORMATS, house_style
from trialwise.report.study_page import study_page
from trialwise.report.table_page import table_page
from trialwise.store.folder import REPORT, claim, write_together
from trialwise.store.results import StudyResults, TableResults


def write_report(results: StudyResults | TableResults, figures: str | None = None) -> Path:
    """Write `report.html` beside the results, and return its path.

    Parameters
    ----------
    results
        From `analyze_study` or `load_results`.
    figures : {"svg", "pdf", "png"}, optional
        Also save each figure, in the folder `figures`.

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
        page = study_page(results) if isinstance(results, StudyResults) else table_page(results)
        files = {f"figures/{p.name}.{figures}": p.saved(figures) for p in page.pictures} if figures else {}
        files[REPORT] = render(page, results.run["package_version"]).encode()
    claim(results.folder, results.run["command"], files)
    write_together(results.folder, files)
    return results.folder / REPORT
