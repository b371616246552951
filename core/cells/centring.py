"""Carrying the mean of each cell's points, which lie at different spots in the two epochs, to the cell's centre."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..base.progress import in_threads
from ..epochs.shape import SheetSurface
from ..splines.grid import Grid

#: Cells handled at a time.
BATCH = 250_000


def overshoot(epochs: tuple[SheetSurface, SheetSurface], splines: list[Array], centred: Array) -> Array:
    """What is wrong in the `centred` differences, for which each epoch's mean was carried along its own spline.

    `splines` holds the splines at the centres. A spline swings beside a step. So the slope that both show counts in
    full, but that of the change only as far as the neighbouring cells bear it out (a minmod limiter; Roe, 1986).
    """
    grid, both = epochs[0].frame.grid, (epochs[0].cells.count > 0) & (epochs[1].cells.count > 0)
    before, after = in_threads(lambda k: _own_rise(epochs, splines, k, both), (0, 1))
    carried, limit = after - before, np.zeros(grid.shape, dtype=np.float32)
    plain = centred + carried
    for axis, places in enumerate(([each.cells.s for each in epochs], [each.cells.t for each in epochs])):
        way = np.abs(places[0] - 0.5) + np.abs(places[1] - 0.5)
        limit += np.abs(_slope(plain, axis, grid)) * way
    return np.clip(carried, -limit, limit) - carried


def _own_rise(epochs: tuple[SheetSurface, SheetSurface], splines: list[Array], k: int, cells: Array) -> Array:
    """From the centre of these cells to one epoch's mean place, the rise of its spline that the other's lacks."""
    rise, chosen = np.zeros(cells.shape, dtype=np.float32), np.flatnonzero(cells)
    for start in range(0, len(chosen), BATCH):
        part = chosen[start : start + BATCH]
        u, v, height = epochs[k].mean_places(part)
        own = height - epochs[k].cells.residual.take(part) - splines[k].take(part)
        rise.flat[part] = own - _minmod(own, epochs[1 - k].spline(u, v) - splines[1 - k].take(part))
    return rise


def _slope(values: Array, axis: int, grid: Grid) -> Array:
    """The change from cell to cell that the neighbours on both sides show."""
    behind, ahead = grid.neighbours(values, axis, beyond=np.nan)
    return np.nan_to_num(_minmod(ahead - values, values - behind))


def _minmod(first: Array, second: Array) -> Array:
    """The one that is nearer to 0, and 0 where their signs differ."""
    return np.clip(first, np.minimum(second, 0), np.maximum(second, 0))
