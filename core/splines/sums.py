"""Per-cell sums, from which the normal equations of any bicubic lattice follow without the points.

Within a cell every B-spline whose knots lie on cell edges is a cubic in the local coordinates
(s, t). Products of two of them have degree 6, so the sums of w s^a t^b (a, b <= 6) give the
normal matrix, and the sums of w h s^a t^b (a, b <= 3) the right-hand side. Weights are inverse
variances: the fit minimises the sum of w (h - surface)^2.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from .basis import Basis, rows_to_matrix
from .grid import Grid

#: Points summed at a time, unless there are so many cells that clearing their sums would cost more.
BATCH = 49_152
KEPT_BYTES = 5_000_000


@dataclass(frozen=True, eq=False)
class CellSums:
    """Sums over the rows of `grid` from `first_row` on, indexed [row, power of s, column, power of t]."""

    grid: Grid
    monomials: Array
    heights: Array
    squares: float
    count: int
    first_row: int = 0
    _halves: dict[bytes, tuple[Array, Array]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, grid: Grid, u: Array, v: Array, height: Array, weight: Array | None = None) -> CellSums:
        """Sum points over the rows that they reach. `total` joins such parts."""
        row, s = grid.locate(u, 0)
        column, t = grid.locate(v, 1)
        first, last = (int(row.min()), int(row.max())) if len(row) else (0, 0)
        rows, columns = last - first + 1, grid.shape[1]
        cell = ((row - first) * columns + column).astype(np.int32)
        weight = np.ones(len(u)) if weight is None else np.asarray(weight, dtype=float)
        monomials, heights = np.zeros((rows, 7, columns, 7)), np.zeros((rows, 4, columns, 4))
        for start in range(0, len(u), batch := max(BATCH, 4 * rows * columns)):
            at = slice(start, start + batch)
            powers = np.ones((7, len(cell[at])))
            for power in range(1, 7):
                np.multiply(powers[power - 1], t[at], out=powers[power])
            pointers = np.arange(len(cell[at]) + 1, dtype=np.int32)
            for sums, factor in ((monomials, weight[at].copy()), (heights, weight[at] * height[at])):
                along_t = np.ascontiguousarray(powers[: sums.shape[1]].T)
                scatter = sparse.csc_matrix((factor, cell[at], pointers), (rows * columns, len(factor)))
                for power in range(sums.shape[1]):
                    sums[:, power] += (scatter @ along_t).reshape(rows, columns, -1)
                    scatter.data *= s[at]
        return cls(grid, monomials, heights, float(np.sum(weight * height**2)), len(u), first)

    @classmethod
    def total(cls, grid: Grid, parts: Iterable[CellSums]) -> CellSums:
        """Add the sums of chunks or tiles into sums over the whole grid."""
        rows, columns = grid.shape
        monomials, heights = np.zeros((rows, 7, columns, 7)), np.zeros((rows, 4, columns, 4))
        squares, count = 0.0, 0
        for part in parts:
            at = slice(part.first_row, part.first_row + len(part.monomials))
            monomials[at] += part.monomials
            heights[at] += part.heights
            squares, count = squares + part.squares, count + part.count
        return cls(grid, monomials, heights, squares, count)

    def normal_equations(self, bases: tuple[Basis, Basis]) -> NormalEquations:
        """The exact normal equations for cubic bases whose knots lie on cell edges."""
        half_monomials, half_heights = self._along_u(bases[0])
        single_v, pairs_v = _cell_polynomials(bases[1], self.grid, 1, slice(None))

        def along_v(half: Array, polynomials: sparse.spmatrix) -> Array:
            return np.concatenate([(polynomials @ half[at : at + 64].T).T for at in range(0, len(half), 64)])

        n, m = bases[0].size, bases[1].size
        return NormalEquations(
            bases,
            _symmetric_matrix(along_v(half_monomials, pairs_v).reshape(n, 4, m, 4), bases[1].periodic),
            along_v(half_heights, single_v).ravel(),
            self.squares,
            self.count,
        )

    def _along_u(self, basis: Basis) -> tuple[Array, Array]:
        """The sums contracted along u. That is most of a coarse candidate's cost, and its neighbours share it."""
        key = basis.knots.tobytes()
        if key in self._halves:
            return self._halves[key]
        single, pairs = _cell_polynomials(
            basis, self.grid, 0, slice(self.first_row, self.first_row + len(self.heights))
        )
        halves = pairs @ self.monomials.reshape(pairs.shape[1], -1), single @ self.heights.reshape(single.shape[1], -1)
        if halves[0].nbytes < KEPT_BYTES:
            self._halves[key] = halves
        return halves


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """N a = b for the control points a, flattened row by row, with the sum of w h^2 and the point count."""

    bases: tuple[Basis, Basis]
    matrix: sparse.csr_matrix
    right: Array
    squares: float
    count: int

    def residual_sum(self, control_points: Array) -> float:
        """The weighted sum of squared residuals, no smaller than its own rounding error."""
        flat = control_points.ravel()
        return max(float(self.squares + flat @ (self.matrix @ flat - 2 * self.right)), 1e-14 * self.squares, 1e-300)


def _cell_polynomials(basis: Basis, grid: Grid, axis: int, cells: slice) -> tuple[sparse.spmatrix, sparse.spmatrix]:
    """Matrices from one axis's (cell, power) to function i, and to the product of functions i and i + d."""
    members = basis.members(basis.locate(grid.centres(axis)[cells])[0])
    single = basis.taylor(grid.edges(axis)[:-1][cells] + 1e-13 * basis.length) * grid.step[axis] ** np.arange(4)
    first, second = np.triu_indices(4)
    products = np.zeros((len(single), len(first), 7))
    for power in range(4):
        products[:, :, power : power + 4] += single[:, first, power, None] * single[:, second]

    def matrix(targets: Array, values: Array, size: int) -> sparse.spmatrix:
        entries = values.swapaxes(1, 2).reshape(-1, targets.shape[1])
        return rows_to_matrix(targets.repeat(values.shape[2], axis=0), entries, size).T.tocsr()

    return matrix(members, single, basis.size), matrix(4 * members[:, first] + second - first, products, 4 * basis.size)


def _symmetric_matrix(products: Array, periodic: bool) -> sparse.csr_matrix:
    """The normal matrix from `products[i, d, j, e]`, the sum of w U_i U_(i+d) V_j V_(j+e)."""
    n, _, m, _ = products.shape
    values = np.zeros((n, m, 7, 7))
    for d in range(4):
        values[:, :, 3 + d, 3:] = products[:, d]
        for e in range(1, 4):
            values[:, :, 3 + d, 3 - e] = np.roll(products[:, d, :, e], e, axis=1)
        if d:
            values[d:, :, 3 - d] = values[:-d, :, 3 + d]
    offsets = np.arange(-3, 4, dtype=np.int32)
    rows = np.clip(np.arange(n, dtype=np.int32)[:, None] + offsets, 0, n - 1)
    columns = np.arange(m, dtype=np.int32)[:, None] + offsets
    columns = columns % m if periodic else np.clip(columns, 0, m - 1)  # clipped entries hold zeros
    index = rows[:, None, :, None] * np.int32(m) + columns[None, :, None, :]
    return rows_to_matrix(index.reshape(-1, 49), values.reshape(-1, 49), n * m)
