"""Every figure as a file: those of the page, and each unit's and animal's under its name."""

from collections.abc import Iterator

from trialwise.labels import numbered_names
from trialwise.report import figures
from trialwise.report.page import Page
from trialwise.report.pictures import Picture
from trialwise.report.roster import Roster
from trialwise.store.results import Results
from trialwise.store.units import safe_name

FOLDER = "figures/"


def figure_files(results: Results, page: Page, form: str) -> dict[str, bytes]:
    taken: set[str] = set()

    def free(folder: str, name: str) -> str:
        """Names that differ only in letter case, or in what no file's name may hold, are numbered."""
        stems = numbered_names(f"{FOLDER}{folder}{safe_name(name)}")
        stem = next(stem for stem in stems if stem.casefold() not in taken)
        taken.add(stem.casefold())
        return stem

    files = {f"{free('', p.name)}.{form}": p.saved(form) for p in page.pictures}
    stems: dict[tuple[str, str], str] = {}
    for kind, name, pictures in _own_pictures(results) if page.views else ():
        if (kind, name) not in stems:
            stems[kind, name] = free(f"{kind}s/", name)
        files |= {f"{stems[kind, name]}-{p.name}.{form}": p.saved(form) for p in pictures}
    return files


def _own_pictures(results: Results) -> Iterator[tuple[str, str, list[Picture]]]:
    roster = Roster(results)
    for name in (row[roster.key] for row in roster.analysed):
        record = results.unit(name)
        yield roster.kind, name, figures.pictures(figures.FIGURES, record, figures.unit_traits(record))
    for name, cohort, units in roster.animals():
        has, prefix = figures.traits("animal", units.columns), f"{cohort.design}_" * (len(roster.designs) > 1)
        yield "animal", name, figures.pictures(figures.FIGURES, units, has, prefix)
