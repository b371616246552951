"""The variance of each cell's difference, from the scatter of the points within the epochs.

A point's variance changes from place to place, and from cell to cell by an inverse gamma factor. So the noise follows
Student's distribution, and a cell that scatters or stands alone loses weight (Lange, Little and Taylor, 1989).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..epochs.shape import Cells
from ..splines.filters import smoothed
from ..splines.grid import Grid, ratio

#: The degrees of freedom of the noise's tails.
TAILS = 6.0
#: The standard deviations, in cells, of the neighbourhood that shares a variance, and of the one that stands in for it.
NEAR, WIDE = 1.5, 6.0
#: From place to place, range and incidence change the ratio of the two epochs' variances by up to this factor.
UNLIKE = 3.0


@dataclass(frozen=True, eq=False)
class Scatter:
    """One epoch's sum of `squares` in each cell, their degrees of `freedom`, and a point's `variance` around there."""

    squares: Array
    freedom: Array
    variance: Array

    @classmethod
    def of(cls, cells: Cells, grid: Grid, least: float) -> Scatter:
        """A lone point scatters about its epoch's spline. No variance is below the `least`."""
        lone, modes = cells.count == 1, grid.modes
        squares = cells.scatter + lone * cells.residual**2
        freedom = np.maximum(cells.count - 1, 0) + lone
        own, known = np.maximum(ratio(squares, freedom), np.float32(least)), np.minimum(freedom, TAILS)
        # A mean of logarithms is not raised by a rough patch nearby. They fall short by about one over their freedom.
        logarithms = known * (np.log(own) + ratio(1.15, freedom))
        overall, slight = np.float32(logarithms.sum(dtype=float) / known.sum(dtype=float)), np.float32(1e-3)
        wide = np.exp((smoothed(logarithms, WIDE, modes) + slight * overall) / (smoothed(known, WIDE, modes) + slight))
        prior = np.float32(TAILS / (4 * np.pi * NEAR**2))
        variance, count = wide, smoothed(known, NEAR, modes) + prior
        for _ in range(2):
            counted = own * (TAILS + known) / (TAILS + known * own / variance)
            variance = (smoothed(known * counted, NEAR, modes) + prior * wide) / count
        return cls(squares, freedom, variance)


def quiet_variances(scatters: list[Scatter], shared: Array) -> list[Array]:
    """A point's variance in each epoch, as far as the other epoch bears it out: a rough change adds to only one."""
    if len(scatters) == 1:
        return [scatters[0].variance]
    first, second = (each.variance for each in scatters)
    instruments = np.float32(np.clip(1, *np.quantile((second / first)[shared], [0.25, 0.75])))
    return [np.minimum(first, UNLIKE * second / instruments), np.minimum(second, UNLIKE * first * instruments)]


def tail_factor(scatters: list[Scatter], value: Array, variance: Array, grid: Grid) -> Array:
    """The factor on each cell's `variance`, from its own scatter and from how far its `value` stands alone."""
    squares = sum(each.squares / each.variance for each in scatters) + _surprise(value, variance, grid)
    return (TAILS + squares) / (TAILS + sum(each.freedom for each in scatters) + 1)


def _surprise(value: Array, variance: Array, grid: Grid) -> Array:
    """The squared standard score of each cell among its neighbours. Change that they share or vary by is none."""
    weight, value = ratio(1.0, variance.astype(float)), value.astype(float)
    own = smoothed(np.ones((1, 1)), 1, ("constant", "constant"))[0, 0]
    count, total, first, second = (
        smoothed(each, 1, grid.modes) - own * each
        for each in (1.0 * (weight > 0), weight, weight * value, weight * value**2)
    )
    total[count < 1e-6] = 0
    mean = ratio(first, total)
    spread = np.maximum(ratio(second, total) - mean**2, ratio(count, total)) - ratio(count - own, total)
    return np.where(total > 0, ratio((value - mean) ** 2, variance + spread), 1).astype(np.float32)
