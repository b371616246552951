"""The raw difference of two epochs in every cell, with the shape taken out."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..base.errors import NoOverlap
from ..base.progress import Progress, in_threads
from ..epochs.shape import SheetSurface
from ..splines.grid import Grid, pooled, ratio, spread, squared_gradient

#: Cells across the window in which the noise is taken to be uniform.
WINDOW = 13
FEWEST_CELLS = 8
#: No point is taken to be more precise than this, in metres.
LEAST_NOISE = 1e-6
#: A design or a form counts as so many points for each of the scan's.
EXACT = 10_000
#: The standard deviation, in cells, of the place of a steep side; and the cells beside it in which the shape swings.
EDGE_PLACE, STEP_REACH = 0.35, 2


@dataclass(frozen=True, eq=False)
class Observations:
    """Later minus earlier for each cell, and its weight: one over its uncorrelated variance.

    The weight is 0 where a cell lacks points of one epoch. Such a cell may still be `measured`,
    that is, in a gap of neither. `shape` is the mean of the two epochs, and `point_noise` the standard deviation
    of one point, both in the values' unit. `step_variance` is what the steep steps of the shape add to a cell.
    """

    grid: Grid
    value: Array
    weight: Array
    measured: Array
    shape: Array
    point_noise: float
    step_variance: Array | float = 0.0

    @property
    def area(self) -> float:
        """That of the measured cells, in square metres."""
        return np.count_nonzero(self.measured) * self.grid.step[0] ** 2

    def minus(self, model: Array) -> Observations:
        return replace(self, value=(self.value - model).astype(np.float32))

    def without(self, cells: Array) -> Observations:
        return replace(self, weight=np.where(cells, 0, self.weight), measured=self.measured & ~cells)


def observe(earlier: SheetSurface, later: SheetSurface, hidden: Array, progress: Progress) -> Observations:
    """Subtract the epochs cell by cell, except in the `hidden` cells.

    The two epochs hit different spots of a cell, so each cell mean is first referred to the mean of
    the two splines. That removes slope and roughness, and leaves none of the splines' own noise.
    """
    grid, first, second = earlier.frame.grid, earlier.cells, later.cells
    measured = first.covered & second.covered & ~hidden
    before, after = in_threads(lambda pair: _above_common_shape(*pair), [(earlier, later), (later, earlier)])
    progress(0.4)
    exact = earlier.source.exact, later.source.exact
    counts = first.count * measured * EXACT ** exact[0], second.count * measured * EXACT ** exact[1]
    value, pairs = _paired(counts, (before, after))
    if np.count_nonzero(pairs) < FEWEST_CELLS:
        raise no_overlap(earlier.source.name, later.source.name)
    rounding = sum(each.source.resolution(each.frame.normals) ** 2 for each in (earlier, later)) / 24
    freedom = np.maximum(first.count - 1, 0) * (not exact[0]) + np.maximum(second.count - 1, 0) * (not exact[1])
    variance = _point_variance(first.scatter + second.scatter, freedom, _surprise(value, pairs, grid), grid)
    weight = (pairs / np.maximum(variance, max(rounding, LEAST_NOISE**2))).astype(np.float32)
    weight = _lowered_on_rim(value, weight, measured, grid)
    progress(0.7)
    shape = sum(
        each.spline.on_grid(grid.centres(0), grid.centres(1)) + each.cells.residual for each in (earlier, later)
    )
    # Against a design, the scan's relief is deviation and no source of noise.
    share = 0.0 if any(exact) else 0.5
    point_noise = math.sqrt(float(np.median(ratio(pairs, weight)[pairs > 0])))
    progress(1)
    shape = np.asarray(share * shape, dtype=np.float32)
    return Observations(
        grid, _despiked(value, weight), weight, measured, shape, point_noise, step_variance(shape, grid)
    )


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


def _above_common_shape(own: SheetSurface, other: SheetSurface) -> Array:
    grid, cells = own.frame.grid, own.cells
    result = cells.residual.copy()
    for start in range(0, grid.shape[0], rows := max(1, 250_000 // grid.shape[1])):
        row, column = np.nonzero(cells.count[start : start + rows])
        if len(row):
            row += start
            u = grid.origin[0] + (row + cells.s[row, column]) * grid.step[0]
            v = grid.origin[1] + (column + cells.t[row, column]) * grid.step[1]
            result[row, column] += (own.spline(u, v) - other.spline(u, v)) / 2
    return result


def _paired(counts: tuple[Array, Array], means: tuple[Array, Array]) -> tuple[Array, Array]:
    """Differences and n1 n2 / (n1 + n2). Where points are too sparse to share cells, blocks of cells are paired."""
    pairs = ratio(counts[0] * counts[1], counts[0] + counts[1])
    value = np.where(pairs > 0, means[1] - means[0], 0)
    totals, sums, size = list(counts), [count * mean for count, mean in zip(counts, means)], 1
    taken, places = pairs > 0, None
    while size < 16:
        totals, sums = [pooled(each) for each in totals], [pooled(each) for each in sums]
        taken, size = pooled(taken) > 0, 2 * size
        new = ~taken & (totals[0] > 0) & (totals[1] > 0)
        if new.any():
            places = counts[0] + counts[1] > 0 if places is None else places
            row, column = np.nonzero(spread(new, size, value.shape) & places)
            block, pick = np.unique(row // size * new.shape[1] + column // size, return_index=True)
            n1, n2 = (each.ravel()[block] for each in totals)
            value[row[pick], column[pick]] = sums[1].ravel()[block] / n2 - sums[0].ravel()[block] / n1
            pairs[row[pick], column[pick]] = n1 * n2 / (n1 + n2)
            taken |= new
    return value, pairs


def _surprise(value: Array, pairs: Array, grid: Grid) -> Array:
    """The sum of squares between the epochs in each cell, apart from the change that its neighbours show too."""
    others = np.maximum(grid.window_sum(pairs, 3) - pairs, 0)
    expected = ratio(grid.window_sum(pairs * value, 3) - pairs * value, np.where(others > 0.1, others, 0))
    return ratio(pairs * others, pairs + others) * (value - expected) ** 2


def _point_variance(scatter: Array, freedom: Array, between: Array, grid: Grid) -> Array:
    """Each cell's own scatter, drawn towards that around it as far as the cells are alike.

    The scatter `between` the epochs counts too. Otherwise a point in a joint would lower its cell's weight
    only in the denser epoch, and skewed roughness would bias the map wherever the densities differ. Where
    points are sparse, it is all the evidence that there is.
    """
    freedom = freedom + (between > 0)
    own = ratio(scatter + between, freedom)
    if not np.any(own > 0):
        return own
    overall = np.median(own[own > 0])
    counted = np.minimum(freedom, 12)
    around = _local_mean(own, counted, overall, grid)
    some = freedom >= 2
    if not some.any():
        return around
    # The spread of own / around is 2 / freedom if all cells are alike; more shows real differences.
    unlike = np.mean(np.minimum(own[some] / around[some] - 1, 8) ** 2) - np.mean(2 / freedom[some])
    trust = np.clip(2 / max(unlike, 1e-3), 4, 30)
    return (scatter + np.minimum(between, 16 * around) + trust * around) / (freedom + trust)


def _local_mean(values: Array, counts: Array, overall: float, grid: Grid) -> Array:
    """A robust moving mean of variances, drawn towards `overall` as if by a few more counts.

    Values count for at most five times the mean. Where the nearest cells are clearly noisier than the
    window, as at the border of a rough patch, they decide.
    """
    prior, most = 4, 5
    number = grid.window_sum(counts, WINDOW) + prior
    mean = np.maximum((grid.window_sum(values * counts, WINDOW) + prior * overall) / number, 1e-4 * overall)
    for _ in range(2):
        totals = np.minimum(values, most * mean) * counts
        mean = np.maximum((grid.window_sum(totals, WINDOW) + prior * overall) / number, 1e-4 * overall)
    near = grid.window_sum(counts, 5) + 1
    return np.maximum(mean, grid.window_sum(totals, 5) / (near + 2.5 * np.sqrt(2 * near)))


def _lowered_on_rim(value: Array, weight: Array, measured: Array, grid: Grid) -> Array:
    """The weights, lowered for cells on the rim or on their own by as much as they depart from the cells within.

    Such a cell may hold a few points of the next sheet or of a mixed pixel, and has no neighbours to confirm it.
    """
    outer = (grid.window_sum(measured, 3) < 8.5) | (grid.window_sum(weight > 0, 3) < 3.5)
    inner = ((weight > 0) & ~outer).astype(np.float32)
    near, far = ((grid.window_sum(inner * value, size), grid.window_sum(inner, size)) for size in (5, 15))
    # Where no cell has neighbours, the others on their own are all that there is to go by.
    alone = (weight > 0).astype(np.float32)
    rest = grid.window_sum(alone * value, 15) - alone * value, grid.window_sum(alone, 15) - alone
    expected = np.select(
        [each[1] > 0.5 for each in (near, far, rest)], [ratio(*each) for each in (near, far, rest)], value
    )
    return weight / np.maximum(outer * weight * (value - expected) ** 2 - 3, 1)


def _despiked(value: Array, weight: Array) -> Array:
    """Cut back cells that fewer than three neighbours confirm, so that stray points are never a finding."""
    known, limits = weight > 0, []
    for sign in (1, -1):
        padded = np.pad(np.where(known, sign * value, -np.inf).astype(np.float32), 1, constant_values=-np.inf)
        first, second, third = np.full((3, *value.shape), -np.inf, dtype=np.float32)
        for du, dv in itertools.product(range(3), repeat=2):
            if (du, dv) != (1, 1):
                neighbour = padded[du : du + value.shape[0], dv : dv + value.shape[1]]
                np.maximum(third, np.minimum(second, neighbour), out=third)
                np.maximum(second, np.minimum(first, neighbour), out=second)
                np.maximum(first, neighbour, out=first)
        limits.append(sign * third)
    judged = known & np.isfinite(limits[0])
    low, high = np.minimum(*limits)[judged], np.maximum(*limits)[judged]  # they cross where neighbours are few
    margin = (high - low) + 2 / np.sqrt(weight[judged])
    result = value.copy()
    result[judged] = np.clip(value[judged], low - margin, high + margin)
    return result
