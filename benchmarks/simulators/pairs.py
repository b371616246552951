"""Two scans of a single surface, and the truth about its change."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import laspy
import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from .clouds import ORIGIN, Array, write_cloud
from .fields import bump
from .scenes import Scene

PROBES = 20_000
#: The real scans that are halved: each one's place in the folder of data, and its lift in metres.
LIFTED = {"farmland": ("scans/farmland.laz", 0.03), "gully": ("pairs/gully-strip-a.laz", 0.15)}


@dataclass(frozen=True)
class Pair:
    """Places are in world coordinates, and lengths in metres."""

    files: list[Path]
    probes: Array  # spread over the visible surface
    change: Array  # at the probes
    change_near: Callable[[Array], Array]  # at one place near each probe
    least: float  # a change of this size or more counts as moved
    reach: float  # how far from a probe its answer may lie
    viewpoint: Array
    radii: Array  # for M3C2
    vertical: bool = False  # the change is vertical, and not along the normal


def scanned(scene: Scene, folder: Path, points: int, seed: int) -> Pair:
    """A scene with so many points in each scan. What moved by half a point's noise counts as moved."""
    files = [write_cloud(folder / f"epoch{epoch + 1}.laz", scene.scan(epoch, points, seed)) for epoch in (0, 1)]
    s, t = scene.sample(PROBES, np.random.default_rng([seed, 2]), peak=None)
    probes, start = scene.place(s, t, scene.relief(s, t)), scene.base(s, t)
    tangents = np.stack([scene.base(s + 1e-4, t) - start, scene.base(s, t + 1e-4) - start], axis=2) / 1e-4

    def change_near(xyz: Array) -> Array:
        """Read from a grid, so that a sharp step is a ramp of a centimetre or two."""
        step = max(scene.size) / 3000
        nodes = np.meshgrid(*(np.arange(0, each + step, step) for each in scene.size), indexing="ij")
        places = np.array([s, t]) + np.einsum("nij,nj->in", np.linalg.pinv(tangents), xyz - probes)
        return ndimage.map_coordinates(scene.deformation(*nodes), places / step, order=1, mode="nearest")

    reach, viewpoint, radii = 4 * np.sqrt(np.prod(scene.size) / points), ORIGIN + scene.viewpoint, scene.m3c2_radii
    return Pair(files, probes, scene.deformation(s, t), change_near, scene.white / 2, reach, viewpoint, np.array(radii))


def halved(name: str, data: Path, folder: Path, seed: int) -> Pair:
    """Deal one of `LIFTED` into two epochs, and raise a smooth patch of the later. A quarter of the lift is moved."""
    scan, lift = LIFTED[name]
    xyz = ground(data / scan)
    xyz = np.random.default_rng(seed).permutation(xyz - np.median(xyz, axis=0))
    rise, half = lift * bump(xyz[:, 0], xyz[:, 1], (0, 0), tuple(1.2 * xyz[:, :2].std(axis=0))), len(xyz) // 2
    scans = ORIGIN + xyz[:half], ORIGIN + xyz[half:] + np.outer(rise[half:], [0, 0, 1])
    spacing = point_spacing(xyz[:half], xyz[:PROBES], 30)
    return Pair(
        files=[write_cloud(folder / f"epoch{k + 1}.laz", each) for k, each in enumerate(scans)],
        probes=ORIGIN + xyz[:PROBES],
        change=rise[:PROBES],
        change_near=lambda _: rise[:PROBES],
        least=lift / 4,
        reach=4 * spacing,
        viewpoint=ORIGIN + np.array([0, 0, 1e6]),
        radii=spacing * np.array([2, 4, 8, 16, 32]),
        vertical=True,
    )


def ground(path: Path) -> Array:
    """The points that are classed as ground, or all if none is."""
    cloud = laspy.read(path)
    classed = np.asarray(cloud.classification) == 2
    return cloud.xyz[classed] if classed.any() else cloud.xyz


def point_spacing(xyz: Array, some: Array, neighbours: int = 10) -> float:
    """That of a square grid with as many neighbours within the same distance, measured at `some` of the points."""
    return float(np.median(cKDTree(xyz).query(some, [neighbours + 1])[0]) * np.sqrt(np.pi / neighbours))
