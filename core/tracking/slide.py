"""The slide of a sheet along itself: a spline with two components, whose stiffness the data select.

Its control points x have the prior precision P(k) = k (bending + stretching) + a faint ridge. With the blocks'
information N and right-hand side b, the stiffness k minimises -b' (N + P)^-1 b + ln|N + P| - ln|P|, which is minus
twice the log of its marginal likelihood against no slide at all.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from ..selection.criteria import Criterion
from ..selection.search import FEWEST_PERIODIC_SPANS
from ..splines.banded import Cholesky, band_order
from ..splines.basis import Basis
from ..splines.grid import Grid
from ..splines.solve import bending
from ..splines.surface import SplineSurface, surface_design
from .relief import SlideEquations

MOST_SPANS = 18**2
#: A patch that slides costs this many parameters: two for its place, one for its size and one for its variance.
PATCH_PARAMETERS = 4
#: The stiffnesses on offer: the prior's standard deviation of the bend at a control point, in cells.
BENDS = np.geomspace(3, 1e-4, 10)
#: Error bars come from a spline that may bend by at least so many cells, since a slide of that size is found only
#: from the relief near it.
LEAST_BEND = 0.1
#: Before the relief is seen, a sheet may have slid by about this share of its size.
UNKNOWN = 0.05


@dataclass(frozen=True, eq=False)
class Slide:
    """The normal equations of the slide on one sheet, from its blocks. The two components' unknowns alternate."""

    grid: Grid
    bases: tuple[Basis, Basis]
    normal: sparse.csr_matrix
    right: Array
    blocks: int

    @classmethod
    def of(cls, evidence: SlideEquations, grid: Grid) -> Slide:
        rows, columns = grid.about(min(MOST_SPANS, evidence.filled.size / 4)).shape
        spans = min(rows, grid.shape[0]), max(min(columns, grid.shape[1]), FEWEST_PERIODIC_SPANS * grid.periodic)
        bases, own = grid.divided(spans).bases(spans, clamped=False), evidence.filled
        design = sparse.kron(surface_design(bases, *evidence.places[own].T), sparse.identity(2), format="csr")
        information, count = evidence.information[own], int(own.sum())
        weights = sparse.bsr_matrix((information, np.arange(count), np.arange(count + 1)), (2 * count, 2 * count))
        right = (information @ evidence.slide[own, :, None])[..., 0] + evidence.score[own]
        # The inverse is known only within the band of the matrix, so that must span every pair that shares a cell.
        band = 1e-30 * sparse.kron(sparse.kron(bases[0].gram(), bases[1].gram()), np.ones((2, 2)))
        return cls(grid, bases, (design.T @ weights @ design + band).tocsr(), design.T @ right.ravel(), count)

    @cached_property
    def _roughness(self) -> sparse.csr_matrix:
        shape = self.bases[0].size, self.bases[1].size
        steps = (sparse.kron(self.bases[0].differences(k), self.bases[1].differences(1 - k)) for k in (0, 1))
        return bending(self.bases, np.ones(shape)) + sum(each.T @ each for each in steps) / max(shape) ** 2 * 10

    def _prior(self, bend: float, extent: float | None = None) -> sparse.csr_matrix:
        """`extent` is the standard deviation of the slide as a whole. By default it is unknown."""
        size = self._roughness.shape[0]
        ridge = sparse.identity(size) / (size * (extent or UNKNOWN * math.hypot(*self.grid.extent)) ** 2)
        return (self._roughness / (bend * self.grid.step[0]) ** 2 + ridge).tocsr()

    def _factor(self, bend: float, extent: float | None = None) -> Cholesky:
        matrix = self.normal + sparse.kron(self._prior(bend, extent), sparse.identity(2))
        order, width = band_order(self.bases)
        place = (2 * order[:, None] + np.arange(2)).ravel()
        return Cholesky.of([matrix], place, 2 * width, 1e-13)

    @cached_property
    def selected(self) -> tuple[float, float]:
        """The best score, and the bend that has it."""

        def score(bend: float) -> float:
            factor, prior = self._factor(bend), self._prior(bend)
            own = Cholesky.of([prior], band_order(self.bases)[0], ridge=1e-13)
            return factor.log_determinant - 2 * own.log_determinant - float(self.right @ factor.solve(self.right))

        return min((score(each), float(each)) for each in BENDS) if self.right.any() else (0.0, BENDS[-1])

    def is_found(self, criterion: Criterion) -> bool:
        """Whether the slide explains more than the criterion charges for a patch of detail."""
        return -self.selected[0] > PATCH_PARAMETERS * criterion.charge(self.blocks)

    @cached_property
    def value(self) -> Array:
        """The slide of every cell. A direction that is hardly fixed is taken to be no larger than those that are."""
        free = self._factor(self.selected[1]).solve(self.right)
        likely = (
            5 * math.sqrt(max(free @ self.right, 0) / (self.normal[::2, ::2].sum() + self.normal[1::2, 1::2].sum()))
            if self.right.any()
            else 0
        )
        return self._on_cells(self._factor(self.selected[1], likely + 1e-6))

    def _on_cells(self, factor: Cholesky) -> Array:
        control = factor.solve(self.right).reshape(self.bases[0].size, -1, 2)
        values = SplineSurface(self.bases, control).in_cells(self.grid)
        return np.moveaxis(values, 2, 0).astype(np.float32)

    def covariance(self, value: Array) -> Array:
        """The mean square error of a slide `value` in every cell: along u, mixed, and along v."""
        softer = self._factor(max(2 * self.selected[1], LEAST_BEND))
        inverse, missed = softer.inverse(), self._on_cells(softer) - value
        nodes = [np.linspace(each.breaks[0], each.breaks[-1], 2 * each.spans + 1) for each in self.bases]
        design = surface_design(self.bases, *(each.ravel() for each in np.meshgrid(*nodes, indexing="ij")))
        along, across, both = (inverse.variances(_spread(design, each)) for each in ([0], [1], [0, 1]))
        table = np.stack([along, (both - along - across) / 2, across], axis=1).reshape(len(nodes[0]), -1, 3)
        between = SplineSurface((Basis.on(nodes[0], 1), Basis.on(nodes[1], 1)), table)
        posterior = np.moveaxis(between.in_cells(self.grid), 2, 0)
        return (posterior + missed[[0, 0, 1]] * missed[[0, 1, 1]]).astype(np.float32)


def _spread(design: sparse.csr_matrix, components: list[int]) -> sparse.csr_matrix:
    """The design of the sum of these components."""
    columns = (2 * design.indices[:, None] + components).ravel()
    return sparse.csr_matrix(
        (design.data.repeat(len(components)), columns, design.indptr * len(components)),
        (design.shape[0], 2 * design.shape[1]),
    )
