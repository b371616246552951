"""Check the error bars and the verdict of `compare` on single surfaces, as means over several seeds.

    python benchmarks/error_bars.py [--seeds 1 2 3] [--cases floor scour]

The smooth scenes have 200,000 points a scan, and are run once more with nothing moved.
"""

from __future__ import annotations

import sys

from accuracy import score_scene
from common import cell, count, mean_of, parser_for, run_all, table, verdict
from scorers.maps import Figures
from simulators.scenes import ROUGH, SMOOTH

HEADER = "Case | Median lod95 (mm) | Coverage | Where it moved | False alarms"
COLUMNS = "median_lod95_mm", "coverage", "coverage_moved", "false_alarms"


def targets(label: str, mean: Figures, still: bool = False) -> dict[str, bool]:
    return {
        f"{label}: coverage": mean["coverage"] >= (0.9 if label in ROUGH else 0.92),
        f"{label}: coverage where it moved": still or mean["coverage_moved"] >= 0.85,
        f"{label}: false alarms": mean["false_alarms"] <= (0.07 if label in ROUGH else 0.06),
        f"{label}: global test": not still or mean["moved"] <= 0.1,
    }


def main() -> int:
    parser = parser_for(__doc__, workers=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--cases", nargs="+", choices=SMOOTH | ROUGH, default=list(SMOOTH | ROUGH))
    arguments = parser.parse_args()
    cases = {
        (name, still): [(name, 200_000 if name in SMOOTH else None, seed, still) for seed in arguments.seeds]
        for name in arguments.cases
        for still in ((False, True) if name in SMOOTH else (False,))
    }
    runs, rows, met = run_all(score_scene, cases, arguments.workers), {}, {}
    for (name, still), each in runs.items():
        mean = mean_of(each)
        met |= targets(f"{name}, still" if still else name, mean, still)
        if still:
            rows[name][-1] = cell(mean["false_alarms"])
        else:
            rows[name] = [name, *(mean[key] for key in COLUMNS), ""]
    table(f"{HEADER} | When still", rows.values())
    moved, still = ([run["moved"] for case in runs if case[1] == kind for run in runs[case]] for kind in (False, True))
    print(f'\nThe verdict is "moved" in {count(moved)} runs with movement, and in {count(still)} still ones.')
    return verdict(met)


if __name__ == "__main__":
    sys.exit(main())
