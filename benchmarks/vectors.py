"""Score `track` on whole sites, on real relief that was warped by a known field, and on a real glacier.

    python benchmarks/vectors.py SHARED [--parts sites relief glacier]

SHARED holds `sites`, with the scorer and the figures of windowed ICP, and `data`. The exit status is 1 if a target
is missed.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import laspy
import numpy as np
from accuracy import table, verdict
from scipy import ndimage
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import cKDTree

import splinedeform

#: The real scans, and the largest displacement that each is given, in point spacings.
WARPED = (
    ("pairs/gully-strip-a.laz", 20),
    ("pairs/gully-strip-a.laz", 3),
    ("scans/rock-cut.laz", 20),
    ("scans/rock-cut.laz", 3),
)


def sites(shared: Path, folder: Path) -> dict[str, bool]:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(shared / "sites"))
    import survey

    peers, rows, met = json.loads((shared / "sites" / "peers.json").read_text()), [], {}
    for name, site in survey.SITES.items():
        survey.make(site(), folder, 1)
        seconds = []
        for verb in (splinedeform.compare, splinedeform.track):
            start = time.perf_counter()
            result = verb(
                folder / "epoch1.laz", folder / "epoch2.laz", folder / verb.__name__, stable="auto", align=True
            )
            seconds.append(time.perf_counter() - start)
        row, icp = survey.vectors(folder, folder / "track" / "displacement.laz"), peers[name]["icp"]["median_moved_mm"]
        bodies, slower = splinedeform.summarize(result)["bodies"], seconds[1] / seconds[0]
        keys = "p90_moved_mm", "answered_moved", "coverage", "median_lod95_mm"
        rows.append([name, row["median_moved_mm"], icp, *(row[key] for key in keys), len(bodies), slower])
        met[name] = (
            row["median_moved_mm"] <= icp / 2 and min(row["answered_moved"], row["coverage"]) >= 0.9 and slower <= 3
        )
        met[f"{name}: bodies"] = len(bodies) == (name in ("pier", "cliff"))
        for each in bodies:
            print(
                name,
                {
                    key: np.round(value, 4).tolist()
                    for key, value in each.items()
                    if key.startswith(("shift", "tilt_")) and key != "tilt_towards"
                },
            )
    table(
        "Site | Median error (mm) | ICP | 90th percentile | Answered | Coverage | Median lod95 | Bodies | Time over "
        "compare's",
        rows,
    )
    return met


def warp(xyz: np.ndarray, low: np.ndarray, extent: np.ndarray, size: float) -> np.ndarray:
    """A smooth field whose length runs from about a fifth of `size` to `size`, and whose direction turns."""
    a, b, c = ((xyz - low) / extent).T
    length, turn = size * (0.2 + 0.8 * np.sin(np.pi * a) * np.sin(np.pi * (b + c) / 2)), 0.6 + 0.8 * a
    return length[:, None] * np.column_stack([0.9 * np.cos(turn), 0.9 * np.sin(turn), np.full(len(a), -0.436)])


def relief(shared: Path, folder: Path) -> dict[str, bool]:
    rows = []
    for name, spacings in WARPED:
        cloud = laspy.read(shared / "data" / name)
        half = np.random.default_rng(0).uniform(size=len(cloud)) < 0.5
        first, second, xyz = cloud[half], cloud[~half], cloud.xyz
        # The spacing is that of a square grid with as many points within the distance to the tenth neighbour.
        spacing = float(np.median(cKDTree(first.xyz).query(first.xyz[::20], [11])[0])) * np.sqrt(np.pi / 10)
        field = xyz.min(axis=0), np.ptp(xyz, axis=0), spacings * spacing
        second.xyz = second.xyz + warp(second.xyz, *field)
        first.write(folder / "a.laz")
        second.write(folder / "b.laz")
        result = splinedeform.track(folder / "a.laz", folder / "b.laz")
        points = result.points
        found, bars = (
            np.column_stack([points.attributes[form.format(axis)] for axis in "xyz"]) for form in ("d{}", "lod95_{}")
        )
        error = found - warp(points.xyz, *field)
        answered = np.mean(cKDTree(points.xyz).query(first.xyz[::20])[0] < 4 * spacing)
        errors = np.quantile(np.linalg.norm(error, axis=1), [0.5, 0.9]) / spacing
        hint = splinedeform.summarize(result.comparison)["sliding"]
        rows.append([Path(name).stem, spacings, spacing, *errors, answered, np.mean(np.abs(error) <= bars), hint])
    table(
        "Scan | Warp (spacings) | Spacing (m) | Median error (spacings) | 90th percentile | Answered | Coverage | Hint",
        rows,
    )
    return {f"{each[0]}, {each[1]} spacings": each[3] <= 0.2 for each in rows}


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


def glacier(shared: Path, folder: Path) -> dict[str, bool]:
    files = [shared / "data" / "pairs" / f"glacier-{each}.txt" for each in ("0033", "0643")]
    result, clouds = splinedeform.track(*files), [np.loadtxt(each, delimiter=",") for each in files]
    points = result.points
    found, tree = np.column_stack([points.attributes[each] for each in ("dx", "dy")]), cKDTree(points.xyz[:, :2])
    centres = clouds[0][np.random.default_rng(0).choice(len(clouds[0]), 12), :2]
    ours, theirs = found[tree.query(centres)[1]], np.array([correlated(clouds, each) for each in centres])
    apart, middle = np.linalg.norm(ours - theirs, axis=1), np.median(found, axis=0)
    coherent = np.mean(np.linalg.norm(found - middle, axis=1) < 1)
    answered = np.mean(tree.query(clouds[0][:, :2])[0] < 2)
    table(
        "East (m) | North (m) | By correlation | | Median distance (m) | Within 1 m of the median | Answered | Hint",
        [
            [
                *middle,
                *np.median(theirs, axis=0),
                np.median(apart),
                coherent,
                answered,
                splinedeform.summarize(result.comparison)["sliding"],
            ]
        ],
    )
    return {"glacier": np.median(apart) < 0.5 and coherent > 0.9}


def main() -> int:
    parts = {each.__name__: each for each in (sites, relief, glacier)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=lambda text: Path(text).resolve())
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments, met = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.parts:
            met |= parts[name](arguments.shared, Path(folder))
    return verdict(met)


if __name__ == "__main__":
    sys.exit(main())
