"""What fitting a table gives: weights on the user's scale, held-out judgements, and predictions."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialwise.analysis.encoding import Encoding
from trialwise.analysis.frames import as_frame
from trialwise.analysis.judgement import Judgement, describe_judgements
from trialwise.analysis.words import aligned, number
from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError, counted, listing, plain, warn
from trialwise.labels import kept_apart
from trialwise.models.fit import Fit, predict_prob
from trialwise.validation.results import CrossValidation


class Subject(NamedTuple):
    """Rows that are fitted together: the whole table, or one animal under `ordered` with `group`."""

    label: str | None
    rows: Ints


@dataclass(frozen=True, eq=False)
class ModelResult:
    """One model: its `Fit` to each subject, its cross-validation, and the `Judgement` of that."""

    fits: tuple[Fit, ...]
    cv: CrossValidation
    judgement: Judgement


@dataclass(frozen=True, eq=False, repr=False)
class TableFit:
    """What `fit_table` finds.

    Attributes
    ----------
    models : dict
        A `ModelResult` under "static" and, for ordered rows, "dynamic".
    comparisons : tuple of dict
        Dynamic minus static, if both were fitted.
    split, split_reason : str
        The split's short name, and why it was chosen if it is not the usual one.
    """

    outcome: str
    y: Floats
    X: Floats
    encoding: Encoding
    group: str | None  # Set where each group has a fit of its own.
    subjects: tuple[Subject, ...]
    split: str
    split_reason: str
    threshold: float
    models: dict[str, ModelResult]
    comparisons: tuple[dict[str, Any], ...]
    notes: tuple[str, ...]

    def predict(self, table: Any, model: str = "static") -> Floats:
        """The probability of a positive outcome on new rows. The dynamic model uses its last weights.

        A row with a blank predictor, or a level or group that was not fitted, gets NaN and a warning.
        """
        if model not in self.models:
            raise InputError(f"model must be {listing(self.models)}, not {model!r}.")
        frame = as_frame(table, [*self.encoding.levels, self.group])
        X, probabilities = self.encoding.design(frame), np.full(len(frame), np.nan)
        for subject, fit in zip(self.subjects, self.models[model].fits, strict=True):
            own = (
                np.ones(len(X), bool)
                if self.group is None
                else (frame[self.group].astype(str) == subject.label).to_numpy()
            )
            if own.any():
                probabilities[own] = predict_prob(np.atleast_2d(fit.weights)[-1], X[own])
        if unknown := int(np.isnan(probabilities).sum()):
            warn(f"No prediction for {counted(unknown, 'row')} with a blank predictor or an unknown label.")
        return probabilities

    def predictions(self, beside: pd.DataFrame | None = None) -> pd.DataFrame:
        """A row for each of the table's: the outcome, and each model's probability.

        That is held out where there is an outcome, and the full fit's where there is none. The columns of
        `beside` come first, with "input_" before any name that these would repeat.
        """
        unscored, columns = np.isnan(self.y), {}
        for name, result in self.models.items():
            full = np.full(len(self.y), np.nan)
            for (_, rows), fit in zip(self.subjects, result.fits, strict=True):
                full[rows] = predict_prob(fit.weights, self.X[rows])
            columns[f"{name}_prediction"] = np.where(unscored, full, result.cv.scores)
        source = pd.Series(np.where(unscored, "full fit", "held out")).mask(
            np.isnan(columns["static_prediction"])
        )
        fold = np.full(len(self.y), np.nan)
        for index, test in enumerate(self.models["static"].cv.folds):
            fold[test[~unscored[test]]] = index
        ours = pd.DataFrame({"observed": self.y, **columns, "prediction_from": source, "fold": fold})
        theirs = pd.DataFrame() if beside is None else beside.reset_index(drop=True)
        theirs = theirs.rename(columns=lambda name: kept_apart(name, ours.columns, "input_"))
        return pd.concat([theirs, ours], axis=1)

    def trial_weights(self) -> pd.DataFrame:
        """The dynamic model's weights and their SDs on each row of the table."""
        if "dynamic" not in self.models:
            raise InputError("Weights for each trial need the dynamic model: pass ordered=True.")
        names = self.encoding.names
        values, groups = np.full((len(self.y), 2 * len(names)), np.nan), np.full(len(self.y), None)
        for (label, rows), fit in zip(self.subjects, self.models["dynamic"].fits, strict=True):
            values[rows], groups[rows] = np.hstack([fit.weights, fit.weight_sd]), label
        frame = pd.DataFrame(
            values, columns=[f"{kind}_{name}" for kind in ("weight", "sd") for name in names]
        )
        return frame if self.group is None else frame.assign(group=groups)

    def to_frame(self) -> pd.DataFrame:
        """A row for each model and weight, and for each group if they were fitted apart."""
        parts = []
        for name, result in self.models.items():
            for subject, fit in zip(self.subjects, result.fits, strict=True):
                labels = {"model": name} if self.group is None else {"model": name, "group": subject.label}
                parts.append(pd.DataFrame(labels | fit.to_frame().reset_index().to_dict("list")))
        return pd.concat(parts, ignore_index=True)

    def to_dict(self) -> dict[str, Any]:
        """What `trialwise fit --json` prints."""
        return {
            "outcome": self.outcome,
            "n": int(np.count_nonzero(self.y == self.y)),
            "positives": int(np.count_nonzero(self.y == 1)),
            "threshold": self.threshold,
            "models": [self._model_dict(name, result) for name, result in self.models.items()],
            "comparisons": list(self.comparisons),
            "notes": list(self.notes),
        }

    def _model_dict(self, name: str, result: ModelResult) -> dict[str, Any]:
        cv, judged = result.cv, asdict(result.judgement)
        del judged["name"]
        found = {
            "model": name,
            "cv": self.split,
            "cv_description": cv.split,
            "cv_reason": self.split_reason,
            "n_test": cv.n_test,
            "positives_test": int(np.count_nonzero(cv.y_test == 1)),
            **judged,
            "auc_pooled": cv.pooled_auc,
            "fold_auc": cv.fold_auc.tolist(),
            "log_likelihood": cv.log_likelihood,
            **_fit_dict(result.fits),
        }
        found["converged"] &= cv.converged
        if self.group is not None:
            found["groups"] = {
                s.label: _fit_dict((fit,)) for s, fit in zip(self.subjects, result.fits, strict=True)
            }
        return found

    def __repr__(self) -> str:
        found = self.to_dict()
        first = found["models"][0]
        lines = [
            f"{plain(self.outcome)}: {counted(found['n'], 'row')}, {found['positives']:,} positive.",
            f"Judged on {first['cv_description']}{'' if self.group is None else ' within each group'}: "
            f"{counted(first['n_test'], 'row')} held out, {first['positives_test']:,} positive.",
            *filter(None, [self.split_reason]),
        ]
        if len(first["fold_auc"]) > 1:
            pooled = ", ".join(f"{model['model']} {model['auc_pooled']:.3f}" for model in found["models"])
            lines.append(f"AUCs are means over folds. Pooled over folds: {pooled}.")
        judgements = [result.judgement for result in self.models.values()]
        weights = self.to_frame().rename(columns={"sd": "error (SD)"})
        cells = weights.map(lambda cell: cell if isinstance(cell, str) else number(cell, ".4g"))
        lines += ["", describe_judgements(judgements, self.comparisons, self.threshold)]
        lines += ["", aligned([list(weights), *cells.replace("n/a", "").to_numpy()])]
        if "dynamic" in self.models:
            lines.append("Dynamic weights and their errors are means over trials.")
        return "\n".join([*lines, *map(plain, self.notes)])


def _fit_dict(fits: tuple[Fit, ...]) -> dict[str, Any]:
    """One fit's values by name, or their means over several groups' fits."""
    means = pd.concat(fit.to_frame() for fit in fits).groupby("column", sort=False).mean().to_dict()
    return {
        "weights": means["weight"],
        "weight_sd": means["sd"] if len(fits) == 1 else None,
        "sigma": means.get("sigma"),
        "session_sigma": means.get("session_sigma"),
        "log_evidence": sum(fit.log_evidence for fit in fits),
        "converged": all(fit.converged for fit in fits),
    }
