"""The points of a sheet that lie plumb above or below places in plan."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..splines.surface import SplineSurface
from .frame import SheetFrame

MOST_STEPS = 8


def plumb(frame: SheetFrame, shape: SplineSurface, plan: Array, tolerance: float, start: Array | None = None) -> Array:
    """The rows u, v and height for world places of shape (2, n); NaN where the plumb line misses the surface.

    The secant method finds the height at which a point's offset is the shape's, to `tolerance` metres.
    It begins at the heights `start`, or at those of the nearest nodes of the surface.
    """
    if start is None:
        nodes = frame.place_cells(frame.domain.about(40_000), shape).reshape(-1, 3)
        start = nodes[cKDTree(nodes[:, :2]).query(plan.T)[1], 2]
    found, pending = np.full((3, len(start)), np.nan), np.arange(len(start))
    height, last = start.astype(float), None
    for _ in range(MOST_STEPS):
        u, v, offset = frame.project(np.array([*plan[:, pending], height]))
        gap = offset - shape(np.nan_to_num(u), np.nan_to_num(v))
        there, going = np.abs(gap) <= tolerance, np.abs(gap) > tolerance
        found[:, pending[there]] = u[there], v[there], height[there]
        rate = np.full(len(gap), frame.normals[:, 2].mean()) if last is None else (gap - last[1]) / (height - last[0])
        going &= np.abs(rate) > 0.02
        pending, last = pending[going], (height[going], gap[going])
        if not len(pending):
            break
        height = last[0] - last[1] / rate[going]
    return found
