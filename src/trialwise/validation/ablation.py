"""What each term contributes: refit without it, and measure the loss."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_expit

from trialwise.arrays import Floats
from trialwise.errors import InputError, no_such_column
from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Estimates, Measure, Measurement
from trialwise.estimates.parameter_tables import ABLATION, Columns, table_of
from trialwise.metrics.basis import NO_BASIS
from trialwise.metrics.dependence import Dependence, Estimate, Grouping
from trialwise.models.fit import Fit
from trialwise.models.model import Model
from trialwise.models.problem import Problem, as_problem
from trialwise.validation.cross_validate import validate
from trialwise.validation.plan import FoldPlan, plan_folds
from trialwise.validation.results import CrossValidation
from trialwise.validation.splits import Blocks, Forecast, Split, WholeSessions

if TYPE_CHECKING:
    import pandas as pd

UNKNOWN = Estimate(math.nan, math.nan, math.nan, math.nan, NO_BASIS)
STRATEGY_SIGNS = {"visual": 1, "timing": -1}  # The strategy index of Piet et al. 2024.


@dataclass(frozen=True, repr=False)
class Ablation:
    """The cost of dropping each column, by name. An all-zero column has NaN: nothing is known of it.

    Attributes
    ----------
    log_evidence : float
        That of the full model.
    evidence_loss : dict
        The full model's log evidence minus that without the column.
    held_out_loss : dict or None
        The same for the held-out log-likelihood per scored row, if a split was given.
    converged : bool
        Whether every fit converged.
    index_interval : dict
        Each `index` as an `Estimate`, with `.low` and `.high`: its 95% interval if the session were replayed.
    strategy_index_interval : Estimate
        The same for `strategy_index`.
    bits_loss : dict
        The held-out loss as an `Estimate` in bits a row, if there was a split.
    """

    log_evidence: float
    evidence_loss: dict[str, float]
    held_out_loss: dict[str, float] | None
    converged: bool
    index_interval: dict[str, Estimate] = field(default_factory=dict)
    strategy_index_interval: Estimate = UNKNOWN
    bits_loss: dict[str, Estimate] = field(default_factory=dict)

    @property
    def index(self) -> dict[str, float]:
        """For each column, `100 * (log evidence without it / full log evidence - 1)`."""
        return {name: -100 * loss / self.log_evidence for name, loss in self.evidence_loss.items()}

    @property
    def strategy_index(self) -> float:
        """The index of `visual` minus that of `timing`; NaN without either."""
        return sum(sign * self.index.get(term, math.nan) for term, sign in STRATEGY_SIGNS.items())

    def estimates(self, model: str | None = None, split: str | None = None) -> list[Measurement]:
        """Return each loss as an estimate of this model, under this split if it was held out."""
        estimates = []
        for term, index in self.index.items():
            interval = self.index_interval.get(term, UNKNOWN)
            estimates += [
                Measurement(Measure(q.EVIDENCE_LOSS, model, term=term), self.evidence_loss[term]),
                Measurement.within(Measure(q.INDEX, model, term=term), index, interval),
            ]
        for term, loss in (self.held_out_loss or {}).items():
            bits = self.bits_loss[term]
            estimates += [
                Measurement(Measure(q.LOG_LIKELIHOOD_LOSS, model, split, term), loss),
                Measurement.within(Measure(q.BITS_LOSS, model, split, term), bits.value, bits),
            ]
        return estimates

    def to_frame(self) -> "pd.DataFrame":
        """Return a row for each column that was dropped."""
        import pandas as pd

        no_rows: Columns = {"term": []}
        table = no_rows | table_of(ABLATION, Estimates(self.estimates()), None)
        return pd.DataFrame(table).set_index("term").rename_axis("column")

    def __repr__(self) -> str:
        title = "Ablation"
        if not math.isnan(self.log_evidence):
            title += f" from log evidence {self.log_evidence:.2f}"
        if not math.isnan(self.strategy_index):
            low, high = self.strategy_index_interval
            title += f", strategy index {self.strategy_index:.2f} ({low:.2f} to {high:.2f})"
        return f"{title}\n{self.to_frame().dropna(axis=1, how='all').to_string(float_format='{:.4g}'.format)}"


def ablate(
    model: Model,
    X: ArrayLike,
    y: ArrayLike,
    cols: Sequence[str] | None = None,
    *,
    split: Any = None,
    keep: Iterable[str] | None = None,
    sessions: ArrayLike | None = None,
) -> Ablation:
    """Refit without each column in turn.

    Parameters
    ----------
    model : one of ours, such as StaticModel()
    X, y, sessions
        As for `DynamicModel.fit`.
    cols : sequence of str
        The names of the columns, unless X is a DataFrame.
    split : optional
        A split under which to measure the loss in held-out log-likelihood too. A model without evidence is
        always judged so: by default on whole sessions if there are any, and otherwise by forecasts or blocks.
    keep : names, optional
        The columns that are never dropped. By default the constant ones, such as the bias.

    Examples
    --------
    >>> import trialwise as tw
    >>> table = tw.make_mouse("visual", seed=0).table
    >>> X, cols = tw.build_design_matrix(table)
    >>> tw.ablate(tw.StaticModel(), X, table["bout_start"], cols).strategy_index > 0
    True
    """
    if not isinstance(model, Model):
        raise InputError(f"Ablation needs one of our models, such as StaticModel(), not {model!r}.")
    problem = as_problem(X, y, sessions, None if cols is None else list(cols))
    labels = [str(label) for label in (getattr(X, "columns", ()) if cols is None else cols)]
    if len(set(labels)) < len(labels):
        raise InputError("Each column needs a name of its own.")
    kept = _kept_columns(problem, keep)
    terms = {name: [column] for column, name in enumerate(problem.names) if name not in kept}

    full = model.solve(model.identified(problem))
    if split is None and math.isnan(full.log_evidence):
        split = _default_split(model, problem)
    if split is None:
        return ablate_fit(model, full, terms, Dependence())
    plan = plan_folds(split, problem.y, problem.new_session, Dependence(), in_time=model.needs_order)
    (held_out,) = validate([model], full.problem, plan)
    return ablate_fit(model, full, terms, Dependence(), plan, held_out)


def ablate_fit(
    model: Model,
    full: Fit,
    terms: Mapping[str, Sequence[int]],
    dependence: Dependence,
    plan: FoldPlan | None = None,
    held_out: CrossValidation | None = None,
) -> Ablation:
    """Ablate terms, each a list of columns. Given the full model's result on some folds, ablate there too."""
    problem = full.problem
    evidence = _EvidenceLosses(full, terms, dependence)
    bits_loss = dict.fromkeys(terms, UNKNOWN)
    converged = full.converged and (held_out is None or held_out.converged)
    for term, columns in terms.items():
        if problem.columns.absent[list(columns)].all():
            continue
        reduced = problem.without(columns)
        if not math.isnan(full.log_evidence):
            fit = model.solve(reduced)
            evidence.add(term, fit)
            converged = converged and fit.converged
        if plan is not None and held_out is not None:
            (without,) = validate([model], reduced, plan)
            bits_loss[term] = held_out.bits_minus(without)
            converged = converged and without.converged

    nats_loss = {term: loss.value * math.log(2) for term, loss in bits_loss.items()}
    return Ablation(
        log_evidence=full.log_evidence,
        evidence_loss=evidence.losses,
        held_out_loss=None if held_out is None else nats_loss,
        converged=converged,
        index_interval={term: evidence.index({term: 1}) for term in terms},
        strategy_index_interval=evidence.index(STRATEGY_SIGNS),
        bits_loss={} if held_out is None else bits_loss,
    )


class _EvidenceLosses:
    """The log evidence lost without each term, and what each row adds to that term's index."""

    def __init__(self, full: Fit, terms: Mapping[str, Sequence[int]], dependence: Dependence) -> None:
        self.full = full
        self.terms = terms
        self.dependence = dependence
        self.losses = dict.fromkeys(terms, math.nan)
        self._row_shares: dict[str, Floats] = {}

    def add(self, term: str, without: Fit) -> None:
        evidence = self.full.log_evidence
        self.losses[term] = evidence - without.log_evidence
        expected = _row_log_likelihoods(self.full) * (without.log_evidence / evidence)
        self._row_shares[term] = 100 * (_row_log_likelihoods(without) - expected) / evidence

    def index(self, signs: Mapping[str, int]) -> Estimate:
        """Return a signed sum of indices. Its error is the rows', and the noise that the terms had fitted."""
        if not signs.keys() <= self._row_shares.keys():
            return UNKNOWN
        evidence = self.full.log_evidence
        value = sum(-100 * sign * self.losses[term] / evidence for term, sign in signs.items())
        row_shares = np.sum([sign * self._row_shares[term] for term, sign in signs.items()], axis=0)
        percent_a_nat = -100 / evidence
        n_dropped = sum(len(self.terms[term]) for term in signs)
        index = Estimate.of_sum(
            value, row_shares, self._grouping(row_shares), floor=n_dropped * percent_a_nat**2
        )

        # A gain in log-likelihood has twice itself for a variance, so the truth reaches further from 0.
        sizes = {term: max(self.losses[term], 1) for term in signs}
        lean = (
            4 * percent_a_nat * sum(signs[term] * size for term, size in sizes.items()) / sum(sizes.values())
        )
        return replace(index, low=index.low + min(lean, 0), high=index.high + max(lean, 0))

    def _grouping(self, row_shares: Floats) -> Grouping:
        """The interval is for a replay of the same session, in which only groups tie rows together."""
        scored = ~np.isnan(self.full.problem.y)
        return self.dependence._replace(ordered=False).grouping(scored, row_shares)


def _kept_columns(problem: Problem, keep: Iterable[str] | None) -> list[str]:
    if keep is None:
        constant = problem.columns.constant & ~problem.columns.absent
        return [problem.names[column] for column in np.flatnonzero(constant)]
    kept = [keep] if isinstance(keep, str) else list(keep)
    unknown = [no_such_column(str(name), problem.names) for name in kept if name not in problem.names]
    if unknown:
        raise InputError(" ".join(unknown))
    return kept


def _default_split(model: Model, problem: Problem) -> Split:
    if problem.new_session is not None and problem.new_session.sum() >= 2:
        return WholeSessions()
    return Forecast() if model.needs_order else Blocks()


def _row_log_likelihoods(fit: Fit) -> Floats:
    return log_expit(fit.logits(fit.problem.scored) * (2 * fit.problem.outcomes - 1))
