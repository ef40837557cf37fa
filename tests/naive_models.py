"""Slow, obvious twins of the models: every weight of every row in one dense system."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit


class Dense(NamedTuple):
    weights: np.ndarray
    covariance: np.ndarray  # Of the weights flattened row by row.
    log_evidence: float


def dense_walk(X, y, sigma, prior_sd, session_sigma=None, sessions=None):
    T, K = X.shape
    step_sd = np.tile(np.broadcast_to(sigma, K).astype(float), (T, 1))
    if sessions is not None:
        step_sd[1:][np.diff(sessions) != 0] = session_sigma
    step_sd[0] = prior_sd
    differences = np.eye(T * K) - np.eye(T * K, k=-K)
    prior = differences.T @ np.diag(step_sd.ravel() ** -2.0) @ differences
    rows = np.zeros((T, T * K))
    for t in range(T):
        rows[t, t * K : (t + 1) * K] = X[t]
    scored = ~np.isnan(y)
    weights, covariance, log_evidence = dense_regression(rows[scored], y[scored], prior)
    return Dense(weights.reshape(T, K), covariance, log_evidence)


def dense_regression(X, y, prior_precision):
    w = np.zeros(X.shape[1])
    for share in [0.3] * 20 + [1.0] * 20:
        p = expit(X @ w)
        precision = prior_precision + X.T @ (X * (p * (1 - p))[:, None])
        w = w + share * np.linalg.solve(precision, X.T @ (y - p) - prior_precision @ w)
    log_posterior = -np.logaddexp(0, (1 - 2 * y) * (X @ w)).sum() - w @ prior_precision @ w / 2
    log_volume = (np.linalg.slogdet(prior_precision)[1] - np.linalg.slogdet(precision)[1]) / 2
    return Dense(w, np.linalg.inv(precision), log_posterior + log_volume)


def drifting_problem(seed, n_rows=60, width=3, sigma=0.15, masked=0.15):
    """An intercept, a rare event and normal predictors, under weights that drift."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, width))
    X[:, 0] = 1
    if width > 1:
        X[:, 1] = rng.random(n_rows) < 0.3
    weights = rng.normal(size=width) + np.cumsum(rng.normal(0, sigma, X.shape), axis=0)
    y = (rng.random(n_rows) < expit((X * weights).sum(axis=1))).astype(float)
    y[rng.random(n_rows) < masked] = np.nan
    return X, y
