"""Whether a cloud is one sheet over a base surface."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..splines.grid import Grid
from .layers import LAYER_POINTS, POINTS_A_BLOCK, THINNEST, PointLayers, occupied_share, rough_fit

#: A second surface over more than this share of the first is no passing object.
DOUBLED_SHARE = 0.25


class NotOneSheet(SplineDeformError):  # noqa: N818
    """The cloud cannot be described by one offset for each place on a base surface."""

    def __init__(self, name: str, finding: str) -> None:
        super().__init__(
            f"{name} is not a single sheet: {finding}. If you named a frame, use the frame 'auto', which finds all "
            "sheets of a site. Or crop it to one surface, with a crop polygon, a choice of classes or a point-cloud "
            "editor."
        )
        self.arguments = name, finding

    def __reduce__(self) -> tuple[type[NotOneSheet], tuple[str, str]]:
        return NotOneSheet, self.arguments


def second_layer(domain: Grid, sample: Array, resolution: float) -> float | None:
    """The distance to a second thin layer that lies over much of the first, if there is one.

    Plants do not count, since they are diffuse; nor do ribs, joints and steps, whose two levels lie
    side by side and not over each other.
    """
    u, v, offset = sample
    count = len(u) / occupied_share(domain, u, v)
    blocks = domain.about(count / (2 * POINTS_A_BLOCK))
    block, residual = blocks.cell(u, v), offset - rough_fit(domain, sample, count / 4000)(u, v)
    first = PointLayers.of(block, residual, blocks.size)
    noise = np.maximum(first.scale, max(resolution, THINNEST))
    apart = np.abs(residual - first.level[block]) > 6 * noise[block]
    if not apart.any():
        return None
    second = PointLayers.of(block[apart], residual[apart], blocks.size)
    distance = np.abs(second.level - first.level)
    doubled = second.members >= np.maximum(LAYER_POINTS, 0.15 * first.count)
    doubled &= (second.scale < 4 * noise) & (distance > 8 * second.scale)
    if doubled.sum() <= DOUBLED_SHARE * np.count_nonzero(first.count >= 2 * LAYER_POINTS):
        return None
    where = doubled[block]
    places, apart = sample[:2, where].T, apart[where]
    neighbour = cKDTree(places).query(places[:5000], 2)[1][:, 1]
    mixed = np.mean(apart[:5000] != apart[neighbour]) / (2 * apart.mean() * (1 - apart.mean()))
    return float(np.median(distance[doubled])) if mixed > 0.8 else None


def require_one_layer(domain: Grid, sample: Array, resolution: float, name: str) -> None:
    distance = second_layer(domain, sample, resolution)
    if distance is not None:
        ribs = "Ribbed cladding looks like that unless the scan has several points across each rib"
        raise NotOneSheet(name, f"two surfaces lie behind each other, about {distance:.2g} m apart. {ribs}")


def is_boxlike(normals: Array) -> bool:
    """Whether a few flat faces, whose normals do not share a plane, make up most of the patches."""
    remaining = normals = normals[:: max(1, len(normals) // 1000)]
    faces = []
    while len(remaining):
        alike = np.abs(remaining @ remaining.T) > np.cos(np.radians(6))
        face = alike[alike.sum(axis=1).argmax()]
        if face.sum() < 0.04 * len(normals):
            break
        faces.append(remaining[face])
        remaining = remaining[~face]
    if len(faces) < 3 or len(remaining) > 0.3 * len(normals):
        return False
    flat = np.concatenate(faces)
    return bool(np.linalg.eigvalsh(flat.T @ flat / len(flat))[0] > 0.05)
