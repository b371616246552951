"""Whether a map of change along the normal is better explained by a slide along the surface."""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage

from ..base.arrays import Array
from ..base.progress import Progress
from ..deformation.change import SheetChange
from ..splines.grid import Grid, pooled, ratio
from .matching import match_relief

#: A window of so many cells a side has slid if one slide explains this share of the detail of its change.
WINDOW, EXPLAINED = 15, 0.5
#: A slide keeps at least this share of the variance of the relief, which a heap that was carted away does not.
KEPT = 0.25
#: A slide of less than so many times a point's noise may be an error of registration.
LEAST_SLIDE = 10.0
#: A slide of more than a cell is looked for on at most so many pooled cells, and must show on this share of them.
MATCHED_CELLS, SLID = 100**2, 0.25


def looks_slid(change: SheetChange) -> bool:
    return _repeats_slopes(change) or _matches_elsewhere(change)


def _repeats_slopes(change: SheetChange) -> bool:
    """A slide d changes the surface by -d . slope, so the change then repeats the relief of the slopes.

    That holds only for relief that is wider than the slide, so it is tried on larger and larger cells.
    """
    observed, known = change.observations, (change.observations.weight > 0).astype(np.float32)
    count, sums = known, [known * observed.value, known * observed.shape]
    for side in (2, 4, 8):
        count, sums = pooled(count), [pooled(each) for each in sums]
        if min(count.shape) < WINDOW / 2:
            break
        explained, cells = _explained(ratio(sums[0], count), ratio(sums[1], count), count > 0, observed.grid)
        large = cells * side * change.frame.cell > LEAST_SLIDE * observed.point_noise
        if np.count_nonzero((explained > EXPLAINED) & large) > WINDOW**2:
            return True
    return False


def _matches_elsewhere(change: SheetChange) -> bool:
    """Whether the relief of the earlier epoch is found again in the later, more than a cell from where it was.

    A match is spread over the places that have none, so it counts only where undoing it removes most of the change.
    """
    grid = change.frame.grid
    side = math.ceil(math.sqrt(grid.size / MATCHED_CELLS))
    heights = change.earlier.heights(), change.later.heights()
    first, second = (each.cells.covered for each in (change.earlier, change.later))
    before, after = (
        ratio(pooled(height * own, side), pooled(own, side)) for height, own in zip(heights, (first, second))
    )
    known = pooled(first, side) == side**2, pooled(second, side) == side**2
    match = match_relief((before, after), known, grid := grid.divided(before.shape), Progress())
    places = np.indices(before.shape) + match.shift
    back, there = (ndimage.map_coordinates(each, places, order=1, mode="nearest") for each in (after, 1.0 * known[1]))
    both = known[0] & known[1] & (there > 0.99)
    left, given = (_scatter(each - before, both, grid) for each in (back, after))
    slid = (np.abs(match.shift).max(axis=0) > 1) & ~match.rival.any(axis=0) & (left < (1 - EXPLAINED) * given)
    return bool(np.count_nonzero(slid & known[0]) > SLID * np.count_nonzero(known[0]))


def _scatter(values: Array, known: Array, grid: Grid) -> Array:
    """The sum of squares of the `known` values about their mean, in the window round each cell."""
    count, total, squares = (grid.window_sum(known * values.astype(float) ** power, WINDOW) for power in range(3))
    return squares - ratio(total**2, count)


def _explained(value: Array, shape: Array, known: Array, grid: Grid) -> tuple[Array, Array]:
    """In the window round each cell, the share of the value's detail that a regression on the two slopes explains.

    Also returns the size of the slide that would do so, in cells.
    """
    inner = (grid.window_sum(known, 3) > 8.5).astype(np.float32)
    mass = np.maximum(grid.window_sum(inner, 7), 1)
    fields = value, *np.gradient(shape), shape - value / 2, shape + value / 2
    x, a, b, *reliefs = (inner * (each - grid.window_sum(inner * each, 7) / mass) for each in fields)
    xx, xa, xb, aa, ab, bb = (
        grid.window_sum(each, WINDOW).astype(float) for each in (x * x, x * a, x * b, a * a, a * b, b * b)
    )
    explained = ratio(bb * xa**2 - 2 * ab * xa * xb + aa * xb**2, (aa * bb - 0.999 * ab**2) * xx)
    before, after = (grid.window_sum(each**2, WINDOW) for each in reliefs)
    kept = np.minimum(before, after) > KEPT * np.maximum(before, after)
    size = np.sqrt(np.abs(ratio(2 * explained * xx, aa + bb)))
    return explained * (kept & (grid.window_sum(inner, WINDOW) > 3 * WINDOW)), size
