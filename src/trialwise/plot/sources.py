"""Find the one result in whatever a plot is given, and in it one unit or a cohort."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialwise.analysis.by_name import own_series, own_tables
from trialwise.analysis.population import narrowed
from trialwise.errors import InputError, counted, listing
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measure
from trialwise.estimates.reading import read_tables
from trialwise.exports.summary_reading import read_summary, task_of
from trialwise.models.fit import Fit
from trialwise.models.info import ModelInfo
from trialwise.results.population import Cohort
from trialwise.results.result import About, Result
from trialwise.results.task import Task
from trialwise.results.trials import UnitTrials
from trialwise.results.unit import TrialColumns, Unit
from trialwise.views.base import View
from trialwise.views.population import CohortView, Population
from trialwise.views.unit import UnitRecord

# What a user passes: the result of `fit_table`, `analyze` or `load_results`, one unit of it, and so on.
Results = Any

_MAKERS = "fit_table, analyze or load_results"


@dataclass(frozen=True, eq=False)
class OneUnit:
    """A unit to draw. Its trials are read once, however many figures need them."""

    result: Result
    trials: UnitTrials
    is_bare_fit: bool = False  # If so, it has no held-out predictions, and its fitted ones stand in.

    @classmethod
    def of(cls, result: Result, unit: Unit) -> "OneUnit":
        return cls(result, UnitTrials(unit))

    @property
    def unit(self) -> Unit:
        return self.trials.unit

    @property
    def estimates(self) -> Estimates:
        return self.unit.estimates

    @property
    def models(self) -> list[str]:
        return self.result.model_names

    @property
    def step_name(self) -> str:
        """What to call the axis of time."""
        return self.result.task.trial_noun.capitalize()


class Across(NamedTuple):
    """A cohort to draw."""

    result: Result
    cohort: Cohort

    @property
    def members(self) -> str:
        """What its means are over, such as "8 animals"."""
        if self.cohort.animals is None:
            return counted(len(self.cohort.units), self.result.task.unit_noun)
        return counted(len(self.cohort.animals), "animal")


def has_trials(source: object) -> bool:
    """Tell whether this is a kind of result that has its units' trials, as a summary has not."""
    return isinstance(source, View | Result | OneUnit) and not isinstance(source, Population)


def is_several(source: Results, unit: object) -> bool:
    """Tell whether the figure is to be one across animals."""
    if unit is not None:
        return False
    if isinstance(source, pd.DataFrame | Population | CohortView):
        return True
    return has_trials(source) and len(result_in(source, "This plot").analysed) > 1


def result_in(source: Results, plot: str, labels: Collection[str] = ()) -> Result:
    """Return the result that something shows. In a summary, the columns `labels` are no measures."""
    if isinstance(source, Result):
        return source
    if isinstance(source, OneUnit):
        return source.result.of_unit(source.unit)
    if isinstance(source, View | CohortView):
        return source.core
    if isinstance(source, pd.DataFrame):
        return read_summary(source, task_of(source), labels)
    raise InputError(f"{plot} takes results or their summary, a DataFrame, not a {type(source).__name__}.")


def one_unit(source: Results, unit: object, plot: str) -> OneUnit:
    if isinstance(source, OneUnit):
        return source
    if isinstance(source, Fit):
        refuse_unit(unit)
        return _bare_fit(source)
    if not has_trials(source):
        raise wrong_kind(plot, source, f"model.fit, {_MAKERS}")
    if isinstance(source, UnitRecord) and unit is not None and str(unit) != source.name:
        raise InputError(f"This is the record of {source.name!r}, not of {unit!r}.")

    result = result_in(source, plot)
    if not result.analysed:
        raise InputError(
            f"{plot} needs a fitted model's trials, and these results have none: they are from score, or of "
            "no analysed session."
        )
    if is_several(source, unit):
        names = listing(each.name for each in result.analysed)
        raise InputError(f"{plot} draws one of these at a time. Choose with unit=: {names}.")
    return OneUnit.of(result, result.unit_named(unit))


def every_unit(source: Results, unit: object, plot: str) -> Iterator[OneUnit]:
    """Yield one unit at a time, since a study's trials together can fill the memory."""
    if has_trials(source) and is_several(source, unit):
        result = result_in(source, plot)
        return (OneUnit.of(result, each) for each in result.analysed)
    return iter([one_unit(source, unit, plot)])


def animal_codes(source: Results, unit: object) -> list[int]:
    """Number the animal of each of `every_unit`. Unless all are known, each unit counts as one."""
    if not is_several(source, unit):
        return [0]
    animals = [each.animal for each in result_in(source, "This plot").analysed]
    if None in animals:
        return list(range(len(animals)))
    return list(pd.factorize(np.array(animals, object))[0].tolist())


def of_one_design(source: Results, plot: str) -> Result:
    """Return a result that has analysed units, all of one design."""
    result = result_in(source, plot)
    if not result.analysed:
        raise InputError("No session was analysed, so there is nothing to plot.")
    if len({unit.design for unit in result.analysed}) > 1:
        raise InputError(
            "The two designs cannot be mixed. Pick one, as in summary[summary.design == 'paper']."
        )
    return result


def across(source: Results, plot: str) -> Across:
    """Return all the units together."""
    result = of_one_design(source, plot)
    if result.claims is None:
        result = narrowed(result, result.analysed)
    assert result.claims is not None
    return Across(result, result.claims.cohorts[0])


def refuse_unit(unit: object) -> None:
    if unit is not None:
        raise InputError(
            "unit= chooses among the animals or sessions of results, and this is not such a result."
        )


def wrong_kind(plot: str, source: object, makers: str = _MAKERS) -> InputError:
    return InputError(f"{plot} takes the result of {makers}, not a {type(source).__name__}.")


def chosen(value: object, options: Collection[str], keyword: str) -> str:
    """Return a keyword's value, which must be one of the options."""
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{keyword}= must be one of {listing(options, most=20)}, not {value!r}.")
    return value


def _bare_fit(fit: Fit) -> OneUnit:
    """Return a lone `Fit` as a result of one unit."""
    problem = fit.problem
    fitted = np.full(len(problem.y), np.nan)
    fitted[problem.scored] = fit.logits(problem.scored)
    trials = {Measure(q.OUTCOME): problem.y, Measure(q.HELD_OUT_LOGIT, fit.model): fitted}
    trials |= {
        Measure(q.PREDICTOR, term=name): column for name, column in zip(fit.names, problem.X.T, strict=True)
    }
    trials |= fit.series() | own_series(fit)
    if problem.new_session is not None:
        trials[Measure(q.SESSION)] = np.cumsum(problem.new_session) + 1

    columns = TrialColumns.named(trials, headline="fitted")
    unit = Unit(
        name="",
        estimates=Estimates([*fit.estimates(), *read_tables(own_tables(fit, None), fit.model)]),
        trial_columns=columns,
        read_trials=partial(pd.DataFrame, {columns[measure]: values for measure, values in trials.items()}),
    )
    absent_weight = "constant or redundant" if problem.left_out else "never occurs"
    task = Task(name="fit", unit_noun="fit", unit_column="unit", absent_weight=absent_weight)
    result = Result(task, About(outcome="y", models=(ModelInfo(fit.model),)), (unit,))
    return OneUnit(result, UnitTrials(unit), is_bare_fit=True)
