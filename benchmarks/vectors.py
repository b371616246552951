"""Score `track --stable auto --align` on whole sites, beside point-to-plane ICP in windows.

python benchmarks/vectors.py [--sites yard pier]
"""

from __future__ import annotations

import sys
import time

import numpy as np
from common import beside, cell, parser_for, scratch, table, verdict
from scorers.peers import stored
from scorers.vectors import score_vectors
from simulators.sites import LOCAL
from simulators.surveys import survey

import splinedeform


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--sites", nargs="+", choices=LOCAL, default=list(LOCAL))
    peers, rows, remarks, met = stored()["sites"], [], [], {}
    for name in parser.parse_args().sites:
        with scratch() as folder:
            scans, seconds = survey(name, folder, 1), []
            for verb in (splinedeform.compare, splinedeform.track):
                start = time.perf_counter()
                result = verb(*scans.files, folder / verb.__name__, stable="auto", align=True)
                seconds.append(time.perf_counter() - start)
            found, bodies = score_vectors(scans, result), splinedeform.summarize(result)["bodies"]
        error, icp, slower = found["median_moved_mm"], peers[name]["icp"]["median_moved_mm"], seconds[1] / seconds[0]
        p90, lod95 = cell(found["p90_moved_mm"], 2), cell(found["median_lod95_mm"], 1)
        rows.append([name, beside(error, icp, 2), p90, found["coverage"], lod95, len(bodies)])
        remarks.append(f"{name}: {found['answered_moved']:.2f} is answered, in {slower:.1f} times compare's time.")
        for body in bodies:
            motion = (key for key in body if key.startswith(("shift", "tilt_")) and key != "tilt_towards")
            remarks.append(f"{name}: a body with {', '.join(f'{key} {np.round(body[key], 4)}' for key in motion)}.")
        met[name] = error <= icp / 2 and min(found["answered_moved"], found["coverage"]) >= 0.9 and slower <= 3
        met[f"{name}: bodies"] = len(bodies) == (name in ("pier", "cliff"))
    table("Site | Median error (mm) | 90th percentile | Coverage | Median lod95 (mm) | Bodies", rows)
    print("", *remarks, sep="\n")
    return verdict(met)


if __name__ == "__main__":
    sys.exit(main())
