"""Per-cell sums, from which the normal equations of any bicubic lattice follow without the points.

Within a cell every B-spline whose knots lie on cell edges is a cubic in the local coordinates
(s, t). Products of two of them have degree 6, so the sums of w s^a t^b (a, b <= 6) give the
normal matrix, and the sums of w h s^a t^b (a, b <= 3) the right-hand side. Weights are inverse
variances: the fit minimises the sum of w (h - surface)^2.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from .basis import Basis, rows_to_matrix
from .grid import Grid
from .surface import SplineSurface

#: Points summed at a time, unless there are so many cells that clearing their sums would cost more.
BATCH = 131_072
#: Rows or columns of cells that are contracted at a time.
TILE = 8
KEPT_BYTES = 5_000_000
#: The pairs of the four functions that act in a span.
_FIRST, _SECOND = np.triu_indices(4)

Contraction = Callable[[Array], Array]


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
    _along_v: dict[bytes, tuple[Contraction, Contraction]] = field(default_factory=dict, init=False, repr=False)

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

    def between_cells(self, surface: SplineSurface) -> tuple[float, int]:
        """The part of a surface's residual sum that lies in the means of the cells, and the number of those cells."""
        row, column = np.nonzero(self.monomials[:, 0, :, 0])
        weight, s, t = (self.monomials[row, a, column, b] for a, b in ((0, 0), (1, 0), (0, 1)))
        u = self.grid.origin[0] + (self.first_row + row + s / weight) * self.grid.step[0]
        v = self.grid.origin[1] + (column + t / weight) * self.grid.step[1]
        return float(weight @ (self.heights[row, 0, column, 0] / weight - surface(u, v)) ** 2), len(row)

    def normal_equations(self, bases: tuple[Basis, Basis]) -> NormalEquations:
        """The exact normal equations for cubic bases whose knots lie on cell edges."""
        half_monomials, half_heights = self._along_u(bases[0])
        if (key := bases[1].knots.tobytes()) not in self._along_v:
            self._along_v[key] = _cell_polynomials(bases[1], self.grid, 1, slice(None))
        single, pairs = self._along_v[key]
        n, m = bases[0].size, bases[1].size
        products, right = pairs(half_monomials.T).reshape(m, 4, n, 4), single(half_heights.T).T.ravel()
        del half_monomials, half_heights  # on the finest lattices, this step sets the peak of the memory
        return NormalEquations(bases, _symmetric_matrix(products, bases[1].periodic), right, self.squares, self.count)

    def _along_u(self, basis: Basis) -> tuple[Array, Array]:
        """The sums contracted along u. That is most of a coarse candidate's cost, and its neighbours share it."""
        key, rows = basis.knots.tobytes(), len(self.heights)
        if key in self._halves:
            return self._halves[key]
        single, pairs = _cell_polynomials(basis, self.grid, 0, slice(self.first_row, self.first_row + rows))
        halves = pairs(self.monomials.reshape(7 * rows, -1)), single(self.heights.reshape(4 * rows, -1))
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


def _cell_polynomials(basis: Basis, grid: Grid, axis: int, cells: slice) -> tuple[Contraction, Contraction]:
    """Maps from one axis's (cell, power) to function i, and to the product of functions i and i + d."""
    span = basis.locate(grid.centres(axis)[cells])[0]
    single = basis.taylor(grid.edges(axis)[:-1][cells] + 1e-13 * basis.length) * grid.step[axis] ** np.arange(4)
    products = np.zeros((len(single), len(_FIRST), 7))
    for power in range(4):
        products[:, :, power : power + 4] += single[:, _FIRST, power, None] * single[:, _SECOND]
    return (
        _contraction(single, span[:, None] + np.arange(4), basis.size),
        _contraction(products, 4 * (span[:, None] + _FIRST) + _SECOND - _FIRST, 4 * basis.size),
    )


def _contraction(polynomials: Array, targets: Array, size: int) -> Contraction:
    """Weights the rows (cell, power) of sums by each cell's polynomials, and adds them to their `targets` among `size`.

    A few neighbouring cells reach only a few targets, so they make one small dense matrix.
    """
    cells, _, powers = polynomials.shape
    tile, place = np.divmod(np.arange(cells), TILE)
    lowest = targets[::TILE, 0]
    within = targets - lowest[tile, None]
    widths = np.maximum.reduceat(within.max(axis=1), np.arange(0, cells, TILE)) + 1
    matrices = np.zeros((len(lowest), widths.max(), TILE, powers))
    matrices[tile[:, None], within, place[:, None]] = polynomials
    parts = [(low, each[:width].reshape(width, -1)) for low, width, each in zip(lowest, widths, matrices)]
    return partial(_contracted, parts, size)


def _contracted(parts: list[tuple[int, Array]], size: int, sums: Array) -> Array:
    result, rows = np.zeros((max(size, *(low + len(each) for low, each in parts)), sums.shape[1])), parts[0][1].shape[1]
    for k, (low, matrix) in enumerate(parts):
        part = sums[k * rows : (k + 1) * rows]
        result[low : low + len(matrix)] += matrix[:, : len(part)] @ part
    for start in range(size, len(result), size):  # the last functions of a periodic basis are the first ones again
        result[: len(result[start : start + size])] += result[start : start + size]
    return result[:size]


def _symmetric_matrix(products: Array, periodic: bool) -> sparse.csr_matrix:
    """The normal matrix from `products[j, e, i, d]`, the sum of w U_i U_(i+d) V_j V_(j+e)."""
    m, _, n, _ = products.shape
    # A row's 49 entries lie at the same distances from its own place in the products, once those have a margin.
    padded = np.zeros((n + 3, m + 3, 4, 4))
    padded[3:, 3:] = products.transpose(2, 0, 3, 1)
    if periodic:
        padded[:, :3] = padded[:, 3 + np.arange(-3, 0) % m]
    offsets = np.arange(-3, 4, dtype=np.int32)
    back, apart = 3 + np.minimum(offsets, 0), np.abs(offsets)
    places = np.arange(m)[:, None, None] + (m + 3) * back[:, None] + back
    places = (16 * places + 4 * apart[:, None] + apart).ravel()
    values = np.empty((n, 49 * m))
    for row in range(n):
        padded[row : row + 4].take(places, out=values[row], mode="clip")
    del padded
    rows = np.clip(np.arange(n, dtype=np.int32)[:, None] + offsets, 0, n - 1)
    columns = np.arange(m, dtype=np.int32)[:, None] + offsets
    columns = columns % m if periodic else np.clip(columns, 0, m - 1)  # clipped entries hold zeros
    index = np.tile((rows * np.int32(m)).repeat(7, axis=1), m)
    index += np.tile(columns, 7).ravel()
    return rows_to_matrix(index.reshape(-1, 49), values.reshape(-1, 49), n * m)
