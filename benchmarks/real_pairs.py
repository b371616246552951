"""Compare real scans of things that did not move, and then again with a patch of the later one pushed.

    python benchmarks/real_pairs.py DATA [--pairs field-strip]

There are two pairs of flight strips, and two stations in a room. The patch is 2.4 m across on the room's largest wall
and 6 m across in the strips. It is pushed by three times the scans' median disagreement.
"""

from pathlib import Path

import laspy
import numpy as np
from common import parser_for, scratch, span, table

import splinedeform

#: For the files' common name: the sheet, and the patch's radius and depth in metres.
PAIRS = {"field-strip": ("", 3, 9), "gully-strip": ("", 3, 9), "room-station": ("wall", 1.2, 0.15)}


def files_of(data: Path, name: str) -> list[Path]:
    return [data / "pairs" / f"{name}-{each}.laz" for each in "ab"]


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
    with scratch() as folder:
        cloud.write(folder / "pushed.laz")
        pushed = splinedeform.compare(earlier, folder / "pushed.laz")
    patch = np.linalg.norm(pushed.points.xyz - middle[:3], axis=1) < 0.8 * radius
    shares = (splinedeform.summarize(each)["significant_share"] for each in (plain, aligned))
    found = float(np.mean(pushed.points.attributes["significant"][patch] != 0))
    return [plain.verdict, *shares, round(1e3 * push), found, pushed.verdict]


def measured_share(scan: Path) -> float:
    """Of a comparison of the scan's random halves."""
    cloud = laspy.read(scan)
    half = np.random.default_rng(0).uniform(size=len(cloud)) < 0.5
    with scratch() as folder:
        cloud[half].write(folder / "a.laz")
        cloud[~half].write(folder / "b.laz")
        return splinedeform.summarize(splinedeform.compare(folder / "a.laz", folder / "b.laz"))["measured_share"]


def main() -> None:
    parser = parser_for(__doc__, data=True)
    parser.add_argument("--pairs", nargs="+", choices=PAIRS, default=list(PAIRS))
    arguments = parser.parse_args()
    table(
        "Pair | Verdict | Flagged | With `--align` | Push (mm) | Patch flagged | Verdict then",
        [[name, *figures(*files_of(arguments.data, name), *PAIRS[name])] for name in arguments.pairs],
    )
    if "room-station" in arguments.pairs:
        shares = map(measured_share, files_of(arguments.data, "room-station"))
        print(f"\nThe halves of either scan of the room have a measured_share of {span(shares, 2)}.")


if __name__ == "__main__":
    main()
