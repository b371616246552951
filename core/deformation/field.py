"""The deformation and its variance in every cell: one smooth spline, and finer levels where the data select them."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..base.arrays import Array
from ..base.progress import Progress
from ..cells.observations import Observations
from ..selection.criteria import Criterion
from ..selection.search import Selection
from ..splines.grid import ratio, squared_gradient
from ..splines.levels import AVERAGED, FINEST, levels_of
from .detail import select_detail
from .edges import kept_to_steps
from .noise import NoiseModel, estimate_noise
from .smooth import USUAL_SPANS, Blocks, SmoothField, fit_smooth, refined_lattice, select_lattice

#: What no level resolves within a cell has at most these multiples of the finest level's variance, and of the
#: squared change from cell to cell.
UNRESOLVED, UNEVEN = 2.0, 4.0


@dataclass(frozen=True, eq=False)
class Field:
    """`value` and `variance` hold for measured cells. Of the variance, `unresolved` is there only if something moved.

    `resolution` is the knot spacing, in cells, of the finest level that each cell keeps at least half of; it
    is 1 for the cell itself, and infinite where only the smooth spline makes the map.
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
    bounding, selecting, fitting, refining = progress.split(2, 1, 4, 2)
    bounding(0, "Estimating the noise")
    grid, weight = observations.grid, observations.weight
    levels = levels_of(grid, weight, observations.measured)
    noise, span = estimate_noise(observations, levels), math.sqrt(grid.size / USUAL_SPANS)
    bounding(0.6)
    within = [each for each in levels if each.spacing <= max(span / math.sqrt(AVERAGED), FINEST)]
    coarser = levels[-len(within) - 1].fit(observations.value)
    power = select_detail(observations.minus(coarser), within, noise, criterion).power
    bounding(1)

    selecting(0, "Selecting the deformation's lattice")
    blocks = Blocks.of(replace(observations, weight=weight / (noise.nugget + weight * power)), noise.power)
    selection = select_lattice(blocks, criterion, selecting)
    selecting(1, "Fitting the deformation")
    smooth = fit_smooth(blocks, refined_lattice(blocks, selection), fitting)

    refining(0, "Selecting the detail")
    detail = select_detail(observations.minus(smooth.value), levels, noise, criterion)
    refining(0.4)
    first, replaced = smooth.value + detail.value, 0 if detail.gains[0] is None else detail.gains[0]
    variance = detail.variance + smooth.variance * (1 - replaced) ** 2
    value, variance = kept_to_steps(observations, noise.nugget, first, variance, detail.gains, refining)
    unresolved = np.minimum(UNRESOLVED * detail.strength, UNEVEN * squared_gradient(value))
    unresolved /= 1 + unresolved * weight / (2 * noise.nugget)
    variance += (value - first) ** 2 + unresolved
    # A step that both epochs show leaves as much unresolved, whether or not anything moved.
    steps = (squared_gradient(observations.shape + sign * value / 2) for sign in (1, -1))
    relief = np.minimum(*(ndimage.maximum_filter(each, 7, mode=grid.modes) for each in steps))
    unresolved *= ratio(value**2, value**2 + UNEVEN * relief)
    resolution = np.full(grid.shape, np.inf, dtype=np.float32)
    for spacing, gain in zip([*(each.spacing for each in levels), 1], detail.gains):
        resolution[gain is not None and gain > 0.5] = spacing
    refining(1)
    return Field(value, variance, unresolved, resolution, smooth, selection, noise)
