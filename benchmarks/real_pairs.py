"""Compare real scans of things that did not move, and then again with a patch of the later one pushed.

    python benchmarks/real_pairs.py SHARED

SHARED/data/pairs holds two pairs of flight strips and two stations in a room. The patch is 2.4 m across on the room's
largest wall and 6 m across in the strips. It is pushed by three times the scans' median disagreement.
"""

import sys
import tempfile
from pathlib import Path

import laspy
import numpy as np
from accuracy import table

import splinedeform

#: The files' common name, the sheet, and the patch's radius and depth in metres.
PAIRS = ("field-strip", "", 3, 9), ("gully-strip", "", 3, 9), ("room-station", "wall", 1.2, 0.15)


def figures(earlier: Path, later: Path, word: str, radius: float, depth: float) -> list:
    plain = splinedeform.compare(earlier, later)
    aligned = splinedeform.difference(plain.earlier, plain.later, align=True)
    push = 3 * float(np.median(np.abs(plain.points.attributes["deformation"])))
    sheet = next(each for name, each in plain.sheets.items() if name.startswith(word))
    places = sheet.earlier.place_of(np.flatnonzero(sheet.observations.weight))
    middle = places[:, np.linalg.norm(places[:3].T - np.median(places[:3], axis=1), axis=1).argmin()]
    normal, cloud = sheet.frame.base.geometry(middle[3:4], middle[4:5])[3][0], laspy.read(later)
    away = cloud.xyz - middle[:3]
    inside = (np.linalg.norm(np.cross(away, normal), axis=1) < radius) & (np.abs(away @ normal) < depth)
    cloud.xyz = cloud.xyz + push * np.outer(inside, normal)
    with tempfile.TemporaryDirectory() as folder:
        cloud.write(Path(folder) / "pushed.laz")
        pushed = splinedeform.compare(earlier, Path(folder) / "pushed.laz")
    patch = np.linalg.norm(pushed.points.xyz - middle[:3], axis=1) < 0.8 * radius
    shares = (splinedeform.summarize(each)["significant_share"] for each in (plain, aligned))
    found = float(np.mean(pushed.points.attributes["significant"][patch] != 0))
    return [plain.verdict, *shares, round(1e3 * push), found, pushed.verdict]


if __name__ == "__main__":
    pairs = Path(sys.argv[1]) / "data" / "pairs"
    table(
        "Pair | Verdict | Flagged | Flagged with --align | Push (mm) | Patch flagged | Verdict with the patch",
        [[name, *figures(pairs / f"{name}-a.laz", pairs / f"{name}-b.laz", *patch)] for name, *patch in PAIRS],
    )
