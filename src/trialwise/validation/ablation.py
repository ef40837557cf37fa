"""What each column contributes: refit without it, and measure the loss."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from trialwise.errors import InputError, no_such_column
from trialwise.models.fit import Fit
from trialwise.models.model import Model
from trialwise.models.problem import Problem, as_problem
from trialwise.validation.cross_validate import validate

if TYPE_CHECKING:
    import pandas as pd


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
    """

    log_evidence: float
    evidence_loss: dict[str, float]
    held_out_loss: dict[str, float] | None
    converged: bool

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

        columns = {"evidence_loss": self.evidence_loss, "index": self.index}
        if self.held_out_loss is not None:
            columns["held_out_loss"] = self.held_out_loss
        return pd.DataFrame(columns).rename_axis("column")

    def __repr__(self) -> str:
        title = f"Ablation from log evidence {self.log_evidence:.2f}"
        if not math.isnan(self.strategy_index):
            title += f", strategy index {self.strategy_index:.2f}"
        return f"{title}\n{self.to_frame().to_string(float_format='{:.4g}'.format)}"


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
    model : StaticModel or DynamicModel
    X, y, sessions
        As for `DynamicModel.fit`.
    cols : sequence of str
        The names of the columns, unless X is a DataFrame.
    split : optional
        A split under which to measure the loss in held-out log-likelihood too.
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
        raise InputError(f"Ablation needs the evidence of StaticModel() or DynamicModel(), not {model!r}.")
    problem = as_problem(X, y, sessions, None if cols is None else list(cols))
    if len(set(problem.names)) < len(problem.names):
        raise InputError("Each column needs a name of its own.")
    kept = None if keep is None else [keep] if isinstance(keep, str) else list(keep)
    if unknown := [
        no_such_column(str(name), problem.names) for name in kept or () if name not in problem.names
    ]:
        raise InputError(" ".join(unknown))
    return ablate_fit(model, problem, model.solve(problem), split, kept)


def ablate_fit(
    model: Model, problem: Problem, full: Fit, split: Any = None, keep: list[str] | None = None
) -> Ablation:
    """Ablate, given the full fit to a problem that is already checked."""
    baseline = None if split is None else validate(model, problem, split)
    evidence_loss, held_out_loss = {}, {}
    converged = full.converged and (baseline is None or baseline.converged)
    for k, name in enumerate(problem.names):
        absent = not problem.columns.values[k].any()
        if problem.columns.constant[k] and not absent if keep is None else name in keep:
            continue
        evidence_loss[name] = held_out_loss[name] = math.nan
        if absent:
            continue
        reduced = problem.without(k)
        fit = model.solve(reduced)
        evidence_loss[name] = full.log_evidence - fit.log_evidence
        converged &= fit.converged
        if baseline is not None:
            cv = validate(model, reduced, split)
            held_out_loss[name] = (baseline.log_likelihood - cv.log_likelihood) / cv.n_test
            converged &= cv.converged
    return Ablation(full.log_evidence, evidence_loss, None if baseline is None else held_out_loss, converged)
