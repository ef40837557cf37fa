"""Run each peer beside trialwise, check that the answers agree, and print the ratios.

`python benchmarks/speed.py --cores 1` holds everyone, thread pools included, to one core.
"""

import argparse
import importlib
import os

PARTS = ("dynamic", "switching", "static", "metrics", "commands")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    # Libraries size their pools on import, so this comes first.
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "RAYON_NUM", "POLARS_MAX"):
        os.environ[f"{library}_THREADS"] = str(options.cores)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])

    print(f"\nCores: {options.cores}\n")
    importlib.import_module("harness").print_header()
    for part in options.only:
        importlib.import_module(f"speed_{part}").run()


if __name__ == "__main__":
    main()
