"""Held-out predictions, and what they say: AUCs, bits, and their intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_expit, logit

from trialwise.arrays import Bools, Floats, Ints, as_codes
from trialwise.errors import counted
from trialwise.metrics.auc import auc_score
from trialwise.metrics.basis import NO_BASIS
from trialwise.metrics.dependence import Estimate, Grouping
from trialwise.metrics.intervals import AucInterval, auc_interval
from trialwise.models.predictor import sigmoid
from trialwise.outcomes import has_outcome
from trialwise.validation.error_bars import (
    NO_SPREAD,
    SHARED_NOISE,
    ErrorModel,
    Spread,
    bridging_variance,
    known_mean,
    logit_limits,
    spread_of_mean,
)

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """How well a model predicts rows that it was not fitted to.

    Attributes
    ----------
    model, split : str
    y : ndarray
        The outcomes, as 1, 0 or NaN.
    folds, fold_logits : tuple of ndarray
        The test rows of each fold, and its predictions for them.
    fold_rates : ndarray
        The share of positives among each fold's training rows.
    converged : bool
        Whether the fit converged in every fold.
    calibrated : bool
        False for a classifier with no probabilities, whose decision values stand in for logits and scores.
    """

    model: str
    split: str
    y: Floats
    folds: tuple[Ints, ...]
    fold_logits: tuple[Floats, ...]
    fold_rates: Floats
    converged: bool
    calibrated: bool
    error_model: ErrorModel

    @cached_property
    def logits(self) -> Floats:
        """Each row's held-out logit; NaN where it is never held out. Repeats average as probabilities."""
        return self._by_row(self.fold_logits)

    @cached_property
    def fold_auc(self) -> Floats:
        """Each fold's AUC, which is NaN for a fold that lacks an outcome."""
        return np.array(
            [quiet_auc(z, self.y[test]) for z, test in zip(self.fold_logits, self.folds, strict=True)]
        )

    @cached_property
    def scores(self) -> Floats:
        """Each row's held-out probability, in row order; NaN where a row is never held out."""
        return sigmoid(self.logits) if self.calibrated else self.logits

    @cached_property
    def y_test(self) -> Floats:
        """The outcomes, masked also where a row is never held out."""
        return np.where(np.isnan(self.logits), np.nan, self.y)

    @property
    def n_test(self) -> int:
        return int(np.count_nonzero(self.tested))

    @cached_property
    def tested(self) -> Bools:
        """Marks the rows that were held out and have an outcome."""
        return has_outcome(self.y_test)

    @property
    def by_group(self) -> bool:
        """Whether whole groups were held out."""
        return self.error_model.by_group

    @property
    def folds_left_out(self) -> int:
        """How many folds lack an outcome, and so do not count towards `auc`."""
        return 0 if self.by_group else int(np.isnan(self.fold_auc).sum())

    @cached_property
    def auc(self) -> float:
        """The mean AUC over the folds that have both outcomes.

        Where whole groups were held out, it is instead for two rows from any groups, ranked by `lifts`.
        """
        return quiet_auc(self.lifts, self.y_test) if self.by_group else known_mean(self.unit_auc)

    @cached_property
    def within_group_auc(self) -> float:
        """The AUC for two rows of one group, over all such pairs. NaN without groups, or such pairs."""
        groups = self.error_model.dependence.groups
        if groups is None:
            return math.nan
        codes = as_codes(groups, "groups", self.tested)
        y = self.y[self.tested]
        ranks = np.unique(self.logits[self.tested], return_inverse=True)[1]
        negatives = np.bincount(codes, 1 - y)
        positives = np.bincount(codes, y)
        pairs = positives @ negatives
        if not pairs:
            return math.nan
        # With groups ranked one above another, the pairs between them can be counted and taken away.
        wins = auc_score(codes * float(len(y)) + ranks + 2, y) * positives.sum() * negatives.sum()
        return float((wins - positives @ (np.cumsum(negatives) - negatives)) / pairs)

    @cached_property
    def lifts(self) -> Floats:
        """The logits, less that of each fold's training rate, which falls just where the fold's own rises."""
        return self.logits - self._coin if self.calibrated else self.logits

    @property
    def unit_auc(self) -> Floats:
        """The AUCs that `auc` is the mean of."""
        return self.fold_auc

    @cached_property
    def fold_shares(self) -> Floats:
        """Each fold's share in that mean."""
        counts = ~np.isnan(self.fold_auc)
        return counts / max(counts.sum(), 1)

    @cached_property
    def pooled_auc(self) -> float:
        """The AUC of all held-out predictions together, which also ranks rows of different folds."""
        return quiet_auc(self.logits, self.y_test)

    @property
    def log_likelihood(self) -> float:
        """The held-out log-likelihood, summed over the `n_test` rows."""
        return math.fsum(self._log_likelihoods(self.logits))

    @cached_property
    def row_bits(self) -> Floats:
        """For each tested row, the log-likelihood gained over a coin at its fold's training rate, in bits."""
        return (self._log_likelihoods(self.logits) - self._log_likelihoods(self._coin)) / math.log(2)

    @property
    def bits(self) -> float:
        """The held-out log-likelihood gained over a coin at each fold's training rate, in bits a row."""
        return self.bits_interval.value

    @cached_property
    def bits_interval(self) -> Estimate:
        """`bits` with its 95% interval, for more data from this subject."""
        return self._mean_over_rows(self.row_bits, self.noise_share)

    def bits_minus(self, other: "CrossValidation") -> Estimate:
        """Return these bits minus those of another model on the same folds, with a paired interval."""
        with np.errstate(invalid="ignore"):  # Two classifiers may both be certain and wrong.
            gaps = self.row_bits - other.row_bits
        variance = self._mean_over_rows(gaps).se ** 2
        if not variance > 0:
            return self._mean_over_rows(gaps)
        # A model that fits only noise predicts like a coin, so it brings little of the gap's variance.
        shared = max(
            cv.noise_share * min(cv._mean_over_rows(cv.row_bits).se ** 2, variance) for cv in (self, other)
        )
        return self._mean_over_rows(gaps, shared / variance)

    def row_grouping(self, terms: Floats) -> Grouping:
        """Return the independent parts of a sum that has a term for each tested row."""
        return self.error_model.grouping(self.tested, terms - terms.mean())

    @cached_property
    def interval(self) -> AucInterval:
        """The 95% interval for the AUC that this model would hold out on more data from this subject."""
        auc = self.auc
        spread = self._spread
        if math.isnan(spread.se):
            return AucInterval(auc, math.nan, math.nan, spread.basis, spread.se, spread.note)
        if spread.se == 0 or auc in (0, 1):
            rows = self._from_rows
            return replace(rows, auc=auc, low=min(rows.low, auc), high=max(rows.high, auc))

        se = spread.se * math.sqrt(1 + SHARED_NOISE * self.noise_share)
        n_rarer = min(int(np.count_nonzero(self.y_test == outcome)) for outcome in (0, 1))
        degrees = max(min(spread.degrees, n_rarer - 1), 1)
        return AucInterval(auc, *logit_limits(auc, se, degrees), spread.basis, se, spread.note, degrees)

    @cached_property
    def noise_share(self) -> float:
        """From 0 to 1: how much of what the folds learnt is noise, which they share, so errors add up."""
        share = self.error_model.noise_share
        if np.isnan(self.auc):
            return float(np.fmin(1, share))
        independent_se = auc_interval(self.ranked, self.y_test, ordered=False).se
        if not independent_se > 0:
            return 1.0
        if math.isnan(share):
            share = (2 * independent_se / max(self.auc - 0.5, 1e-9)) ** 2
        # Related rows inflate a chi-squared as they do a variance.
        return min(1.0, share * float(np.fmax(1, (self._spread.se / independent_se) ** 2)))

    @cached_property
    def bridging_variance(self) -> float:
        return bridging_variance(self.fold_auc) if self.error_model.bridges_gaps else 0.0

    @property
    def ranked(self) -> Floats:
        """The scores whose rows give the interval."""
        return self.lifts if self.by_group else self.logits

    @property
    def in_own_order(self) -> "CrossValidation":
        return self

    def _mean_over_rows(self, values: Floats, noise_share: float = 0.0) -> Estimate:
        """Return the mean of a value for each tested row, with its interval."""
        mean = float(values.mean())
        if not np.isfinite(values).all():  # A classifier was certain and wrong, or gives no probabilities.
            return Estimate(mean, math.nan, math.nan, math.nan, NO_BASIS)
        widening = 1 + SHARED_NOISE * noise_share
        return Estimate.of_sum(mean, values / len(values), self.row_grouping(values), widening)

    @cached_property
    def _spread(self) -> Spread:
        """The AUC's error: from the folds where they are separate and differ, and otherwise from the rows."""
        if self.error_model.spread_over is not None:
            spread = spread_of_mean(self.unit_auc, self.error_model.spread_over, self.bridging_variance)
            if not spread.se < NO_SPREAD:
                return spread
        rows = self._from_rows
        return Spread(rows.se, rows.degrees, rows.basis, rows.note)

    @cached_property
    def _from_rows(self) -> AucInterval:
        ordered, groups = self.error_model.dependence
        return auc_interval(self.ranked, self.y_test, ordered=ordered, groups=groups)

    @cached_property
    def _coin(self) -> Floats:
        """On each row, the logit of its fold's training rate."""
        rates = zip(self.folds, self.fold_rates, strict=True)
        return self._by_row([np.full(len(test), logit(rate)) for test, rate in rates])

    def _log_likelihoods(self, logits: Floats) -> Floats:
        margins = (logits * (2 * self.y - 1))[self.tested]
        return log_expit(margins) if self.calibrated else np.full(len(margins), np.nan)

    def _by_row(self, of_each_fold: Sequence[Floats]) -> Floats:
        """Put each fold's values on their rows. Those of a row that several folds test are averaged."""
        values = np.clip(np.concatenate(of_each_fold), -1e300, 1e300)
        known = ~np.isnan(values)
        rows = np.concatenate(self.folds)[known]
        values = values[known]
        by_row = np.full(len(self.y), np.nan)
        by_row[rows] = values

        times = np.bincount(rows, minlength=len(self.y))
        repeated = times > 1
        if repeated.any():
            totals = np.bincount(rows, sigmoid(values) if self.calibrated else values, len(self.y))
            means = totals[repeated] / times[repeated]
            by_row[repeated] = logit(means) if self.calibrated else means
        return by_row

    def to_frame(self) -> "pd.DataFrame":
        """Return a row a fold: how many rows it scores, how many are positive, and its AUC."""
        import pandas as pd

        rows = [(np.count_nonzero(~np.isnan(y)), int(np.nansum(y))) for y in map(self.y.take, self.folds)]
        frame = pd.DataFrame(rows, columns=["n", "positives"]).rename_axis("fold")
        return frame.assign(auc=self.fold_auc)

    def __repr__(self) -> str:
        lines = [
            f"{self.model} model on {self.split}: {self.interval}",
            f"By fold: {np.array2string(self.fold_auc, precision=3)}. Pooled AUC {self.pooled_auc:.3f}.",
        ]
        if not math.isnan(self.within_group_auc):
            lines.append(f"Within-group AUC {self.within_group_auc:.3f}.")
        if self.calibrated:
            lines.append(f"Bits a row: {self.bits_interval}.")
        if self.folds_left_out:
            lines.append(f"{counted(self.folds_left_out, 'fold')} lacked an outcome and did not count.")
        if not self.converged:
            lines.append("A fold's fit did not converge.")
        return "\n".join(lines)


def quiet_auc(logits: Floats, y: Floats) -> float:
    """Return the AUC, or NaN where an outcome is lacking, which results count and do not warn of."""
    both = (y == 1).any() and (y == 0).any()
    return auc_score(logits, y) if both and not np.isnan(logits).all() else math.nan
