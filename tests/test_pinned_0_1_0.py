"""What 0.1.0 gave still holds, but for what the changelog lists."""

import json
import re
from pathlib import Path

import pytest
from pinned_outputs import outputs

PINNED = json.loads(Path(__file__).with_name("pinned_0_1_0.json").read_text())
# Error bars of fitted models are wider, and so their p-values, methods and sentences differ. Those of
# `score` and of means over mice are not among these.
WIDENED = re.compile(
    r"/(summary|plain|holdout|ordered|animals).*(_low|_high|_p|/sd|/sd_[^/]*|/sentence)$"
    r"|.*/weight_sd/|/images/\d+/sd_|/(ordered|animals)/comparisons/0/(low|high|p|p_adjusted|method|note)$"
)
# Drift between sessions is barely determined here, and fits inside folds now take one start.
LOOSE = re.compile(r"/animals(/models/1|/comparisons| trial_weights| predictions)")


def test_the_outputs_of_0_1_0(tmp_path):
    found = outputs(tmp_path)
    assert PINNED.keys() <= found.keys()
    held = {key: value for key, value in PINNED.items() if not WIDENED.match(key)}
    assert len(held) > 500
    for key, value in held.items():
        close = {"rel": 1e-3, "abs": 4e-3} if LOOSE.match(key) else {"rel": 1e-3, "abs": 1e-4}
        assert found[key] == (pytest.approx(value, **close) if isinstance(value, float) else value), key
