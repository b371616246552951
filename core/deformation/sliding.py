"""Whether a map of change along the normal is better explained by a slide along the surface."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..splines.grid import Grid, pooled, ratio
from .change import SheetChange

#: A window of so many cells a side has slid if one slide explains this share of the detail of its change.
WINDOW, EXPLAINED = 15, 0.5
#: So many significant cells with detail are needed, and this share of them must have slid.
FEWEST_CELLS, SLID = 300, 0.25


def looks_slid(change: SheetChange) -> bool:
    """A slide d changes the surface by -d . slope, so the change then repeats the relief of the slopes.

    That holds only for relief that is wider than the slide, so it is tried on larger and larger cells.
    """
    observed, changed = change.observations, (np.abs(change.significant) == 1) & np.isfinite(change.field.resolution)
    if np.count_nonzero(changed) < FEWEST_CELLS:
        return False
    box = tuple(slice(max(each.min() - WINDOW, 0), each.max() + WINDOW) for each in np.nonzero(changed))
    known, changed = (observed.weight > 0)[box].astype(np.float32), changed[box]
    for side in (each for each in (2, 4, 8) if min(known.shape) >= each * WINDOW / 2):
        count = pooled(known, side)
        value, shape = (ratio(pooled(known * each[box], side), count) for each in (observed.value, observed.shape))
        weight = pooled(changed, side)
        if np.sum(weight * (_explained(value, shape, count > 0, observed.grid) > EXPLAINED)) > SLID * weight.sum():
            return True
    return False


def _explained(value: Array, shape: Array, known: Array, grid: Grid) -> Array:
    """In the window round each cell, the share of the value's detail that a regression on the two slopes explains."""
    inner = (grid.window_sum(known, 3) > 8.5).astype(np.float32)
    mass = np.maximum(grid.window_sum(inner, 7), 1)
    x, a, b = (inner * (each - grid.window_sum(inner * each, 7) / mass) for each in (value, *np.gradient(shape)))
    xx, xa, xb, aa, ab, bb = (
        grid.window_sum(each, WINDOW).astype(float) for each in (x * x, x * a, x * b, a * a, a * b, b * b)
    )
    explained = ratio(bb * xa**2 - 2 * ab * xa * xb + aa * xb**2, (aa * bb - 0.999 * ab**2) * xx)
    return explained * (grid.window_sum(inner, WINDOW) > 3 * WINDOW)
