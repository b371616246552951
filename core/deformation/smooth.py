"""The smooth part of the deformation: a B-spline surface whose stiffness follows the data from place to place.

The criterion selects a lattice for the deformation alone. That lattice gets some more spans, and is held
back by a penalty that is stiff where nothing happens and soft in a bulge. The posterior variance
of such a fit includes the error of smoothing itself.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..base.progress import Progress
from ..cells.observations import Observations
from ..selection.criteria import Criterion
from ..selection.search import FEWEST_PERIODIC_SPANS, LatticeSearch, Selection
from ..splines.adaptive import AdaptivePenalty
from ..splines.basis import Basis
from ..splines.grid import Grid, pooled
from ..splines.solve import least_squares
from ..splines.sums import CellSums
from ..splines.surface import SplineSurface, surface_design
from .noise import NoiseModel

MOST_BLOCKS = 50_000
#: The finest lattice on offer to the criterion, in spans.
SEARCHED_SPANS = 72**2
#: For its stiffness to vary, the selected lattice gets so many more spans for each of its own, up to the second number.
ROOM, MOST_ROOM = 12**2, 24**2
#: The correlated noise counts with its power in a fit that has so many knots across the sheet. Few knots show the
#: power of such long waves, so it counts the second number of times.
ACROSS, LONG_WAVES = 8, 1.25
#: Error bars come from a spline this many times softer, since the stiffness is itself an estimate.
SOFTER = 3.0
#: The stiffness is updated so many times, from a uniform one.
UPDATES = 10


@dataclass(frozen=True, eq=False)
class PooledCells:
    """The observations pooled in blocks, with weights that allow for correlated noise.

    Seen through a spline that is much smoother than the noise, correlation only raises the noise's
    power at long wavelengths. So each block is given that power, as if it were uncorrelated.
    """

    grid: Grid
    side: int
    u: Array
    v: Array
    value: Array
    weight: Array

    @classmethod
    def of(cls, observations: Observations, noise: NoiseModel) -> PooledCells:
        grid, weight = observations.grid, observations.weight
        power = LONG_WAVES * noise.power(math.sqrt(np.count_nonzero(observations.measured)) / ACROSS)
        side = max(1, round(math.sqrt(np.count_nonzero(observations.measured) / MOST_BLOCKS)))
        total = pooled(weight, side).astype(float)
        filled = total > 0
        moments = grid.centres(0)[:, None] - grid.origin[0], grid.centres(1) - grid.origin[1], observations.value
        u, v, value = (pooled(weight * each.astype(np.float32), side)[filled] / total[filled] for each in moments)
        share = filled.sum() / np.count_nonzero(pooled(observations.measured, side))
        area = pooled(observations.measured, side)[filled] / share
        variance = 1 / total[filled] + power / area
        return cls(grid, side, u + grid.origin[0], v + grid.origin[1], value, 1 / variance)

    def sums(self, shape: tuple[int, int]) -> CellSums:
        grid = self.grid.divided(shape)
        return CellSums.total(grid, [CellSums.of(grid, self.u, self.v, self.value, self.weight)])

    def lattice(self, spans: float) -> tuple[int, int]:
        """About this many square spans, but no more than the blocks can carry."""
        return self.limited(self.grid.about(spans).shape)

    def limited(self, spans: tuple[float, ...]) -> tuple[int, int]:
        rows, columns = (
            max(1, min(round(each), int(cells / self.side / 1.5))) for each, cells in zip(spans, self.grid.shape)
        )
        return rows, max(columns, FEWEST_PERIODIC_SPANS) if self.grid.periodic else columns


def select_lattice(blocks: PooledCells, criterion: Criterion, progress: Progress) -> Selection:
    """Score plain least-squares lattices for the deformation under the noise model."""
    sums = blocks.sums(blocks.lattice(SEARCHED_SPANS))
    # The weights set the scale of the noise, and what scatters within the finest spans says nothing of
    # any candidate. Replacing it by its expectation keeps the criteria from estimating that scale anew.
    finest = least_squares(sums.normal_equations(sums.grid.bases(sums.grid.shape)), tolerance=1)
    sums = replace(sums, squares=sums.squares - finest.residual_sum + max(sums.count - finest.supported, 1))
    search = LatticeSearch(sums, criterion, progress=progress)
    search.explore()
    return search.selection


@dataclass(frozen=True, eq=False)
class SmoothField:
    """The fitted spline, its value and variance in every cell, and its effective number of parameters."""

    spline: SplineSurface
    value: Array
    variance: Array
    freedom: float


def with_room(selection: Selection, grid: Grid) -> tuple[int, ...]:
    """The spans of the selected lattice, and those that it gets besides."""
    selected = selection.best.spans(grid.periodic)
    return tuple(np.add(selected, grid.about(min(ROOM * math.prod(selected), MOST_ROOM)).shape).tolist())


def fit_smooth(blocks: PooledCells, wanted: tuple[int, ...], criterion: Criterion, progress: Progress) -> SmoothField:
    """Fit the penalised spline on the `wanted` spans. The more the criterion charges, the stiffer it is."""
    grid, spans = blocks.grid, blocks.limited(wanted)
    sums, caution = blocks.sums(spans), math.sqrt(criterion.charge(len(blocks.value)) / 3)
    equations = sums.normal_equations(sums.grid.bases(spans, clamped=False))
    problem = AdaptivePenalty(equations)
    stiffness = problem.uniform_stiffness(progress)
    for done in range(UPDATES):
        stiffness = problem.updated(stiffness, caution)
        progress((done + 1) / (UPDATES + 1))
    factor, softer = problem.factor(stiffness), problem.factor([each / SOFTER for each in stiffness])
    control = factor.solve(equations.right)
    spline = SplineSurface(equations.bases, control.reshape(equations.bases[0].size, -1))
    # The variance is smooth, so two samples a span carry it to the cells.
    nodes = [np.linspace(each.breaks[0], each.breaks[-1], 2 * each.spans + 1) for each in equations.bases]
    design = surface_design(equations.bases, *(each.ravel() for each in np.meshgrid(*nodes, indexing="ij")))
    variance = softer.inverse().variances(design)
    variance += (design @ (softer.solve(equations.right) - control)) ** 2
    logarithm = np.log(np.maximum(variance, 1e-30)).reshape(len(nodes[0]), -1)
    between = SplineSurface((Basis.on(nodes[0], 1), Basis.on(nodes[1], 1)), logarithm)
    entries = equations.matrix.tocoo()
    progress(1)
    return SmoothField(
        spline,
        spline.in_cells(grid).astype(np.float32),
        np.exp(between.in_cells(grid).astype(np.float32)),
        max(1.0, float(entries.data @ factor.inverse()(entries.row, entries.col))),
    )
