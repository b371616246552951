"""What the relief of a sheet says of its slide along itself: least-squares matching of the two epochs.

With a trial slide s, the residual of the earlier cell at p is r = S2(p + s) - h1(p). If the true slide is s + e,
then r = -g . e, where g is the slope of the relief. A wide mean is taken out of r and of g, so that movement along
the normal has no part in it.

The slopes of a fitted spline are partly noise, and those of a smooth plane are nothing else. So only the part that
both epochs share counts. With the weights w, G = sum(w g2 g2') and H = sum(w g1 g2'), the reliability is R = H / G,
and a block of cells has the information R G R' and the score -R sum(w g2 r).
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from ..base.arrays import Array
from ..cells.observations import LEAST_NOISE
from ..epochs.gaps import covered_cells
from ..epochs.shape import Cells, SheetSurface
from ..splines.filters import smoothed
from ..splines.grid import Grid, pooled, ratio, spread

#: A block has at least so many cells a side, and a sheet about so many blocks at most.
SMALLEST_BLOCK, MOST_BLOCKS = 6, 2500
#: The reliability is pooled over so many blocks a side, and lowered by so many of its standard errors.
POOLED, CAUTION = 7, 3.0
#: The wide mean reaches over so many spans of the shape to each side, and is taken off so many times.
WIDE, PASSES = 2.5, 6
#: Fewer blocks than this cannot show what their slopes share.
FEWEST_BLOCKS = 12
#: The variance of a score is at least so many times what one epoch's uncorrelated noise gives.
LEAST_INFLATION = 2.5


@dataclass(frozen=True, eq=False)
class SlideEquations:
    """What each block of cells says, near a trial slide. Arrays are indexed [block along u, along v, ...].

    `slide` is the trial slide there, and `information` (2 x 2) and `score` (2) are those of the correction to it.
    `rise` is the mean residual, with its `variance`, and `slope` the mean slope. `places` are the blocks' (u, v).
    """

    filled: Array
    places: Array
    slide: Array
    information: Array
    score: Array
    rise: Array
    variance: Array
    slope: Array

    def without(self, blocks: Array) -> SlideEquations:
        kept = ~blocks[..., None]
        return replace(self, information=self.information * kept[..., None], score=self.score * kept)


@dataclass(frozen=True, eq=False)
class Relief:
    """One sheet in two epochs. `hidden` marks the cells that are left out, and `lift` is taken off every residual.

    A slide has shape (2, rows, columns): metres along u and v, for each cell of the earlier epoch.
    """

    earlier: SheetSurface
    later: SheetSurface
    hidden: Array
    lift: Array

    @property
    def grid(self) -> Grid:
        return self.earlier.frame.grid

    @cached_property
    def block(self) -> int:
        """The cells along a block's side."""
        return max(SMALLEST_BLOCK, round(math.sqrt(np.count_nonzero(self.earlier.cells.covered) / MOST_BLOCKS)))

    @cached_property
    def heights(self) -> tuple[Array, Array]:
        """Each epoch's offset at the centres of the cells."""
        return self.earlier.heights(), self.later.heights()

    @cached_property
    def _slopes(self) -> Array:
        """Indexed [epoch, along u or v, row, column]."""
        u, v = self.grid.centres(0), self.grid.centres(1)
        return np.array(
            [[each.spline.on_grid(u, v, order) for order in ((1, 0), (0, 1))] for each in (self.earlier, self.later)],
            dtype=np.float32,
        )

    @cached_property
    def _points(self) -> tuple[Array, Array]:
        """The earlier cells that have points, as flat indices; and the rows u, v and offset of their mean points."""
        cells = np.flatnonzero((self.earlier.cells.count > 0) & ~self.hidden)
        return cells, self.earlier.mean_places(cells)

    def slid(self, image: Array, slide: Array, order: int = 1) -> Array:
        """An image of the later epoch, read where each earlier cell has slid to. It is 0 beyond the sheet."""
        places = np.indices(self.grid.shape, dtype=np.float32) + slide / np.float32(self.grid.step[0])
        if self.grid.periodic:
            image, places[1] = np.column_stack([image, image[:, 0]]), places[1] % self.grid.shape[1]
        return ndimage.map_coordinates(image.astype(np.float32), places, order=order, mode="grid-constant")

    def residuals(self, slide: Array) -> tuple[Array, Array]:
        """The residual of each cell, and the number of points behind it."""
        cells, (u, v, offset) = self._points
        along, across = slide.reshape(2, -1)[:, cells]
        residual, count = np.zeros((2, *self.grid.shape), dtype=np.float32)
        seen = self.slid(self.later.cells.covered & ~self.hidden, slide).take(cells) > 0.99
        if seen.any():
            own = cells[seen]
            residual.flat[own] = (
                self.later.spline((u + along)[seen], (v + across)[seen]) - offset[seen] - self.lift.take(own)
            )
            count.flat[own] = self.earlier.cells.count.take(own)
        return residual, count

    def evidence(self, slide: Array, rise: Array | float = 0.0) -> SlideEquations:
        """`rise` is the movement along the normal that is already known, such as that of a rigid body."""
        (residual, count), grid, side = self.residuals(slide), self.grid, self.block
        # The mean of many points is limited by the roughness within the cell, and not by their number.
        weight, residual = count / (1 + count / 10), residual - np.float32(rise) * (count > 0)
        weight *= _trust(self._detail(residual, weight), weight, grid)
        detail = self._detail(residual, weight)
        noise = ratio(grid.window_sum(weight * detail**2, 9), np.rint(grid.window_sum(count > 0, 9)))
        floor = float(np.median(noise[count > 0])) / 4 if count.any() else 0
        weight /= np.maximum(noise, max(floor, LEAST_NOISE**2))
        slopes = np.array([*self._slopes[0], *(self.slid(each, slide) for each in self._slopes[1])])
        first, second = np.split(np.array([self._detail(each, weight) for each in slopes]), 2)

        def summed(values: Array) -> Array:
            return np.stack([pooled(weight * each, side) for each in values], axis=-1).astype(float)

        def products(a: Array, b: Array) -> Array:
            return summed(np.array([a[0] * b[0], (a[0] * b[1] + a[1] * b[0]) / 2, a[1] * b[1]]))[..., [[0, 1], [1, 2]]]

        total, energy, score = summed(np.ones((1, 1, 1))), products(second, second), -summed(second * detail)
        filled = pooled(count > 0, side) >= side**2 / 6
        reliability, inflation = (
            _reliability(products(first, second), energy, filled, grid),
            _inflation(score, energy, filled, grid),
        )
        reliability *= filled[..., None, None]
        centres = np.array(np.meshgrid(grid.centres(0), grid.centres(1), indexing="ij"))
        places, trial, mean, slope = (
            ratio(summed(each), total) for each in (centres, slide, (residual + rise)[None], slopes[:2])
        )
        information = reliability @ energy @ reliability.swapaxes(-1, -2) / inflation
        score = (reliability @ score[..., None])[..., 0] / inflation
        return SlideEquations(
            filled, places, trial, information, score, mean[..., 0], ratio(inflation, total[..., 0]), slope
        )

    def _detail(self, values: Array, weight: Array) -> Array:
        """What is left without a mean over more than the finest relief that the splines hold.

        A mean leaves a part of any bend, and along a rim a part of any slope, so it is taken off several times.
        """
        knots = min(max(each.spline.knot_spacing) for each in (self.earlier, self.later)) / self.grid.step[0]
        size = 2 * round(float(np.clip(WIDE * knots, 5, max(min(self.grid.shape) / 6, 5)))) + 1
        mass = self.grid.window_sum(self.grid.window_sum(weight, size), size)
        share = ratio(1, np.where(mass > 1e-4 * mass.max(), mass, 0))
        for _ in range(PASSES):
            values = values - share * self.grid.window_sum(self.grid.window_sum(weight * values, size), size)
        return values

    def in_cells(self, blocks: Array) -> Array:
        return spread(blocks, self.block, self.grid.shape)

    def slid_back(self, slide: Array) -> SheetSurface:
        """The later epoch with each of its cells put back where it came from, as offsets from the earlier spline."""
        grid, later = self.grid, self.later
        cells = np.flatnonzero(later.cells.count)
        arrived, (origin, step) = later.mean_places(cells), np.array([grid.origin, grid.step])[:, :, None]
        start = arrived[:2]
        for _ in range(3):
            at = (start - origin) / step - 0.5
            start = arrived[:2] - [ndimage.map_coordinates(each, at, order=1, mode="nearest") for each in slide]
        inside = grid.contains(*start)
        (row, s), (column, t), cells = grid.locate(start[0, inside], 0), grid.locate(start[1, inside], 1), cells[inside]
        target, points = row * grid.shape[1] + column, later.cells.count.take(cells)

        def summed(values: Array) -> Array:
            return np.bincount(target, values, grid.size).reshape(grid.shape).astype(np.float32)

        count, residual = summed(points), arrived[2, inside] - self.earlier.spline(*start[:, inside])
        means = (ratio(summed(points * each), count) for each in (s, t, residual))
        scatter, clutter = (summed(each.take(cells)) for each in (later.cells.scatter, later.cells.clutter))
        moved = Cells(count, next(means), next(means), next(means), scatter, covered_cells(count, grid), clutter)
        return replace(later, spline=self.earlier.spline, cells=moved)


def _trust(detail: Array, weight: Array, grid: Grid) -> Array:
    """Cauchy's weights, which take the say from cells where material came or went."""
    squares = weight * detail**2
    scale = 20 * float(np.median(squares[weight > 0])) + LEAST_NOISE**2 if weight.any() else 1.0
    return (
        1
        / (
            1
            + ratio(smoothed(squares, 1, grid.modes), smoothed((weight > 0).astype(np.float32), 1, grid.modes)) / scale
        )
        ** 2
    )


def _reliability(shared: Array, energy: Array, filled: Array, grid: Grid) -> Array:
    """For each block, the matrix that keeps the share of the slopes' energy that both epochs surely have.

    It is taken from the blocks around, or from the whole sheet if those are too few to show any.
    """
    sizes = np.trace(energy, axis1=-2, axis2=-1)
    if np.count_nonzero(usable := filled & (sizes > 0)) < FEWEST_BLOCKS:
        return np.zeros_like(energy)
    scale = (usable / np.maximum(sizes, np.median(sizes[usable])))[..., None, None]
    shared, energy = shared * scale, energy * scale
    unshared = np.trace(
        shared - energy * np.trace(shared.sum(axis=(0, 1))) / np.trace(energy.sum(axis=(0, 1))), axis1=-2, axis2=-1
    )

    def around(values: Array, size: int | None) -> Array:
        if size is None:
            return np.broadcast_to(values.sum(axis=(0, 1)), values.shape)
        more = values.ndim - 2
        return size**2 * ndimage.uniform_filter(
            values, (size, size) + (1,) * more, mode=grid.modes + ("constant",) * more
        )

    found = []
    for size in (POOLED, None):
        total = around(energy, size)
        trace = np.maximum(np.trace(total, axis1=-2, axis2=-1), 1e-9)
        root = np.linalg.cholesky(total + (1e-3 * trace)[..., None, None] * np.eye(2))
        inverse = np.linalg.inv(root)
        shares, axes = np.linalg.eigh(inverse @ around(shared, size) @ inverse.swapaxes(-1, -2))
        # Neighbouring blocks share their relief, so the error is twice that of independent ones.
        error = 2 * np.sqrt(np.maximum(around(unshared**2, size), 0)) / trace
        shares = np.where(shares > CAUTION * error[..., None] + 0.05, np.minimum(shares, 1.2), 0)
        found.append((root @ (axes * shares[..., None, :]) @ axes.swapaxes(-1, -2) @ inverse, shares, error))
    (local, shares, error), (whole, overall, _) = found
    undecided = (shares.max(axis=-1) == 0) & (CAUTION * error > overall.max(axis=-1) / 2)
    return np.where(undecided[..., None, None], whole, local)


def _inflation(score: Array, energy: Array, filled: Array, grid: Grid) -> float:
    """The variance of the blocks' scores about those of their neighbours, in units of their energy."""
    ridge = (1e-3 * np.trace(energy, axis1=-2, axis2=-1) + 1e-20)[..., None, None] * np.eye(2)
    near_score = np.stack([grid.window_sum(score[..., k], 3) for k in (0, 1)], axis=-1)
    near_energy = ndimage.uniform_filter(energy + ridge, (3, 3, 1, 1), mode=(*grid.modes, "constant", "constant")) * 9
    left = score[filled, :, None] - energy[filled] @ np.linalg.pinv(near_energy[filled]) @ near_score[filled, :, None]
    squares = np.sum(left * np.linalg.solve((energy + ridge)[filled], left), axis=(1, 2))
    # The median of a chi-square with two degrees of freedom is 1.39, and the neighbours' mean takes a ninth.
    return max(float(np.median(squares)) / 1.39 * 9 / 8, LEAST_INFLATION) if len(squares) else LEAST_INFLATION
