"""Slow, obvious twins of the metrics, and generated inputs for them."""

import numpy as np
from hypothesis import strategies as st


def pair_wins(scores, y):
    """A matrix of positives by negatives: 1 where the positive is higher, and 0.5 for a tie."""
    scores, y = np.asarray(scores), np.asarray(y)
    positives, negatives = scores[y == 1, None], scores[y == 0]
    return (positives > negatives) + 0.5 * (positives == negatives)


def delong_variance(wins):
    return wins.mean(1).var(ddof=1) / wins.shape[0] + wins.mean(0).var(ddof=1) / wins.shape[1]


def row_terms(wins, y):
    terms = np.zeros(len(y))
    terms[y == 1] = (wins.mean(1) - wins.mean()) / wins.shape[0]
    terms[y == 0] = (wins.mean(0) - wins.mean()) / wins.shape[1]
    return terms


@st.composite
def scored(draw, awkward=True):
    """Scores from all tied to all distinct, and outcomes with some masked and at least two of each kind."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from([0, 1, 5, 40, 300]))
    y = np.where(rng.random(n) < 0.1, np.nan, rng.random(n) < rng.random())
    y = rng.permutation(np.append(y, [0, 0, 1, 1]))
    pool = rng.normal(size=draw(st.sampled_from([1, 2, 7, 60, 100_000])))
    if awkward and draw(st.booleans()):
        pool = np.append(
            pool[:5], [0.0, -0.0, np.inf, -np.inf, 5e-324, -5e-324, *(3 + np.arange(4) * 2**-51)]
        )
    return rng.choice(pool, len(y)), y
