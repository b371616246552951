"""The raw difference of two epochs in every cell, with the shape taken out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.errors import NoOverlap
from ..base.progress import Progress, in_threads
from ..epochs.shape import SheetSurface
from ..splines.grid import Grid, pooled, ratio, spread, squared_gradient
from .centring import overshoot
from .scatter import Scatter, quiet_variances, tail_factor

FEWEST_CELLS = 8
#: No point is taken to be more precise than this, in metres.
LEAST_NOISE = 1e-6
#: The standard deviation, in cells, of the place of a steep side; and the cells beside it in which the shape swings.
EDGE_PLACE, STEP_REACH = 0.35, 2


@dataclass(frozen=True, eq=False)
class Observations:
    """Later minus earlier for each cell, and its weight: one over its uncorrelated variance.

    The weight is 0 where a cell lacks points of one epoch. Such a cell may still be `measured`, that is, in a gap of
    neither. `shape` is the mean of the two epochs. `point_noise` is the median standard deviation of one point, and
    `unevenness` the ratio of its upper quartile to that. `roughness` is a point's variance in the rougher epoch, and
    `step_variance` what the steep steps of the shape add to a cell. `joint_variance` is the part of a rough cell's
    variance that it may share with its neighbours, as along a joint. `jaggedness` is by how much single cells
    stand out in the smoother epoch. All are in the values' unit. `imbalance` is the
    later epoch's share of the noise minus the earlier's. `widening` is the factor on a cell's area in a volume, where
    that is known from elsewhere.
    """

    grid: Grid
    value: Array
    weight: Array
    measured: Array
    shape: Array
    point_noise: float
    step_variance: Array | float = 0.0
    roughness: Array | float = 0.0
    joint_variance: Array | float = 0.0
    jaggedness: Array | float = 0.0
    imbalance: float = 0.0
    unevenness: float = 1.0
    widening: Array | float = np.nan

    @property
    def area(self) -> float:
        """That of the measured cells, in square metres."""
        return np.count_nonzero(self.measured) * self.grid.step[0] ** 2

    @cached_property
    def rim(self) -> Array:
        return self.grid.rim(self.measured)

    @cached_property
    def alone(self) -> list[Array]:
        """For each axis, the cells that have no measured one beside them along it."""
        return [~self.grid.beside(self.measured, axis) for axis in (0, 1)]

    def deep(self, least: float) -> Array:
        """The cells with points whose difference is larger than this."""
        return (np.abs(self.value) > least) & (self.weight > 0)

    def minus(self, model: Array) -> Observations:
        return replace(self, value=(self.value - model).astype(np.float32))

    def without(self, cells: Array) -> Observations:
        return replace(self, weight=np.where(cells, 0, self.weight), measured=self.measured & ~cells)


def observe(earlier: SheetSurface, later: SheetSurface, hidden: Array, progress: Progress) -> Observations:
    """Subtract the epochs cell by cell, except in the `hidden` cells."""
    grid, epochs = earlier.frame.grid, (earlier, later)
    measured = earlier.cells.covered & later.cells.covered & ~hidden
    if np.count_nonzero(measured) < FEWEST_CELLS:
        raise no_overlap(earlier.source.name, later.source.name)
    scans = [k for k, each in enumerate(epochs) if not each.source.exact]
    scatters = list(in_threads(_scatter, [epochs[k] for k in scans]))
    points = quiet_variances(scatters, measured)
    progress(0.3)

    splines = [each.spline.in_cells(grid) for each in epochs]
    half = ((splines[1] - splines[0]) / 2).astype(np.float32)
    before, after = earlier.cells.residual - half, later.cells.residual + half
    after -= overshoot(epochs, splines, after - before)
    value, counts = _paired([each.cells.count * measured for each in epochs], [before, after])
    if np.count_nonzero(paired := counts[0] > 0) < FEWEST_CELLS:
        raise no_overlap(earlier.source.name, later.source.name)
    progress(0.6)

    parts = [ratio(each, counts[k]) for k, each in zip(scans, points)]
    variance = np.sum(parts, axis=0)
    weight = ratio(1.0, variance * tail_factor(scatters, value, variance, grid))
    # Against a design, the scan's relief is deviation and no source of noise.
    shape = (sum(splines) + earlier.cells.residual + later.cells.residual).astype(np.float32) * ((len(scans) - 1) / 2)
    usual, upper = np.sqrt(np.quantile(np.mean(points, axis=0)[paired], [0.5, 0.75])).tolist()
    plain = sum(ratio(np.median(each[paired]), counts[k]) for k, each in zip(scans, points))
    progress(0.8)
    jagged = np.minimum(*map(_jaggedness, epochs, splines, points)) if len(scans) > 1 else 0.0
    progress(1)
    return Observations(
        grid,
        value,
        weight,
        measured,
        shape,
        point_noise=usual,
        step_variance=step_variance(shape, grid),
        roughness=np.max([each.variance for each in scatters], axis=0),
        joint_variance=np.float32(EDGE_PLACE**2) * np.maximum(ratio(1.0, weight) - plain, 0),
        jaggedness=jagged,
        imbalance=float(np.mean(ratio(parts[-1] - parts[0], variance)[paired])),
        unevenness=upper / usual,
    )


def _scatter(epoch: SheetSurface) -> Scatter:
    rounding = epoch.source.resolution(epoch.frame.normals) ** 2 / 12
    return Scatter.of(epoch.cells, epoch.frame.grid, max(rounding, LEAST_NOISE**2))


def _jaggedness(epoch: SheetSurface, spline: Array, point_variance: Array) -> Array:
    """By how much the cells round each stand out from their two neighbours, beyond their noise: a root mean square."""
    grid, count = epoch.frame.grid, epoch.cells.count
    heights = np.where(count > 0, spline + epoch.cells.residual, np.nan).astype(np.float32)
    variances, total = ratio(point_variance, count).astype(np.float32), np.zeros(grid.shape, dtype=np.float32)
    for axis in (0, 1):
        excess = (heights - np.add(*grid.neighbours(heights, axis, beyond=np.nan)) / 2) ** 2
        excess -= variances + np.add(*grid.neighbours(variances, axis)) / 4
        total += ratio(grid.window_sum(np.nan_to_num(excess), 3), grid.window_sum(np.isfinite(excess), 3).round())
    return np.sqrt(np.maximum(total, 0))


def step_variance(shape: Array, grid: Grid) -> Array:
    """Two scans hit a steep step at different places within a cell, and scan lines do so all along it."""
    return (EDGE_PLACE * grid.grown(steep_rises(shape, grid.step[0]), STEP_REACH)) ** 2


def steep_rises(heights: Array, cell: float) -> Array:
    """The rise from cell to cell where it is steeper than 45 degrees, and 0 elsewhere."""
    rise = np.sqrt(squared_gradient(heights))
    return np.where(rise > cell, rise, 0)


def no_overlap(earlier: str, later: str) -> NoOverlap:
    return NoOverlap(
        f"{earlier} and {later} do not overlap: almost no part was scanned both times. "
        "Check that both scans show the same object in the same coordinate system."
    )


def _paired(counts: list[Array], means: list[Array]) -> tuple[Array, list[Array]]:
    """Differences, and each epoch's points in them. Where points are too sparse to share cells, blocks are paired."""
    taken = (counts[0] > 0) & (counts[1] > 0)
    value, used = np.where(taken, means[1] - means[0], 0), [each * taken for each in counts]
    totals, sums, size = counts, [count * mean for count, mean in zip(counts, means)], 1
    while size < 16:
        totals, sums = [pooled(each) for each in totals], [pooled(each) for each in sums]
        taken, size = pooled(taken) > 0, 2 * size
        new = ~taken & (totals[0] > 0) & (totals[1] > 0)
        if new.any():
            row, column = np.nonzero(spread(new, size, value.shape) & (counts[0] + counts[1] > 0))
            block, pick = np.unique(row // size * new.shape[1] + column // size, return_index=True)
            at, (n1, n2) = (row[pick], column[pick]), (each.ravel()[block] for each in totals)
            value[at], used[0][at], used[1][at] = sums[1].ravel()[block] / n2 - sums[0].ravel()[block] / n1, n1, n2
            taken |= new
    return value, used
