"""One licking session's analysis, in memory."""

from functools import cached_property
from typing import Any

import pandas as pd

from trialwise.analysis.population import completed, with_claims
from trialwise.arrays import Floats
from trialwise.errors import InputError
from trialwise.metrics.dependence import Estimate
from trialwise.metrics.intervals import AucComparison
from trialwise.models.fit import Fit
from trialwise.models.info import DRIFTING
from trialwise.results.result import Result
from trialwise.tasks.licking.analysis import AnalysedSession, about_licking, analyse_session
from trialwise.tasks.licking.declaration import LICKING
from trialwise.tasks.licking.events import session_from_table
from trialwise.tasks.licking.performance import Performance
from trialwise.tasks.licking.session import Session
from trialwise.tasks.licking.settings import SessionSettings
from trialwise.validation.ablation import Ablation
from trialwise.validation.results import CrossValidation
from trialwise.views.base import WholeResult
from trialwise.views.unit import UnitRecord
from trialwise.words.screen import Block, unit_blocks


class SessionAnalysis(WholeResult):
    """What `analyze` finds.

    Attributes
    ----------
    session : Session
    X, y : ndarray
        The design and the outcomes.
    fits : dict
        The `Fit` to the whole session, under "static", "dynamic" and any other model's name.
    cv : dict
        The `CrossValidation` under (model, split), where split is "blocks", "random" or "forecast".
    gain : dict
        For each split, the dynamic model's held-out AUC minus the static model's.
    ablation : Ablation
        Of the dynamic model.
    performance : Performance
    """

    def __init__(self, analysed: AnalysedSession, settings: SessionSettings) -> None:
        self._analysed = analysed
        self._settings = settings
        analysis = analysed.analysis
        self.session: Session = analysed.session
        self.X: Floats = analysis.problem.X
        self.y: Floats = analysis.problem.y
        self.fits: dict[str, Fit] = analysis.fits
        self.cv: dict[tuple[str, str], CrossValidation] = analysis.cv
        self.ablation: Ablation = analysis.ablations[DRIFTING]

    @cached_property
    def core(self) -> Result:
        units = completed([self._analysed.record()], self._analysed.analysis.plan.models)
        about = about_licking(
            self._settings, self.session.name, simulated=self.session.true_weights is not None
        )
        return with_claims(Result(LICKING, about, units))

    @property
    def gain(self) -> dict[str, AucComparison]:
        return self._analysed.gain

    @property
    def performance(self) -> Performance:
        return self._analysed.performance

    @property
    def strategy_index(self) -> float:
        """Above 0 where the mouse leans on what it sees, below 0 where it leans on timing."""
        return self.ablation.strategy_index

    @property
    def strategy_index_interval(self) -> Estimate:
        """Its 95% interval, as `.low` and `.high`, were the session replayed."""
        return self.ablation.strategy_index_interval

    @property
    def best_model(self) -> str | None:
        """The verdict, by the bits of forecasts."""
        verdict = self._analysed.analysis.verdict
        return verdict.best if verdict else None

    @property
    def converged(self) -> bool:
        """Whether every fit converged, those of the folds and the ablation included."""
        return self._analysed.analysis.converged

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on the quality of the data and of the fits."""
        return self._analysed.notes

    def summary(self) -> dict[str, Any]:
        """Return the session's row of `summary.csv`."""
        return self.unit().row

    def images(self) -> pd.DataFrame:
        """Return a row an image: the events, dynamic weights and their SDs, and held-out probabilities."""
        return self.unit().trials

    def unit(self, name: str | None = None) -> UnitRecord:
        """Return what a results folder keeps of this analysis."""
        return UnitRecord(self._summary, self.core.unit_named(name))

    def to_frame(self) -> pd.DataFrame:
        """Return the summary as a table of one row."""
        return pd.DataFrame([self.summary()])

    def _blocks(self) -> list[Block]:
        return unit_blocks(self.core, self.core.analysed[0])


def analyze(session: Session | pd.DataFrame, **settings: Any) -> SessionAnalysis:
    """Fit the models to a licking session, judge them on the same folds, and ablate the strategies.

    Parameters
    ----------
    session : Session, or its table
    **settings
        `prior_sd=16`, `starts=3` (fits inside folds take one), `n_blocks=5`, `n_random_folds=10`, `seed=0`.
        `models` and `states` add to the static and dynamic models, and `predictors` to the five strategies;
        these and `missing` are as for `fit_table`.

    Examples
    --------
    >>> import trialwise as tw
    >>> result = tw.analyze(tw.make_mouse("visual", seed=0))
    >>> round(result.cv["static", "blocks"].auc, 3), result.strategy_index > 0
    (0.87, True)
    """
    chosen = SessionSettings.of(settings)
    if isinstance(session, pd.DataFrame):
        session = session_from_table(session)
    if not isinstance(session, Session):
        raise InputError("analyze takes a Session. Use analyze(read_session(path)), or analyze_study.")
    return SessionAnalysis(analyse_session(session, chosen), chosen)
