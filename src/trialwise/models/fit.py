"""A fitted model, which answers for itself. Each model's own kind of fit overrides what differs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import (
    Bools,
    Floats,
    Ints,
    as_array,
    as_codes,
    as_floats,
    check_aligned,
    check_lengths,
    check_whole,
)
from trialwise.errors import InputError, counted, listing
from trialwise.metrics.dependence import Dependence
from trialwise.models.columns import separating_columns
from trialwise.models.predictor import FixedWeights, Predictor, predict_logits
from trialwise.models.problem import Problem, as_design, session_starts

if TYPE_CHECKING:
    import pandas as pd

Tables = dict[str, dict[str, Any]]  # Each table's columns.
Response = Callable[[Floats], Floats]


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

    @property
    def names(self) -> tuple[str, ...]:
        """The columns of X."""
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
        """Anything that should temper trust in the fit."""
        notes = [] if self.converged else [f"The {self.model} fit did not converge."]
        for k, others in self.problem.left_out.items():
            why = f"is a sum of multiples of {listing(self.names[j] for j in others)}"
            constant = others == [self.problem.columns.intercept]
            notes.append(f"{self.names[k]!r} {'never varies' if constant else why}, so it has no weight.")
        return (*notes, *self._own_notes())

    def to_frame(self) -> "pd.DataFrame":
        """A row a weight. Dynamic weights and their SDs are averaged over time. A redundant one is NaN."""
        import pandas as pd

        frame = pd.DataFrame(self.parameters())
        return frame.set_index([key for key in ("state", "column") if key in frame])

    def parameters(self) -> dict[str, Any]:
        """The columns of `to_frame`."""
        columns = {"weight": self.mean_weights, "sd": np.atleast_2d(self.weight_sd).mean(axis=0)}
        return {"column": self.names, **{name: self._known(values) for name, values in columns.items()}}

    def tables(self, dependence: Dependence | None = None) -> Tables:
        """The tables to save, by name. Errors allow for the rows' `dependence`, unless the model does."""
        return {"weights": self.parameters()}

    def measures(self) -> dict[str, float]:
        """What can be averaged over animals, by name."""
        return self._by_column(f"{self.model}_weight", self.mean_weights)

    def trial_values(self) -> dict[str, Floats]:
        """Whatever changes from row to row, by name."""
        return {}

    def logits(self, rows: Ints) -> Floats:
        """Predict some of the fit's own rows, masked or not."""
        return predict_logits(self.weights, self.problem.X.take(rows, axis=0))

    def session_logits(self, sessions: list[slice], y: Floats) -> list[Floats]:
        """Predict whole sessions that were masked, each row from the outcomes before it in its session."""
        return [self.logits(np.arange(session.start, session.stop)) for session in sessions]

    def forecast_logits(self, future: Problem) -> Floats:
        """Predict the rows that follow those fitted, each from the outcomes before it."""
        return self.predictor().logits(future.X, future.y, future.new_session)

    def predictor(self) -> Predictor:
        """What is saved, to predict new rows with."""
        return FixedWeights(self.weights)

    def simulate(self, X: ArrayLike, seed: int = 0, sessions: ArrayLike | None = None) -> Floats:
        """Draw an outcome, 1 or 0, for each row of X; NaN where X is blank.

        A switching model draws new states. Without `sessions`, an X as long as the fitted one keeps the
        fitted sessions.
        """
        design = as_design(X)
        check_whole(0, seed=seed)
        check_lengths(X=design, sessions=sessions)
        if design.shape[1] != len(self.names):
            raise InputError(
                f"The fit has {len(self.names)} weights, but X has {counted(design.shape[1], 'column')}."
            )
        new_session = self.problem.new_session if len(design) == len(self.problem.y) else None
        if sessions is not None:
            new_session = session_starts(as_codes(sessions, "sessions"))
        rng = np.random.default_rng(seed)
        p = self.response(len(design), new_session, rng)(design)
        return np.where(np.isnan(p), np.nan, rng.random(len(p)) < p)

    def response(self, n_rows: int, new_session: Bools | None, rng: np.random.Generator) -> Response:
        """Draw whatever is hidden on so many rows, and give the function from their X to probabilities."""
        return lambda X: sigmoid(self.predictor().logits(X, np.full(n_rows, np.nan), new_session))

    def _own_notes(self) -> list[str]:
        y = self.problem.outcomes
        if y.min() == y.max():
            return ["Only one outcome occurs, so the prior sets the size of the weights."]
        return [
            f"{self.names[k]!r} separates the outcomes, so the prior sets the size of its weight."
            for k in np.flatnonzero(separating_columns(self.problem.columns, y))
        ]

    def _known(self, values: Floats) -> Floats:
        """Of a column that is zero or redundant nothing is known, which is not a weight of 0."""
        return np.where(self.problem.columns.absent, np.nan, values)

    def _by_column(self, prefix: str, values: Floats) -> dict[str, Any]:
        known = self._known(values)
        columns = known.tolist() if known.ndim == 1 else known.T
        return {f"{prefix}_{name}": column for name, column in zip(self.names, columns, strict=True)}

    def __repr__(self) -> str:
        score = f"log evidence {self.log_evidence:.2f}"
        if math.isnan(self.log_evidence):
            score = f"log-likelihood {self.log_likelihood:.2f}"
        import pandas as pd

        tables = (
            pd.DataFrame(table).to_string(index=False, float_format="{:.4g}".format)
            for table in self.tables().values()
        )
        return "\n".join([f"{self.model.capitalize()} fit, {score}", "\n\n".join(tables), *self.notes])


def sigmoid(logits: Floats) -> Floats:
    odds = np.exp(-np.abs(logits))
    return np.where(logits >= 0, 1.0, odds) / (1 + odds)


def predict_prob(weights: ArrayLike, X: ArrayLike) -> Floats:
    """The probability of a positive outcome on each row.

    Parameters
    ----------
    weights : array, (K,) or (T, K)
        One set of weights, or one for each row.
    X : array, (T, K)

    Examples
    --------
    >>> import trialwise as tw
    >>> tw.predict_prob([0.0, 2.0], [[1, 0], [1, 1]]).round(3)
    array([0.5  , 0.881])
    """
    if hasattr(weights, "columns"):
        check_aligned(weights=weights, X=X)
    elif hasattr(weights, "iloc") and hasattr(X, "columns"):
        check_aligned(weights=weights, **{"X.iloc[0]": X.dtypes})  # type: ignore[union-attr]
    design, w = as_design(X), as_floats(as_array(weights, "weights"), "weights")
    if w.shape not in (design.shape, design.shape[1:]):
        raise InputError(
            f"For X of shape {design.shape}, weights must have shape {design.shape[1:]} or {design.shape}, "
            f"not {w.shape}. The order is predict_prob(weights, X)."
        )
    return sigmoid(predict_logits(w, design))
