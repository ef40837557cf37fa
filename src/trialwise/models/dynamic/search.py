"""The search for the drift that maximises the evidence.

It runs in the coordinates `u` of `drift_scale`, one for each drift that is free. The evidence's curvature
between coordinates j and k is taken as `stiffness[j] * shape[j, k] * stiffness[k]`. Theory says how the
stiffness changes with the drift, so only the shape has to be learnt.
"""

from typing import NamedTuple

import numpy as np

from trialwise.arrays import Bools, Floats
from trialwise.compiled import kernel, reads, writes
from trialwise.models.dynamic.condensed import CondensedWalk
from trialwise.models.dynamic.drift_scale import TINY, expected_stiffness, least_visible_drift
from trialwise.models.dynamic.walk import ORDINARY_STEP, SESSION_STEP, Walk
from trialwise.models.solvers.newton import Expansion, Mode

# Where climbs start.
FIRST_SIGMAS = (0.03, 0.003, 0.3)  # On scaled columns.
SCATTERED_LOG_SIGMAS = (-3, -0.3)  # Further starts are scattered between these powers of ten.
SESSION_SIGMA_RATIO = 3  # More changes overnight than between two trials.
ALIKE = 0.7  # To begin with, how far a weight's drift within sessions stands in for that between them.
FLATTER = 0.7  # Real peaks are a little flatter than theory has them.

# How they step, and when they end.
LONGEST_STEP = 2.0  # In any one coordinate.
SHORTEST_STEP = 1e-6  # A climb gives up once failures have cut its reach below this.
MAX_EVALUATIONS = 200
GAIN_TOLERANCE = 1e-5  # Stop when a further step promises less evidence than this.
SAME_PEAK = 0.5  # A start that comes this near a higher peak in every coordinate would only find it again.

# The tolerances of Newton's method. The evidence is off by about its last step squared.
ROUGHEST_MODE = 0.5  # Far from a peak.
FINEST_MODE = 0.05  # At a peak.
MODE_PER_ROOT_GAIN = 0.3  # In between, this keeps the error near a tenth of the gain that is sought.
# A climb that takes this long is circling a flat peak on the error that a rough mode leaves in the gradient.
PATIENCE = 25
EXACT_MODE = 1e-5  # For a climb that has outlasted `PATIENCE`.

# On a long table a climb begins on a condensed walk.
LONG_TABLE = 10_000  # In scored rows.
STRETCHES = 400  # The fewest that the table is cut into.
LEAST_CONDENSING = 4  # The table must have so many times the rows of the condensed walk.
SLOW_SIGMA = 0.01  # The drift at which that walk's expansion is taken.

# The quadratic model of the evidence.
_MOST_SWEEPS = 200  # Over the coordinates, to find its maximum.
_SWEEP_TOLERANCE = 1e-6  # Sweeps end when one adds no more than this share of the gain.
_LEAST_CURVATURE_KEPT = 0.2  # Powell's damping: an update keeps this share of the curvature along a step.


class Optimum(NamedTuple):
    """The best drift that the search found, and the expansion at its mode."""

    drift: Floats
    at: Expansion
    converged: bool


class _Point(NamedTuple):
    """The evidence at one drift. The arrays have an entry for each free drift."""

    u: Floats
    log_evidence: float
    gradient: Floats
    stiffness: Floats  # The root of the curvature that theory expects of each coordinate on its own.
    information: Floats  # As in `Slope`, for a change in `u`.
    mode: Mode


class _Peak(NamedTuple):
    """Where a climb ended."""

    point: _Point
    shape: Floats  # What was learnt of the curvature on the way.
    converged: bool


def best_drift(
    walk: Walk, y: Floats, start: Expansion, drift: Floats, free: Bools, ceiling: Floats, starts: int
) -> Optimum:
    """Return the (2, K) drift variances of most evidence. Each `free` one ranges from 0 to its ceiling."""
    floor = least_visible_drift(walk, start.curvature.mean(), ceiling)
    search = _Search(walk, y, drift, free, floor, ceiling)

    condensed_search = None
    if _worth_condensing(walk):
        slow_drift = np.where(free, SLOW_SIGMA**2, drift)
        start = walk.mode(slow_drift, y, start, ROUGHEST_MODE).at
        every_weight = np.arange(len(walk.values))
        condensed = CondensedWalk(walk, every_weight, start.curvature, start.target, STRETCHES)
        condensed_search = _Search(condensed, y, drift, free, floor, ceiling)

    peaks: list[_Peak] = []
    for index in range(starts):
        sigma = _first_sigma(index, drift.shape)
        u = search.u_at(sigma**2)
        shape = search.first_shape()

        # Fast drift can make a peak that stretches would hide, so such a start stays on the rows.
        starts_slow = sigma[ORDINARY_STEP].max() <= FIRST_SIGMAS[0]
        if condensed_search is not None and starts_slow:
            rough_peak = condensed_search.climb(u, start, shape, known_peaks=[])
            if rough_peak is not None:
                u = rough_peak.point.u
                shape = rough_peak.shape

        peak = search.climb(u, start, shape, known_peaks=peaks)
        if peak is not None:
            peaks.append(peak)
            start = peak.point.mode.at  # The mode is unique, so this only shortens the way to it.

    best = max(peaks, key=lambda peak: peak.point.log_evidence)
    return Optimum(search.drift_at(best.point.u), best.point.mode.at, best.converged)


def _worth_condensing(walk: Walk) -> bool:
    """Say whether a walk is long, and would be much shorter if condensed."""
    width, n_rows = walk.values.shape
    n_condensed_rows = width * (STRETCHES + walk.n_steps[SESSION_STEP])
    return n_rows >= max(LONG_TABLE, LEAST_CONDENSING * n_condensed_rows)


def _first_sigma(index: int, shape: tuple[int, ...]) -> Floats:
    """Return the (2, K) SDs of a step from which the climb with this index starts."""
    if index < len(FIRST_SIGMAS):
        sigma = np.full(shape, FIRST_SIGMAS[index])
    else:
        sigma = 10 ** np.random.default_rng(index).uniform(*SCATTERED_LOG_SIGMAS, shape)
    sigma[SESSION_STEP] *= SESSION_SIGMA_RATIO
    return sigma


class _Search:
    """The evidence of one walk as a function of `u`, and the climb up it."""

    def __init__(
        self, walk: Walk, y: Floats, drift: Floats, free: Bools, floor: Floats, ceiling: Floats
    ) -> None:
        self.walk = walk
        self.y = y
        self.given_drift = drift
        self.free = free
        self.floor = floor
        self.highest_u = np.log1p(ceiling / floor)[free]

        # The two places in `u` of each weight that has both drifts free, as a (2, such weights) array.
        places = np.cumsum(free).reshape(free.shape) - 1
        self.pairs = places[:, free.all(axis=0)]
        # A pair's step along its ridge can be very long, and shortening the whole step would stall the rest.
        self.coordinate_limit = LONGEST_STEP if self.pairs.size else np.inf

    def u_at(self, drift: Floats) -> Floats:
        """Return the coordinates of the free entries of a (2, K) drift, each held to its ceiling."""
        return np.minimum(np.log1p(drift / self.floor)[self.free], self.highest_u)

    def drift_at(self, u: Floats) -> Floats:
        """Return the (2, K) drift at these coordinates."""
        drift = self.given_drift.copy()
        drift[self.free] = self.floor[self.free] * np.expm1(u)
        return drift

    def first_shape(self) -> Floats:
        """Return the shape of the curvature that a climb assumes until it learns better."""
        shape = np.eye(len(self.highest_u))
        shape[self.pairs, self.pairs[::-1]] = ALIKE  # Both entries that join a pair.
        return FLATTER * shape

    def climb(self, u: Floats, start: Expansion, shape: Floats, known_peaks: list[_Peak]) -> _Peak | None:
        """Return the peak that quasi-Newton steps reach from `u`, or None if they make for a known one."""
        point = self._evaluate(u, start, ROUGHEST_MODE)
        shape = shape.copy()
        reach = LONGEST_STEP  # The radius of the trust region.
        for attempt in range(MAX_EVALUATIONS):
            step, gain = self._propose(point, shape)
            if not gain < np.inf or reach < SHORTEST_STEP:  # A gain of NaN stops it too.
                break
            if gain <= GAIN_TOLERANCE:
                if point.mode.last_step <= FINEST_MODE:
                    return _Peak(point, shape, converged=True)
                # It looks like a peak, but the mode was too rough to be sure.
                point = self._evaluate(point.u, point.mode.at, FINEST_MODE)
                continue

            full_length = np.abs(step).max()
            step *= min(1.0, reach / full_length)
            u = self._after_step(point, step)
            if _nears_higher_peak(u, point.log_evidence, known_peaks):
                return None

            trial = self._evaluate(u, point.mode.at, _mode_tolerance(gain, attempt))
            if trial.mode.converged:
                _update_shape(shape, point, trial)
            evidence_error = max(FINEST_MODE, point.mode.last_step) ** 2
            if trial.mode.converged and trial.log_evidence > point.log_evidence - evidence_error:
                point = trial
                reach = min(2 * reach, LONGEST_STEP)
            else:
                reach = min(reach, full_length) / 3
        return _Peak(point, shape, converged=False)

    def _evaluate(self, u: Floats, start: Expansion, tolerance: float) -> _Point:
        """Return the evidence and its derivatives at `u`, finding the mode from `start` to a tolerance."""
        drift = self.drift_at(u)
        mode = self.walk.mode(drift, self.y, start, tolerance)
        slope = self.walk.slope(mode)
        stiffness = expected_stiffness(self.walk, slope.information, self.floor)
        drift_per_u = drift + self.floor  # For the chain rule.
        return _Point(
            u=u,
            log_evidence=slope.log_evidence,
            gradient=(slope.gradient * drift_per_u)[self.free],
            stiffness=stiffness[self.free],
            information=(slope.information * drift_per_u)[self.free],
            mode=mode,
        )

    def _propose(self, point: _Point, shape: Floats) -> tuple[Floats, float]:
        """Return the best step that stays within bounds, and the gain in log evidence that it promises."""
        lowest = np.maximum(-point.u, -self.coordinate_limit)
        highest = np.minimum(self.highest_u - point.u, self.coordinate_limit)
        step = np.empty(len(point.u))
        gain = _newton_step(shape, point.stiffness, point.gradient, lowest, highest, step)
        return step, gain

    def _after_step(self, point: _Point, step: Floats) -> Floats:
        """Return the coordinates that a step leads to.

        The data mostly fix the sum of a weight's two drifts, and in `u` that ridge is curved, so the step
        is bent to follow it.
        """
        u = point.u + step
        if self.pairs.size:
            shares = np.abs(point.information[self.pairs]) + TINY  # Each drift's part in the sum.
            shares /= shares.sum(axis=0)
            pair_steps = step[self.pairs]
            change_in_log_sum = np.log(np.sum(shares * np.exp(pair_steps), axis=0))
            intended_change = np.sum(shares * pair_steps, axis=0)
            overshoot = change_in_log_sum - intended_change
            below_ceiling = (u < self.highest_u)[self.pairs]
            u[self.pairs] -= overshoot * below_ceiling  # A drift that has reached its ceiling stays there.
        return np.maximum(u, 0)


def _nears_higher_peak(u: Floats, log_evidence: float, peaks: list[_Peak]) -> bool:
    """Say whether a climb that has reached `log_evidence` would, at `u`, be close to a higher peak."""
    for peak in peaks:
        distance = np.abs(u - peak.point.u).max()
        if distance < SAME_PEAK and log_evidence < peak.point.log_evidence:
            return True
    return False


def _mode_tolerance(gain: float, attempt: int) -> float:
    """Return how rough the mode may be after a step that promises this gain."""
    if attempt >= PATIENCE:
        return EXACT_MODE
    return min(max(MODE_PER_ROOT_GAIN * gain**0.5, FINEST_MODE), ROUGHEST_MODE)


def _update_shape(shape: Floats, old: _Point, new: _Point) -> None:
    """Correct `shape` in place by how the gradient changed between two points, in units of the stiffness."""
    stiffness = (old.stiffness + new.stiffness) / 2
    step = (new.u - old.u) * stiffness
    gradient_fall = (old.gradient - new.gradient) / stiffness
    _learn_shape(shape, step, gradient_fall, np.empty(len(step)))


@kernel(reads(ndim=2), reads(), reads(), reads(), reads(), writes())
def _newton_step(
    shape: Floats, stiffness: Floats, gradient: Floats, lowest: Floats, highest: Floats, step: Floats
) -> float:
    """Fill in the step within the bounds that maximises the quadratic model, and return its gain."""
    gain = 0.0
    for j in range(len(step)):
        step[j] = 0.0
    for _ in range(_MOST_SWEEPS):
        previous_gain = gain
        for j in range(len(step)):  # Maximise over one coordinate, with the others held.
            slope = gradient[j]
            curvature = shape[j, j] * stiffness[j] ** 2
            for k in range(len(step)):
                slope -= stiffness[j] * shape[j, k] * stiffness[k] * step[k]
            change = min(max(step[j] + slope / curvature, lowest[j]), highest[j]) - step[j]
            step[j] += change
            gain += change * (slope - curvature * change / 2)
        if gain - previous_gain <= _SWEEP_TOLERANCE * gain:
            break
    return gain


@kernel(writes(ndim=2), reads(), writes(), writes())
def _learn_shape(shape: Floats, step: Floats, gradient_fall: Floats, expected_fall: Floats) -> None:
    """Apply the BFGS update to `shape`, with Powell's damping to keep it positive definite.

    `gradient_fall` may be overwritten, and `expected_fall` is working memory.
    """
    size = len(step)
    expected_curvature = 0.0  # Both are along the step.
    observed_curvature = 0.0
    for j in range(size):
        expected_fall[j] = 0.0
        for k in range(size):
            expected_fall[j] += shape[j, k] * step[k]
        expected_curvature += step[j] * expected_fall[j]
        observed_curvature += step[j] * gradient_fall[j]

    if observed_curvature < _LEAST_CURVATURE_KEPT * expected_curvature:
        # Mix in just enough of the expected fall to reach the least curvature.
        share = (1 - _LEAST_CURVATURE_KEPT) * expected_curvature / (expected_curvature - observed_curvature)
        observed_curvature = _LEAST_CURVATURE_KEPT * expected_curvature
        for j in range(size):
            gradient_fall[j] = share * gradient_fall[j] + (1 - share) * expected_fall[j]

    for j in range(size):
        for k in range(size):
            observed = gradient_fall[j] * gradient_fall[k] / observed_curvature
            expected = expected_fall[j] * expected_fall[k] / expected_curvature
            shape[j, k] += observed - expected
