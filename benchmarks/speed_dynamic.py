"""The dynamic fit and a session's whole analysis, beside PsyTrack's hyperOpt on the same design."""

from functools import partial

from harness import print_row, race, reference_data
from problems import ALLEN, Design, licking_design, psytrack_evidence, rat_design

import trialwise as tw


def fit(design: Design, starts: int = 3, sd: str = "weight_sd_given_sigma") -> float:
    """The log evidence, after finding the SDs too. PsyTrack's are those at the learnt sigma alone."""
    found = tw.DynamicModel(prior_sd=16, starts=starts).fit(*design)
    getattr(found, sd)
    return found.log_evidence


def analyze(session: tw.Session) -> object:
    found = tw.analyze(session)
    return found.summary(), found.fits["dynamic"].weight_sd


def against_psytrack(name: str, design: Design, targets: tuple[int, int], session: tw.Session | None) -> None:
    ours = {
        f"Dynamic fit, {name}, `starts=1`": (partial(fit, design, starts=1), targets[0]),
        f"Dynamic fit, {name}, default": (partial(fit, design), targets[1]),
        f"Dynamic fit, {name}, default, with the wider bands": (partial(fit, design, sd="weight_sd"), None),
    }
    evidences = [call() for call, _ in ours.values()]  # Also compiles.
    if session is not None:
        analyze(session)
        ours[f"`tw.analyze`, {name}, against one fit"] = partial(analyze, session), 70
    calls = {work: call for work, (call, _) in ours.items()}
    timings = race({"PsyTrack": partial(psytrack_evidence, *design), **calls})
    peer = timings["PsyTrack"]
    if min(evidences) < peer.answer - 0.01:
        raise SystemExit(f"{name}: log evidences of {evidences}, under PsyTrack's {peer.answer}.")
    for work, (_, target) in ours.items():
        print_row(work, timings[work], {"PsyTrack": peer}, target)


def run() -> None:
    if data := reference_data():
        for name in ALLEN:
            session = tw.read_session(data / "allen" / name)
            against_psytrack(f"Allen {name}", licking_design(session), (2000, 1000), session)
        against_psytrack("rat", rat_design(data), (1500, 750), None)
    (session,) = tw.simulate_study(1, 1, seed=2027)
    against_psytrack("simulated session", licking_design(session), (2000, 1000), session)
