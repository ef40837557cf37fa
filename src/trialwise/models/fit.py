"""A fitted model, which answers for itself. Each model's own kind of fit overrides what differs."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, Ints, as_codes, check_lengths, check_whole
from trialwise.errors import InputError, counted, listing
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measure, Measurement
from trialwise.estimates.names import column_name
from trialwise.estimates.parameter_tables import WEIGHTS, Tables, parameter_tables, table_of
from trialwise.estimates.quantity import Quantity
from trialwise.metrics.dependence import Dependence
from trialwise.models.columns import separating_columns
from trialwise.models.predictor import FixedWeights, Predictor
from trialwise.models.problem import Problem, as_design, session_starts
from trialwise.models.simulation import draw_outcomes

if TYPE_CHECKING:
    import pandas as pd


def no_predictor(model: str) -> InputError:
    return InputError(
        f"The {model} model predicts only its own rows. For others, its fit needs a predictor()."
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """A model fitted to some rows. Weights are in the units of X.

    Attributes
    ----------
    model : str
        The model's name, such as "static" or "dynamic".
    weights : ndarray
        The most probable weights given every scored row: (K,); (T, K) if dynamic; (S, K) with S states.
    log_likelihood : float
        Of the outcomes that were fitted.
    log_evidence : float
        Laplace's approximation to the log probability of the outcomes. NaN for lapses and states.
    converged : bool
        Whether the weights, and any search for other parameters, met their tolerances.
    """

    model: str
    problem: Problem
    weights: Floats
    log_likelihood: float = math.nan
    log_evidence: float = math.nan
    converged: bool = True

    def __init_subclass__(cls) -> None:
        """A new `predictor` replaces every way of predicting that was built on an inherited one."""
        if "predictor" in cls.__dict__:
            for name in ("predictor_at", "forecaster", "simulator", "logits"):
                if name not in cls.__dict__:
                    setattr(cls, name, getattr(Fit, name))

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the columns of X."""
        return self.problem.names

    @cached_property
    def weight_sd(self) -> Floats:
        """The weights' posterior SDs, in their shape."""
        return np.full(self.weights.shape, np.nan)

    @property
    def mean_weights(self) -> Floats:
        """The weights averaged over rows."""
        return np.atleast_2d(self.weights).mean(axis=0)

    @property
    def n_slopes(self) -> int:
        """How many parameters can fit noise, beyond the base rate."""
        return int(np.count_nonzero(~self.problem.columns.constant))

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Sentences on anything that should temper trust in the fit."""
        notes = [] if self.converged else [f"The {self.model} fit did not converge."]
        for column, others in self.problem.left_out.items():
            if others == [self.problem.columns.intercept]:
                reason = "never varies"
            else:
                reason = f"is a sum of multiples of {listing(self.names[other] for other in others)}"
            notes.append(f"{self.names[column]!r} {reason}, so it has no weight.")
        return (*notes, *self._own_notes())

    # What the fit found.

    def estimates(self, dependence: Dependence | None = None) -> list[Measurement]:
        """Return the fit's parameters. Errors allow for the rows' `dependence`, unless the model does."""
        mean_sd = np.atleast_2d(self.weight_sd).mean(axis=0)
        return self._for_each_column(q.WEIGHT, self.mean_weights, mean_sd)

    def series(self) -> dict[Measure, Floats]:
        """Return whatever has a value on each row."""
        return {}

    # How it predicts. A model that uses history needs only `predictor`, on which the others fall back.

    @property
    def has_predictor(self) -> bool:
        """False for a fit that defines `logits` alone. Its weights would mispredict rows not its own."""
        return type(self).predictor is not Fit.predictor or type(self).logits is Fit.logits

    def predictor(self) -> Predictor:
        """Return what predicts the trials that follow those fitted. It is saved, for `predict`."""
        if not self.has_predictor:
            raise no_predictor(self.model)
        return FixedWeights(self.weights)

    def predictor_at(self, first_row: int) -> Predictor:
        """Return the predictor for a masked session that starts on one of the fit's own rows."""
        return self.predictor()

    def forecaster(self) -> Predictor:
        """Return the predictor for a forecast, in which a model may go on learning."""
        return self.predictor()

    def simulator(self, n_rows: int, new_session: Bools | None, rng: np.random.Generator) -> Predictor:
        """Return the predictor for a simulation, in which a model may first draw what is hidden."""
        return self.predictor()

    def logits(self, rows: Ints) -> Floats:
        """Return the logits of some of the fit's own rows, masked or not."""
        problem = self.problem
        predictor = self.predictor_at(0)
        if not predictor.uses_outcomes:
            return predictor.logits(problem.X.take(rows, axis=0), problem.y[rows], None)
        return predictor.logits(problem.X, problem.y, problem.starts_from_first_row())[rows]

    def simulate(self, X: ArrayLike, seed: int = 0, sessions: ArrayLike | None = None) -> Floats:
        """Draw an outcome, 1 or 0, for each row of X; NaN where X is blank.

        A switching model draws new states. Without `sessions`, an X as long as the fitted one keeps the
        fitted sessions.
        """
        design = as_design(X)
        check_whole(0, seed=seed)
        check_lengths(X=design, sessions=sessions)
        n_rows, n_columns = design.shape
        if n_columns != len(self.names):
            raise InputError(
                f"The fit has {len(self.names)} weights, but X has {counted(n_columns, 'column')}."
            )

        new_session = None
        if sessions is not None:
            new_session = session_starts(as_codes(sessions, "sessions"))
        elif n_rows == len(self.problem.y):
            new_session = self.problem.new_session
        rng = np.random.default_rng(seed)
        predictor = self.simulator(n_rows, new_session, rng)
        return draw_outcomes(predictor, design, new_session, rng.random(len(design)))

    # The same findings, laid out for people.

    def to_frame(self) -> "pd.DataFrame":
        """Return a row a weight. Dynamic weights and SDs are means over time. A redundant weight is NaN."""
        import pandas as pd

        frame = pd.DataFrame(table_of(WEIGHTS, Estimates(self.estimates()), self.model))
        frame = frame.drop(columns=list(q.LIMITS), errors="ignore")
        return frame.set_index([key for key in ("state", "column") if key in frame])

    def tables(self, dependence: Dependence | None = None) -> Tables:
        """Return the fit's parameters as tables, by name. Each is a dict of columns."""
        tables = parameter_tables(Estimates(self.estimates(dependence)), self.model)
        return {
            name: {heading: np.asarray(cells) for heading, cells in table.items()}
            for name, table in tables.items()
        }

    def measures(self) -> dict[str, float]:
        """Return what can be averaged over animals as it stands, under its name in a summary."""
        return {
            column_name(each.measure): each.value
            for each in self.estimates()
            if each.measure.quantity.summarised and each.measure.state is None
        }

    def trial_values(self) -> dict[str, Floats]:
        """Return whatever changes from row to row, under its name in a table of trials."""
        return {column_name(measure): values for measure, values in self.series().items()}

    def __repr__(self) -> str:
        import pandas as pd

        if math.isnan(self.log_evidence):
            score = f"log-likelihood {self.log_likelihood:.2f}"
        else:
            score = f"log evidence {self.log_evidence:.2f}"
        tables = [
            pd.DataFrame(table).to_string(index=False, float_format="{:.4g}".format)
            for table in self.tables().values()
        ]
        return "\n".join([f"{self.model.capitalize()} fit, {score}", "\n\n".join(tables), *self.notes])

    def _own_notes(self) -> list[str]:
        y = self.problem.outcomes
        if y.min() == y.max():
            return ["Only one outcome occurs, so the prior sets the size of the weights."]
        return [
            f"{self.names[column]!r} separates the outcomes, so the prior sets the size of its weight."
            for column in np.flatnonzero(separating_columns(self.problem.columns, y))
        ]

    def _for_each_column(
        self, quantity: Quantity, values: Floats, sds: Floats | None = None, state: int | None = None
    ) -> list[Measurement]:
        """Return an estimate for each column of X."""
        known_values = self._known(values).tolist()
        known_sds = [math.nan] * len(values) if sds is None else self._known(sds).tolist()
        return [
            Measurement(Measure(quantity, self.model, term=name, state=state), value, sd=sd)
            for name, value, sd in zip(self.names, known_values, known_sds, strict=True)
        ]

    def _known(self, values: Floats) -> Floats:
        """Blank the values of columns that are zero or redundant: to know nothing is not a weight of 0."""
        return np.where(self.problem.columns.absent, np.nan, values)
