"""How near the search for sigma comes to the best evidence that can be found, and to PsyTrack's."""

from collections.abc import Iterator

import numpy as np
from harness import reference_data
from problems import ALLEN, Design, licking_design, psytrack_evidence, rat_design

import trialwise as tw

SEED = 2027


def varied_sessions() -> Iterator[Design]:
    """200: closed-loop mice, long and short, half of them disengaging; and the course's four archetypes."""
    sessions = [*tw.simulate_study(50, 2, SEED), *tw.simulate_study(40, 1, SEED + 1, n_images=1500)]
    for k in range(60):
        archetype = ("visual", "timing", "mixed", "dynamic")[k % 4]
        sessions.append(tw.make_mouse(archetype, (1200, 2400, 4800)[k % 3], SEED + k))
    return ((tw.build_design_matrix(s.table)[0], s.table["bout_start"].to_numpy(float)) for s in sessions)


def evidences(design: Design, starts: tuple[int, ...]) -> list[float]:
    return [tw.DynamicModel(prior_sd=16, starts=n).fit(*design).log_evidence for n in starts]


def main() -> None:
    found = np.array([evidences(design, (1, 3, 20)) for design in varied_sessions()])
    gaps = found[:, 2:] - found[:, :2]
    print(f"| Search | Within 0.05 of 20 starts, of {len(gaps)} sessions | Worst gap |\n|---|---|---|")
    for name, gap in zip(("`starts=1`", "default"), gaps.T, strict=True):
        print(f"| {name} | {np.mean(gap < 0.05):.1%} | {gap.max():.3f} |")

    designs = {f"simulated {s.name}": licking_design(s) for s in tw.simulate_study(5, 1, SEED + 2)}
    if data := reference_data():
        designs |= {f"Allen {name}": licking_design(tw.read_session(data / "allen" / name)) for name in ALLEN}
        designs["rat"] = rat_design(data)
    print(
        "\n| Data | PsyTrack's log evidence | `starts=1` minus that | Default minus that |\n|---|---|---|---|"
    )
    for name, design in designs.items():
        peer = psytrack_evidence(*design)
        quick, default = np.array(evidences(design, (1, 3))) - peer
        print(f"| {name} | {peer:.2f} | {quick:+.3f} | {default:+.3f} |", flush=True)


if __name__ == "__main__":
    main()
