"""The other face of a thin wall, where a later scan shows it and the site does not."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..splines.grid import Grid, ratio
from .outline import TOLERANCE, Outline

POINTS_A_BLOCK, FEWEST_BLOCKS = 16, 6


@dataclass(frozen=True, eq=False)
class SecondFace:
    """The `blocks` of a `grid` in which a layer lies behind a sheet that is still in its old place, so is no change.

    It lies `depth` metres behind.
    """

    outline: Outline
    grid: Grid
    blocks: Array
    depth: float

    @classmethod
    def of(cls, outline: Outline, sample: Array, spacing: float) -> SecondFace | None:
        """From a `sample` of the points that were given to the sheet, shape (n, 3).

        A step has the two levels side by side, so a patch is judged on its core. Noise and stray echoes form no
        layer of their own.
        """
        found = outline.against(sample, outline.size)
        grid, apart = outline.frame.domain.about(len(sample) / POINTS_A_BLOCK), _behind(outline, found.beyond)
        block, layer = grid.cell(*found.uv), (apart > 0) * 1 + (apart > TOLERANCE * spacing / 2)
        on, between, off = (np.bincount(block[layer == k], minlength=grid.size).reshape(grid.shape) for k in range(3))
        patches = grid.connected(4 * off > on)
        core = (patches > 0) & ~grid.rim(patches > 0)
        size, showing, *counts = (
            np.bincount(patches[core], each[core], patches.max() + 1) for each in (core, on > 0, between, on, off)
        )
        own, depth = patches.take(block[layer == 2]), apart[layer == 2]
        mean, square = (ratio(*(np.bincount(own, x, len(size)) for x in (depth**k, None))) for k in (1, 2))
        layered = (4 * counts[0] < np.minimum(*counts[1:])) & (square - mean**2 < spacing**2)
        doubled = (size >= FEWEST_BLOCKS) & (showing > size / 2) & layered
        if not doubled.any():
            return None
        behind = float(np.median(np.abs(found.height[layer == 2][doubled[own]])))
        return cls(outline, grid, grid.grown(doubled[patches], 1), behind)

    def holds(self, points: Array) -> Array:
        """The indices of those of the sheet's points, shape (n, 3), that lie on the second face."""
        found = self.outline.against(points, self.outline.size)
        return found.index[
            (_behind(self.outline, found.height) > self.depth / 2) & self.blocks.take(self.grid.cell(*found.uv))
        ]


def _behind(outline: Outline, beyond: Array) -> Array:
    """How far points lie behind a sheet. If its open side is a guess, that may be either side."""
    return np.abs(beyond) if outline.frame.guessed else np.maximum(-beyond, 0)
