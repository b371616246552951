"""Whether anything moved at all, and how small a change could have been seen."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage
from scipy.special import ndtr, ndtri

from ..base.arrays import Array
from ..base.confidence import LEVEL, Z95
from ..cells.observations import Observations
from ..selection.criteria import Criterion
from ..splines.levels import AVERAGED
from .detail import patch_charge
from .field import Field

#: A change counts as detectable if it is found nine times in ten.
Z_POWER = 1.28
#: The share of a square patch's squared z-score that the best level holds at one knot.
HELD = 0.4


def states(value: Array, lod95: Array) -> Array:
    """1 towards, -1 away, 0 no detectable change and NaN not measured."""
    return np.sign(value) * (np.abs(value) > lod95) + np.float32(0)


def chances(
    value: Array, field: Field, shared: Array | float, observations: Observations, fewest: Array | float = 1
) -> Array:
    """For each cell, the chance that errors alone make any cell of the sheet stand out as much as this one does.

    The two-sided probability of the cell's z-score is multiplied by the number of independent estimates as fine as
    its own that the sheet could hold (Bonferroni). A `shared` error counts as `fewest` errors, however many cells
    have it. The test is one of the map itself, so the two never disagree, and it grows with the change.
    """
    weight, measured = observations.weight, observations.measured
    # If nothing moved, no change is left unresolved within a cell. A cell must still lie outside its own interval.
    own = np.maximum(field.variance - field.unresolved, 0)
    variance, counted = np.maximum(own + shared, 1e-30), value**2 > Z95**2 * field.variance
    # An estimate is as fine as the plain mean that has its variance.
    count = np.count_nonzero(measured)
    sizes = np.geomspace(count, 1, 30)
    of_means = field.noise.of_mean(sizes * float(weight.sum(dtype=float)) / count, sizes)
    independent = np.interp(own, of_means, count / sizes) * own / variance
    chance = 2 * np.maximum(independent, fewest) * ndtr(-np.abs(value) / np.sqrt(variance), dtype=float)
    # A finding needs a square of four cells that is clear of the rim, where points of other things may stray in.
    inner = observations.grid.window_sum(measured, 3) > 8.5
    # On a sheet that is nearly all rim, four cells in a row do too.
    narrow = np.count_nonzero(inner) < np.count_nonzero(measured) / 4
    chance = np.where((measured if narrow else inner) & (counted | (chance > LEVEL)), np.minimum(chance, 1), 1)
    shapes = [(2, 2), (1, 4), (4, 1)] if narrow else [(2, 2)]
    return np.min([ndimage.grey_closing(chance, each, mode="constant", cval=1) for each in shapes], axis=0)


def smallest_detectable(
    observations: Observations, field: Field, datum_variance: float, criterion: Criterion
) -> list[tuple[float, float]]:
    """For square patches of growing size, their side and the change that would be found, both in metres.

    A patch is found if the criterion selects it. The figure holds where the noise is no worse than on three
    quarters of the surface.
    """
    cells, grid, table = int(np.count_nonzero(observations.measured)), observations.grid, []
    typical = float(np.quantile(grid.window_sum(observations.weight, 9)[observations.measured], 0.25)) / 81
    side = 4
    while typical > 0 and side <= max(4, min(math.sqrt(cells) / 2, *grid.shape)):
        deviation = math.sqrt(float(field.noise.of_mean(np.float64(typical * side**2), side**2)))
        knots = AVERAGED * cells / side**2
        score = max(math.sqrt(patch_charge(criterion, knots) / HELD), -float(ndtri(LEVEL / 2 / knots)))
        change = math.hypot((score + Z_POWER) * deviation, (Z95 + Z_POWER) * math.sqrt(datum_variance))
        table.append((side * grid.step[0], change))
        side *= 2
    return table
