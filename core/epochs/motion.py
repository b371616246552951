"""Rigid motions: their matrices, and what they do to the offsets of a sheet."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from ..base.arrays import Array
from ..sites.frame import SheetFrame
from ..sites.plane import dot
from ..splines.surface import SplineSurface


def pose_of(shift: Array, turn: Array, centre: Array) -> Array:
    """The 4 x 4 matrix of a rotation about `centre`, given as a vector in radians, followed by a shift."""
    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_rotvec(turn).as_matrix()
    pose[:3, 3] = centre + shift - pose[:3, :3] @ centre
    return pose


def motion_responses(
    frame: SheetFrame, shapes: Sequence[SplineSurface], centre: Array, axes: Array, levers: Array
) -> Array:
    """What three shifts along `axes` and three rotations about them do to each cell's offset, shape (rows, columns, 6).

    A shift t and a small rotation r change the offset of the point p by n . (t + r x (p - centre)), where n is the
    base's normal less the slope of the mean of the `shapes`. So relief makes a shift along the surface visible.
    Rotations are divided by their `levers`.
    """
    grid = frame.grid
    u, v = grid.centres(0), grid.centres(1)

    def responses(rows: slice, base: tuple[Array, Array, Array, Array]) -> Array:
        point, along_u, along_v, normal = base
        offset, slope_u, slope_v = (
            np.mean([each.on_grid(u[rows], v, order) for each in shapes], axis=0) for order in ((0, 0), (1, 0), (0, 1))
        )
        uu, uv, vv = dot(along_u, along_u), dot(along_u, along_v), dot(along_v, along_v)
        area = np.maximum(uu * vv - uv**2, 1e-6)
        by_u, by_v = (vv * slope_u - uv * slope_v) / area, (uu * slope_v - uv * slope_u) / area
        facing = normal - by_u[..., None] * along_u - by_v[..., None] * along_v
        turning = np.cross(point + offset[..., None] * normal + (frame.origin - centre), facing)
        return np.concatenate([facing @ axes.T, turning @ (axes.T / levers[3:])], axis=2).astype(np.float32)

    return frame.over_grid(grid, responses)
