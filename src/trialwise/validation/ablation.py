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
from trialwise.metrics.basis import NO_BASIS
from trialwise.metrics.dependence import Dependence, Estimate
from trialwise.models.fit import Fit
from trialwise.models.model import Model
from trialwise.models.problem import as_problem
from trialwise.outcomes import has_outcome
from trialwise.validation.comparison import compare_bits
from trialwise.validation.cross_validate import validate
from trialwise.validation.results import CrossValidation
from trialwise.validation.splits import Blocks, Forecast, WholeSessions

if TYPE_CHECKING:
    import pandas as pd

_ENDS = ("low", "high")
UNKNOWN = Estimate(math.nan, math.nan, math.nan, math.nan, NO_BASIS)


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
        return self.index.get("visual", math.nan) - self.index.get("timing", math.nan)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each column that was dropped."""
        import pandas as pd

        return pd.DataFrame(self.columns()).set_index("term").rename_axis("column")

    def columns(self) -> dict[str, list[Any]]:
        found: dict[str, Mapping[str, Any]] = {"term": {name: name for name in self.evidence_loss}}
        found |= {"evidence_loss": self.evidence_loss, "index": self.index}
        found |= {
            f"index_{end}": {n: getattr(e, end) for n, e in self.index_interval.items()} for end in _ENDS
        }
        if self.held_out_loss is not None:
            found |= {
                "held_out_loss": self.held_out_loss,
                "bits_loss": {n: e.value for n, e in self.bits_loss.items()},
            }
            found |= {
                f"bits_loss_{end}": {n: getattr(e, end) for n, e in self.bits_loss.items()} for end in _ENDS
            }
        return {
            key: [values.get(name, math.nan) for name in self.evidence_loss] for key, values in found.items()
        }

    def __repr__(self) -> str:
        title = (
            "Ablation"
            if math.isnan(self.log_evidence)
            else f"Ablation from log evidence {self.log_evidence:.2f}"
        )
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
    if len(set(problem.names)) < len(problem.names):
        raise InputError("Each column needs a name of its own.")
    kept = None if keep is None else [keep] if isinstance(keep, str) else list(keep)
    if unknown := [
        no_such_column(str(name), problem.names) for name in kept or () if name not in problem.names
    ]:
        raise InputError(" ".join(unknown))
    usual = problem.columns.constant & ~problem.columns.absent
    terms = {
        name: [k] for k, name in enumerate(problem.names) if not (usual[k] if kept is None else name in kept)
    }
    full = model.solve(model.identified(problem))
    if split is None and math.isnan(full.log_evidence):
        several = problem.new_session is not None and problem.new_session.sum() >= 2
        split = WholeSessions() if several else Forecast() if model.needs_order else Blocks()
    held_out = None if split is None else validate([model], full.problem, split, Dependence())[0]
    return ablate_fit(model, full, terms, Dependence(), split, held_out)


def ablate_fit(
    model: Model,
    full: Fit,
    terms: Mapping[str, Sequence[int]],
    dependence: Dependence,
    split: Any = None,
    held_out: CrossValidation | None = None,
) -> Ablation:
    """Ablate terms, each a list of columns, given the full model's fit and its result under any split."""
    problem, evidence = full.problem, full.log_evidence
    losses, bits = dict.fromkeys(terms, math.nan), dict.fromkeys(terms, UNKNOWN)
    converged, shares = full.converged and (held_out is None or held_out.converged), {}
    for name, columns in terms.items():
        if problem.columns.absent[list(columns)].all():
            continue
        reduced = problem.without(columns)
        if not math.isnan(evidence):
            fit = model.solve(reduced)
            losses[name], converged = evidence - fit.log_evidence, converged and fit.converged
            ratio = fit.log_evidence / evidence
            shares[name] = 100 * (_row_log_likelihoods(fit) - _row_log_likelihoods(full) * ratio) / evidence
        if held_out is not None:
            (cv,) = validate([model], reduced, split, dependence)
            lost = compare_bits(held_out, cv)
            bits[name] = Estimate(
                lost.difference, lost.low, lost.high, lost.p, lost.basis, lost.se, lost.degrees
            )
            converged &= cv.converged

    def index_of(signs: dict[str, int]) -> Estimate:
        """An index's error is a sum of terms, one a row, and the noise that dropped columns had fitted."""
        if not signs.keys() <= shares.keys():
            return UNKNOWN
        value = sum(-100 * sign * losses[name] / evidence for name, sign in signs.items())
        row_terms = np.sum([sign * shares[name] for name, sign in signs.items()], axis=0)
        units = dependence._replace(ordered=False).grouping(has_outcome(problem.y), row_terms)
        percent, dropped = -100 / evidence, sum(len(terms[name]) for name in signs)
        found = Estimate.of_sum(value, row_terms, units, floor=dropped * percent**2)
        # A gain in log-likelihood has twice itself for a variance, so the truth reaches further from 0.
        lean = 4 * percent * sum(sign * max(losses[name], 1) for name, sign in signs.items())
        lean /= sum(max(losses[name], 1) for name in signs)
        return replace(found, low=found.low + min(lean, 0), high=found.high + max(lean, 0))

    return Ablation(
        evidence,
        losses,
        None if held_out is None else {name: loss.value * math.log(2) for name, loss in bits.items()},
        converged,
        {name: index_of({name: 1}) for name in terms},
        index_of({"visual": 1, "timing": -1}),
        {} if held_out is None else bits,
    )


def _row_log_likelihoods(fit: Fit) -> Floats:
    return log_expit(fit.logits(fit.problem.scored) * (2 * fit.problem.outcomes - 1))
