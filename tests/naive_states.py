"""Slow, obvious twins of the switching model, and choices drawn from known states."""

from itertools import product

import numpy as np
from scipy.special import expit

TWO_STATES = np.array([[0.0, 4.0], [1.5, 0.3]])


def choices(seed, n_rows, weights=TWO_STATES, stay=0.97, lapse=(0, 0), session_rows=100):
    """X, y and sessions, and each row's true state."""
    rng, weights = np.random.default_rng(seed), np.atleast_2d(weights)
    X = np.column_stack([np.ones(n_rows), rng.normal(size=(n_rows, weights.shape[1] - 1))])
    jumps = (rng.random(n_rows) > stay) * rng.integers(1, max(len(weights), 2), n_rows)
    states = jumps.cumsum() % len(weights)
    p = lapse[0] + (1 - sum(lapse)) * expit(np.sum(X * weights[states], axis=1))
    return X, (rng.random(n_rows) < p).astype(float), np.arange(n_rows) // session_rows, states


def over_all_paths(X, y, sessions, weights, transitions, initial):
    """The log-likelihood, and each row's state probabilities given every outcome."""
    yes = expit(X @ weights.T)
    emitted = np.where(np.isnan(y)[:, None], 1, np.where(y[:, None] == 1, yes, 1 - yes))
    rows, mass = np.arange(len(y)), np.zeros(yes.shape)
    fresh = np.diff(sessions, prepend=-1) != 0
    for path in map(np.array, product(range(len(weights)), repeat=len(y))):
        steps = np.where(fresh, initial[path], transitions[np.roll(path, 1), path])
        mass[rows, path] += np.prod(steps * emitted[rows, path])
    return np.log(mass[0].sum()), mass / mass[0].sum()


def filtered(X, y, sessions, weights, transitions, initial):
    """Each row's probability of a 1, given the earlier outcomes of its session."""
    found = []
    for t, yes in enumerate(expit(X @ weights.T)):
        if t == 0 or sessions[t] != sessions[t - 1]:
            belief = initial
        found.append(belief @ yes)
        belief = belief * (1 if np.isnan(y[t]) else yes if y[t] else 1 - yes)
        belief = belief / belief.sum() @ transitions
    return np.array(found)
