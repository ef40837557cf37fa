"""Renaming a predictor, a level or an animal changes its name in every output, and nothing else."""

import html
import json
import re
import tempfile
from contextlib import chdir
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import allen_tables, run, write_session
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pinned_outputs import flattened
from stored_runs import RUNS, animals, patients, write_inputs

import trialwise as tw

AWKWARD = [
    "tone",
    "tone_high",
    "tone_low",
    "body_weight",
    "sigma",
    "design",
    "x_state_1",
    "static_auc",
    "n_x",
]
ROLES = ["cue", "flag", "noise", "factor"]


def plain(role):
    return f"Q{role}Q"


def names_for(draw, roles):
    return dict(zip(roles, draw(st.permutations(AWKWARD)), strict=False))


@st.composite
def renamings(draw):
    """Each plain name's awkward one. Levels and animals keep their order, which decides that of rows."""
    names = names_for(draw, map(plain, ROLES))
    for kind, count in (("level", 2), ("animal", 7)):
        chosen = sorted(draw(st.permutations(AWKWARD))[:count])
        names |= {plain(f"{kind}{letter}"): name for letter, name in zip("abcdefg", chosen, strict=False)}
    return names


CLASHING = {
    **dict(zip(map(plain, ROLES), ["tone", "tone_high", "body_weight", "design"], strict=True)),
    **{plain("levela"): "sigma", plain("levelb"): "x_state_1"},
    **{plain(f"animal{letter}"): name for letter, name in zip("abcdefg", sorted(AWKWARD), strict=False)},
}


def study_of_choices(name):
    table = animals()
    ids = {f"r{number}": name(f"animal{letter}") for number, letter in enumerate("abcdefg", 1)}
    columns = {
        "animal": table["animal"].map(ids),
        "day": table["day"],
        "choice": table["choice"],
        name("factor"): table["genotype"].map({"ko": name("levela"), "wt": name("levelb")}),
        name("cue"): table["tone"],
        name("flag"): table["tone_high"],
        name("noise"): table["body_weight"],
    }
    pd.DataFrame(columns).to_csv("in.csv", index=False)
    terms = [f"--predictor={name(role)}" for role in ("cue", "flag", "noise")]
    roles = ["--outcome=choice", "--group=animal", "--session=day", f"--by={name('factor')}"]
    return ["fit", "in.csv", *roles, *terms, "--model=all", "--states=2", "--ablate", "--jobs=1"]


def one_table(name):
    study_of_choices(name)
    terms = [f"--predictor={name(role)}" for role in ROLES]
    return ["fit", "in.csv", "--outcome=choice", *terms, "--ordered", "--states=2", "--ablate"]


def scores(name):
    table = patients().replace({"east": name("levela"), "west": name("levelb")})
    table.set_axis(["ill", *map(name, ROLES)], axis=1).to_csv("in.csv", index=False)
    columns = [f"--score={name('cue')}", f"--score={name('flag')}", f"--lower={name('noise')}"]
    return ["score", "in.csv", "--outcome=ill", *columns, f"--by={name('factor')}"]


def licking(name):
    rng = np.random.default_rng(0)
    metadata = []
    for number, session in enumerate(tw.simulate_study(3, 2, seed=0, n_images=250, disengagement=False)):
        tables = allen_tables(session)
        stimuli = tables[0]
        for role in ("cue", "flag"):
            stimuli[name(role)] = rng.normal(size=len(stimuli)).round(2)
        write_session(Path("in") / session.name, tables)
        animal = name(f"animal{'abc'[number // 2]}")
        level = name(f"level{'ab'[number % 2]}")
        metadata.append({"session": session.name, "mouse": animal, name("factor"): level})
    pd.DataFrame(metadata).to_csv("in/metadata.csv", index=False)
    terms = [f"--predictor={name(role)}" for role in ("cue", "flag")]
    return ["analyze", "in", *terms, f"--by={name('factor')}", "--jobs=1"]


def outputs_of(command, names):
    """Everything that a run shows and exports, as lists of text and numbers."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        arguments = command(lambda role: names.get(plain(role), plain(role)))
        outputs = {"terminal": [run(*arguments, "-o", "out").stdout]}
        page = re.sub(r"(?s)<(script|style).*?</\1>", "", Path("out/report.html").read_text(encoding="utf-8"))
        outputs["report"] = [html.unescape(re.sub("<[^>]*>", " ", page))]
        for path in Path("out").glob("*.csv"):
            table = pd.read_csv(path)
            outputs[path.name] = [*table, *table.to_numpy().ravel()]
        for path in Path("out").glob("result.json"):
            outputs[path.name] = [
                part for item in flattened(json.loads(path.read_text())).items() for part in item
            ]
    return outputs


@cache
def plain_outputs(command):
    return outputs_of(command, {})


def as_words(cells, names):
    """What tells clashing columns apart is dropped, and so is the case that a sentence's start changes."""
    text = " ".join(f"{cell:.9g}" if isinstance(cell, float) else str(cell) for cell in cells)
    text = re.sub("Q[a-z]+Q", lambda match: names[match[0]], text)
    return re.sub("`|input_|metadata_", "", text).lower().split()


@pytest.mark.parametrize("command", [study_of_choices, one_table, scores, licking])
@settings(max_examples=2)
@example(CLASHING)
@given(renamings())
def test_only_names_change(command, names):
    expected = plain_outputs(command)
    renamed = outputs_of(command, names)
    assert renamed.keys() == expected.keys()
    for output, cells in expected.items():
        assert as_words(renamed[output], {}) == as_words(cells, names), output


def test_clashing_columns_are_told_apart(tmp_path):
    write_inputs(tmp_path)
    with chdir(tmp_path):
        run(*RUNS["fit_clashing_names"], "-o", "out", "--no-report")
    results = tw.load_results(tmp_path / "out")
    summary = results.summary.query("status == 'ok'")
    losses = results.table("ablation").set_index("term")
    np.testing.assert_allclose(summary["static_bits_lost_tone_high"], losses["bits_loss_high"]["tone"])
    np.testing.assert_allclose(summary["static_bits_lost_`tone_high`"], losses["bits_loss"]["tone_high"])
    tested = [name for name in results.table("contrasts")["measure"] if "lost" in name]
    assert tested == [f"static_bits_lost_{term}" for term in ("tone", "`tone_high`", "body_weight")]
