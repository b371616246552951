"""What rigid motions do to the offsets of a sheet."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..base.arrays import Array
from ..frames.frame import SheetFrame
from ..splines.surface import SplineSurface


def motion_responses(
    frame: SheetFrame, shapes: Sequence[SplineSurface], centre: Array, axes: Array, levers: Array
) -> Array:
    """What three shifts along `axes` and three rotations about them do to each cell's offset, shape (rows, columns, 6).

    A shift t and a small rotation r change the offset of the point p by n . (t + r x (p - centre)), where n is the
    base's normal less the slope of the mean of the `shapes`. So relief makes a shift along the surface visible.
    Rotations are divided by their `levers`.
    """
    grid = frame.grid
    u, v, to_axes = grid.centres(0), grid.centres(1), np.zeros((6, 6), dtype=np.float32)
    to_axes[:3, :3], to_axes[3:, 3:] = axes.T, axes.T / levers[3:]

    def responses(rows: slice, base: tuple[Array, Array, Array, Array]) -> Array:
        point = base[0] + (frame.origin - centre)
        point, along_u, along_v, normal = (
            np.moveaxis(each, 2, 0).astype(np.float32, "C") for each in (point, *base[1:])
        )
        offset, slope_u, slope_v = np.mean([each.with_slopes(u[rows], v) for each in shapes], axis=0, dtype=np.float32)
        uu, uv, vv = (
            np.einsum("ijk,ijk->jk", *each) for each in ((along_u, along_u), (along_u, along_v), (along_v, along_v))
        )
        area = np.maximum(uu * vv - uv**2, np.float32(1e-6))
        facing = (
            normal - (vv * slope_u - uv * slope_v) / area * along_u - (uu * slope_v - uv * slope_u) / area * along_v
        )
        point += offset * normal
        turning = [point[k - 2] * facing[k - 1] - point[k - 1] * facing[k - 2] for k in range(3)]
        return (np.array([*facing, *turning]).reshape(6, -1).T @ to_axes).reshape(*offset.shape, 6)

    return frame.over_grid(grid, responses)
