"""Count the falls that `compare` finds on a rough, overhanging cliff above a scree.

    python benchmarks/rockfalls.py [--seeds 3 4 5]

Twenty blocks of 0.05 to 5 cubic metres fall. Every other one stood out from the face, and the rest leave a recess.
"""

from pathlib import Path

import numpy as np
from common import cell, parser_for, scratch, table
from scipy import ndimage
from simulators import scanner
from simulators.clouds import write_cloud
from simulators.surveys import to_local, to_world

import splinedeform

LENGTH, HEIGHT, STEP, FALLS = 40, 20, 0.04, 20
STATIONS = (4, -24, 1.6), (20, -30, 1.6), (36, -24, 1.6)


def cliff(rng: np.random.Generator) -> tuple[list[tuple[np.ndarray, np.ndarray]], np.ndarray]:
    """The mesh of each epoch, and for each fall its x, its z, half its width, half its height and its volume."""
    x, z = np.meshgrid(np.arange(0, LENGTH, STEP), np.arange(0, HEIGHT, STEP), indexing="ij")
    out = np.interp(z, [0, 4, 9, 15, 20], [7, 0.8, 0, 1.6, 0.4]) + 1.2 * np.sin(x / 6)
    for height, length in ((0.25, 1.5), (0.08, 0.4), (0.015, 0.1)):
        waves = ndimage.gaussian_filter(rng.normal(size=x.shape), length / STEP)
        out += height * waves / waves.std()
    epochs, falls = [out.copy(), out.copy()], []
    for k, volume in enumerate(rng.permutation(np.geomspace(0.05, 5, FALLS))):
        depth = volume ** (1 / 3) * rng.uniform(0.35, 0.8)
        halves = np.sqrt(volume / depth * rng.uniform(0.6, 1.6) ** np.array([1, -1])) / 2
        middle = np.array([2.5 + 3.9 * (k // 2), 8.5 + 7 * (k % 2)]) + rng.uniform(-1, 1, 2) * [0.2, 1.2]
        across, up = (x - middle[0]) / halves[0], (z - middle[1]) / halves[1]
        block = depth * (np.abs(across) ** 5 + np.abs(up) ** 5 < 1) * (1 + 0.2 * across * rng.normal())
        stood_out = (k // 2 + k) % 2
        epochs[1 - stood_out] += block if stood_out else -block
        falls.append([*middle, *halves, block.sum() * STEP**2])
    corner = np.arange(x.size).reshape(x.shape)[:-1, :-1].ravel()
    faces = np.vstack([corner[:, None] + each for each in ([0, len(z[0]), 1], [1, len(z[0]), len(z[0]) + 1])])
    return [(np.column_stack([x.ravel(), -each.ravel(), z.ravel()]), faces) for each in epochs], np.array(falls)


def score(seed: int, folder: Path) -> list:
    rng = np.random.default_rng(seed)
    meshes, falls = cliff(rng)
    for k, mesh in enumerate(meshes):
        scene, stations = scanner.caster([mesh]), STATIONS + rng.uniform(-0.5, 0.5, (len(STATIONS), 3))
        points = np.vstack([each + scanner.scan(scene, each, 0.09, rng)[0] for each in stations])
        write_cloud(folder / f"{k}.laz", to_world(points))
    summary = splinedeform.summarize(splinedeform.compare(folder / "0.laz", folder / "1.laz"))
    zones = summary["zones"]
    places = to_local(np.array([[each[axis] for axis in "xyz"] for each in zones]))
    on = np.all(np.abs(places[:, None, ::2] - falls[:, :2]) < falls[:, 2:4] + 0.5, axis=2)
    volumes = np.array([each["volume_m3"] for each in zones])
    found = (on & (volumes < 0)[:, None]).any(axis=0).sum()
    counts = len(summary["objects"]), len(summary["missing"]), int((~on.any(axis=1)).sum())
    return [seed, int(found), cell(summary["loss_volume_m3"] / -falls[:, 4].sum(), 2), *counts]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[3, 4, 5])
    with scratch() as folder:
        rows = [score(seed, folder) for seed in parser.parse_args().seeds]
    table("Seed | Falls that are zones | Volume over the true one | Objects | Missing | Other zones", rows)


if __name__ == "__main__":
    main()
