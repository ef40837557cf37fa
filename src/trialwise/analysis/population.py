"""What many sessions say together, with the mouse as the unit."""

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialwise.analysis.settings import MODELS, SPLIT_TITLES, SPLITS
from trialwise.analysis.words import aligned, gain_verdict, is_missing, with_limits
from trialwise.arrays import Floats, Ints
from trialwise.errors import InputError, counted, listing, no_such_column, plain
from trialwise.licking.design import STRATEGIES
from trialwise.metrics.intervals import mean_interval

MEASURES = (
    *(f"{name}{suffix}" for suffix in SPLITS.values() for name in ("static_auc", "dynamic_auc", "gain")),
    *(f"{model}_auc_in_sample" for model in MODELS),
    *(f"weight_{name}" for name in STRATEGIES),
    *(f"{name}_index" for name in STRATEGIES[1:]),
    "strategy_index",
    "bout_rate",
)
PERMUTATIONS = 1_999


class Estimate(NamedTuple):
    """The mean of each mouse's own mean, with its 95% t interval. Without mouse ids, that of sessions."""

    mean: float
    low: float
    high: float
    n_mice: int | None
    n_sessions: int


class Identity(NamedTuple):
    """The share of variance in the strategy index that lies between mice, and what shuffled ids give."""

    explained: float
    chance: float
    p: float


@dataclass(frozen=True, repr=False)
class Cohort:
    """Sessions of one design: all of them, or those with one value of the `by` column."""

    design: str
    group: str | None
    n_sessions: int
    n_mice: int | None
    estimates: dict[str, Estimate]
    identity: Identity | None
    note: str

    @property
    def title(self) -> str:
        mice = (
            "" if self.n_mice is None else f" from {self.n_mice:,} {'mouse' if self.n_mice == 1 else 'mice'}"
        )
        return f"{self.group or 'All'}: {counted(self.n_sessions, 'session')}{mice} ({self.design} design)"

    def identity_sentence(self) -> str:
        if self.identity is None:
            return self.note
        explained, chance, p = self.identity
        return (
            f"Mouse identity explains {explained:.0%} of the variance in strategy index, against "
            f"{chance:.0%} by chance (permutation p = {p:.2g}). {self.note}"
        ).rstrip()

    def __repr__(self) -> str:
        def show(measure: str, form: str = ".3f") -> str:
            mean, low, high, *_ = self.estimates[measure]
            return with_limits(mean, low, high, form)

        aucs = [["mean AUC (95% interval)", *MODELS, "dynamic minus static", ""]]
        aucs.append(["in-sample", *(show(f"{model}_auc_in_sample") for model in MODELS), "", ""])
        for split, suffix in SPLITS.items():
            gain = self.estimates[f"gain{suffix}"]
            scores = [show(f"{model}_auc{suffix}") for model in MODELS]
            verdict = gain_verdict(gain.low, gain.high)
            aucs.append([f"held out: {SPLIT_TITLES[split]}", *scores, show(f"gain{suffix}", "+.3f"), verdict])
        strategies = [["strategy", "mean weight", "evidence lost without it, %"]]
        for name in STRATEGIES:
            lost = "" if name == "bias" else show(f"{name}_index", "+.2f")
            strategies.append([name, show(f"weight_{name}", "+.2f"), lost])
        rate = self.estimates["bout_rate"].mean
        return "\n".join(
            [
                f"{plain(self.title)}.",
                f"Bout rate {rate:.1%}, so a model that says 'never lick' has accuracy {1 - rate:.1%}.",
                *("", aligned(aucs), "", aligned(strategies), ""),
                f"Strategy index {show('strategy_index', '+.2f')}; above 0 is visual, below 0 timing.",
                plain(self.identity_sentence()),
            ]
        )


@dataclass(frozen=True, repr=False)
class Population:
    """A `Cohort` for each design, then for each value of the `by` column within it."""

    cohorts: tuple[Cohort, ...]

    def to_frame(self) -> pd.DataFrame:
        """A row for each cohort and measure, as in `population.csv`."""
        rows = []
        for cohort in self.cohorts:
            measures = {name: estimate._asdict() for name, estimate in cohort.estimates.items()}
            if cohort.identity is not None:
                explained, chance, p = cohort.identity
                counts = {key: measures["strategy_index"][key] for key in ("n_mice", "n_sessions")}
                measures["mouse_variance_share"] = {"mean": explained, **counts, "chance": chance, "p": p}
            label = {"design": cohort.design, "group": cohort.group or "all"}
            rows += [label | {"measure": name} | values for name, values in measures.items()]
        return pd.DataFrame(rows, columns=["design", "group", "measure", *Estimate._fields, "chance", "p"])

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.cohorts)) or "No session was analysed."


def population(summary: pd.DataFrame, by: str | None = None, seed: int = 0) -> Population:
    """Summarise the analysed sessions of a study. The two designs are never mixed.

    Parameters
    ----------
    summary : DataFrame
        A row a session, as in `summary.csv`.
    by : str, optional
        A column, such as the session type or genotype, for each value of which to summarise too.
    seed : int
        For the permutation test.

    Examples
    --------
    >>> import pandas as pd, trialwise as tw
    >>> sessions = tw.simulate_study(n_mice=3, n_sessions=2, n_images=1000)
    >>> summary = pd.concat(tw.analyze(session).to_frame() for session in sessions)
    >>> tw.population(summary).cohorts[0].title
    'All: 6 sessions from 3 mice (paper design)'
    """
    needed = ["session", "mouse", "design", "status", *MEASURES, *filter(None, [by])]
    if absent := [name for name in needed if name not in summary]:
        raise InputError(no_such_column(absent[0], summary.columns))
    cohorts = []
    for design, sessions in summary[summary["status"] == "ok"].groupby("design"):
        cohorts.append(_cohort(sessions, design, None, seed))
        groups = sessions.groupby(by, dropna=False) if by else ()
        for value, members in sorted(groups, key=lambda group: _natural_order(group[0])):
            cohorts.append(
                _cohort(members, design, f"{by} = {'(blank)' if is_missing(value) else value}", seed)
            )
    return Population(tuple(cohorts))


def _natural_order(label: Any) -> tuple[bool, list[Any]]:
    """Put day 2 before day 10, and blanks last."""
    parts = re.split(r"([0-9]{1,99}(?:\.[0-9]+)?)", str(label))
    return is_missing(label), [float(part) if k % 2 else part for k, part in enumerate(parts)]


def _cohort(sessions: pd.DataFrame, design: Any, group: str | None, seed: int) -> Cohort:
    values, mice = sessions[list(MEASURES)].astype(float), sessions["mouse"]
    counts = values.count()
    if mice.isna().any():
        unknown = sessions["session"][mice.isna()]
        which = "" if len(unknown) == len(sessions) else f" for {listing(unknown, most=3)}"
        note = (
            f"Mouse ids are unknown{which}, so these are means over sessions, without intervals or a test of "
            "mouse identity. Give the ids with --metadata."
        )
        means = values.mean()
        estimates = {m: Estimate(float(means[m]), math.nan, math.nan, None, int(counts[m])) for m in MEASURES}
        return Cohort(design, group, len(sessions), None, estimates, None, note)

    by_mouse = values.groupby(mice.to_numpy()).mean()
    estimates = {
        m: Estimate(*mean_interval(by_mouse[m])[:3], int(by_mouse[m].count()), int(counts[m]))
        for m in MEASURES
    }
    known = values["strategy_index"].notna().to_numpy()
    identity = mouse_identity(values["strategy_index"].to_numpy()[known], pd.factorize(mice[known])[0], seed)
    notes = ["Intervals need three mice."] if len(by_mouse) < 3 else []
    if identity is None:
        notes.append("A test of mouse identity needs two mice, and a mouse with several sessions.")
    return Cohort(design, group, len(sessions), len(by_mouse), estimates, identity, " ".join(notes))


def mouse_identity(values: Floats, mice: Ints, seed: int) -> Identity | None:
    """The between-mouse share of the sum of squares. None unless mice differ and some repeat."""
    sizes = np.bincount(mice)
    if not 1 < len(sizes) < len(values) or np.ptp(values) == 0:
        return None
    centred = values - values.mean()

    def share(ordering: Floats) -> float:
        return float(np.sum(np.bincount(mice, ordering) ** 2 / sizes) / np.sum(centred**2))

    generator, explained = np.random.default_rng(seed), share(centred)
    as_large = sum(share(generator.permutation(centred)) >= explained - 1e-12 for _ in range(PERMUTATIONS))
    # The mean share over all shuffles is known exactly.
    return Identity(explained, (len(sizes) - 1) / (len(values) - 1), (1 + as_large) / (1 + PERMUTATIONS))
