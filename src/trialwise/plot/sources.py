"""Find what a plot needs in whatever it is given: one unit's record, or the rows of many."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis.measures import SPLIT_TITLES
from trialwise.analysis.population import Cohort, Population, population
from trialwise.analysis.record import UnitRecord
from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError, counted, listing, no_such_column
from trialwise.models.fit import Fit, sigmoid

Results = Any  # What `fit_table`, `analyze` or `load_results` returns, or one unit of it.


class BareFit:
    """A lone `Fit`, with those parts of a `UnitRecord` that it can answer for."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.name, self.models, self.outcomes = fit, "", [fit.model], fit.problem.y
        self.row: dict[str, Any] = {}
        starts = fit.problem.new_session
        self.sessions = None if starts is None else np.cumsum(starts) + 1

    @cached_property
    def tables(self) -> dict[str, Any]:
        return {self.fit.model: self.fit.tables()}

    @cached_property
    def trials(self) -> pd.DataFrame:
        return pd.DataFrame(self.fit.trial_values(), index=range(len(self.outcomes)))

    @cached_property
    def design(self) -> pd.DataFrame:
        return pd.DataFrame(dict(zip(self.fit.names, self.fit.problem.X.T, strict=True)))

    def held_out(self, model: str) -> Floats:
        """It has no held-out predictions, so these are its fitted ones."""
        fitted, rows = np.full(len(self.outcomes), np.nan), self.fit.problem.scored
        fitted[rows] = sigmoid(self.fit.logits(rows))
        return fitted


Unit = UnitRecord | BareFit


def is_results(result: object) -> bool:
    return isinstance(result, UnitRecord) or callable(getattr(type(result), "unit", None))


def is_several(result: Results, unit: object) -> bool:
    """Whether the figure is to be one across animals."""
    if unit is not None:
        return False
    if isinstance(result, pd.DataFrame | Population | Cohort):
        return True
    return is_results(result) and len(getattr(result, "unit_names", ())) > 1


def one_unit(result: Results, unit: object, plot: str) -> Unit:
    if isinstance(result, Fit):
        refuse_unit(unit)
        return BareFit(result)
    if not is_results(result):
        raise wrong_kind(plot, result, "model.fit, fit_table, analyze or load_results")
    if isinstance(result, UnitRecord):
        if unit is not None and str(unit) != result.name:
            raise InputError(f"This is the record of {result.name!r}, not of {unit!r}.")
        return result
    if is_several(result, unit):
        names = result.unit_names
        raise InputError(f"{plot} draws one of these at a time. Choose with unit=: {listing(names)}.")
    if not getattr(result, "unit_names", True):
        raise InputError(
            f"{plot} needs a fitted model's trials, and these results have none: they are from score, from a "
            "release before 0.2.0, or of no analysed session."
        )
    return result.unit(None if unit is None else str(unit))


def every_unit(result: Results, unit: object, plot: str) -> Iterator[Unit]:
    """One at a time, since a study's trials together can fill the memory."""
    if is_results(result) and is_several(result, unit):
        return map(result.unit, result.unit_names)
    return iter([one_unit(result, unit, plot)])


def animal_codes(result: Results, unit: object) -> Ints:
    """Number the animal of each of `every_unit`. Unless all are known, each unit counts as one."""
    if not is_several(result, unit):
        return np.zeros(1, np.int64)
    name, animal = ("session", "mouse") if "design" in result.summary else ("unit", "group")
    codes = pd.factorize(result.summary.set_index(name)[animal].loc[result.unit_names])[0]
    return np.arange(len(codes)) if (codes < 0).any() else codes


def refuse_unit(unit: object) -> None:
    if unit is not None:
        raise InputError(
            "unit= chooses among the animals or sessions of results, and this is not such a result."
        )


def wrong_kind(plot: str, result: object, makers: str = "fit_table, analyze or load_results") -> InputError:
    return InputError(f"{plot} takes the result of {makers}, not a {type(result).__name__}.")


def summary_of(result: Results, plot: str) -> pd.DataFrame:
    """A row a unit."""
    if isinstance(result, pd.DataFrame):
        return result
    if isinstance(result, Cohort):
        return result.units
    if isinstance(result, Population):
        return pd.concat([c.units for c in result.cohorts if c.by is None] or [pd.DataFrame()])
    if not is_results(result):
        raise InputError(
            f"{plot} takes results or their summary, a DataFrame, not a {type(result).__name__}."
        )
    if len(getattr(result, "unit_names", ())) > 1:
        return result.summary
    return pd.DataFrame([one_unit(result, None, plot).row])


def analysed(result: Results, plot: str, columns: Collection[str] = ()) -> pd.DataFrame:
    """The rows of the units that were analysed, which must be of one design and have these columns."""
    summary = summary_of(result, plot)
    rows = summary[summary["status"] == "ok"] if "status" in summary else summary
    if rows.empty:
        raise InputError("No session was analysed, so there is nothing to plot.")
    if absent := [name for name in columns if name not in rows]:
        raise InputError(no_such_column(absent[0], rows.columns))
    if "design" in rows and rows["design"].nunique() > 1:
        raise InputError(
            "The two designs cannot be mixed. Pick one, as in summary[summary.design == 'paper']."
        )
    return rows


def cohort_of(result: Results, plot: str) -> Cohort:
    """All the units together."""
    if isinstance(result, Cohort):
        return result
    rows = analysed(result, plot)
    found = result if isinstance(result, Population) else getattr(result, "population", None)
    return (found if isinstance(found, Population) else population(rows)).cohorts[0]


def members(cohort: Cohort) -> tuple[pd.DataFrame, str]:
    """What a cohort's means are over, a row each, and how to count them."""
    if cohort.animals is None:
        return cohort.units, counted(len(cohort.units), "session")
    return cohort.animals, counted(len(cohort.animals), "animal")


def models_with(unit: Unit, table: str) -> list[str]:
    return [model for model, tables in unit.tables.items() if table in tables]


def chosen(value: object, options: Collection[str], keyword: str) -> str:
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{keyword}= must be one of {listing(options, most=20)}, not {value!r}.")
    return value


def is_licking(unit: Unit) -> bool:
    return "design" in unit.row


def why_absent(own: Unit) -> str:
    only_zeros = not own.fit.problem.left_out if isinstance(own, BareFit) else is_licking(own)
    return "never occurs" if only_zeros else "constant or redundant"


def step_name(unit: Unit) -> str:
    return "Image" if is_licking(unit) else "Trial"


def split_title(rows: pd.DataFrame | dict[str, Any], suffix: str = "") -> str:
    """What the scores whose names end so were held out on."""
    used = [suffix[1:]] if suffix else pd.unique(np.atleast_1d(rows.get("cv", "blocks")))
    return " or ".join(SPLIT_TITLES.get(name, "held-out rows") for name in used)


def numbers(values: Any) -> Floats:
    """Saved results hold None where there is no number."""
    return np.array(values, dtype=np.float64)
