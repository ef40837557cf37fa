"""How far a held-out score may be off. docs/methods.md has the reasons, and docs/coverage.md the results."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from trialwise.arrays import Bools, Floats, Ints
from trialwise.metrics.basis import NO_BASIS, Basis, Source
from trialwise.metrics.dependence import Dependence, Grouping
from trialwise.metrics.intervals import t_limits
from trialwise.metrics.placements import FEWEST_UNITS

# Folds share training rows, which doubles a score's variance near chance. The rest allows for long tails.
SHARED_NOISE = 1.5
# The units of log-likelihoods. Fewer would seldom tell two models apart, and more would miss slow changes.
STRETCHES, RUNS_OF_SESSIONS = 8, 16


class ErrorModel(NamedTuple):
    """Where a cross-validation's error bars come from."""

    source: str  # The spread of "folds", "groups" or whole "subjects"; or the "rows".
    dependence: Dependence = Dependence()
    new_session: Bools | None = None  # Where whole sessions were held out.
    bridges_gaps: bool = False  # Whether drifting weights were carried across each held-out stretch.
    noise_share: float = math.nan  # The slopes fitted, over their chi-squared. Unknown for a classifier.
    subjects: Ints | None = None  # Each fold's.

    @property
    def spread_over(self) -> Source | None:
        """What `unit_auc` is of, where its spread gives the error."""
        return {"folds": Source.FOLDS, "subjects": Source.GROUPS}.get(self.source)

    def grouping(self, tested: Bools, terms: Floats) -> Grouping:
        """The independent units of a sum over the tested rows."""
        if self.new_session is None or self.dependence.groups is not None:
            return self.dependence.grouping(tested, terms, blocks=STRETCHES)
        sessions = np.unique(np.cumsum(self.new_session)[tested], return_inverse=True)[1]
        count = int(sessions.max()) + 1
        if count <= RUNS_OF_SESSIONS:
            return Grouping(sessions, Basis(Source.SESSIONS, count))
        return Grouping(
            sessions * RUNS_OF_SESSIONS // count, Basis(Source.RUNS_OF_SESSIONS, RUNS_OF_SESSIONS)
        )


class Spread(NamedTuple):
    se: float
    degrees: float
    basis: Basis
    note: str = ""


def known_mean(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return math.fsum(known) / len(known) if len(known) else math.nan


def spread_of_mean(values: Floats, source: Source, bridged: float = 0.0) -> Spread:
    """The error of a mean over folds or subjects, with any variance that is added for bridging gaps."""
    known = values[~np.isnan(values)]
    if len(known) < FEWEST_UNITS:
        return Spread(
            math.nan, 0, NO_BASIS, f"An interval needs three {source.value}s that have both outcomes."
        )
    se = math.sqrt(known.var(ddof=1) / len(known) + bridged)
    return Spread(se, len(known) - 1, Basis(Source.WIDENED_FOLDS if bridged else source, len(known)))


def bridging_variance(fold_auc: Floats) -> float:
    """The error in a mean AUC that the spread of folds does not show, and that pairing does not cancel.

    Drifting weights reach a held-out stretch from its two edges, and a rare unlucky edge spoils a whole
    fold. The allowance is Nadeau and Bengio's: the folds' variance times test size over training size.
    """
    known = fold_auc[~np.isnan(fold_auc)]
    return float(known.var(ddof=1)) / (len(known) - 1) if len(known) > 1 else 0.0


def logit_limits(auc: float, se: float, degrees: float) -> tuple[float, float]:
    """The t limits on the logit scale, which suits an AUC's lopsided error."""
    low, high, _ = t_limits(float(logit(auc)), se / (auc * (1 - auc)), degrees)
    return float(expit(low)), float(expit(high))
