"""Telling a small displaced piece of the surface from clutter."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..base.arrays import Array
from ..splines.grid import Grid

#: So many points without one on the sheet among them are no chance, even where half are clutter.
FEWEST_POINTS = 12


def solid_patches(grid: Grid, points: Array, kept: Array, sigma: Array) -> Array:
    """The rejected points that form a thin patch with no sheet behind it: a pit, a flake or a step.

    Plants and cables let the scanner see the sheet between them, or are not thin. `points` has the
    rows u, v and offset, and `sigma` is the noise at each.
    """
    (row, s), (column, t) = grid.locate(points[0], 0), grid.locate(points[1], 1)
    row -= row.min()
    shape = int(row.max()) + 2, grid.shape[1] + 1
    cell, off = row * shape[1] + column, np.flatnonzero(~kept)
    steps = np.array([0, 1, shape[1], shape[1] + 1])

    def in_windows(cells: Array) -> Array:
        """The counts in the 2 x 2 cells that start at each cell."""
        counts = np.bincount(cells, minlength=(shape[0] + 2) * shape[1])
        return np.sum([counts[step : step + shape[0] * shape[1]] for step in steps], axis=0)

    rescued = np.zeros(len(kept), dtype=bool)
    windows = np.flatnonzero((in_windows(cell[kept]) == 0) & (in_windows(cell[off]) >= FEWEST_POINTS))
    if not len(windows):
        return rescued

    terms = np.array([np.ones(len(off)), (row + s)[off], (column + t)[off], points[2, off] - points[2, off].mean()])
    members = windows[:, None] + steps

    def summed(values: Array) -> Array:
        return np.bincount(cell[off], values, (shape[0] + 2) * shape[1])[members].sum(axis=1)

    moments = np.array([[summed(a * b) for a in terms] for b in terms]).transpose(2, 0, 1)
    count, mean = moments[:, 0, 0], moments[:, 0, 1:] / moments[:, 0, :1]
    central = moments[:, 1:, 1:] - count[:, None, None] * mean[:, :, None] * mean[:, None, :]
    slope = np.linalg.solve(central[:, :2, :2] + 1e-6 * np.eye(2), central[:, :2, 2:])[:, :, 0]
    thickness = np.sqrt(np.maximum(central[:, 2, 2] - np.sum(slope * central[:, :2, 2], axis=1), 0) / (count - 3))
    thin = np.flatnonzero(thickness <= 2 * summed(sigma[off]) / count)

    owner = np.zeros((shape[0] + 2, shape[1]), dtype=np.intp)
    owner.flat[members[thin]] = thin[:, None] + 1
    owner = np.where(owner > 0, owner, ndimage.maximum_filter(owner, 3)).take(cell[off]) - 1
    above_plane = terms[3] - mean[owner, 2] - np.sum(slope[owner] * (terms[1:3].T - mean[owner, :2]), axis=1)
    rescued[off] = (owner >= 0) & (np.abs(above_plane) <= 5 * sigma[off])
    return rescued
