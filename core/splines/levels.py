"""Splitting values on a grid into B-spline levels, from the whole grid down to its cells.

A level has cubic B-splines B_k on knots h cells apart. At each knot, a plane p_k is fitted to the values
with the weights w B_k, and the level's fit is the blend sum(B_k p_k). It reproduces cubics, and needs no
care at edges and holes. Each level is fitted to what the coarser ones left (Lee, Wolberg and Shin, 1997),
and h halves from one to the next.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage, sparse

from ..base.arrays import Array
from ..base.progress import in_threads
from .basis import Basis, rows_to_matrix
from .grid import Grid

#: The knot spacing of the finest level, in cells.
FINEST = 1.5
# What this construction makes of white noise of unit weight; the tests confirm each by simulation.
#: A level's weighted sum of squares at one knot has this mean, and so many degrees of freedom.
KNOT_ENERGY, KNOT_FREEDOM = 0.17, 4.2
#: A fit down to a level averages about so many squares of its knot spacing.
AVERAGED = 3.1
#: A level adds three quarters of the variance of a fit down to it. This is that variance for each unit of energy.
BAND_VARIANCE = 0.75 / (AVERAGED * KNOT_ENERGY)
#: The share of a cell's variance that the finest level leaves.
LEFT_IN_CELLS = 0.71
#: A knot's plane is drawn to zero by this share of the weight at its neighbours, so that it cannot extrapolate wildly.
RIDGE = 1e-3


class Level:
    """One level over a grid whose cells have a `weight`.

    Over its knots, `weight` is the sum of w B_k, and `filled` the share of B_k that lies on `measured` cells.
    """

    def __init__(self, grid: Grid, spacing: float, weight: Array, measured: Array) -> None:
        self.spacing, self.modes, self._cell_weight = spacing, grid.modes, weight
        self._u, self._v = _powers(grid.shape[0], spacing, False), _powers(grid.shape[1], spacing, grid.periodic)
        rows = [each.T @ weight for each in self._u]
        self.weight, along, across, uu, uv, vv = (
            (self._v[q].T @ rows[p].T).T for p, q in ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2))
        )
        self.filled = np.minimum(self.summed(measured.astype(np.float32)) / np.float32(spacing**2), 1)
        ridge = RIDGE * ndimage.maximum_filter(self.weight, 3, mode=grid.modes) + np.float32(1e-20)
        total = self._total = self.weight + ridge
        u, v = self._centre = along / total, across / total
        uu, uv, vv = (uu + ridge) / total - u * u, uv / total - u * v, (vv + ridge) / total - v * v
        self._inverse = np.array([vv, -uv, uu]) / (uu * vv - uv * uv)

    def summed(self, cells: Array) -> Array:
        """At each knot, the sum of B_k times these values over the cells."""
        return (self._v[0].T @ (self._u[0].T @ cells).T).T

    def blended(self, knots: Array) -> Array:
        """At each cell, the sum of B_k times these values over the knots."""
        return self._u[0] @ (self._v[0] @ knots.astype(np.float32).T).T

    def energy(self, first: Array, second: Array) -> Array:
        """At each knot, the weighted sum of the products of two fields."""
        return self.summed(self._cell_weight * first * second)

    def fit(self, values: Array) -> Array:
        (u0, u1, _), (v0, v1, _), (u, v), weighted = self._u, self._v, self._centre, self._cell_weight * values
        plain, tilted = u0.T @ weighted, u1.T @ weighted
        mean, along, across = ((by.T @ each.T).T / self._total for by, each in ((v0, plain), (v0, tilted), (v1, plain)))
        along, across = along - mean * u, across - mean * v
        slope_u, slope_v = (self._inverse[k] * along + self._inverse[k + 1] * across for k in (0, 1))
        height = mean - slope_u * u - slope_v * v
        return u0 @ (v0 @ height.T + v1 @ slope_v.T).T + u1 @ (v0 @ slope_u.T).T


def levels_of(grid: Grid, weight: Array, measured: Array) -> list[Level]:
    """All levels of a grid, the coarsest first."""
    halvings = max(math.ceil(math.log2(max(grid.shape) / FINEST)), 1)
    return list(in_threads(lambda k: Level(grid, FINEST * 2**k, weight, measured), range(halvings + 1)))[::-1]


def bands(levels: Sequence[Level], values: Array) -> Iterator[Array]:
    """Each level's fit to what the coarser ones left, and at last what all of them leave in the cells."""
    left = values.astype(np.float32)
    for level in levels:
        band = level.fit(left)
        left -= band
        yield band
    yield left


def _powers(cells: int, spacing: float, periodic: bool) -> list[sparse.csr_matrix]:
    """Matrices from knots to cells of B_k times the powers 0, 1 and 2 of the distance from the knot, in spans."""
    spans = max(4, round(cells / spacing)) if periodic else math.ceil(cells / spacing - 1e-9)
    place = np.arange(cells) + 0.5
    place = place * spans / cells if periodic else (place - cells / 2) / spacing + spans / 2
    basis = Basis.on(np.arange(spans + 1), periodic=periodic, clamped=False)
    members, values = basis.values(place)
    distance = basis.locate(place)[1][:, None] - np.arange(-1, 3)
    return [rows_to_matrix(members, (values * distance**power).astype(np.float32), basis.size) for power in range(3)]
