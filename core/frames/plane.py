"""A plane as the base surface."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..splines.grid import Grid

UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class PlaneBase:
    """A plane through the frame's origin. The rows of `axes` point along u, v and the offset."""

    axes: Array

    @classmethod
    def facing(cls, normal: Array) -> PlaneBase:
        """Seen from the normal's side, u runs to the right and v uphill; on level planes u runs east."""
        along = np.cross(UP, normal) if tilt(normal) > 5 else np.array([1.0, 0, 0]) - normal[0] * normal
        along /= np.linalg.norm(along)
        return cls(np.array([along, np.cross(normal, along), normal]))

    @property
    def numbers(self) -> Array:
        return self.axes

    def project(self, xyz: Array) -> Array:
        """(u, v, offset) of points relative to the origin, both of shape (3, n)."""
        return np.einsum("ij,jn->in", self.axes, xyz)

    def geometry(self, u: Array, v: Array) -> tuple[Array, Array, Array, Array]:
        """The point, its derivatives along u and v, and the unit normal, each of shape (n, 3)."""
        along_u, along_v, normal = (np.broadcast_to(axis, (len(u), 3)) for axis in self.axes)
        return u[:, None] * along_u + v[:, None] * along_v, along_u, along_v, normal

    def rough_normals(self, u: Array, v: Array) -> Array:
        return np.broadcast_to(self.axes[2], (len(u), 3))

    def spreading(self, grid: Grid) -> Array:
        """An area does not grow with its offset."""
        return np.zeros(grid.shape)

    def geometry_on_grid(self, u: Array, v: Array) -> tuple[Array, Array, Array, Array]:
        """The same at every pair of `u` and `v`, each of shape (len(u), len(v), 3)."""
        along_u, along_v, normal = (np.broadcast_to(axis, (len(u), len(v), 3)) for axis in self.axes)
        return u[:, None, None] * self.axes[0] + v[:, None] * self.axes[1], along_u, along_v, normal


def tilt(normal: Array) -> float:
    """The angle in degrees between a plane and the horizontal."""
    return float(np.degrees(np.arccos(min(abs(normal[2]), 1.0))))


def runs_backwards(direction: Array) -> bool:
    """Chainage rises towards the east, on a line that runs north and south towards the north, and up a shaft."""
    run = unit(direction)
    return bool(run[2] < 0 if abs(run[2]) > 0.7 else run @ [1, 0.2, 0] < 0)


def unit(vectors: Array) -> Array:
    """Vectors along the last axis, scaled to length 1."""
    return vectors / np.maximum(np.sqrt(dot(vectors, vectors)), 1e-300)[..., None]


def dot(first: Array, second: Array) -> Array:
    """Scalar products along the last axis."""
    total = first[..., 0] * second[..., 0]
    for axis in range(1, first.shape[-1]):
        total += first[..., axis] * second[..., axis]
    return total


def principal_axes(points: Array) -> Array:
    """Rows from the direction of most spread to that of least, with signs that turn with the points."""
    centred = points - points.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1].T[::-1]
    return axes * np.where(axes @ centred[0] < 0, -1, 1)[:, None]


def robust_normal(points: Array) -> Array:
    """The normal of the plane that fits best once the points far from it are set aside."""
    kept = points
    for _ in range(4):
        normal = principal_axes(kept)[2]
        distance = np.abs(points @ normal - np.median(points @ normal))
        kept = points[distance <= 4 * np.median(distance) + 1e-9]
    return normal


def local_moments(points: Array, around: Array) -> tuple[Array, Array]:
    """The centres, shape (n, 3), and the covariances, shape (3, 3, n), of the neighbourhoods with these indices."""
    centred = points.take(around.T, axis=0)
    centres = centred.mean(axis=0)
    centred -= centres
    rows, moments = np.ascontiguousarray(centred.transpose(2, 0, 1)), np.empty((3, 3, len(around)))
    for first, second in zip(*np.triu_indices(3)):
        moments[first, second] = moments[second, first] = np.einsum("kn,kn->n", rows[first], rows[second])
    return centres, moments / around.shape[1]
