"""The noise of a difference: an uncorrelated part, and a correlated part in each B-spline level.

The difference alone cannot tell correlated noise from rough change, so other evidence bounds the noise:

- Noise is everywhere, so it is no larger than the difference on the quietest part of the sheet.
- Each epoch has noise of its own, whereas a change adds its power to one epoch only. With the difference d
  and the mean shape m, twice the smaller epoch's noise is E[d^2] - 2 |E[m d]|.
- A scanner's correlated error is no larger than the noise of one point.
- Under an exponential covariance, the variance at most doubles from one level to the next coarser.

What remains open gives two readings. The map is made with the `least` noise, so that it keeps what may be
change, and the error bars with the `most`, so that they cover both. Lengths are in cells.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from ..base.arrays import Array
from ..base.progress import together
from ..cells.observations import Observations
from ..splines.filters import smoothed
from ..splines.grid import ratio
from ..splines.levels import AVERAGED, BAND_VARIANCE, FINEST, KNOT_ENERGY, KNOT_FREEDOM, LEFT_IN_CELLS, Level, bands

#: The quantiles of the knots' energies that give the most noise, and of their local means that give the least.
TYPICAL, QUIET = 0.3, 0.1
#: A level shows its noise if it has so many independent knots. The finest two need a tenth of that.
FEWEST_KNOTS = 100
#: How closely real noise can be expected to follow any model.
MODEL_ERROR = 0.03
#: Under an exponential covariance, the growth from level to level falls by about this factor with each.
FADING = 0.7
#: A cell's variance is at least so many times what its points' scatter gives before any of it is taken for change.
USUAL_NUGGET = 1.5
#: The degrees of freedom of a Gaussian mean with a standard deviation of one cell.
CELL_FREEDOM = 10.0


@dataclass(frozen=True)
class NoiseModel:
    """A cell's uncorrelated variance is `nugget` over its weight.

    `least` and `most` are the variances of the correlated part in each level, the finest first.
    `observed` is what the difference typically has there beyond its uncorrelated part, change included;
    it is NaN where the level has too few knots to show it.
    """

    nugget: float = 1.0
    least: tuple[float, ...] = (0.0,)
    most: tuple[float, ...] = (0.0,)
    observed: tuple[float, ...] = (0.0,)

    def at(self, level: Level) -> tuple[float, float]:
        """The least and the most correlated variance in a level. Beyond the coarsest known, it averages out."""
        index = round(math.log2(level.spacing / FINEST))
        known = min(index, len(self.most) - 1)
        return self.least[known] / 4 ** (index - known), self.most[known] / 4 ** (index - known)

    @property
    def power(self) -> float:
        """The variance of a cell's uncorrelated noise that would disturb a wide mean as much as the correlated part."""
        return self.most[-1] * (FINEST * 2 ** (len(self.most) - 1)) ** 2 / KNOT_ENERGY

    def correlated(self, cells: Array | float) -> Array:
        """The variance that the correlated part gives the mean of so many cells: that of all wider levels."""
        areas = AVERAGED * (FINEST * 2.0 ** np.arange(len(self.most))) ** 2
        own = np.array(self.most) * BAND_VARIANCE
        own[-1] = self.power / areas[-1]
        within = np.interp(np.log(np.maximum(cells, 1)), np.log(areas), np.cumsum(own[::-1])[::-1])
        return within * np.minimum(areas[-1] / np.maximum(cells, 1), 1)

    def of_mean(self, weight: Array | np.floating, cells: Array | float) -> Array:
        """The whole variance of a weighted mean with this total weight; infinite without weight."""
        with np.errstate(divide="ignore"):
            return self.nugget / weight + self.correlated(cells)


def cell_energy(observations: Observations, left: Array) -> Array:
    """The local mean square of what all levels `left`, in units of what uncorrelated noise of unit nugget leaves."""
    weight, modes = observations.weight, observations.grid.modes
    total, count = (smoothed(each, 1, modes) for each in (weight * left**2, (weight > 0).astype(np.float32)))
    return ratio(total, count) / np.float32(LEFT_IN_CELLS)


def pooled_freedom(deviation: float) -> float:
    """The degrees of freedom of a Gaussian mean over knots, with this standard deviation in knots."""
    return KNOT_FREEDOM + 4 * math.pi * deviation**2


def estimate_noise(observations: Observations, levels: Sequence[Level]) -> NoiseModel:
    """Bound the noise in each level, from the finest to the coarsest that has enough knots."""
    shown = _showing_noise(levels)

    def split(values: Array) -> list[Array]:
        """What all levels leave, and then the bands of the levels that show their noise, the finest first."""
        return list(deque(bands(levels, values), len(shown) + 1))[::-1]

    difference, shapes = together(lambda: split(observations.value), lambda: split(observations.shape))
    nugget, totals = _nugget(observations, difference[0], shapes[0]), []
    rows: list[tuple[float, float, float]] = []
    for (level, full), band, shape in zip(shown, difference[1:], shapes[1:]):
        squares, products = level.energy(band, band), level.energy(band, shape)
        least, most, observed = _bounds(level, full, squares - KNOT_ENERGY * nugget, products, KNOT_ENERGY * nugget)
        most = min(most, observations.point_noise**2 * 2 / 3)
        white = KNOT_ENERGY * nugget / float(np.median(level.weight[full]))
        if rows:
            slack = 4 * MODEL_ERROR * white
            least, most = (
                float(np.clip(each, was / 4, 2 * (was + slack))) for each, was in zip((least, most), rows[-1])
            )
        rows.append((min(least, most), most, observed))
        totals.append(most + white)
    # Coarser levels have too few knots to show their noise, so it is carried on until it averages out.
    growth = totals[-1] / totals[-2] if len(totals) > 1 else 0
    while (growth := FADING * growth) > 1 / 4:
        rows.append((growth * rows[-1][0], growth * rows[-1][1], math.nan))
    return NoiseModel(nugget, *zip(*rows)) if rows else NoiseModel(nugget)


def _showing_noise(levels: Sequence[Level]) -> list[tuple[Level, Array]]:
    """The levels that have enough knots with data all round, the finest first, and those knots."""
    shown: list[tuple[Level, Array]] = []
    for level in reversed(levels):
        full = (level.filled > 0.7) & (level.weight > 0)
        if np.count_nonzero(full) / 3 < FEWEST_KNOTS / (10 if len(shown) < 2 else 1):
            break
        shown.append((level, full))
    return shown


def _nugget(observations: Observations, left: Array, shape: Array) -> float:
    """The factor on the cells' variances, from what all levels leave of the difference and of the mean shape."""
    known = observations.weight > 0
    typical = float(np.quantile(cell_energy(observations, left)[known], TYPICAL)) / _quantile(CELL_FREEDOM, TYPICAL)
    squares, products = (np.mean((observations.weight * left * each)[known], dtype=float) for each in (left, shape))
    unshared = float(squares - 2 * abs(products)) / LEFT_IN_CELLS
    # Among boulders the noise has heavy tails, and its quantile falls short of its mean.
    return max(min(typical, max(unshared, USUAL_NUGGET)), min(unshared, 1), 0.1)


def _bounds(level: Level, full: Array, excess: Array, products: Array, white: float) -> tuple[float, float, float]:
    """The least and the most correlated variance in a level, and its typical variance beyond the `white` energy."""
    weight, knots = level.weight[full], np.count_nonzero(full) / 3
    typical = max(
        float(np.quantile(((excess[full] + white) / _quantile(KNOT_FREEDOM, TYPICAL) - white) / weight, TYPICAL)), 0
    )
    unshared = (excess[full] - 2 * np.sign(np.mean(products[full] / weight)) * products[full]) / weight
    most = min(typical, max(float(unshared.mean() + 2 * unshared.std() / math.sqrt(knots)), 0))
    reach = min(3, math.sqrt(knots) / 10)
    total, count, mass = (
        smoothed(each * full, reach, level.modes)[full] for each in (excess + white, np.float32(1), level.weight)
    )
    quiet = float(np.quantile((total / _quantile(pooled_freedom(reach), QUIET) - white * count) / mass, QUIET))
    return min(most, max(quiet, 0)), most, typical


def _quantile(freedom: float, share: float) -> float:
    """That quantile of a variance estimate with these degrees of freedom, relative to the variance."""
    return float(chdtri(freedom, 1 - share)) / freedom
