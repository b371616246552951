"""Telling a small displaced piece of the surface, or the foot of a step, from clutter."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ..base.arrays import Array, first_of_each
from ..splines.grid import Grid
from .layers import CLUTTERED_REACH

#: So many points without one on the sheet among them are no chance, even where half are clutter.
FEWEST_POINTS = 11
#: In a hollow, a point's nearest neighbour differs from it by less than this share of its depth, on average.
DEPTHS_APART = 0.5
#: A surface keeps to its plane within this share of the root mean square radius of a patch. Foliage does not.
RELIEF = 0.15
#: Only points within so many cells of a rejected one have a say.
REACH = 2


def rescued(
    grid: Grid, points: Array, kept: Array, behind: Array, residual: Array, sigma: Array, is_dem: bool
) -> Array:
    """The `kept` points, and those of the others that are surface after all.

    `points` has the rows u, v and offset. Each has a `residual` and the noise `sigma`, and may lie `behind` the sheet.
    """
    row, column = grid.locate(points[0], 0)[0], grid.locate(points[1], 1)[0]
    row -= row.min()
    rows, cell = replace(grid, shape=(int(row.max()) + 1, grid.shape[1])), row * grid.shape[1] + column
    kept = kept | _solid_patches(rows, cell, points, kept, sigma, is_dem)
    kept |= _hollows(rows, cell, points, behind & ~kept, residual)
    return kept | _beside_steps(rows, cell, points, kept, sigma)


def _solid_patches(grid: Grid, cell: Array, points: Array, kept: Array, sigma: Array, is_dem: bool) -> Array:
    """The rejected points that form a thin patch with no sheet behind it: a pit, a flake, a step or a heap.

    Plants and cables let the scanner see the sheet between them, or are not thin. A DEM has no second layer, so any
    such patch of its pixels is surface, however rough.
    """
    on, off = (np.bincount(cell[each], minlength=grid.size).reshape(grid.shape) for each in (kept, ~kept))
    bare = (on == 0) & (off > 0) & (grid.window_sum(off, 3) > FEWEST_POINTS - 0.5)
    if is_dem or not bare.any():
        return grid.grown(bare, 1).take(cell)
    found, near = np.zeros(len(kept), dtype=bool), np.flatnonzero(grid.grown(bare, REACH).take(cell))
    # In each cell without a point on the sheet, the point nearest to the middle is the seed of a patch.
    seeds = np.flatnonzero(bare.take(cell))
    middle = sum((grid.locate(points[axis, seeds], axis)[1] - 0.5) ** 2 for axis in (0, 1))
    seeds = seeds[np.argsort(middle)]
    seeds = seeds[first_of_each(cell[seeds])]
    tree = cKDTree(points[:2, near].T, balanced_tree=False)
    patches = near[tree.query(points[:2, seeds].T, FEWEST_POINTS)[1]]
    patches = patches[~kept[patches].any(axis=1)]
    centres, slopes, thin, relief = _planes(grid, points, patches, sigma)
    if thin.any():
        loose, centres, slopes, relief = near[~kept[near]], centres[thin], slopes[thin], relief[thin]
        patch = cKDTree(centres[:, :2]).query(points[:2, loose].T)[1]
        reach = 5 * np.hypot(sigma[loose], relief[patch])
        found[loose] = _continuing(grid, points.T[loose] - centres[patch], slopes[patch], reach)
    return found


def _hollows(grid: Grid, cell: Array, points: Array, behind: Array, residual: Array) -> Array:
    """The rejected points `behind` the sheet that together make a ditch or a hole. No plant grows there.

    The points of a hollow lie at about the `residual` of their nearest neighbours, and stray echoes do not.
    """
    off, count = (np.bincount(each, minlength=grid.size) for each in (cell[behind], cell))
    patches = grid.connected((3 * off > count).reshape(grid.shape), corners=True)
    patches *= np.bincount(patches.ravel(), off)[patches] >= FEWEST_POINTS
    found, patch = np.zeros(len(cell), dtype=bool), patches.take(cell)
    if len(own := np.flatnonzero(behind & (patch > 0))):
        near = np.flatnonzero(grid.grown(patches > 0, 1).take(cell))
        beside = near[cKDTree(points[:2, near].T, balanced_tree=False).query(points[:2, own].T, 2)[1][:, 1]]
        unlike = np.minimum(np.abs(residual[beside] / residual[own] - 1), 1)
        found[own] = (np.bincount(patch[own], unlike - DEPTHS_APART) < 0)[patch[own]]
    return found


def _beside_steps(grid: Grid, cell: Array, points: Array, kept: Array, sigma: Array) -> Array:
    """The rejected points that lie in the plane of the kept ones nearest to them, as at the foot of a pit's side."""
    off = np.bincount(cell[~kept], minlength=grid.size).reshape(grid.shape) > 0
    found, near = np.zeros(len(kept), dtype=bool), np.flatnonzero(kept & grid.grown(off, REACH).take(cell))
    if len(near) >= FEWEST_POINTS:
        loose, tree = np.flatnonzero(~kept), cKDTree(points.T[near], balanced_tree=False)
        patches = near[tree.query(points.T[loose], FEWEST_POINTS)[1]]
        centres, slopes, thin, relief = _planes(grid, points, patches, sigma)
        reach = CLUTTERED_REACH * np.hypot(sigma[loose], relief)
        found[loose] = thin & _continuing(grid, points.T[loose] - centres, slopes, reach)
    return found


def _planes(grid: Grid, points: Array, patches: Array, sigma: Array) -> tuple[Array, ...]:
    """For each row of point numbers: their centre, the two slopes of their plane, and whether they keep to it.

    Between distant points a surface bends, so they may also have a relief, whose standard deviation comes last.
    """
    centres = points.T[patches].mean(axis=1)
    local = points.T[patches] - centres[:, None]
    moments = local.swapaxes(1, 2) @ local
    slopes = np.linalg.solve(moments[:, :2, :2] + 1e-6 * grid.step[0] ** 2 * np.eye(2), moments[:, :2, 2:])[:, :, 0]
    squares = moments[:, 2, 2] - np.sum(slopes * moments[:, :2, 2], axis=1)
    relief = np.sqrt(np.maximum(squares / (FEWEST_POINTS - 3) - (2 * sigma[patches].mean(axis=1)) ** 2, 0))
    radius = np.sqrt((moments[:, 0, 0] + moments[:, 1, 1]) / FEWEST_POINTS)
    return centres, slopes, relief <= RELIEF * radius, relief


def _continuing(grid: Grid, step: Array, slopes: Array, reach: Array) -> Array:
    """Whether each `step` from the centre of a plane is a short one, and stays within `reach` of it."""
    above = step[:, 2] - np.sum(slopes * step[:, :2], axis=1)
    return (np.hypot(*step[:, :2].T) <= 2.5 * grid.step[0]) & (np.abs(above) <= reach)
