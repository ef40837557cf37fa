"""The README's claim about coverage, on fewer repeats than benchmarks/coverage_auc.py takes."""

import runpy
from pathlib import Path

import numpy as np

import trialwise as tw

ENGAGEMENT = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/coverage_auc.py"))["engagement"]


def test_our_interval_holds_under_spells_of_disengagement_where_delongs_does_not():
    rng = np.random.default_rng(0)
    draws = [ENGAGEMENT(rng) for _ in range(500)]
    truth = tw.auc_score(*map(np.concatenate, zip(*draws, strict=True)))

    def coverage(ordered):
        intervals = (tw.auc_interval(x, y, ordered=ordered) for x, y in draws)
        return np.mean([low <= truth <= high for low, high in intervals])

    assert coverage(None) > 0.9 and 0.42 < coverage(False) < 0.58
