import numpy as np
import pytest
from naive_models import drifting_problem

import trialwise as tw


@pytest.mark.parametrize("model", [tw.StaticModel(), tw.DynamicModel()])
def test_matches_refitting_without_each_column(model):
    X, y = drifting_problem(0, 800, sigma=0.05)
    result = tw.ablate(model, X, y, ["bias", "visual", "timing"], split=tw.Blocks(3))
    full, held_out = model.fit(X, y).log_evidence, tw.cross_validate(model, X, y, tw.Blocks(3))
    index = {}
    for k, name in [(1, "visual"), (2, "timing")]:
        rest = np.delete(X, k, axis=1)
        without = model.fit(rest, y).log_evidence
        loss = held_out.log_likelihood - tw.cross_validate(model, rest, y, tw.Blocks(3)).log_likelihood
        index[name] = 100 * (without / full - 1)
        assert result.evidence_loss[name] == pytest.approx(full - without, abs=1e-4)
        assert result.held_out_loss[name] == pytest.approx(loss / np.sum(y == y), abs=1e-6)
    assert result.index == pytest.approx(index, abs=1e-4)
    assert result.strategy_index == pytest.approx(index["visual"] - index["timing"], abs=1e-4)
    assert result.to_frame().index.tolist() == ["visual", "timing"]


def test_keep_and_absent_columns():
    X, y = drifting_problem(0, 300)
    X[:, 2] = 0
    result = tw.ablate(tw.StaticModel(), X, y, ["bias", "a", "b"], keep=["a"])
    assert list(result.index) == ["bias", "b"] and np.isnan(result.index["b"])
    with pytest.raises(tw.InputError, match="Did you mean 'bias'"):
        tw.ablate(tw.StaticModel(), X, y, ["bias", "a", "b"], keep=["bais"])


@pytest.mark.parametrize(("archetype", "sign"), [("visual", 1), ("timing", -1)])
def test_the_strategy_index_tells_the_archetypes_apart(archetype, sign):
    table = tw.make_mouse(archetype).table
    X, cols = tw.build_design_matrix(table)
    assert sign * tw.ablate(tw.DynamicModel(), X, table["bout_start"], cols).strategy_index > 10
