"""Splitting values on a grid into B-spline levels, from the whole grid down to its cells.

A level has cubic B-splines B_k on knots h cells apart. At each knot, a plane p_k is fitted to the values
with the weights w B_k, and the level's fit is the blend sum(B_k p_k). It reproduces cubics, and needs no
care at edges and holes. Each level is fitted to what the coarser ones left (Lee, Wolberg and Shin, 1997),
and h halves from one to the next.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from ..base.progress import in_threads
from .basis import Basis, rows_to_matrix
from .filters import smoothed
from .grid import Grid, ratio

#: The knot spacing of the finest level, in cells.
FINEST = 1.5
# What this construction makes of white noise of unit weight; the tests confirm each by simulation.
#: A band's weighted sum of squares at one knot has this mean.
KNOT_ENERGY = 0.17
#: A fit down to a level averages about so many squares of its knot spacing.
AVERAGED = 3.1
#: The share of a cell's variance that the finest spline level leaves.
LEFT_IN_CELLS = 0.71
#: A knot's plane is drawn to zero by this share of the weight at its neighbours, so that it cannot extrapolate wildly.
RIDGE = 1e-3


class Level(ABC):
    """One level over a grid whose cells have a `weight`, seen through the window B_k of each of its knots.

    Over the knots, `weight` is the sum of w B_k. `filled` is the share of B_k that lies on measured cells, and
    `occupied` the share on cells with a weight. `white` is the energy that noise of variance 1 / w gives the band.
    A window covers `window` squares of the knot `spacing`.
    """

    spacing: float
    window: float
    weight: Array
    filled: Array
    occupied: Array
    white: Array

    def __init__(self, grid: Grid, weight: Array) -> None:
        self.modes, self.connected, self._cell_weight = grid.modes, grid.connected, weight

    @abstractmethod
    def summed(self, cells: Array) -> Array:
        """At each knot, the sum of B_k times these values over the cells."""

    @abstractmethod
    def spread(self, knots: Array) -> Array:
        """At each cell, the weighted mean of these values over the knots."""

    @abstractmethod
    def fit(self, values: Array) -> Array: ...

    @property
    @abstractmethod
    def variance(self) -> Array:
        """At each cell, the variance that noise of variance 1 / w gives the band."""

    def weighted(self, cells: Array) -> Array:
        """At each knot, the weighted sum of these values."""
        return self.summed(self._cell_weight * cells)

    def energy(self, first: Array, second: Array) -> Array:
        """At each knot, the weighted sum of the products of two fields."""
        return self.weighted(first * second)


class CellLevel(Level):
    """The last level, which has a knot in each cell and takes all that the others leave."""

    spacing, window = 1.0, 4 * math.pi

    def __init__(self, grid: Grid, weight: Array) -> None:
        super().__init__(grid, weight)
        self.weight, self.occupied = self.summed(weight), self.summed((weight > 0).astype(np.float32))
        self.filled = self.occupied
        self.white = np.maximum(self.occupied - np.float32(1 - LEFT_IN_CELLS), self.occupied / 4)

    def summed(self, cells: Array) -> Array:
        return smoothed(cells, 1, self.modes)

    def spread(self, knots: Array) -> Array:
        return knots

    def fit(self, values: Array) -> Array:
        """A cell without points takes the mean of those beside it."""
        near = ratio(*(smoothed(each, 0.4, self.modes) for each in (self._cell_weight * values, self._cell_weight)))
        return np.where(self._cell_weight > 0, values, near)

    @property
    def variance(self) -> Array:
        return ratio(LEFT_IN_CELLS, np.where(self._cell_weight > 0, self._cell_weight, self.weight))


class SplineLevel(Level):
    window = 4.35

    def __init__(self, grid: Grid, spacing: float, weight: Array, measured: Array) -> None:
        super().__init__(grid, weight)
        self.spacing = spacing
        self._u, self._v = _powers(grid.shape[0], spacing, False), _powers(grid.shape[1], spacing, grid.periodic)
        rows = [each.T @ weight for each in self._u]
        self.weight, along, across, uu, uv, vv = (
            (self._v[q].T @ rows[p].T).T for p, q in ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
        )
        self.filled, self.occupied = (
            np.minimum(self.summed(each.astype(np.float32)) / np.float32(spacing**2), 1)
            for each in (measured, weight > 0)
        )
        self.white = np.broadcast_to(np.float32(KNOT_ENERGY), self.weight.shape)
        ridge = RIDGE * grid.grown(self.weight, 1) + np.float32(1e-20)
        total = self._total = self.weight + ridge
        u, v = self._centre = along / total, across / total
        uu, uv, vv = (uu + ridge) / total - u * u, uv / total - u * v, (vv + ridge) / total - v * v
        self._inverse = np.array([vv, -uv, uu]) / (uu * vv - uv * uv)

    def summed(self, cells: Array) -> Array:
        return (self._v[0].T @ (self._u[0].T @ cells).T).T

    def spread(self, knots: Array) -> Array:
        if not knots.any():
            return np.zeros_like(self._cell_weight)
        return ratio(self._blended(knots * self.weight), self._blended(self.weight))

    @property
    def variance(self) -> Array:
        # At an edge a fit has fewer cells, and must extrapolate from them too.
        return KNOT_ENERGY / np.maximum(
            self._blended(self.weight) * np.maximum(self._blended(self.filled), 0.05), 1e-20
        )

    def _blended(self, knots: Array) -> Array:
        return self._u[0] @ (self._v[0] @ knots.astype(np.float32).T).T

    def fit(self, values: Array) -> Array:
        (u0, u1, _), (v0, v1, _), (u, v), weighted = self._u, self._v, self._centre, self._cell_weight * values
        plain, tilted = u0.T @ weighted, u1.T @ weighted
        mean, along, across = ((by.T @ each.T).T / self._total for by, each in ((v0, plain), (v0, tilted), (v1, plain)))
        along, across = along - mean * u, across - mean * v
        slope_u, slope_v = (self._inverse[k] * along + self._inverse[k + 1] * across for k in (0, 1))
        height = mean - slope_u * u - slope_v * v
        return u0 @ (v0 @ height.T + v1 @ slope_v.T).T + u1 @ (v0 @ slope_u.T).T


def levels_of(grid: Grid, weight: Array, measured: Array) -> list[Level]:
    """All levels of a grid, from the coarsest to that of the cells."""
    halvings = max(math.ceil(math.log2(max(grid.shape) / FINEST)), 1)
    splines = in_threads(lambda k: SplineLevel(grid, FINEST * 2**k, weight, measured), range(halvings, -1, -1))
    return [*splines, CellLevel(grid, weight)]


def bands(levels: Sequence[Level], values: Array) -> Iterator[Array]:
    """Each level's fit to what the coarser ones left."""
    left = values.astype(np.float32)
    for level in levels:
        band = level.fit(left)
        left -= band
        yield band


def _powers(cells: int, spacing: float, periodic: bool) -> list[sparse.csr_matrix]:
    """Matrices from knots to cells of B_k times the powers 0, 1 and 2 of the distance from the knot, in spans."""
    spans = max(4, round(cells / spacing)) if periodic else math.ceil(cells / spacing - 1e-9)
    place = np.arange(cells) + 0.5
    place = place * spans / cells if periodic else (place - cells / 2) / spacing + spans / 2
    basis = Basis.on(np.arange(spans + 1), periodic=periodic, clamped=False)
    members, values = basis.values(place)
    distance = basis.locate(place)[1][:, None] - np.arange(-1, 3)
    return [rows_to_matrix(members, (values * distance**power).astype(np.float32), basis.size) for power in range(3)]
