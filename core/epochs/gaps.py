"""Which empty cells are gaps in a scan, and which are only the spaces between its points."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..splines.grid import Grid, pooled, spread

#: An empty square is a gap if an equal square beside it holds this many points.
TOO_MANY_FOR_CHANCE = 16
#: The widest space that can still be sparse sampling is three times this many cells.
WIDEST_BLOCK = 16


def covered_cells(count: Array, grid: Grid) -> Array:
    """All cells but those in a gap. The test runs at every scale, so it follows the local density."""
    # A margin makes the outline an edge like any other.
    margin, across = 2 * WIDEST_BLOCK, 0 if grid.periodic else 2 * WIDEST_BLOCK
    blocks = np.pad(count, ((margin, margin), (across, across)))
    shape, size = blocks.shape, 1
    gap = np.zeros(shape, dtype=bool)
    while size <= WIDEST_BLOCK:
        square = np.rint(grid.window_sum(blocks, 3))
        empty = square == 0
        if size < WIDEST_BLOCK:
            empty &= grid.grown(square >= TOO_MANY_FOR_CHANCE, 3)
        gap |= spread(grid.grown(empty, 1), size, shape)
        blocks, size = pooled(blocks), 2 * size
    return ~gap[margin : margin + grid.shape[0], across : across + grid.shape[1]]
