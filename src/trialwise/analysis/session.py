"""One licking session's whole analysis: both models, three splits and the ablation."""

import math
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from trialwise.analysis.settings import MODELS, SPLITS, Settings
from trialwise.analysis.words import describe_session
from trialwise.arrays import Floats
from trialwise.errors import InputError, counted
from trialwise.licking.design import STRATEGIES, build_design_matrix, design_name
from trialwise.licking.flags import table_flags
from trialwise.licking.performance import Performance, performance
from trialwise.licking.session import Session
from trialwise.metrics.dependence import Dependence
from trialwise.metrics.intervals import AucComparison
from trialwise.models.dynamic import DynamicModel
from trialwise.models.fit import Fit, predict_logits
from trialwise.models.problem import as_problem
from trialwise.models.static import StaticModel
from trialwise.validation.ablation import Ablation, ablate_fit
from trialwise.validation.comparison import compare_cv
from trialwise.validation.cross_validate import validate
from trialwise.validation.results import CrossValidation, quiet_auc
from trialwise.validation.splits import Blocks, Forecast, RandomFolds

FEWEST_BOUTS = 10
SUMMARY_COLUMNS = (
    *("session", "mouse", "session_type", "design", "status", "message"),
    *("n_images", "n_scored", "n_bouts", "n_changes", "n_omissions", "bout_rate", "never_lick_accuracy"),
    *(field.name for field in fields(Performance)),
    *("log_evidence", "static_log_evidence", "strategy_index"),
    *(f"{name}_index" for name in STRATEGIES[1:]),
    *(f"{model}_auc_in_sample" for model in MODELS),
    *(
        f"{m}_auc{s}{end}"
        for s in SPLITS.values()
        for m in MODELS
        for end in ("", "_low", "_high", "_pooled")
    ),
    *(f"gain{suffix}{end}" for suffix in SPLITS.values() for end in ("", "_low", "_high", "_p")),
    *(f"{kind}_{name}" for kind in ("weight", "static_weight", "sigma") for name in STRATEGIES),
    *("converged", "notes"),
)


@dataclass(frozen=True, eq=False, repr=False)
class SessionAnalysis:
    """What `analyze` finds.

    Attributes
    ----------
    session : Session
    X, y : ndarray
        The design and the outcomes.
    fits : dict
        The `Fit` to the whole session, under "static" and "dynamic".
    cv : dict
        The `CrossValidation` under (model, split), where split is "blocks", "random" or "forecast".
    gain : dict
        For each split, the dynamic model's held-out AUC minus the static model's.
    ablation : Ablation
        Of the dynamic model.
    performance : Performance
    """

    session: Session
    X: Floats
    y: Floats
    fits: dict[str, Fit]
    cv: dict[tuple[str, str], CrossValidation]
    gain: dict[str, AucComparison]
    ablation: Ablation
    performance: Performance

    @property
    def strategy_index(self) -> float:
        """Above 0 where the mouse leans on what it sees, below 0 where it leans on timing."""
        return self.ablation.strategy_index

    @property
    def converged(self) -> bool:
        """Whether every fit converged, those of the folds and the ablation included."""
        parts: list[Fit | CrossValidation | Ablation] = [
            *self.fits.values(),
            *self.cv.values(),
            self.ablation,
        ]
        return all(part.converged for part in parts)

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on the quality of the data and of the fits."""
        notes = [*self.session.notes, *self.fits["static"].notes, *self.fits["dynamic"].notes]
        if absent := [name for name, known in zip(STRATEGIES, self._known, strict=True) if np.isnan(known)]:
            notes.append(f"No weight can be given to what never occurs: {', '.join(absent)}.")
        for split in SPLITS:
            if left_out := self.cv["static", split].folds_left_out:
                notes.append(f"The {split} AUC leaves out {counted(left_out, 'fold')} with only one outcome.")
        if not self.converged:
            notes.append("A fit did not converge.")
        return tuple(dict.fromkeys(notes))

    @property
    def _known(self) -> Floats:
        """1 for each strategy that occurs and NaN for the rest, whose weights are missing, not 0."""
        return np.where(self.X.any(axis=0), 1.0, np.nan)

    def summary(self) -> dict[str, Any]:
        """The session's row of `summary.csv`."""
        session, flags = self.session, table_flags(self.session.table)
        n_scored, n_bouts = int(np.count_nonzero(self.y == self.y)), int(np.nansum(self.y))
        row: dict[str, Any] = {
            "session": session.name,
            "mouse": session.mouse,
            "session_type": session.session_type,
            "design": design_name(session.table),
            "status": "ok",
            "message": None,
            "n_images": len(self.y),
            "n_scored": n_scored,
            "n_bouts": n_bouts,
            "n_changes": int(flags["is_change"].sum()),
            "n_omissions": int(flags["is_omission"].sum()),
            "bout_rate": n_bouts / n_scored,
            "never_lick_accuracy": 1 - n_bouts / n_scored,
            **asdict(self.performance),
            "log_evidence": self.fits["dynamic"].log_evidence,
            "static_log_evidence": self.fits["static"].log_evidence,
            "strategy_index": self.strategy_index,
            **{f"{name}_index": self.ablation.index.get(name, math.nan) for name in STRATEGIES[1:]},
        }
        for model, fit in self.fits.items():
            row[f"{model}_auc_in_sample"] = quiet_auc(predict_logits(fit.weights, self.X), self.y)
            for split, suffix in SPLITS.items():
                cv, name = self.cv[model, split], f"{model}_auc{suffix}"
                row |= {name: cv.auc, f"{name}_low": cv.interval.low, f"{name}_high": cv.interval.high}
                row[f"{name}_pooled"] = cv.pooled_auc
        for split, suffix in SPLITS.items():
            gain, name = self.gain[split], f"gain{suffix}"
            row |= {name: gain.difference, f"{name}_low": gain.low, f"{name}_high": gain.high}
            row[f"{name}_p"] = gain.p
        for prefix, values in [
            ("weight", self.fits["dynamic"].mean_weights),
            ("static_weight", self.fits["static"].weights),
            ("sigma", self.fits["dynamic"].sigma),
        ]:
            row |= self._by_strategy(prefix, (values * self._known).tolist())
        row |= {"converged": self.converged, "notes": " ".join(self.notes) or None}
        return {column: row[column] for column in SUMMARY_COLUMNS}

    def images(self) -> pd.DataFrame:
        """A row an image: the events, the dynamic weights with their SDs, and held-out probabilities."""
        table, flags, fit = self.session.table, table_flags(self.session.table), self.fits["dynamic"]
        columns = {
            "image_index": np.arange(len(table)),
            **({"time": table["time"].to_numpy()} if "time" in table else {}),
            "is_change": flags["is_change"].astype(np.int64),
            "is_omission": flags["is_omission"].astype(np.int64),
            "bout_start": self.y,
            **self._by_strategy("weight", (fit.weights * self._known).T),
            **self._by_strategy("sd", (fit.weight_sd * self._known).T),
            **{f"{model}_{split}": self.cv[model, split].scores for model in MODELS for split in SPLITS},
        }
        return pd.DataFrame(columns)

    def to_frame(self) -> pd.DataFrame:
        """The summary as a table of one row."""
        return pd.DataFrame([self.summary()])

    @staticmethod
    def _by_strategy(prefix: str, values: Any) -> dict[str, Any]:
        return {f"{prefix}_{name}": value for name, value in zip(STRATEGIES, values, strict=True)}

    def __repr__(self) -> str:
        return describe_session(self.summary())


def analyze(session: Session | pd.DataFrame, **settings: Any) -> SessionAnalysis:
    """Fit both models to a licking session, judge them on the same folds, and ablate the strategies.

    Parameters
    ----------
    session : Session, or its table
    **settings
        `prior_sd=16`, `starts=3` (fits inside folds take one), `n_blocks=5`, `n_random_folds=10`, `seed=0`.

    Examples
    --------
    >>> import trialwise as tw
    >>> result = tw.analyze(tw.make_mouse("visual", seed=0))
    >>> round(result.cv["static", "blocks"].auc, 3), result.strategy_index > 0
    (0.87, True)
    """
    chosen = Settings(**settings)
    if isinstance(session, pd.DataFrame):
        session = Session(session)
    if not isinstance(session, Session):
        raise InputError("analyze takes a Session. Use analyze(read_session(path)), or analyze_study.")
    X, cols = build_design_matrix(session.table)
    problem = as_problem(X, table_flags(session.table)["bout_start"], names=cols)
    n_bouts = int(np.nansum(problem.y))
    if n_bouts < FEWEST_BOUTS:
        raise InputError(
            f"The session has {counted(n_bouts, 'bout')}: fewer than {FEWEST_BOUTS} bouts cannot be fitted."
        )
    if n_bouts == len(problem.scored):
        raise InputError("A bout starts on every scored image, so there is nothing to predict.")

    static, dynamic = (
        StaticModel(prior_sd=chosen.prior_sd),
        DynamicModel(prior_sd=chosen.prior_sd, starts=chosen.starts),
    )
    splits = (
        Blocks(chosen.n_blocks),
        RandomFolds(chosen.n_random_folds, chosen.seed),
        Forecast(chosen.n_blocks),
    )
    fits = {model.name: model.solve(problem) for model in (static, dynamic)}
    cv = {
        (model.name, name): validate([model], problem, split, Dependence(True))[0]
        for model in (static, replace(dynamic, starts=1))
        for name, split in zip(SPLITS, splits, strict=True)
    }
    gain = {split: compare_cv(cv["dynamic", split], cv["static", split]) for split in SPLITS}
    ablation = ablate_fit(
        dynamic, fits["dynamic"], {n: [k] for k, n in enumerate(cols) if k}, Dependence(True)
    )
    return SessionAnalysis(session, X, problem.y, fits, cv, gain, ablation, performance(session))
