"""Score `compare` on real scans that are halved at random and given a known lift, beside M3C2 at its best radius.

    python benchmarks/real_lifts.py DATA [--seeds 1 2 3] [--cases gully]

The first table is that of the first seed, and the second has the means of all.
"""

from __future__ import annotations

import sys
from pathlib import Path

from accuracy import compared, print_beside_m3c2
from common import mean_of, parser_for, run_all, scratch, table, verdict
from error_bars import COLUMNS, HEADER, targets
from scorers.maps import Figures
from scorers.peers import stored
from simulators.pairs import LIFTED, halved


def score_lift(name: str, data: Path, seed: int) -> Figures:
    with scratch() as folder:
        return compared(halved(name, data, folder, seed))[1]


def main() -> int:
    parser = parser_for(__doc__, data=True, workers=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--cases", nargs="+", choices=LIFTED, default=list(LIFTED))
    arguments = parser.parse_args()
    cases = {name: [(name, arguments.data, seed) for seed in arguments.seeds] for name in arguments.cases}
    runs, met = run_all(score_lift, cases, arguments.workers), {}
    ratios = print_beside_m3c2({name: each[0] for name, each in runs.items()}, stored()["lifted"])
    means = {name: mean_of(each) for name, each in runs.items()}
    table(HEADER, [[name, *(mean[key] for key in COLUMNS)] for name, mean in means.items()])
    for name, mean in means.items():
        met |= targets(name, mean) | {f"{name}: RMSE ratio": ratios[name] <= 0.2}
        met |= {f"{name}: answered": mean["answered"] >= 0.97, f"{name}: detected": mean["detected"] >= 0.85}
    return verdict(met)


if __name__ == "__main__":
    sys.exit(main())
