"""Small simulated runs of each command. `store/format_2` holds the folders that 0.2.0 wrote for them."""

import html
import re

import numpy as np
import pandas as pd
from commands import allen_tables, write_session

import trialwise as tw

ANIMALS = ["--outcome=choice", "--group=animal", "--session=day", "--predictor=tone"]
RUNS = {
    "analyze": ["analyze", "sessions", "--by=session_type", "--trend=age", "--model=lapse"],
    "score": [
        *["score", "patients.csv", "--outcome=ill", "--score=risk", "--score=guess", "--lower=marker"],
        *["--by=ward", "--sensitivity=0.8"],
    ],
    "fit": ["fit", "patients.csv", "--outcome=ill", "--predictor=marker", "--predictor=ward", "--ablate"],
    "fit_one_animal": [
        *["fit", "one_animal.csv", "--outcome=choice", "--predictor=tone", "--ordered"],
        *["--model=all", "--states=2"],
    ],
    "fit_states": ["fit", "animals.csv", *ANIMALS, "--states=2", "--by=genotype"],
    "fit_ablate": [
        *["fit", "animals.csv", *ANIMALS, "--predictor=prev(choice)", "--model=lapse"],
        *["--ablate", "--trend=age"],
    ],
    "fit_by_within": ["fit", "animals.csv", *ANIMALS, "--model=static", "--by=laser"],
    "fit_clashing_names": [
        *["fit", "animals.csv", *ANIMALS, "--predictor=tone_high", "--predictor=body_weight"],
        *["--model=static", "--ablate", "--by=genotype"],
    ],
}


def animals():
    """Six animals that attend in spells, and one with too few trials. The fifth has only two days."""
    rng = np.random.default_rng(0)
    tables = []
    for number, n_trials in enumerate([150, 150, 150, 150, 100, 150, 4], 1):
        trial = np.arange(n_trials)
        tone = rng.choice([-2, -1, 1, 2], n_trials)
        attends = (trial + 7 * number) % 50 < 32
        tone_high = rng.integers(0, 2, n_trials)
        logits = np.where(attends, 2 * tone + tone_high - 0.5, 2.5)
        table = {
            "animal": f"r{number}",
            "genotype": "ko" if number % 2 else "wt",
            "age": 10 + number**2,
            "day": trial // 50 + 1,
            "laser": np.where(rng.random(n_trials) < 0.3, "on", "off"),
            "tone": tone,
            "tone_high": tone_high,
            "body_weight": rng.normal(size=n_trials).round(2),
            "choice": (rng.logistic(logits) > 0).astype(int),
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True)


def patients():
    rng = np.random.default_rng(1)
    logits = rng.normal(0, 1.5, 160)
    table = {
        "ill": np.where(rng.logistic(logits) > 0, "yes", "no"),
        "risk": (1 / (1 + np.exp(-logits))).round(3),
        "guess": rng.uniform(0.1, 0.9, 160).round(2),
        "marker": (50 - 5 * logits + rng.normal(0, 5, 160)).round(1),
        "ward": rng.choice(["east", "west"], 160),
    }
    return pd.DataFrame(table)


def write_inputs(folder):
    table = animals()
    table.to_csv(folder / "animals.csv", index=False)
    table[table["animal"] <= "r2"].to_csv(folder / "one_animal.csv", index=False)
    patients().to_csv(folder / "patients.csv", index=False)

    sessions = tw.simulate_study(3, 2, seed=0, n_images=250, disengagement=False)
    for session in sessions:
        write_session(folder / "sessions" / session.name, allen_tables(session))
    metadata = {
        "session": [session.name for session in sessions],
        "mouse": [session.mouse for session in sessions],
        "session_type": ["familiar", "novel"] * 3,
        "age": [60, 62, 70, 75, 80, 81],
    }
    pd.DataFrame(metadata).to_csv(folder / "sessions" / "metadata.csv", index=False)


def answer_in(page):
    """The text of a report's first section, a line for each heading and paragraph."""
    section = page.partition('<section id="section-1">')[2].partition("</section>")[0]
    lines = html.unescape(re.sub(r"<[^>]*>", "", section)).splitlines()
    return "".join(f"{line}\n" for line in lines if line.strip())
