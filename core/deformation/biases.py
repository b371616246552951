"""The errors of a scan that no averaging removes: those of rounded coordinates, and of low plants."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..epochs.shape import SheetSurface
from ..registration.rigid import RigidModel
from ..splines.grid import ratio

#: Terraces narrower than this many cells average out in any estimate.
AVERAGED_CELLS = 8
#: The pull of clutter is averaged over so many cells a side.
CLUTTER_WINDOW = 25


def bias_variance(earlier: SheetSurface, later: SheetSurface, model: RigidModel) -> Array:
    """For each cell, the variance of the difference from both causes."""
    return _terrace_variance(earlier, later, model) + _clutter_variance(earlier, later)


def _clutter_variance(earlier: SheetSurface, later: SheetSurface) -> Array:
    """The square of what unrejected clutter adds to one epoch more than to the other, as far as that is no chance."""
    grid, means, variances = earlier.frame.grid, [], []
    if not (earlier.cells.clutter.any() or later.cells.clutter.any()):
        return np.zeros(grid.shape, dtype=np.float32)
    for cells in (earlier.cells, later.cells):
        count = np.maximum(grid.window_sum(cells.count, CLUTTER_WINDOW), 1)
        means.append(grid.window_sum(cells.clutter, CLUTTER_WINDOW) / count)
        variances.append(ratio(grid.window_sum(cells.clutter**2, CLUTTER_WINDOW), count**2))
    return np.maximum((means[1] - means[0]) ** 2 - 4 * np.abs(sum(variances)), 0)


def _terrace_variance(earlier: SheetSurface, later: SheetSurface, model: RigidModel) -> Array:
    """For each cell, the variance of the difference that comes from terraces in coarsely stored coordinates.

    Rounding to a step q is a sawtooth whose k-th wave has the amplitude q / (k pi). Noise and slope blur it,
    with a standard deviation b, by the factor exp(-2 (k pi b / q)^2): to nothing, in most scans.
    The error is bounded, so its 95 % quantile is 1.65 standard deviations for one epoch, and 1.90 for two alike.
    """
    frame = earlier.frame
    first, second = np.zeros((2, *frame.grid.shape), dtype=np.float32)
    for surface, variance in ((earlier, first), (later, second)):
        noise = max(surface.point_variance - surface.source.resolution(frame.normals) ** 2 / 12, 0)
        for axis, step in enumerate(surface.source.steps):
            if step**2 > 2 * noise and step > 0:
                facing = model.facing(frame.name) ** 2
                share = facing[..., axis] / facing.sum(axis=2)
                blur = noise / np.maximum(share, 1e-9) + (1 - share) * (AVERAGED_CELLS * frame.cell) ** 2 / 12
                for wave in step / np.pi / np.arange(1, 4):
                    variance += share * wave**2 / 2 * np.exp(-np.minimum(4 * blur / wave**2, 50))
    return np.float32(0.71) * (first + second) + np.float32(0.46) * np.sqrt(first * second)
