"""The error of rounded coordinates that no averaging removes."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..epochs.shape import SheetSurface
from .rigid import RigidModel

#: Terraces narrower than this many cells average out in any estimate.
AVERAGED_CELLS = 8


def terrace_variance(earlier: SheetSurface, later: SheetSurface, model: RigidModel) -> Array:
    """For each cell, the variance of the difference that comes from terraces in coarsely stored coordinates.

    Rounding to a step q is a sawtooth whose k-th wave has the amplitude q / (k pi). Noise and slope blur it,
    with a standard deviation b, by the factor exp(-2 (k pi b / q)^2): to nothing, in most scans.
    """
    frame = earlier.frame
    variance = np.zeros(frame.grid.shape, dtype=np.float32)
    for surface in (earlier, later):
        noise = max(surface.point_variance - surface.source.resolution(frame.normals) ** 2 / 12, 0)
        for axis, step in enumerate(surface.source.steps):
            if step**2 > 2 * noise and step > 0:
                facing = (model.responses[frame.name][..., :3] @ model.axes.astype(np.float32)) ** 2
                share = facing[..., axis] / facing.sum(axis=2)
                blur = noise / np.maximum(share, 1e-9) + (1 - share) * (AVERAGED_CELLS * frame.cell) ** 2 / 12
                for wave in step / np.pi / np.arange(1, 4):
                    variance += share * wave**2 / 2 * np.exp(-np.minimum(4 * blur / wave**2, 50))
    return variance
