"""Regular grids of cells over (u, v)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from ..base.arrays import Array
from .basis import Basis
from .filters import filtered


@dataclass(frozen=True)
class Grid:
    """Cells indexed [along u, along v]. A periodic grid closes on itself along v."""

    origin: tuple[float, float]
    step: tuple[float, float]
    shape: tuple[int, int]
    periodic: bool = False

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def is_large(self) -> bool:
        """Whether a step over all cells takes long enough to be worth a thread of its own."""
        return self.size > 200_000

    @property
    def extent(self) -> tuple[float, float]:
        return self.step[0] * self.shape[0], self.step[1] * self.shape[1]

    @property
    def modes(self) -> tuple[str, str]:
        """How `scipy.ndimage` filters continue the grid: with zeros, or round the seam."""
        return "constant", "wrap" if self.periodic else "constant"

    def divided(self, shape: tuple[int, int]) -> Grid:
        """The same rectangle in another number of cells."""
        return Grid(self.origin, (self.extent[0] / shape[0], self.extent[1] / shape[1]), shape, self.periodic)

    def widened(self, margin: float) -> Grid:
        """The rectangle as one cell, with a margin all round."""
        across = 0 if self.periodic else margin
        origin = self.origin[0] - margin, self.origin[1] - across
        return Grid(origin, (self.extent[0] + 2 * margin, self.extent[1] + 2 * across), (1, 1), self.periodic)

    def about(self, cells: float) -> Grid:
        """The same rectangle in about this many nearly square cells."""
        side = np.sqrt(self.extent[0] * self.extent[1] / max(cells, 1))
        return self.divided((max(1, round(self.extent[0] / side)), max(1, round(self.extent[1] / side))))

    def centres(self, axis: int) -> Array:
        return self.origin[axis] + (np.arange(self.shape[axis]) + 0.5) * self.step[axis]

    def edges(self, axis: int) -> Array:
        return self.origin[axis] + np.arange(self.shape[axis] + 1) * self.step[axis]

    def contains(self, u: Array, v: Array) -> Array:
        (u0, v0), (length, width) = self.origin, self.extent
        slack = 1e-9 * max(length, width)
        inside = (u >= u0 - slack) & (u <= u0 + length + slack)
        return inside & np.isfinite(v) if self.periodic else inside & (v >= v0 - slack) & (v <= v0 + width + slack)

    def locate(self, x: Array, axis: int) -> tuple[Array, Array]:
        """The nearest cell along one axis, and the place within it, from 0 to 1."""
        position = (x - self.origin[axis]) * (1 / self.step[axis])
        if axis == 1 and self.periodic:
            position -= self.shape[1] * np.floor(position / self.shape[1])
        index = position.astype(np.intp)
        np.clip(index, 0, self.shape[axis] - 1, out=index)
        position -= index
        return index, position

    def cell(self, u: Array, v: Array) -> Array:
        """The flat index of the nearest cell."""
        return self.locate(u, 0)[0] * self.shape[1] + self.locate(v, 1)[0]

    def bases(self, spans: tuple[int, int], *, clamped: bool = True) -> tuple[Basis, Basis]:
        """Cubic bases with knots on the cell edges nearest to even spacing."""
        return _basis(self, 0, spans[0], clamped), _basis(self, 1, spans[1], clamped)

    def window_sum(self, values: Array, size: int) -> Array:
        """The sum over the `size` x `size` cells around each cell, for an array at any resolution."""
        values = values if values.dtype.kind == "f" else values.astype(np.float32)
        return filtered(values, np.ones(size), self.modes)

    def grown(self, values: Array, cells: int, beyond: float = 0) -> Array:
        """The largest value within so many cells, which widens a mask. `beyond` stands for those off the grid."""
        for axis in (0, 1):
            values, held = self._padded(values, axis, cells, beyond).swapaxes(0, axis), 1
            while held <= 2 * cells:
                step = min(held, 2 * cells + 1 - held)
                values, held = np.maximum(values[:-step], values[step:]), held + step
            values = values.swapaxes(0, axis)
        return values

    def neighbours(self, values: Array, axis: int, reach: int = 1, beyond: float = 0) -> list[Array]:
        """For each step from -`reach` to `reach` but 0, the values that lie so far from each cell along one axis."""
        padded, count = self._padded(values, axis, reach, beyond).swapaxes(0, axis), values.shape[axis]
        return [padded[k : k + count].swapaxes(0, axis) for k in range(2 * reach + 1) if k != reach]

    def _padded(self, values: Array, axis: int, cells: int, beyond: float) -> Array:
        count = values.shape[axis]
        if axis == 1 and self.periodic:
            ends = [values.take(np.arange(start, start + cells), axis, mode="wrap") for start in (-cells, count)]
        else:
            ends = [np.full((len(values), cells) if axis else (cells, values.shape[1]), beyond, values.dtype)] * 2
        return np.concatenate([ends[0], values, ends[1]], axis)

    def around(self, cells: Array, margin: int) -> Array:
        """A mask of some cells, given as flat indices, with a margin."""
        mask = np.zeros(self.shape, dtype=bool)
        mask.flat[cells] = True
        return self.grown(mask, margin)

    def rim(self, mask: Array) -> Array:
        """The cells of `mask` that lack one of their eight neighbours."""
        return mask & self.grown(~mask, 1, beyond=True)

    def beside(self, mask: Array, axis: int) -> Array:
        """Whether any of `mask` is at most two steps away along one axis, so that an empty row does not part them."""
        return reduce(np.logical_or, self.neighbours(mask, axis, 2))

    def connected(self, mask: Array, corners: bool = False) -> Array:
        """Labels of the parts that touch at their sides or also at `corners`, 0 elsewhere. They join across a seam."""
        labels, count = ndimage.label(mask, np.ones((3, 3)) if corners else None)
        if not self.periodic:
            return labels
        touching = mask[:, 0] & mask[:, -1]
        ends = labels[touching, 0], labels[touching, -1]
        joins = sparse.coo_matrix((np.ones(touching.sum()), ends), (count + 1, count + 1))
        return csgraph.connected_components(joins, directed=False)[1][labels]


@lru_cache(256)
def _basis(grid: Grid, axis: int, spans: int, clamped: bool) -> Basis:
    """The candidates of a search share their bases, and so what those have worked out."""
    edges = np.rint(np.linspace(0, grid.shape[axis], spans + 1)).astype(int)
    return Basis.on(grid.edges(axis)[edges], periodic=grid.periodic and axis == 1, clamped=clamped)


def pooled(values: Array, size: int = 2) -> Array:
    """Sums over blocks of `size` x `size` cells. Blocks at the far edges may be incomplete."""
    for _ in range(2):
        total = values[::size].astype(np.result_type(values, np.int32) if values.dtype.kind != "f" else values.dtype)
        for start in range(1, size):
            part = values[start::size]
            total[: len(part)] += part
        values = total.T
    return values


def spread(values: Array, size: int, shape: tuple[int, ...]) -> Array:
    """The reverse of `pooled`: each block's value in all of its cells."""
    return values.repeat(size, axis=0)[: shape[0]].repeat(size, axis=1)[:, : shape[1]]


def squared_gradient(values: Array) -> Array:
    """The squared change from cell to cell, summed over both axes."""
    return sum((np.gradient(values, axis=k) ** 2 for k in (0, 1) if values.shape[k] > 1), np.zeros_like(values))


def ratio(numerator: Array | float, denominator: Array) -> Array:
    """The quotient, and 0 where the denominator is not positive."""
    kind = np.result_type(numerator, denominator, np.float32)
    with np.errstate(all="ignore"):
        result = np.asarray(np.divide(numerator, denominator, dtype=kind))
    bits = result.view(f"i{result.itemsize}")  # clearing these is several times faster than dividing under a mask
    bits *= denominator > 0
    return result
