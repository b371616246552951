"""Bringing a cloud close to its site before it is fitted, so that the last step of an alignment is small and linear."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Cloud
from ..base.progress import Progress
from ..epochs.motion import pose_of
from ..frames.plane import dot
from ..sites.facets import cloud_facets
from ..sites.outline import NO_SHEET
from ..sites.site import Site

MOST_FACETS, MOST_STEPS = 20_000, 60
#: The scale of the weights shrinks by this factor in each step, down to what the best-fitting share of facets needs.
SHRINKING, FITTING = 0.8, 0.35
#: A motion is left alone if less than this share of it shows along the normals.
LEAST_RESPONSE = 0.05


def coarse_pose(cloud: Cloud, site: Site, is_stable: Callable[[Array], Array]) -> Array:
    """The 4 x 4 matrix that takes the cloud onto the site; the identity if it is within a quarter of a cell already.

    This is the point-to-plane form of the iterative closest point method (Chen and Medioni, 1992), on the facets.
    Its weights are Geman and McClure's, with a scale that shrinks, so that what has changed loses its say.
    `is_stable` takes the numbers of the site's facets, and says which of them may be used.
    """
    if site.facets is None:
        return np.eye(4)
    usable = np.flatnonzero((site.owner != NO_SHEET) & site.facets.flat)
    target, stable = site.facets[usable], is_stable(usable)
    source = cloud_facets(cloud, target.spacing, Progress())
    source = source[source.flat]
    source = source[:: len(source) // MOST_FACETS + 1]
    if not (len(source) and stable.any()):
        return np.eye(4)
    centre, lever = target.centres.mean(axis=0), float(np.linalg.norm(target.centres.std(axis=0)))
    pose, scale, points = np.eye(4), np.inf, source.centres
    for _ in range(MOST_STEPS):
        distance, nearest = target.tree.query(points, workers=-1)
        normals = target.normals[nearest].astype(float)
        gap, alike = (
            dot(normals, points - target.centres[nearest]),
            np.abs(dot(normals, source.normals @ pose[:3, :3].T)) > 0.8,
        )
        used = stable[nearest] & alike & (distance**2 - gap**2 < target.radius[nearest] ** 2)
        if np.count_nonzero(used) < 12:
            return np.eye(4)
        least, most = np.quantile(np.abs(gap[used]), [FITTING, 0.95]) + 1e-7
        scale, annealed = max(min(SHRINKING * scale, 2 * most), 4 * least), SHRINKING * scale < 4 * least
        terms = np.column_stack([normals, np.cross(points - centre, normals) / lever])[used]
        weight = 1 / (1 + (gap[used] / scale) ** 2) ** 2
        products = (terms.T * weight) @ terms / weight.sum()
        values, vectors = np.linalg.eigh(products)
        seen = vectors[:, values > LEAST_RESPONSE**2]
        step = -seen @ (seen.T @ (terms.T @ (weight * gap[used])) / weight.sum() / values[values > LEAST_RESPONSE**2])
        pose = pose_of(step[:3], step[3:] / lever, centre) @ pose
        points = source.centres @ pose[:3, :3].T + pose[:3, 3]
        if annealed and np.linalg.norm(step) < least / 20:
            break
    moved = np.sqrt(np.mean(np.sum((points - source.centres) ** 2, axis=1)))
    return pose if moved > site.frames[0].cell / 4 else np.eye(4)
