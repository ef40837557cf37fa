"""Every figure as a file: those of the page, and each unit's and animal's under its name."""

from collections.abc import Iterator
from typing import NamedTuple

from trialwise.analysis.population import narrowed
from trialwise.labels import numbered_names
from trialwise.plot.sources import OneUnit
from trialwise.report import figures
from trialwise.report.page import Page
from trialwise.report.pictures import Picture
from trialwise.report.roster import units_by_animal
from trialwise.report.unit_views import ANIMAL
from trialwise.results.result import Result
from trialwise.store.units import safe_name

FOLDER = "figures/"


class _OwnPictures(NamedTuple):
    kind: str
    name: str
    pictures: list[Picture]


def figure_files(result: Result, page: Page, form: str) -> dict[str, bytes]:
    """Return each file's content, by its path in the results folder."""
    taken: set[str] = set()

    def free_stem(folder: str, name: str) -> str:
        """Names that differ only in letter case, or in what no file's name may hold, are numbered."""
        stems = numbered_names(f"{FOLDER}{folder}{safe_name(name)}")
        stem = next(stem for stem in stems if stem.casefold() not in taken)
        taken.add(stem.casefold())
        return stem

    files = {f"{free_stem('', picture.name)}.{form}": picture.saved(form) for picture in page.pictures}
    if page.views:
        for kind, name, pictures in _of_units_and_animals(result):
            stem = free_stem(f"{kind}s/", name)
            files |= {f"{stem}-{picture.name}.{form}": picture.saved(form) for picture in pictures}
    return files


def _of_units_and_animals(result: Result) -> Iterator[_OwnPictures]:
    for unit in result.analysed:
        shown = figures.Shown.of(OneUnit.of(result, unit))
        yield _OwnPictures(result.unit_noun, unit.name, figures.pictures(figures.FIGURES, shown))

    has_several_designs = len({unit.design for unit in result.analysed}) > 1
    for name, by_design in units_by_animal(result).items():
        pictures = []
        for design, units in by_design.items():
            shown = figures.Shown.of_animal(narrowed(result, units))
            pictures += figures.pictures(figures.FIGURES, shown, f"{design}_" if has_several_designs else "")
        yield _OwnPictures(ANIMAL, name, pictures)
