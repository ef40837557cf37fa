"""How often the checks on a session's clocks refuse a sound session, and catch a broken one."""

import argparse
from collections.abc import Iterator

import numpy as np
from harness import reference_data
from problems import ALLEN

import trialwise as tw
from trialwise.tasks.licking.task import play

# Bias, visual, omission, post-omission and timing weights, and the share of the session before quitting.
MICE = {
    "typical": ([-2, 1.6, -0.6, 1, 1.1], 1),
    "only times": ([-4, 0, 0, 0, 4], 1),
    "only looks": ([-4.5, 6, 0, 0, 0], 1),
    "quits early": ([-2, 1.6, -0.6, 1, 1.1], 0.2),
    "hardly licks": ([-5.5, 1.5, 0, 0, 0], 1),
}


def simulated(n_sessions: int, rng: np.random.Generator) -> Iterator[dict]:
    for k in range(n_sessions):
        typical, share = list(MICE.values())[k % len(MICE)]
        weights = np.tile(rng.normal(typical, 0.4), (4800, 1))
        weights[int(4800 * min(1, share * rng.uniform(1, 3))) :] = [-30, 0, 0, 0, 0]
        record = play(weights, rng)
        events = {"onsets": record.onsets, "is_change": record.is_change}
        yield events | {"licks": record.licks, "rewards": record.rewards}


def real() -> Iterator[dict]:
    for name in ALLEN if (data := reference_data()) else ():
        session = tw.read_session(data / "allen" / name)
        events = {"onsets": session.table["time"].to_numpy(), "is_change": session.table["is_change"]}
        yield events | {"licks": session.licks, "rewards": session.rewards}


def refused(events: dict, **changes: object) -> bool:
    try:
        tw.session_from_events(**events | changes)
    except tw.InputError:
        return True
    return False


def rates(sessions: list[dict], rng: np.random.Generator, tries: int = 2) -> dict[str, list[bool]]:
    """For each kind of input, whether each session was refused."""
    busy = [s for s in sessions if np.count_nonzero(np.diff(s["licks"]) > 0.7) >= 300]
    found = {
        "Sound, with rewards": [refused(s) for s in sessions],
        "Sound, without": [refused(s, rewards=None) for s in sessions],
    }
    for rewards, how in (({}, "with rewards"), ({"rewards": None}, "without")):
        for name, size in {"1 s": (1, 1), "2 s": (2, 2), "2 s to 10 minutes": (2, 600)}.items():
            found[f"Licks {name} early or late, {how}"] = [
                refused(s, licks=s["licks"] + sign * np.exp(rng.uniform(*np.log(size))), **rewards)
                for s in busy
                for sign in (-1, 1) * (tries // 2)
            ]
        found[f"Another session's licks, {how}"] = [
            refused(s, licks=other["licks"], **rewards)
            for s, other in zip(busy, np.roll(busy, 1), strict=True)
        ]
    # Without rewards, a table cut short cannot be told from a mouse that quits.
    found["Half of the lick table lost, with rewards"] = [
        refused(s, licks=s["licks"][: len(s["licks"]) // 2]) for s in busy
    ]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=500)
    rng = np.random.default_rng(2027)
    ours, theirs = (
        rates(list(simulated(parser.parse_args().sessions, rng)), rng),
        rates(list(real()), rng, 40),
    )
    print("| Input | Simulated sessions refused | Real sessions refused |\n|---|---|---|")
    for name in ours:
        print(f"| {name} | {' | '.join(f'{sum(r[name]):,} of {len(r[name]):,}' for r in (ours, theirs))} |")


if __name__ == "__main__":
    main()
