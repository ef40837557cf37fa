"""A fitted dynamic model: its paths, their bands, and its drift."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialwise.arrays import Bools, Floats, Ints
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measure, Measurement
from trialwise.metrics.dependence import Dependence
from trialwise.models.dynamic.bands import averaged_variance
from trialwise.models.dynamic.posterior import PathPosterior
from trialwise.models.fit import Fit
from trialwise.models.predictor import FixedWeights, predict_logits
from trialwise.models.updating import UpdatedWeights

_AT_CEILING = 0.999


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DynamicFit(Fit):
    """What `DynamicModel` finds. SDs are worked out when they are first asked for."""

    posterior: PathPosterior
    last: UpdatedWeights  # The weights on the last row.
    learnt: Bools  # (2, K): which drifts were learnt, within sessions and between them.
    ceiling: Floats  # The most that each could be.

    @property
    def sigma(self) -> Floats:
        """Each weight's drift SD per row."""
        return np.sqrt(self.posterior.drift[0]) / self.posterior.columns.scale

    @property
    def session_sigma(self) -> Floats | None:
        """Each weight's drift SD into a new session, where the model was given sessions."""
        if self.problem.new_session is None:
            return None
        return np.sqrt(self.posterior.drift[1]) / self.posterior.columns.scale

    @property
    def sigma_at_bound(self) -> Bools:
        """Marks the weights whose learnt drift stopped at the top of its range."""
        within, between = self.learnt & (self.posterior.drift >= _AT_CEILING * self.ceiling)
        return within | between

    @property
    def covariance(self) -> Floats:
        """The (K, K) covariance of the weights on the last row, at the fitted drift."""
        return self.last.basis @ self.last.covariance @ self.last.basis.T

    @cached_property
    def weight_sd(self) -> Floats:
        """The (T, K) posterior SDs, which carry the uncertainty of any drift that was learnt."""
        return self._sd(self.learnt)

    @cached_property
    def weight_sd_given_sigma(self) -> Floats:
        """The SDs if the learnt drift were known, as PsyTrack gives them. They are too narrow for bands."""
        return self._sd(np.zeros_like(self.learnt))

    def estimates(self, dependence: Dependence | None = None) -> list[Measurement]:
        estimates = super().estimates() + self._for_each_column(q.DRIFT, self.sigma)
        if self.session_sigma is not None:
            estimates += self._for_each_column(q.SESSION_DRIFT, self.session_sigma)
        return estimates

    def series(self) -> dict[Measure, Floats]:
        series = {}
        for quantity, paths in ((q.WEIGHT, self.weights), (q.WEIGHT_SD, self.weight_sd)):
            for name, path in zip(self.names, self._known(paths).T, strict=True):
                series[Measure(quantity, self.model, term=name)] = path
        return series

    def predictor(self) -> UpdatedWeights:
        return self.last

    def predictor_at(self, first_row: int) -> UpdatedWeights:
        """A masked session starts from where the sessions on either side put the weights."""
        mean, covariance = self._at_session_starts[first_row]
        drift = self.last.drift.copy()
        drift[1] = 0  # The step into the session is in that covariance already.
        return UpdatedWeights(self.last.basis, mean, covariance, drift)

    def simulator(self, n_rows: int, new_session: Bools | None, rng: np.random.Generator) -> FixedWeights:
        """As many rows as were fitted follow the fitted path. Any others take a new walk from its end."""
        if n_rows == len(self.weights):
            return FixedWeights(self.weights)
        steps = rng.normal(0, np.sqrt(self.last.step_variances(n_rows, new_session)))
        return FixedWeights(self.posterior.columns.weights_on_x(self.last.mean + steps.cumsum(axis=0)))

    def logits(self, rows: Ints) -> Floats:
        return predict_logits(self.weights.take(rows, axis=0), self.problem.X.take(rows, axis=0))

    @cached_property
    def _at_session_starts(self) -> dict[int, tuple[Floats, Floats]]:
        """The scaled weights and their covariance on each masked row that starts a session, in one pass."""
        rows = np.flatnonzero(self.problem.starts_from_first_row() & np.isnan(self.problem.y))
        means, covariances = self.posterior.on_rows(rows)
        return dict(zip(rows.tolist(), zip(means, covariances, strict=True), strict=True))

    def _sd(self, uncertain: Bools) -> Floats:
        columns = self.posterior.columns
        intercept = np.ascontiguousarray(columns.basis[columns.intercept])
        variance = averaged_variance(*self.posterior.on_every_row(), intercept, uncertain, self.ceiling)
        sd = np.sqrt(variance[:, :-1]) / columns.scale
        if columns.offset.any():
            sd[:, columns.intercept] = np.sqrt(variance[:, -1])
        return sd

    def _own_notes(self) -> list[str]:
        notes = super()._own_notes()
        for column in np.flatnonzero(self.sigma_at_bound):
            notes.append(f"The drift of {self.names[column]!r} reached its upper bound.")
        return notes
