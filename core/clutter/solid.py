"""Telling a small displaced piece of the surface, or the foot of a step, from clutter."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree

from ..base.arrays import Array
from ..splines.grid import Grid
from .layers import CLUTTERED_REACH

#: So many points without one on the sheet among them are no chance, even where half are clutter.
FEWEST_POINTS = 11
#: In a hollow, a point's nearest neighbour differs from it by less than this share of its depth, on average.
UNLIKE = 0.5


def solid_patches(grid: Grid, points: Array, kept: Array, sigma: Array) -> Array:
    """The rejected points that form a thin patch with no sheet behind it: a pit, a flake or a step.

    Plants and cables let the scanner see the sheet between them, or are not thin. `points` has the
    rows u, v and offset, and `sigma` is the noise at each.
    """
    shape, cell = _cells(grid, points)
    on, off = (np.bincount(cell[each], minlength=shape[0] * shape[1]).reshape(shape) for each in (kept, ~kept))
    bare = (on == 0) & (off > 0) & (grid.window_sum(off, 3) > FEWEST_POINTS - 0.5)
    rescued, near = np.zeros(len(kept), dtype=bool), np.flatnonzero(grid.grown(bare, 2).take(cell))
    if not bare.any():
        return rescued
    # In each cell without a point on the sheet, the point nearest to the middle is the seed of a patch.
    seeds = np.flatnonzero(bare.take(cell))
    middle = sum((grid.locate(points[axis, seeds], axis)[1] - 0.5) ** 2 for axis in (0, 1))
    seeds = seeds[np.argsort(middle)]
    seeds = seeds[np.unique(cell[seeds], return_index=True)[1]]
    tree = cKDTree(points[:2, near].T, balanced_tree=False)
    patches = near[tree.query(points[:2, seeds].T, FEWEST_POINTS)[1]]
    patches = patches[~kept[patches].any(axis=1)]
    centres, slopes, thin = _planes(grid, points, patches, sigma)
    if thin.any():
        loose, centres, slopes = near[~kept[near]], centres[thin], slopes[thin]
        patch = cKDTree(centres[:, :2]).query(points[:2, loose].T)[1]
        rescued[loose] = _continuing(grid, points.T[loose] - centres[patch], slopes[patch], 5 * sigma[loose])
    return rescued


def hollows(grid: Grid, points: Array, behind: Array, residual: Array) -> Array:
    """The rejected points `behind` the sheet that together make a ditch or a hole. No plant grows there.

    The points of a hollow lie at about the `residual` of their nearest neighbours, and stray echoes do not.
    """
    shape, cell = _cells(grid, points)
    off, count = (np.bincount(each, minlength=shape[0] * shape[1]) for each in (cell[behind], cell))
    patches = ndimage.label((3 * off > count).reshape(shape), np.ones((3, 3)))[0]
    patches *= np.bincount(patches.ravel(), off)[patches] >= FEWEST_POINTS
    rescued, patch = np.zeros(len(cell), dtype=bool), patches.take(cell)
    if len(own := np.flatnonzero(behind & (patch > 0))):
        near = np.flatnonzero(grid.grown(patches > 0, 1).take(cell))
        beside = near[cKDTree(points[:2, near].T, balanced_tree=False).query(points[:2, own].T, 2)[1][:, 1]]
        unlike = np.minimum(np.abs(residual[beside] / residual[own] - 1), 1)
        rescued[own] = (np.bincount(patch[own], unlike - UNLIKE) < 0)[patch[own]]
    return rescued


def beside_steps(grid: Grid, points: Array, kept: Array, sigma: Array) -> Array:
    """The rejected points that lie in the plane of the kept ones nearest to them, as at the foot of a pit's side."""
    shape, cell = _cells(grid, points)
    off = np.bincount(cell[~kept], minlength=shape[0] * shape[1]).reshape(shape) > 0
    rescued, near = np.zeros(len(kept), dtype=bool), np.flatnonzero(kept & grid.grown(off, 2).take(cell))
    if len(near) >= FEWEST_POINTS:
        loose, tree = np.flatnonzero(~kept), cKDTree(points.T[near], balanced_tree=False)
        centres, slopes, thin = _planes(grid, points, near[tree.query(points.T[loose], FEWEST_POINTS)[1]], sigma)
        rescued[loose] = thin & _continuing(grid, points.T[loose] - centres, slopes, CLUTTERED_REACH * sigma[loose])
    return rescued


def _cells(grid: Grid, points: Array) -> tuple[tuple[int, int], Array]:
    """The shape of the grid's rows that hold the points, and each point's flat index in it."""
    row, column = grid.locate(points[0], 0)[0], grid.locate(points[1], 1)[0]
    row -= row.min()
    return (int(row.max()) + 1, grid.shape[1]), row * grid.shape[1] + column


def _planes(grid: Grid, points: Array, patches: Array, sigma: Array) -> tuple[Array, Array, Array]:
    """For each row of point numbers: their centre, the two slopes of their plane, and whether they keep to it."""
    centres = points.T[patches].mean(axis=1)
    local = points.T[patches] - centres[:, None]
    moments = local.swapaxes(1, 2) @ local
    slopes = np.linalg.solve(moments[:, :2, :2] + 1e-6 * grid.step[0] ** 2 * np.eye(2), moments[:, :2, 2:])[:, :, 0]
    squares = moments[:, 2, 2] - np.sum(slopes * moments[:, :2, 2], axis=1)
    return centres, slopes, squares <= (FEWEST_POINTS - 3) * (2 * sigma[patches].mean(axis=1)) ** 2


def _continuing(grid: Grid, step: Array, slopes: Array, reach: Array) -> Array:
    """Whether each `step` from the centre of a plane is a short one, and stays within `reach` of it."""
    above = step[:, 2] - np.sum(slopes * step[:, :2], axis=1)
    return (np.hypot(*step[:, :2].T) <= 2.5 * grid.step[0]) & (np.abs(above) <= reach)
