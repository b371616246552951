"""Score `track` on real relief that was warped by a known field, and on a real glacier.

python benchmarks/real_vectors.py DATA [--parts gully rock-cut glacier]
"""

from __future__ import annotations

import sys
from pathlib import Path

import laspy
import numpy as np
from common import count, parser_for, scratch, table, verdict
from scipy import ndimage
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import cKDTree
from scorers.vectors import tracked
from simulators.pairs import point_spacing

import splinedeform

WARPED = {"gully": "pairs/gully-strip-a.laz", "rock-cut": "scans/rock-cut.laz"}
#: The largest displacements, in point spacings.
WARPS = 3, 20


def warp(xyz: np.ndarray, low: np.ndarray, extent: np.ndarray, size: float) -> np.ndarray:
    """A smooth field whose length runs from about a fifth of `size` to `size`, and whose direction turns."""
    a, b, c = ((xyz - low) / extent).T
    length, turn = size * (0.2 + 0.8 * np.sin(np.pi * a) * np.sin(np.pi * (b + c) / 2)), 0.6 + 0.8 * a
    return length[:, None] * np.column_stack([0.9 * np.cos(turn), 0.9 * np.sin(turn), np.full(len(a), -0.436)])


def has_slid(result: splinedeform.Tracking) -> bool:
    """Whether `compare` would say so."""
    return bool(splinedeform.summarize(result.comparison)["sliding"])


def warped(scan: Path, spacings: float) -> list:
    """The median and 90th percentile of the error in spacings, the answered share, the coverage and `has_slid`."""
    cloud = laspy.read(scan)
    half = np.random.default_rng(0).uniform(size=len(cloud)) < 0.5
    first, second = cloud[half], cloud[~half]
    spacing = point_spacing(first.xyz, first.xyz[::20])
    field = cloud.xyz.min(axis=0), np.ptp(cloud.xyz, axis=0), spacings * spacing
    second.xyz = second.xyz + warp(second.xyz, *field)
    with scratch() as folder:
        first.write(folder / "a.laz")
        second.write(folder / "b.laz")
        result = splinedeform.track(folder / "a.laz", folder / "b.laz")
    xyz, found, lod95 = tracked(result)
    error, answered = found - warp(xyz, *field), np.mean(cKDTree(xyz).query(first.xyz[::20])[0] < 4 * spacing)
    errors = np.quantile(np.linalg.norm(error, axis=1), [0.5, 0.9]) / spacing
    return [*errors, answered, np.mean(np.abs(error) <= lod95), has_slid(result)]


def relief(data: Path, names: list[str]) -> dict[str, bool]:
    rows = [[name, size, *warped(data / WARPED[name], size)] for name in names for size in WARPS]
    table(
        "Scan | Largest warp | Median error | 90th percentile | Answered | Coverage",
        [row[:-1] for row in rows],
    )
    print(f"\n`compare` says that the surface has slid in {count(row[-1] for row in rows)} cases.")
    return {f"{row[0]}, {row[1]} spacings": row[2] <= 0.2 for row in rows}


def correlated(clouds: list[np.ndarray], centre: np.ndarray, half: float = 15, reach: float = 9) -> np.ndarray:
    """The shift in plan that best correlates the heights of two clouds in a square window, on a grid of 0.25 m."""
    steps = np.arange(-half - reach, half + reach, 0.25)
    nodes, margin = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1), round(reach / 0.25)
    images = []
    for xyz in clouds:
        plan = xyz[:, :2] - centre
        image = LinearNDInterpolator(plan, xyz[:, 2])(nodes)
        images.append(np.where(cKDTree(plan).query(nodes)[0] < 1, image, np.nan))
    first, scores = images[0][margin:-margin, margin:-margin], np.full((2 * margin + 1,) * 2, -1.0)
    for i, j in np.ndindex(scores.shape):
        second = images[1][i : i + first.shape[0], j : j + first.shape[1]]
        both = np.isfinite(first + second)
        if both.sum() > max(0.4 * np.isfinite(first).sum(), 500):
            scores[i, j] = np.corrcoef(first[both], second[both])[0, 1]
    return 0.25 * (np.array(ndimage.maximum_position(scores)) - margin)


def glacier(data: Path) -> dict[str, bool]:
    files = [data / "pairs" / f"glacier-{each}.txt" for each in ("0033", "0643")]
    result, clouds = splinedeform.track(*files), [np.loadtxt(each, delimiter=",") for each in files]
    xyz, found, _ = (each[:, :2] for each in tracked(result))
    tree, centres = cKDTree(xyz), clouds[0][np.random.default_rng(0).choice(len(clouds[0]), 12), :2]
    ours, theirs = found[tree.query(centres)[1]], np.array([correlated(clouds, each) for each in centres])
    apart, middle = np.median(np.linalg.norm(ours - theirs, axis=1)), np.median(found, axis=0)
    coherent = np.mean(np.linalg.norm(found - middle, axis=1) < 1)
    answered = np.mean(tree.query(clouds[0][:, :2])[0] < 2)
    print("\nThe glacier's median vector is {:.2f} m to the east and {:.2f} m to the north.".format(*middle))
    print(
        "A correlation gives {:.2f} m and {:.2f} m, a median of {:.2f} m away.".format(
            *np.median(theirs, axis=0), apart
        )
    )
    print(f"{100 * coherent:.0f} % lie within 1 m of the median, and {100 * answered:.0f} % is answered.")
    print(f"`compare` {'says' if has_slid(result) else 'does not say'} that the surface has slid.")
    return {"glacier": apart < 0.5 and coherent > 0.9}


def main() -> int:
    parser = parser_for(__doc__, data=True)
    parser.add_argument("--parts", nargs="+", choices=[*WARPED, "glacier"], default=[*WARPED, "glacier"])
    arguments = parser.parse_args()
    names = [each for each in arguments.parts if each in WARPED]
    met = relief(arguments.data, names) if names else {}
    return verdict(met | (glacier(arguments.data) if "glacier" in arguments.parts else {}))


if __name__ == "__main__":
    sys.exit(main())
