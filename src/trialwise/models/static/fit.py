"""A fitted static model: its weights, and their errors."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats
from trialwise.errors import listing
from trialwise.estimates.measures import Measurement
from trialwise.estimates.parameter_tables import WEIGHTS
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.intervals import check_order_option
from trialwise.models.columns import Columns, separating_columns
from trialwise.models.fit import Fit
from trialwise.models.predictor import sigmoid
from trialwise.models.solvers.regression import Regression
from trialwise.models.solvers.sandwich import RobustLimits, robust_limits
from trialwise.models.updating import UpdatedWeights

if TYPE_CHECKING:
    import pandas as pd

# The prior sets a weight if one e times as wide would move it by both of these,
_TELLING_MOVE = 0.5  # In logits, over its column's scale.
_TELLING_SHARE = 0.02  # Of the weight itself.
# or if it supplies this share of the weight's precision.
_PRIOR_SHARE = 0.25
_WIDE_DESIGN = 16  # Weights, beyond which BLAS beats a plain sum.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StaticFit(Fit):
    """What `StaticModel` finds. `weight_sd` takes rows as independent; `intervals` need not."""

    columns: Columns
    regression: Regression
    session_sigma: ClassVar[None] = None

    @property
    def sigma(self) -> Floats:
        """Zeros, as nothing drifts."""
        return np.zeros(len(self.weights))

    @property
    def sigma_at_bound(self) -> Bools:
        return self.sigma > 0

    @cached_property
    def covariance(self) -> Floats:
        """The (K, K) covariance of the weights."""
        return self._root @ self._root.T

    @cached_property
    def weight_sd(self) -> Floats:
        """The weights' posterior SDs."""
        return np.sqrt(self.covariance.diagonal())

    @cached_property
    def prior_set(self) -> Bools:
        """Marks the weights that the prior mostly sets, as where columns separate the outcomes."""
        weights = self.regression.weights
        prior_share = self._scaled_covariance / self.regression.prior_sd**2
        moves = 2 * prior_share @ weights
        would_move = np.abs(moves) > np.maximum(_TELLING_MOVE, _TELLING_SHARE * np.abs(weights))
        set_by_prior = would_move | (prior_share.diagonal() > _PRIOR_SHARE)
        if self.columns.offset.any():
            intercept = self.columns.intercept
            intercept_move = moves[intercept] - self.columns.offset @ (moves * set_by_prior)
            set_by_prior[intercept] = abs(intercept_move) > _TELLING_MOVE
        return set_by_prior & ~self.problem.columns.absent

    def intervals(self, *, ordered: bool | None = None, groups: ArrayLike | None = None) -> "pd.DataFrame":
        """Return each weight's error, 95% limits and p-value, allowing for rows that are not independent.

        `ordered` and `groups` are as for `auc_interval`. A weight that the prior mostly sets has no limits.
        """
        import pandas as pd

        check_order_option(ordered)
        return pd.DataFrame(self.tables(Dependence(ordered, groups))[WEIGHTS.name]).set_index("column")

    def estimates(self, dependence: Dependence | None = None) -> list[Measurement]:
        weights = super().estimates()
        if dependence is None:
            return weights
        limits = self._robust_limits(dependence)
        for column, set_by_prior in enumerate(self.prior_set.tolist()):
            weight = limits.applied_to(weights[column], column)._replace(set_by_prior=set_by_prior)
            if set_by_prior:
                weight = weight._replace(low=math.nan, high=math.nan, p=math.nan)
            weights[column] = weight
        return weights

    def forecaster(self) -> UpdatedWeights:
        """The weights learn from each outcome, as their rivals' do, but never drift."""
        no_drift = np.zeros((2, len(self.weights)))
        return UpdatedWeights(self.columns.basis, self.regression.weights, self._scaled_covariance, no_drift)

    def _robust_limits(self, dependence: Dependence) -> RobustLimits:
        values = self.columns.values
        probabilities = sigmoid(np.einsum("k,kt->t", self.regression.weights, values))
        slopes = np.einsum("jk,kt->jt", self._whiten, values, optimize=len(self.weights) > _WIDE_DESIGN)
        return robust_limits(self.weights, self._root, slopes, probabilities, self.problem, dependence)

    @cached_property
    def _whiten(self) -> Floats:
        """The matrix that makes the posterior of the scaled weights standard normal."""
        return np.asarray(np.linalg.inv(self.regression.cholesky), np.float64)

    @property
    def _scaled_covariance(self) -> Floats:
        return self._whiten.T @ self._whiten

    @cached_property
    def _root(self) -> Floats:
        """A square root of the covariance."""
        return self.columns.basis @ self._whiten.T

    def _own_notes(self) -> list[str]:
        notes = super()._own_notes()
        y = self.problem.outcomes
        unexplained = self.prior_set & ~separating_columns(self.problem.columns, y)
        if y.min() < y.max() and unexplained.any():
            names = listing(self.names[column] for column in np.flatnonzero(unexplained))
            notes.append(f"The prior, more than the outcomes, sets the weight of {names}.")
        return notes
