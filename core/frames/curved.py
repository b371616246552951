"""A B-spline surface in space as the base surface, and the projection of millions of points onto it."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array, distinct
from ..splines.grid import Grid
from ..splines.surface import BATCH, SplineSurface
from .plane import dot, unit

TABLE_NODES = 30_000
NODES_A_SPAN = 20
MOST_VOXELS = 4_000_000
MOST_STEPS = 8


@dataclass(frozen=True, eq=False)
class CurvedBase:
    """A smooth surface relative to the frame's origin. Its normal is along u cross along v.

    `seeds`, shape (n, 2), are parameters spread over the part that has data. Projection starts from
    them, so that it never ends on a part that is only extrapolated.
    """

    surface: SplineSurface
    seeds: Array

    @property
    def numbers(self) -> Array:
        bases = self.surface.bases
        return np.concatenate([bases[0].knots, bases[1].knots, self.surface.control_points.ravel()])

    def project(self, xyz: Array) -> Array:
        """(u, v, offset) of points relative to the origin, both of shape (3, n)."""
        projector = self._built()
        batches = [projector(xyz[:, start : start + BATCH]) for start in range(0, max(xyz.shape[1], 1), BATCH)]
        return batches[0] if len(batches) == 1 else np.concatenate(batches, axis=1)

    def geometry(self, u: Array, v: Array) -> tuple[Array, Array, Array, Array]:
        """The point, its derivatives along u and v, and the unit normal, each of shape (n, 3)."""
        point, along_u, along_v = self.surface.derivatives(u, v, ((0, 0), (1, 0), (0, 1)))
        return point, along_u, along_v, unit(np.cross(along_u, along_v))

    def rough_normals(self, u: Array, v: Array) -> Array:
        """The unit normals to within about a degree, shape (n, 3), which takes a tenth of the time."""
        projector = self._built()
        return projector.inverse[2].take(projector.grid.cell(u, v), axis=1).T

    def geometry_on_grid(self, u: Array, v: Array) -> tuple[Array, Array, Array, Array]:
        """The same at every pair of `u` and `v`, each of shape (len(u), len(v), 3)."""
        point, along_u, along_v = self.surface.with_slopes(u, v)
        return point, along_u, along_v, unit(np.cross(along_u, along_v))

    def spreading(self, grid: Grid) -> Array:
        """At each cell, the share by which an area grows for each metre of offset: the sum of the curvatures."""
        nodes = grid.about(min(grid.size, 5000))
        u, v = nodes.centres(0), nodes.centres(1)
        _, along_u, along_v, normal = self.geometry_on_grid(u, v)
        e, f, g = (dot(self.surface.on_grid(u, v, order), normal) for order in ((2, 0), (1, 1), (0, 2)))
        uu, uv, vv = dot(along_u, along_u), dot(along_u, along_v), dot(along_v, along_v)
        curvature = (2 * f * uv - e * vv - g * uu) / np.maximum(uu * vv - uv**2, 1e-6)
        return curvature[np.ix_(*(nodes.locate(grid.centres(axis), axis)[0] for axis in (0, 1)))]

    def _built(self) -> _Projector:
        with _BUILDING:
            return self._projector

    @cached_property
    def _projector(self) -> _Projector:
        return _Projector(self.surface, self.seeds)

    def __reduce__(self) -> tuple[type[CurvedBase], tuple[SplineSurface, Array]]:
        """Travel to other processes without the projector's tables."""
        return CurvedBase, (self.surface, self.seeds)


_BUILDING = threading.Lock()


class _Projector:
    """Newton's method on a table of second-order expansions, several times faster than on the spline.

    A voxel gives each point a nearby node, a linear step a nearer one, and the expansion there the
    foot. A point's result depends on its position alone, so all epochs get the same mapping.
    """

    def __init__(self, surface: SplineSurface, seeds: Array) -> None:
        along_u, along_v = surface.bases
        origin = float(along_u.breaks[0]), float(along_v.breaks[0])
        even = Grid(origin, (along_u.length, along_v.length), (1, 1), along_v.periodic).about(TABLE_NODES)
        rows, columns = (max(count, NODES_A_SPAN * each.spans) for count, each in zip(even.shape, surface.bases))
        self.grid = even.divided((rows, columns))
        self._tabulate(surface)
        self.seed_nodes = self.grid.cell(*seeds.T)
        points = self.points[:, self.seed_nodes].T
        self.tree = cKDTree(points)
        self.corner, size = points.min(axis=0), np.ptp(points, axis=0)
        self.side = np.sqrt(along_u.length * along_v.length / len(seeds))
        while np.prod(size / self.side + 1) > MOST_VOXELS:
            self.side *= 1.2
        self.voxels = (size / self.side).astype(np.intp) + 1
        self.first_node = np.full(np.prod(self.voxels), -1, dtype=np.int32)

    def _tabulate(self, surface: SplineSurface) -> None:
        u, v = self.grid.centres(0), self.grid.centres(1)
        point, along_u, along_v, *second = (
            surface.on_grid(u, v, order).reshape(-1, 3) for order in ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
        )
        cross = np.cross(along_u, along_v)
        normal, area = unit(cross), np.maximum(np.linalg.norm(cross, axis=1, keepdims=True), 1e-9)
        to_u, to_v = np.cross(along_v, normal) / area, np.cross(normal, along_u) / area
        e, f, g = (dot(each, normal) for each in second)
        uu, uv, vv = dot(to_u, to_u), dot(to_u, to_v), dot(to_v, to_v)
        self.points = np.ascontiguousarray(point.T)
        self.parameters = np.array([u.repeat(len(v)), np.tile(v, len(u))])
        self.inverse = np.ascontiguousarray(np.stack([to_u.T, to_v.T, normal.T]), dtype=np.float32)
        # The linear step from a node: the row and the column of a point's foot, as affine functions of the point.
        slopes = np.stack([to_u.T, to_v.T]) / np.reshape(self.grid.step, (2, 1, 1))
        constants = np.indices(self.grid.shape).reshape(2, -1) + 0.5 - np.sum(slopes * self.points, axis=1)
        self.steps = np.concatenate([slopes, constants[:, None]], axis=1, dtype=np.float32)
        self.bend = np.array([e / 2, f, g / 2], dtype=np.float32)
        self.turn = np.array([uu * e + uv * f, uu * f + uv * g, uv * e + vv * f, uv * f + vv * g], dtype=np.float32)

    def __call__(self, xyz: Array) -> Array:
        node = self._nearer(rounded := xyz.astype(np.float32, "C"), self._start(rounded))
        result, far = self._foot(xyz, node)
        pending, node = np.flatnonzero(far), node[far]
        for _ in range(MOST_STEPS):
            nearer = self.grid.cell(*result[:2, pending])
            pending, node = pending[nearer != node], nearer[nearer != node]
            if not len(pending):
                break
            result[:, pending], far = self._foot(xyz[:, pending], node)
            pending, node = pending[far], node[far]
        result[2, pending] = np.nan
        if self.grid.periodic:
            period = self.grid.extent[1]
            result[1] -= period * np.floor((result[1] - self.grid.origin[1]) / period)
        result[:, np.flatnonzero(np.isnan(result[2]))] = np.nan
        return result

    def _start(self, xyz: Array) -> Array:
        place = np.zeros(xyz.shape[1], dtype=np.float32)
        for x, corner, count in zip(xyz, self.corner.tolist(), self.voxels.tolist()):
            place *= count
            place += np.floor((x - corner) * float(1 / self.side)).clip(0, count - 1)
        voxel = place.astype(np.intp)
        new = distinct(voxel[self.first_node.take(voxel) < 0])
        if len(new):
            centres = self.corner + self.side * (np.column_stack(np.unravel_index(new, tuple(self.voxels))) + 0.5)
            self.first_node[new] = self.seed_nodes[self.tree.query(centres)[1]]
        return self.first_node.take(voxel).astype(np.intp)

    def _nearer(self, xyz: Array, node: Array) -> Array:
        row, column = (
            np.floor(xyz[0] * a.take(node) + xyz[1] * b.take(node) + xyz[2] * c.take(node) + d.take(node))
            for a, b, c, d in self.steps
        )
        rows, columns = self.grid.shape
        if self.grid.periodic:
            column -= columns * np.floor(column / columns)
        return row.clip(0, rows - 1).astype(np.intp) * columns + column.clip(0, columns - 1).astype(np.intp)

    def _foot(self, xyz: Array, node: Array) -> tuple[Array, Array]:
        """The foot by the expansion at `node`, and whether it is too far from there to be trusted."""
        x, y, z = ((xyz[axis] - self.points[axis].take(node)).astype(np.float32) for axis in range(3))
        a, b, height = (x * row[0].take(node) + y * row[1].take(node) + z * row[2].take(node) for row in self.inverse)
        uu, uv, vu, vv = (height * each.take(node) for each in self.turn)
        determinant = (1 - uu) * (1 - vv) - uv * vu
        beyond_centre = (determinant < 0.05) | (uu + vv > 2)
        determinant[beyond_centre] = 1
        a, b = ((1 - vv) * a + uv * b) / determinant, ((1 - uu) * b + vu * a) / determinant
        height -= a * (a * self.bend[0].take(node) + b * self.bend[1].take(node)) + b * b * self.bend[2].take(node)
        height[beyond_centre] = np.nan
        far = (np.abs(a) > 0.6 * self.grid.step[0]) | (np.abs(b) > 0.6 * self.grid.step[1])
        return np.array([self.parameters[0].take(node) + a, self.parameters[1].take(node) + b, height]), far
