"""Polygons round cells and round points."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..base.arrays import Array, bounds
from ..splines.grid import Grid

#: A footprint is traced on at most so many cells a side.
MOST_CELLS = 400


def around_cells(cells: Array, grid: Grid) -> list[list[Array]]:
    """Polygons in (u, v) round cells given as flat indices, each a list of rings with its outline first."""
    from contourpy import contour_generator

    if not len(cells):
        return []
    row, column = np.divmod(cells, grid.shape[1])
    corner = np.array([row.min() - 1, column.min() - 1])
    mask = np.zeros((np.ptp(column) + 3, np.ptp(row) + 3))
    mask[column - corner[1], row - corner[0]] = 1
    filled: Any = contour_generator(z=mask, fill_type="OuterOffset").filled(0.51, 2)
    return [np.split(grid.origin + (each + corner + 0.5) * grid.step, starts[1:-1]) for each, starts in zip(*filled)]


def footprint(places: Array, side: float) -> list[list[Array]]:
    """Polygons that cover places of shape (n, 2) which lie about `side` apart. Those of a wall are a narrow strip."""
    if not len(places):
        return []
    low, high = bounds(places)
    extent = high - low
    side = max(side, extent.max() / MOST_CELLS)
    (u, v), (rows, columns) = (low - 2 * side).tolist(), (extent / side).astype(int) + 5
    grid = Grid((u, v), (side, side), (rows, columns))
    hit = np.bincount(grid.cell(*places.T), minlength=grid.size).reshape(grid.shape) > 0
    return around_cells(np.flatnonzero(grid.grown(hit, 1)), grid)
