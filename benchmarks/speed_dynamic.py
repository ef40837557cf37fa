"""The dynamic fit and a session's whole analysis, beside PsyTrack's hyperOpt on the same design."""

from harness import print_row, race, reference_data
from problems import ALLEN, Design, licking_design, psytrack_evidence, rat_design

import trialwise as tw


def against_psytrack(name: str, design: Design, targets: tuple[int, int], session: tw.Session | None) -> None:
    calls = {
        "PsyTrack": lambda: psytrack_evidence(*design),
        "`starts=1`": lambda: tw.DynamicModel(prior_sd=16, starts=1).fit(*design).log_evidence,
        "default": lambda: tw.DynamicModel(prior_sd=16).fit(*design).log_evidence,
    }
    if session is not None:
        calls["analyze"] = lambda: tw.analyze(session).summary()
    timings = race(calls)
    peer = {"PsyTrack": timings["PsyTrack"]}
    for search, target in zip(("`starts=1`", "default"), targets, strict=True):
        if timings[search].answer < peer["PsyTrack"].answer - 0.01:
            raise SystemExit(f"{name}, {search}: less evidence than PsyTrack's. {timings}")
        print_row(f"Dynamic fit, {name}, {search}", timings[search], peer, target)
    if session is not None:
        print_row(f"`tw.analyze`, {name}, against one fit", timings["analyze"], peer, 70)


def run() -> None:
    if data := reference_data():
        for name in ALLEN:
            session = tw.read_session(data / "allen" / name)
            against_psytrack(f"Allen {name}", licking_design(session), (2000, 1000), session)
        against_psytrack("rat", rat_design(data), (1500, 750), None)
    (session,) = tw.simulate_study(1, 1, seed=2027)
    against_psytrack("simulated session", licking_design(session), (2000, 1000), session)
