"""How far a held-out score may be off. docs/methods.md has the reasons, and docs/coverage.md the results."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from trialwise.arrays import Bools, Floats
from trialwise.metrics.basis import NO_BASIS, Basis, Source
from trialwise.metrics.dependence import Dependence, Grouping
from trialwise.metrics.intervals import t_limits
from trialwise.metrics.placements import FEWEST_UNITS

# Folds share training rows, which doubles a score's variance near chance. The rest allows for long tails.
SHARED_NOISE = 1.5
# The parts of a log-likelihood. Fewer would seldom tell two models apart, and more would miss slow changes.
STRETCHES = 8
RUNS_OF_SESSIONS = 16
NO_SPREAD = 1e-12  # An error below this is only rounding.


class ErrorModel(NamedTuple):
    """Where a cross-validation's error bars come from."""

    dependence: Dependence = Dependence()
    spread_over: Source | None = None  # The folds or animals whose spread gives an AUC's error; or the rows.
    by_group: bool = False  # Whether whole groups were held out.
    new_session: Bools | None = None  # Where whole sessions were held out.
    bridges_gaps: bool = False  # Whether drifting weights were carried across each held-out stretch.
    noise_share: float = math.nan  # The slopes fitted, over their chi-squared. Unknown for a classifier.

    def grouping(self, tested: Bools, terms: Floats) -> Grouping:
        """Return the independent parts of a sum over the tested rows."""
        if self.new_session is None or self.dependence.groups is not None:
            return self.dependence.grouping(tested, terms, blocks=STRETCHES)
        sessions = np.unique(np.cumsum(self.new_session)[tested], return_inverse=True)[1]
        count = int(sessions.max()) + 1
        if count <= RUNS_OF_SESSIONS:
            return Grouping(sessions, Basis(Source.SESSIONS, count))
        runs = sessions * RUNS_OF_SESSIONS // count
        return Grouping(runs, Basis(Source.RUNS_OF_SESSIONS, RUNS_OF_SESSIONS))


class Spread(NamedTuple):
    """A standard error, with its degrees of freedom and what it rests on."""

    se: float
    degrees: float
    basis: Basis
    note: str = ""


def known_mean(values: Floats) -> float:
    """Return the mean of the values that are not NaN."""
    known = values[~np.isnan(values)]
    return math.fsum(known) / len(known) if len(known) else math.nan


def spread_of_mean(values: Floats, source: Source, bridged: float = 0.0) -> Spread:
    """Return the error of a mean over folds or animals, with any variance that is added for bridging gaps."""
    known = values[~np.isnan(values)]
    if len(known) < FEWEST_UNITS:
        return Spread(
            math.nan, 0, NO_BASIS, f"An interval needs three {source.value}s that have both outcomes."
        )
    se = math.sqrt(known.var(ddof=1) / len(known) + bridged)
    return Spread(se, len(known) - 1, Basis(Source.WIDENED_FOLDS if bridged else source, len(known)))


def bridging_variance(fold_auc: Floats) -> float:
    """Return the error in a mean AUC that the spread of folds does not show, nor pairing cancel.

    Drifting weights reach a held-out stretch from its two edges, and a rare unlucky edge spoils a whole
    fold. The allowance is Nadeau and Bengio's: the folds' variance times test size over training size.
    """
    known = fold_auc[~np.isnan(fold_auc)]
    return float(known.var(ddof=1)) / (len(known) - 1) if len(known) > 1 else 0.0


def logit_limits(auc: float, se: float, degrees: float) -> tuple[float, float]:
    """Return the t limits on the logit scale, which suits an AUC's lopsided error."""
    low, high, _ = t_limits(float(logit(auc)), se / (auc * (1 - auc)), degrees)
    return float(expit(low)), float(expit(high))
