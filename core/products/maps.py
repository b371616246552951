"""From one sheet's cells to its raster, in plan or unrolled, and to a world point for each cell."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage, sparse

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import UNROLLED_WKT, Raster
from ..deformation.significance import states
from ..epochs.shape import SheetSurface
from ..frames.frame import SheetFrame
from ..frames.plumb import plumb
from ..splines.basis import rows_to_matrix
from ..splines.grid import Grid, ratio

MOST_RASTER_CELLS = 50_000_000


def require_cell_size(frames: Sequence[SheetFrame], cell_size: float | None) -> None:
    """Refuse output cells that are wider than every sheet, or too many."""
    if cell_size is None:
        return
    width, area = max(min(each.domain.extent) for each in frames), sum(math.prod(each.domain.extent) for each in frames)
    if cell_size > max(width, frames[0].cell):
        raise SplineDeformError(f"A cell size of {cell_size:g} m is more than the surface's width of {width:.3g} m.")
    if area / cell_size**2 > MOST_RASTER_CELLS:
        raise SplineDeformError(
            f"A cell size of {cell_size:g} m gives more than the limit of {MOST_RASTER_CELLS:,} raster cells. "
            f"Use {1.1 * math.sqrt(area / MOST_RASTER_CELLS):.2g} m or more."
        )


@dataclass(frozen=True, eq=False)
class SheetMap:
    """Output cells on one epoch's surface. Its methods take arrays over `grid` with NaN for no value."""

    surface: SheetSurface
    grid: Grid

    def resampled(self, values: Array) -> Array:
        """Values over the frame's cells, interpolated for smaller output cells and averaged for larger ones."""
        source = self.surface.frame.grid
        if self.grid == source:
            return values
        along_u, along_v = (_resampling(source, self.grid, axis) for axis in (0, 1))
        known = np.isfinite(values)
        total, share = (
            along_u @ (along_v @ each.astype(np.float32).T).T for each in (np.where(known, values, 0), known)
        )
        return np.where(share > 0.5, ratio(total, share), np.nan).astype(np.float32)

    def bands(self, name: str, value: Array, lod95: Array) -> dict[str, Array]:
        """A value over the frame's cells as the three that are delivered: itself, `lod95` and `significant`."""
        value, lod95 = self.resampled(value), self.resampled(lod95)
        return {name: value, "lod95": lod95, "significant": states(value, lod95)}

    @cached_property
    def covered(self) -> Array:
        """The output cells that the epoch shows."""
        return np.isfinite(self.resampled(np.where(self.surface.cells.covered, 0.0, np.nan)))

    @cached_property
    def world(self) -> Array:
        """The world point of each cell in metres, shape (rows, columns, 3)."""
        return self.surface.frame.place_cells(self.grid, self.surface.spline)

    @property
    def wkt(self) -> str:
        frame = self.surface.frame
        return frame.reference.wkt if frame.ground else UNROLLED_WKT

    def coordinates(self, u: Array, v: Array) -> Array:
        """Where surface points lie on the raster, shape (n, 2)."""
        frame = self.surface.frame
        if not frame.ground:
            return np.column_stack([u, v])
        return frame.place(u, v, self.surface.spline(u, v))[:2].T / frame.reference.horizontal_unit

    def raster(self, bands: dict[str, Array]) -> Raster:
        frame, grid = self.surface.frame, self.grid
        corner, unit = np.array(grid.origin), 1.0
        if frame.ground:
            corner, unit = corner + frame.origin[:2], frame.reference.horizontal_unit
        if frame.ground and frame.kind != "horizontal":
            corner, cell = self._plan
            bands = {name: np.where(cell >= 0, each.take(cell), np.nan) for name, each in bands.items()}
        images = {name: np.ascontiguousarray(each.T[::-1], dtype=np.float32) for name, each in bands.items()}
        top = corner[1] + grid.step[1] * len(next(iter(images.values())))
        return Raster(images, float(corner[0] / unit), float(top / unit), grid.step[0] / unit, self.wkt)

    @cached_property
    def _plan(self) -> tuple[Array, Array]:
        """The south-west corner of the plan, and the cell above each of its pixels [east, north], or -1."""
        frame, pixel = self.surface.frame, self.grid.step[0]
        world = self.world[self.covered] if self.covered.any() else self.world.reshape(-1, 3)
        corner = (np.floor(world[:, :2].min(axis=0) / pixel) - 1) * pixel
        east, north = ((world[:, :2] - corner) / pixel).astype(np.intp).T
        shape = east.max() + 2, north.max() + 2
        if shape[0] * shape[1] > 2 * MOST_RASTER_CELLS:
            raise SplineDeformError(
                f"The plan of {self.surface.source.name} needs too many cells. Use a larger cell size."
            )
        pixels = east * shape[1] + north
        count, total = (np.bincount(pixels, each, shape[0] * shape[1]).reshape(shape) for each in (None, world[:, 2]))
        # A pixel that no cell centre hit takes its height from those around.
        count_around, total_around = (ndimage.uniform_filter(each.astype(float), 3) for each in (count, total))
        height = np.where(count > 0, ratio(total, count), ratio(total_around, count_around))
        east, north = np.nonzero(count_around > 0.01)
        plan = corner[:, None] + (np.array([east, north]) + 0.5) * pixel
        u, v, _ = plumb(frame, self.surface.spline, plan, pixel / 2, height[east, north])
        inside = self.grid.contains(u, v)
        cell = np.full(shape, -1)
        cell[east[inside], north[inside]] = self.grid.cell(u[inside], v[inside])
        return corner, cell


def _resampling(source: Grid, target: Grid, axis: int) -> sparse.csr_matrix:
    """Each target cell's overlap with the source cells. Widened to a source cell, that is linear interpolation."""
    centres = (target.centres(axis) - source.origin[axis]) / source.step[axis]
    half = min(max(target.step[axis] / source.step[axis], 1), 2 * source.shape[axis]) / 2
    cells = np.floor(centres - half).astype(np.intp)[:, None] + np.arange(math.ceil(2 * half) + 1)
    overlap = np.maximum(np.minimum(cells + 1, centres[:, None] + half) - np.maximum(cells, centres[:, None] - half), 0)
    if not (axis == 1 and source.periodic):
        overlap *= (cells >= 0) & (cells < source.shape[axis])
    weights = ratio(overlap, overlap.sum(axis=1, keepdims=True)).astype(np.float32)
    return rows_to_matrix(cells % source.shape[axis], weights, source.shape[axis])
