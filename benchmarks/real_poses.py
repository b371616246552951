"""Score `--align` on two real stations in a room, of which the later is given a heading and an origin of its own.

python benchmarks/real_poses.py DATA [--first 5000] [--count N]
"""

from __future__ import annotations

import sys
from pathlib import Path

import laspy
import numpy as np
from common import cell, parser_for, run_all, table, verdict
from from_tests import unregistered
from poses import compared
from real_pairs import files_of

from splinedeform.core.sites.facets import one_in_each_cube

#: The number of poses of each kind.
KINDS = {"Whole": 4, "Thinned to 7 cm": 4, "Half shared": 16}


def room_error(data: Path, kind: str, seed: int) -> float:
    """The root mean square distance of the later points from their place, or NaN for a refusal."""
    rng = np.random.default_rng(seed)
    earlier, later = (laspy.read(each).xyz for each in files_of(data, "room-station"))
    if kind == "Thinned to 7 cm":
        earlier, later = (each[one_in_each_cube(each, 0.07)[0]] for each in (earlier, later))
    if kind == "Half shared":
        way = np.array([np.cos(turn := rng.uniform(0, 7)), np.sin(turn), 0])
        start, end = np.quantile(earlier[one_in_each_cube(earlier, 0.1)[0]] @ way, [1 / 3, 2 / 3])
        earlier, later = earlier[earlier @ way < end], later[later @ way > start]
    site = unregistered.Loose(kind, earlier, *unregistered.loosened(rng, later))
    if (result := compared(site)) is None:
        return np.nan
    placed = site.later @ result.alignment[:3, :3].T + result.alignment[:3, 3]
    return float(np.sqrt(np.mean(np.sum((placed - later) ** 2, axis=1))))


def main() -> int:
    parser = parser_for(__doc__, data=True, workers=True)
    parser.add_argument("--first", type=int, default=5000, help="the first seed")
    parser.add_argument("--count", type=int, help="poses of each kind")
    arguments, rows = parser.parse_args(), []
    cases = {
        kind: [(arguments.data, kind, arguments.first + k) for k in range(arguments.count or poses)]
        for kind, poses in KINDS.items()
    }
    for kind, runs in run_all(room_error, cases, arguments.workers).items():
        errors = 100 * np.array(runs)
        sizes = (cell(each(errors), 1) for each in (np.nanmedian, np.nanmax))
        rows.append([kind, len(errors), np.isnan(errors).sum(), np.sum(errors <= 5), *sizes])
    table("Room | Poses | Refused | Within 5 cm | Median error (cm) | Largest", rows)
    return verdict({row[0]: row[3] == row[1] for row in rows})


if __name__ == "__main__":
    sys.exit(main())
