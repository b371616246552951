"""Planes and cylinders in space, and the steps of their adjustment."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from .plane import PlaneBase, dot, unit

#: A cylinder's normals must turn by at least this many radians, as a standard deviation.
LEAST_TURN = 0.08


@dataclass(frozen=True, eq=False)
class Form:
    """A plane through `centre` with the normal `axis`; or, with a `radius`, a cylinder round that axis."""

    centre: Array
    axis: Array
    radius: float | None = None

    def distance(self, points: Array) -> tuple[Array, Array]:
        """The signed distance of points of shape (n, 3), and the form's normal at each."""
        along = (points - self.centre) @ self.axis
        if self.radius is None:
            return along, np.broadcast_to(self.axis, points.shape)
        across = points - self.centre - along[:, None] * self.axis
        return np.linalg.norm(across, axis=1) - self.radius, unit(across)

    @property
    def across(self) -> Array:
        """Two unit vectors at right angles to the axis."""
        return PlaneBase.facing(self.axis).axes[:2]

    def design(self, points: Array) -> Array:
        """What each parameter takes off the distance: two turns of the axis, the offset or radius, and two shifts."""
        relative, ones = points - self.centre, np.ones(len(points))
        if self.radius is None:
            return np.column_stack([-relative @ self.across.T, ones])
        sideways = self.distance(points)[1] @ self.across.T
        return np.column_stack([sideways * (relative @ self.axis)[:, None], ones, sideways])

    def corrected(self, step: Array) -> Form:
        axis = unit(self.axis + step[:2] @ self.across)
        if self.radius is None:
            return Form(self.centre + step[2] * self.axis, axis)
        return Form(self.centre + step[3:] @ self.across, axis, self.radius + float(step[2]))


def first_cylinder(points: Array, normals: Array) -> Form | None:
    """The axis is at right angles to all normals."""
    spreads, axes = np.linalg.eigh(normals.T @ normals / len(normals))
    if spreads[1] < max(LEAST_TURN**2, 4 * spreads[0]):
        return None
    return cylinder_along(points, axes[:, 0])


def cylinder_along(points: Array, axis: Array) -> Form:
    """The circle is the algebraic fit of the points round the axis."""
    mean, across = points.mean(axis=0), PlaneBase.facing(axis).axes[:2]
    flat = (points - mean) @ across.T
    x, y, rest = np.linalg.lstsq(np.column_stack([2 * flat, np.ones(len(flat))]), dot(flat, flat), rcond=None)[0]
    return Form(mean + np.array([x, y]) @ across, axis, float(np.sqrt(rest + x**2 + y**2)))
