"""A cloud reduced to a few thousand evenly spread flat patches, which show its overall form."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array, bounds
from ..base.cubes import one_in_each_cube
from ..clutter.layers import NARROWNESS
from .plane import local_moments, principal_axes

PATCHES = 8000
POINTS_A_PATCH = 24
#: A patch is flat if its thickness is below this share of its width. Foliage is not.
FLATNESS = 0.4


@dataclass(frozen=True, eq=False)
class FlatPatches:
    """The sample points that stand for the flat patches, and the patches' centres and unsigned normals.

    `line_gap` is the distance between the profiles of a scan that has few, and otherwise 0.
    """

    index: Array
    centres: Array
    normals: Array
    flat_share: float
    line_gap: float

    @classmethod
    def of(cls, sample: Array) -> FlatPatches:
        aligned, count = (sample - sample.mean(axis=0)) @ principal_axes(sample).T, min(8 * PATCHES, len(sample))
        most = count
        while True:  # in a scan of distant profiles, patches must grow until they reach across several
            even = _thinned(aligned, count)
            index = even[_thinned(aligned[even], min(PATCHES, max(len(even) // 4, 200)))]
            tree = cKDTree(sample[even], balanced_tree=False)
            near = even[tree.query(sample[index], min(POINTS_A_PATCH, len(even)), workers=-1)[1]]
            spread, axes = np.linalg.eigh(local_moments(sample, near)[1].T)
            wide = spread[:, 1] > NARROWNESS**2 * spread[:, 2]
            if wide.mean() > 0.8 or count < 600:
                break
            count //= 3
        flat = wide & (spread[:, 0] < FLATNESS**2 * spread[:, 1])
        gap = 0.0
        if count < most and flat.any():
            between = (sample[near[flat, :1]] + sample[near[flat, 1:]]).reshape(-1, 3)[::5] / 2
            gap = 2 * float(np.quantile(cKDTree(sample, balanced_tree=False).query(between)[0], 0.9))
        return cls(index[flat], sample[index[flat]], axes[flat, :, 0], float(flat.mean()), gap)


def _thinned(points: Array, count: int) -> Array:
    """The indices of one point from each of about `count` voxels."""
    if len(points) <= 1.3 * count:
        return np.arange(len(points))
    size = np.ptp(bounds(points), axis=0)
    side = np.sqrt(size[0] * size[1] / count)
    for _ in range(8):
        index = one_in_each_cube(points, side)[0]
        if 0.7 < len(index) / count < 1.3:
            break
        side *= np.sqrt(len(index) / count)
    return np.sort(index)
