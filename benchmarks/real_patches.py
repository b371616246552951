"""Score `compare` on small patches that are planted in real pairs of scans, beside M3C2.

    python benchmarks/real_patches.py DATA [--seeds 7 8 9 10] [--pairs field-strip]

It needs py4dgeo.
"""

from __future__ import annotations

from pathlib import Path

from common import beside, cell, mean_of, parser_for, run_all, scratch, table
from real_pairs import PAIRS, files_of
from scorers.maps import Figures, score_planted
from scorers.peers import on_planted
from simulators.pairs import ground
from simulators.planted import plant

import splinedeform


def score_patches(data: Path, name: str, seed: int) -> Figures:
    with scratch() as folder:
        planted = plant(*map(ground, files_of(data, name)), folder, seed)
        return score_planted(planted, splinedeform.compare(*planted.files)) | {"m3c2": on_planted(planted)["detected"]}


def main() -> None:
    parser = parser_for(__doc__, data=True, workers=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[7, 8, 9, 10])
    parser.add_argument("--pairs", nargs="+", choices=PAIRS, default=list(PAIRS))
    arguments = parser.parse_args()
    cases, rows = {name: [(arguments.data, name, seed) for seed in arguments.seeds] for name in arguments.pairs}, []
    for name, runs in run_all(score_patches, cases, arguments.workers).items():
        mean = mean_of(runs)
        shares = (cell(mean[key], 2) for key in ("coverage", "largest_listed"))
        rows.append([name, beside(mean["detected"], mean["m3c2"], 2), mean["false_alarms"], *shares])
    table("Pair | Detected | False alarms | Coverage on the patches | Largest that are zones", rows)


if __name__ == "__main__":
    main()
