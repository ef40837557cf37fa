"""The dynamic model's posterior over paths, and the steps that lead into each row."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from trialwise.arrays import Floats, Ints
from trialwise.models.columns import Columns
from trialwise.models.dynamic.walk import Walk
from trialwise.models.problem import Problem
from trialwise.models.solvers.newton import Expansion


class ExpandedWalk(NamedTuple):
    """A walk, with the quadratic expansion of each row's likelihood."""

    walk: Walk
    curvature: Floats
    target: Floats


@dataclass(frozen=True, eq=False)
class PathPosterior:
    """All that it takes to smooth again."""

    problem: Problem
    columns: Columns
    prior: Floats
    drift: Floats
    at: Expansion

    def on_every_row(self) -> ExpandedWalk:
        """Return the walk with the masked rows in place, where they say nothing."""
        scored = self.problem.scored
        n_rows = len(self.problem.y)
        values = _with_masked_rows(self.columns.values, scored, n_rows)
        return ExpandedWalk(
            Walk(values, step_counts(self.problem), self.prior, self.drift.copy()),
            _with_masked_rows(self.at.curvature, scored, n_rows),
            _with_masked_rows(self.at.target, scored, n_rows),
        )

    def path(self) -> tuple[Floats, Floats]:
        """Return the (T, K) scaled weights, and their covariance on the last row."""
        walk, curvature, target = self.on_every_row()
        return walk.path(curvature, target)[0], walk.last_covariance

    def on_rows(self, rows: Ints) -> tuple[Floats, Floats]:
        """Return the scaled weights on some rows, and their covariance on each."""
        walk, curvature, target = self.on_every_row()
        path = walk.path(curvature, target)[0]
        return path[rows], walk.spread(curvature, path[0], rows).covariances


def step_counts(problem: Problem) -> Floats:
    """Return, for each row, whether an ordinary step or a session step leads into it. The first has none."""
    steps = np.zeros((len(problem.y), 2))
    if problem.new_session is not None:
        steps[1:, 1] = problem.new_session[1:]
    steps[1:, 0] = 1 - steps[1:, 1]
    return steps


def joined_steps(problem: Problem) -> Floats:
    """Return, for each scored row, the number of steps of each kind since the one before."""
    elapsed = np.zeros((len(problem.scored) + 1, 2))
    if problem.new_session is not None:
        elapsed[1:, 1] = np.cumsum(problem.new_session)[problem.scored] - problem.new_session[0]
    elapsed[1:, 0] = problem.scored - elapsed[1:, 1]
    return elapsed[1:] - elapsed[:-1]


def _with_masked_rows(values: Floats, scored: Ints, n_rows: int) -> Floats:
    """Put values back on their rows, with zeros on the masked ones."""
    if len(scored) == n_rows:
        return values
    full = np.zeros((*values.shape[:-1], n_rows))
    for target, source in zip(np.atleast_2d(full), np.atleast_2d(values), strict=True):
        target[scored] = source
    return full
