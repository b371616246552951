"""Score `compare` on ground that really changed, and on patches that are planted in real pairs of scans.

    python benchmarks/real_change.py SHARED [--seeds 7 8 9 10]

M3C2's share of the planted patches is given too, if py4dgeo is installed.
"""

import argparse
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from accuracy import table

import splinedeform
from splinedeform.core.io.las import write_las

PAIRS = {"flume": [(0, 1), (1, 2), (3, 4), (6, 7), (7, 8), (3, 8)], "gully": [(0, 1)], "beach": [(0, 1), (5, 6)]}


def changed_ground(data: Path, folder: Path) -> None:
    import changed

    rows = []
    for kind, pairs in PAIRS.items():
        files = sorted((data / kind).glob("*.[lt][ai][zf]"))
        for first, second in pairs:
            result = splinedeform.compare(files[first], files[second], direction="vertical")
            write_las(result.points, folder / "map.las")
            figures = changed.score(kind, files[first], files[second], folder / "map.las")
            rows.append([f"{kind}, {first} to {second}", *(figures[k] for k in ("flagged", "size", "coverage"))])
    table("Scans | Flagged | Size | Coverage", rows)


def planted_patches(data: Path, folder: Path, seeds: list[int]) -> None:
    import planted

    rows, columns = [], ("detected", "false_alarms", "coverage", "largest_listed")
    for name in ("field-strip", "gully-strip", "room-station"):
        runs = []
        for seed in seeds:
            place = folder / f"{name}-{seed}"
            planted.make(*(planted.ground(data / f"{name}-{each}.laz") for each in "ab"), place, seed)
            splinedeform.compare(place / "epoch1.laz", place / "epoch2.laz", place / "out")
            figures = planted.score(place, place / "out" / "deformation.laz")
            peer = planted.m3c2(place)["detected"] if find_spec("py4dgeo") else np.nan
            runs.append([peer, *(figures[k] for k in columns)])
        rows.append([name, *np.mean(runs, axis=0).tolist()])
    table(f"Pair | M3C2 detected | {' | '.join(columns)}", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[7, 8, 9, 10])
    arguments = parser.parse_args()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(arguments.shared / "real"))
    with tempfile.TemporaryDirectory() as place:
        changed_ground(arguments.shared / "data" / "change", Path(place))
        planted_patches(arguments.shared / "data" / "pairs", Path(place), arguments.seeds)


if __name__ == "__main__":
    main()
