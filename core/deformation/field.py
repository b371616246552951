"""The deformation and its variance in every cell: one smooth spline, and finer levels where the data select them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..base.arrays import Array
from ..base.progress import Progress
from ..cells.observations import Observations
from ..selection.criteria import Criterion
from ..selection.search import Selection
from ..splines.filters import smoothed
from ..splines.grid import ratio
from ..splines.levels import AVERAGED, FINEST, Level, levels_of
from .detail import select_detail
from .edges import kept_to_steps
from .noise import LevelNoise, NoiseModel
from .quiet import estimate_noise
from .smooth import PooledCells, SmoothField, fit_smooth, select_lattice, with_room

#: To the smooth spline, a level is noise if it has so many knots, or twice as many as the spline has spans.
FINE_KNOTS = 2000
#: Noise alone has up to so many times its mean energy at a knot. Counted as change, that would widen the bars.
LOUD = 4.5
#: A spline that follows the points bends within a cell by this share of the variance that it has from cell to cell.
BENT = 0.1


@dataclass(frozen=True, eq=False)
class Field:
    """`value` and `variance` hold for measured cells. Of the variance, `unresolved` is there only if something moved.

    `resolution` is the knot spacing, in cells, of the finest level that each cell keeps at least half of; it
    is 1 for the cell itself, and infinite where none is finer than the smooth spline.
    """

    value: Array
    variance: Array
    unresolved: Array
    resolution: Array
    smooth: SmoothField
    selection: Selection
    noise: NoiseModel

    def plus(self, known: Array) -> Field:
        """With a known change added, which counts as smooth."""
        return replace(self, value=self.value + known, smooth=replace(self.smooth, value=self.smooth.value + known))


def estimate_field(observations: Observations, criterion: Criterion, progress: Progress) -> Field:
    """Estimate the noise, the smooth spline, and the detail that it leaves.

    To the spline, detail that is finer than its knots is further noise. So it does not ring beside a step.
    """
    bounding, selecting, fitting, refining = progress.split(2, 1, 2, 3)
    bounding(0, "Estimating the noise")
    grid, weight = observations.grid, observations.weight
    levels = levels_of(grid, weight, observations.measured)
    bounding()
    noise, energies = estimate_noise(observations, levels)
    typical = float(weight[observations.measured].mean(dtype=float))
    noises = list(noise.by_level([each.spacing for each in levels], typical))
    bounding(1)

    def finer(knots: float) -> int:
        """The number of levels that have so many knots or more."""
        return sum(each.spacing <= max(math.sqrt(grid.size / knots), FINEST) for each in levels)

    @cache
    def blocks(fine: int) -> PooledCells:
        power = sum(map(_power, levels[-fine:], noises[-fine:], energies[-fine:]))
        return PooledCells.of(replace(observations, weight=weight / (noise.nugget + weight * power)), noise)

    selecting(0, "Selecting the deformation's lattice")
    selection = select_lattice(blocks(finer(FINE_KNOTS)), criterion, selecting)
    selecting(1, "Fitting the deformation")
    spans = with_room(selection, grid)
    smooth = fit_smooth(blocks(finer(min(2 * math.prod(spans), FINE_KNOTS))), spans, criterion, fitting)

    refining(0, "Selecting the detail")
    detail = select_detail(observations.minus(smooth.value), levels, noises, criterion, refining)
    refining(0.6)
    # No estimate is worse than the cell's own difference.
    variance = np.minimum(smooth.variance + detail.variance, noise.of_mean(weight, 1), dtype=np.float32)
    value = kept_to_steps(observations, noise.nugget, smooth.value + detail.value, variance, detail, refining)
    value = smooth.value + _without_overshoot(observations, value - smooth.value)
    unresolved = detail.missed + _within_cells(observations, value - smooth.value)
    if grid.periodic:  # a tube that shifts has one wave round it, and a cell's mean of that is not its middle
        height = np.max(np.abs(smooth.value) * observations.measured, axis=1, keepdims=True)
        unresolved += (np.float32(1 - np.sinc(1 / grid.shape[1])) * height) ** 2
    resolution = np.full(grid.shape, np.inf, dtype=np.float32)
    span = math.sqrt(grid.size / smooth.spline.control_points.size)
    for level, gain in zip(levels, detail.gains):
        resolution[gain is not None and level.spacing < span and gain > 0.5] = level.spacing
    refining(1)
    return Field(value, variance + unresolved, unresolved, resolution, smooth, selection, noise)


def _without_overshoot(observations: Observations, detail: Array) -> Array:
    """Beside a step the levels swing, so an empty cell is held within the range of the cells around it."""
    grid, empty = observations.grid, np.where(observations.weight > 0, np.float32(0), np.float32(np.inf))
    high, low = (sign * grid.grown(sign * detail - empty, 1, -np.inf) for sign in (1, -1))
    return np.where(low <= high, np.clip(detail, low, high), detail)


def _within_cells(observations: Observations, detail: Array) -> Array:
    """The variance of the change within each cell.

    It is as rough as the map is from cell to cell, but no rougher than the points and the bends of their splines.
    """
    known, modes = observations.measured.astype(np.float32), observations.grid.modes
    count = smoothed(known, 1, modes)

    def around(values: Array) -> Array:
        return ratio(smoothed(values * known, 1, modes), count)

    rough = around((detail - around(detail)) ** 2)
    ceiling = observations.roughness + np.float32(BENT) * rough
    return ratio(rough * ceiling, rough + ceiling)


def _power(level: Level, noise: LevelNoise, energy: Array) -> Array:
    """The variance of a cell's own noise that would disturb a wide mean as much as the change in one level does."""
    expected = noise.alone[0] * level.white + noise.alone[1] * level.weight
    excess = (energy - expected) * (energy > LOUD * expected)
    return level.spread(ratio(excess, level.weight)) * np.float32(AVERAGED * level.spacing**2)
