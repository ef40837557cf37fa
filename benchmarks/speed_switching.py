"""One switching fit, and a whole study of every model, beside one fit by dynamax from the same start."""

import os
import tempfile
from pathlib import Path

import numpy as np
from harness import Call, Timing, print_row, python, race, reference_data
from problems import ibl_mice

import trialwise as tw
from trialwise.models.problem import as_problem
from trialwise.models.switching import chain

MODEL = tw.SwitchingModel(3, prior_sd=2, starts=1)
TERMS = ("signed_contrast", "prev(choice)", "prev(choice):prev(reward)")
CALLS_FOR_A_STUDY = 15


def first_start(X: np.ndarray, y: np.ndarray, sessions: np.ndarray) -> dict[str, np.ndarray]:
    """Where our search begins, in dynamax's terms. It has a bias of its own, in place of the last column."""
    problem, moves = as_problem(X, y, sessions), np.empty((4, 3))
    (point,) = MODEL.starting_points(problem, MODEL.posterior(problem), np.random.default_rng([0, 3]))
    weights = MODEL.columns_of(problem).weights_on_x(point[:12].reshape(3, 4))
    chain.softmax_rows(point[12:], moves)
    start = {"emission_weights": weights[:, :3], "emission_biases": weights[:, 3]}
    return start | {"transition_matrix": moves[:3], "initial_probs": moves[3]}


def dynamax_fit(X: np.ndarray, y: np.ndarray, sessions: np.ndarray) -> Call:
    """A call that takes fifty steps of EM and gives the weights. It needs sessions of equal length."""
    from dynamax.hidden_markov_model import LogisticRegressionHMM
    from jax import numpy as jnp

    peer = LogisticRegressionHMM(3, 3, transition_matrix_concentration=2.0, emission_matrices_scale=2.0)
    start = peer.initialize(**{name: jnp.array(part) for name, part in first_start(X, y, sessions).items()})
    shape = sessions.max() + 1, -1
    data = jnp.array(y.reshape(shape)), jnp.array(X[:, :3].reshape(*shape, 3))

    def call() -> np.ndarray:
        found = peer.fit_em(*start, *data, num_iters=50, verbose=False)[0].emissions
        return np.column_stack([found.weights, found.biases])

    return call


def whole_study(table: Path) -> None:
    roles = "--outcome", "choice", "--group", "animal", "--session", "session"
    terms = (part for term in TERMS for part in ("--predictor", term))
    with tempfile.TemporaryDirectory() as folder:
        python("-m", "trialwise", "fit", table, *roles, *terms, "--model", "all", "-o", Path(folder, "out"))


def run() -> None:
    if not (data := reference_data()):
        return
    mouse = ibl_mice(data)["CSHL_008"]
    timings = race({"dynamax": dynamax_fit(*mouse), "ours": lambda: MODEL.fit(*mouse).weights})
    ours, peer = timings["ours"], timings["dynamax"]
    # Its bias has no prior, which moves its weights a little.
    if not np.allclose(*(w[w[:, 3].argsort()] for w in (ours.answer, peer.answer)), atol=0.1):
        raise SystemExit(f"dynamax finds other weights. {timings}")
    print_row("Three states, IBL mouse CSHL_008, `starts=1`", ours, {"dynamax": peer}, 500)

    if os.environ.get("OMP_NUM_THREADS") != "1":  # The study's target is for two cores.
        study = race({"ours": lambda: whole_study(data / "ibl_mice/trials.parquet")})["ours"]
        allowed = {f"{CALLS_FOR_A_STUDY} calls of dynamax": Timing(CALLS_FOR_A_STUDY * peer.seconds, None)}
        print_row("`trialwise fit --model all`, 37 IBL mice, with the report", study, allowed, 1)
