"""Tensor-product B-spline surfaces."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from .basis import Basis, rows_to_matrix
from .grid import Grid

#: Points evaluated at a time. More would leave the processor's cache, and with fewer, threads wait for each other.
BATCH = 262_144


def surface_design(bases: tuple[Basis, Basis], u: Array, v: Array) -> sparse.csr_matrix:
    """The design matrix, shape (points, n * m), with control point (i, j) in column i * m + j."""
    (rows, along_u), (columns, along_v) = bases[0].values(u), bases[1].values(v)
    shape = len(rows), rows.shape[1] * columns.shape[1]
    members = rows.astype(np.int32)[:, :, None] * np.int32(bases[1].size) + columns.astype(np.int32)[:, None, :]
    values = along_u[:, :, None] * along_v[:, None, :]
    return rows_to_matrix(members.reshape(shape), values.reshape(shape), bases[0].size * bases[1].size)


@dataclass(frozen=True, eq=False)
class SplineSurface:
    """A height field, with `control_points` of shape (n, m), or a surface in space, with (n, m, 3)."""

    bases: tuple[Basis, Basis]
    control_points: Array

    @property
    def knot_spacing(self) -> tuple[float, float]:
        """The mean length of a span along u and v."""
        return self.bases[0].length / self.bases[0].spans, self.bases[1].length / self.bases[1].spans

    def __call__(self, u: Array, v: Array) -> Array:
        """Values at scattered parameters, shape (points,) or (points, 3)."""
        u, v = np.asarray(u, dtype=float), np.asarray(v, dtype=float)
        if self.control_points.ndim == 2 and len(u) > self.control_points.size / 4:
            return self._heights(u, v)
        return self.derivatives(u, v, [(0, 0)])[0]

    def derivatives(self, u: Array, v: Array, orders: Sequence[tuple[int, int]]) -> list[Array]:
        """One array like that of a call for each pair of derivative orders along u and v."""
        table = np.ascontiguousarray(self.control_points.reshape(self.bases[0].size * self.bases[1].size, -1).T)
        results = np.empty((len(orders), len(u), len(table)))
        for start in range(0, len(u), BATCH // 16):
            at = slice(start, start + BATCH // 16)
            (rows, along_u), (columns, along_v) = (
                basis.transposed_values(x[at], {each[axis] for each in orders})
                for axis, (basis, x) in enumerate(zip(self.bases, (u, v)))
            )
            control = table.take(rows[:, None] * self.bases[1].size + columns, axis=1)
            halves = {order: np.einsum("cijn,jn->cin", control, each) for order, each in along_v.items()}
            for result, (first, second) in zip(results, orders):
                result[at] = np.einsum("cin,in->cn", halves[second], along_u[first]).T
        return list(results.reshape(len(orders), len(u), *self.control_points.shape[2:]))

    def on_grid(self, u: Array, v: Array, derivative: tuple[int, int] = (0, 0)) -> Array:
        """Values or derivatives at every pair of `u` and `v`, shape (len(u), len(v)[, 3])."""
        return self._on_grid(u, v, [derivative])[0]

    def in_cells(self, grid: Grid) -> Array:
        """The values at the centres of a grid's cells."""
        return self.on_grid(grid.centres(0), grid.centres(1))

    def with_slopes(self, u: Array, v: Array) -> tuple[Array, Array, Array]:
        """`on_grid` for the values and for the first derivatives along u and v, which share most of their work."""
        value, along_u, along_v = self._on_grid(u, v, [(0, 0), (1, 0), (0, 1)])
        return value, along_u, along_v

    def _on_grid(self, u: Array, v: Array, orders: Sequence[tuple[int, int]]) -> list[Array]:
        """Along v first, on only the rows of control points that `u` reaches, so that no result has to be turned."""
        (rows, along_u), (columns, along_v) = (
            basis.transposed_values(x, {each[axis] for each in orders})
            for axis, (basis, x) in enumerate(zip(self.bases, (u, v)))
        )
        first, last = (int(rows.min()), int(rows.max())) if len(u) else (0, 0)
        control, shape = self.control_points[first : last + 1], (len(u), len(v), *self.control_points.shape[2:])
        turned = control.swapaxes(0, 1).reshape(control.shape[1], -1)
        halves = {
            order: (rows_to_matrix(columns.T, each.T, len(turned)) @ turned)
            .reshape(len(v), len(control), *shape[2:])
            .swapaxes(0, 1)
            .reshape(len(control), -1)
            for order, each in along_v.items()
        }
        designs = {order: rows_to_matrix(rows.T - first, each.T, len(control)) for order, each in along_u.items()}
        return [(designs[a] @ halves[b]).reshape(shape) for a, b in orders]

    def _heights(self, u: Array, v: Array) -> Array:
        """Many heights, from the polynomials of the patches in the rows that `u` reaches."""
        along_u, along_v = self.bases
        first, last = 0, along_u.spans - 1
        if not along_u.periodic:
            first, last = along_u.locate(np.array([u.min(), u.max()]))[0]
        spans = np.arange(first, last + 1)
        rows = np.einsum("sfp,sfm->psm", along_u.pieces[spans], self.control_points[along_u.members(spans)])
        members = along_v.members(np.arange(along_v.spans))
        patches = np.zeros((len(rows), along_v.degree + 1, len(spans), along_v.spans))
        for function, member in enumerate(members.T):
            patches += rows[:, None, :, member] * along_v.pieces[:, function].T[:, None, :]
        table = patches.reshape(*patches.shape[:2], -1)
        heights = np.zeros(len(u))
        for start in range(0, len(u), BATCH):
            at = slice(start, start + BATCH)
            (row, s), (column, t) = along_u.locate(u[at]), along_v.locate(v[at])
            patch, total = (row - first) * along_v.spans + column, heights[at]
            for powers in table[::-1]:
                inner = powers[-1].take(patch)
                for coefficients in powers[-2::-1]:
                    inner *= t
                    inner += coefficients.take(patch)
                total *= s
                total += inner
        return heights
