"""Where the sheets of a site lie, to within a facet, and where other points lie against them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..base.arrays import Array, bounds, distinct, in_box
from ..base.sheets import is_member
from ..frames.frame import SheetFrame
from ..frames.plane import dot
from ..splines.grid import Grid, ratio
from .facets import Facets

#: A point is on a sheet if it is within this share of the facets' spacing of the relief there.
TOLERANCE = 0.3
#: A facet whose normal has a smaller cosine than this with its sheet's is a side of a step.
SIDE = 0.25
MOST_CELLS = 100_000
NO_SHEET = -1


@dataclass(frozen=True, eq=False)
class Against:
    """Points measured against one sheet, in metres.

    `height` is above the sheet's level, and `beyond` is the part of it that the relief does not explain.
    `gap` is the distance along the sheet to where it was scanned. `inside` marks feet within its domain.
    """

    index: Array
    uv: Array
    height: Array
    beyond: Array
    gap: Array
    inside: Array

    @property
    def misfit(self) -> Array:
        """How far a point is from being a part of the sheet."""
        return np.abs(self.height) + self.gap


@dataclass(frozen=True, eq=False)
class Outline:
    """A sheet on coarse cells: its mean, lowest and highest offset, carried on across its gaps.

    `gap` is each cell's distance to the scanned part, `amid` marks the cells well within it, and `size` is the
    root of its area.
    """

    frame: SheetFrame
    grid: Grid
    level: Array
    low: Array
    high: Array
    gap: Array
    amid: Array
    size: float
    box: Array

    @classmethod
    def of(cls, frame: SheetFrame, facets: Facets) -> Outline | None:
        """The outline through the sheet's own facets, or None if none lies on the frame."""
        u, v, offset = frame.project(facets.centres.T)
        kept, domain = frame.domain.contains(u, v), frame.domain
        if not kept.any():
            return None
        grid = domain.about(min(np.prod(domain.extent) / facets.spacing**2, MOST_CELLS))
        cell, offset = grid.cell(u[kept], v[kept]), offset[kept]
        count, total = (np.bincount(cell, each, grid.size) for each in (None, offset))
        low, high, reach = np.full(grid.size, np.inf), np.full(grid.size, -np.inf), np.zeros(grid.size)
        np.minimum.at(low, cell, offset)
        np.maximum.at(high, cell, offset)
        np.maximum.at(reach, cell, facets.radius[kept].astype(float) / 2)
        distance, (row, column) = ndimage.distance_transform_edt(
            count.reshape(grid.shape) == 0, grid.step, return_indices=True
        )
        nearest = row * grid.shape[1] + column
        gap, tolerance = np.maximum(distance - reach[nearest], 0), TOLERANCE * facets.spacing
        return cls(
            frame,
            grid,
            ratio(total, count)[nearest],
            -grid.grown(-low[nearest], 1, -np.inf) - tolerance,
            grid.grown(high[nearest], 1, -np.inf) + tolerance,
            gap,
            ndimage.uniform_filter(1.0 * (distance <= reach[nearest] / 2 + max(grid.step)), 7, mode=grid.modes) > 0.9,
            math.sqrt(np.count_nonzero(gap == 0) * np.prod(grid.step)),
            bounds(facets.centres),
        )

    def against(self, points: Array, reach: float, deep: bool = False) -> Against:
        """Those of the world points, shape (n, 3), that may be within `reach` of the sheet, or if `deep` below it."""
        low = self.box[0] - [reach, reach, np.inf if deep else reach]
        index = np.flatnonzero(in_box(points, low, self.box[1] + reach))
        projected = self.frame.project(points.take(index, axis=0).T)
        found = np.isfinite(projected[2])
        (u, v, offset), grid = projected.compress(found, axis=1), self.grid
        cell = grid.cell(u, v)
        along, across = (
            np.maximum(np.abs(x - start - extent / 2) - extent / 2, 0)
            for x, start, extent in zip((u, v), grid.origin, grid.extent)
        )
        outside = along if grid.periodic else np.sqrt(along**2 + across**2)
        beyond = offset - np.clip(offset, self.low.take(cell), self.high.take(cell))
        height = offset - self.level.take(cell)
        return Against(index[found], np.array([u, v]), height, beyond, self.gap.take(cell) + outside, outside == 0)

    def is_amid(self, uv: Array) -> Array:
        return self.amid.take(self.grid.cell(*uv))

    def facing(self, uv: Array, normals: Array) -> Array:
        """The size of the cosine between these normals and the sheet's at `uv`."""
        return np.abs(dot(self.frame.base.rough_normals(*uv), normals))


def outlines_of(frames: Sequence[SheetFrame], facets: Facets, owner: Array) -> dict[int, Outline]:
    """The outlines of the sheets that own some of the facets, by their place in `frames`. Members have none."""
    owners = (k for k in distinct(owner[owner != NO_SHEET]).tolist() if not is_member(frames[k].name))
    found = ((k, Outline.of(frames[k], facets[owner == k])) for k in owners)
    return {k: each for k, each in found if each}
