"""Known changes, planted in a real pair of scans in which nothing moved.

The noise, the clutter and the distortions are then real, and only the change is not.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import open3d as o3d
from scipy.spatial import cKDTree

from .clouds import ORIGIN, Array, write_cloud
from .pairs import point_spacing

PROBES, PATCHES = 12_000, 12
#: The patches are pushed by these multiples of the disagreement, in turn.
LADDER = 1, 2, 4


@dataclass(frozen=True)
class Planted:
    """Places are relative to `ORIGIN`. The probes lie well within a patch, or well away from all."""

    files: list[Path]
    probes: Array
    normals: Array
    size: Array  # of the push at each probe
    patch: Array  # the number of the one that is nearest to each probe
    centres: Array
    radius: float  # of a patch
    disagreement: float  # what nine tenths of the pair's flat places stay within


def plant(earlier: Array, later: Array, folder: Path, seed: int) -> Planted:
    """Register the later scan on the earlier, and push up to `PATCHES` flat discs of it in or out."""
    rng, middle = np.random.default_rng(seed), np.median(earlier, axis=0)
    earlier, later = earlier - middle, later - middle
    spacing = max(point_spacing(xyz, xyz[:: len(xyz) // 5000 + 1]) for xyz in (earlier, later))
    later, radius = _registered(earlier, later, spacing), 7 * spacing
    probes = rng.permutation(earlier)[:PROBES]
    first, normals, thickness, counts = _planes(earlier, probes, radius / 2)
    second, _, _, others = _planes(later, probes, radius / 2)
    both, apart = np.minimum(counts, others) >= 10, np.abs(np.sum((second - first) * normals, axis=1))
    flat = both & (thickness < 0.2)
    disagreement, places = np.quantile(apart[flat], 0.9), probes[flat][:1500]
    _, facing, thickness, counts = _planes(later, places, 1.3 * radius)
    suited, centres, size = (thickness < 0.15) & (counts > 150), [], np.zeros(len(probes))
    for place, normal in zip(places[suited], facing[suited]):
        if len(centres) < PATCHES and all(np.linalg.norm(place - each) > 4 * radius for each in centres):
            push = LADDER[len(centres) % len(LADDER)] * disagreement
            later += rng.choice([-1, 1]) * push * np.outer(np.linalg.norm(later - place, axis=1) < radius, normal)
            size[np.linalg.norm(probes - place, axis=1) < 0.7 * radius] = push
            centres.append(place)
    distance, patch = cKDTree(centres).query(probes)
    keep = both & ((size > 0) | (distance > 2 * radius))
    files = [write_cloud(folder / f"epoch{k + 1}.laz", ORIGIN + xyz) for k, xyz in enumerate((earlier, later))]
    return Planted(files, probes[keep], normals[keep], size[keep], patch[keep], np.array(centres), radius, disagreement)


def _planes(xyz: Array, places: Array, radius: float) -> tuple[Array, Array, Array, Array]:
    """Round each place: the centroid, the normal, the thickness over the width, and the number of points."""
    rows = []
    for near in cKDTree(xyz).query_ball_point(places, radius):
        points = xyz[near if len(near) > 3 else [0] * 4]
        size, axes = np.linalg.eigh(np.cov(points.T))
        rows.append((points.mean(axis=0), axes[:, 0], np.sqrt(max(size[0], 0) / (size[1] + 1e-18)), len(near)))
    return tuple(map(np.array, zip(*rows)))


def _registered(earlier: Array, later: Array, spacing: float) -> Array:
    tools = o3d.pipelines.registration
    target, source = (o3d.geometry.PointCloud(o3d.utility.Vector3dVector(xyz)) for xyz in (earlier, later))
    target.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(16))
    loss = tools.TransformationEstimationPointToPlane(tools.TukeyLoss(spacing))
    matrix = tools.registration_icp(source, target, 2 * spacing, np.eye(4), loss).transformation
    return later @ matrix[:3, :3].T + matrix[:3, 3]
