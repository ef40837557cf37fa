"""How near the switching model's default search comes to the best of 100 starts, each climbed to its end."""

import numpy as np
from harness import reference_data
from problems import ibl_mice

import trialwise as tw
from trialwise.models.solvers.ascent import Climb


def gap(X: np.ndarray, y: np.ndarray, sessions: np.ndarray, n_states: int, prior_sd: float | None) -> float:
    fit = tw.SwitchingModel(n_states, prior_sd=prior_sd).fit(X, y, sessions)
    thorough = tw.SwitchingModel(n_states, prior_sd=prior_sd, starts=100)
    posterior = thorough.posterior(fit.problem)
    starts = thorough.starting_points(fit.problem, posterior, np.random.default_rng(2027))
    return max(Climb(posterior, start).advance().value for start in starts) - posterior.evaluate(fit.point)[0]


def main() -> None:
    if not (data := reference_data()):
        return
    print("| States | Prior | Within 0.1 of 100 starts, of 37 mice | Worst gap |\n|---|---|---|---|")
    for prior_sd in (None, 2):
        for n_states in (2, 3, 4):
            gaps = np.array([gap(*mouse, n_states, prior_sd) for mouse in ibl_mice(data).values()])
            prior = "default" if prior_sd is None else f"`prior_sd={prior_sd}`"
            print(f"| {n_states} | {prior} | {np.sum(gaps < 0.1)} | {max(gaps.max(), 0):.2f} |", flush=True)


if __name__ == "__main__":
    main()
