"""A fitted surface in the forms that other programs read: a raster, a mesh and a B-spline in space."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.geodata import Raster
from ..base.sheets import OfSheets
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..frames.plane import PlaneBase
from ..frames.plumb import plumb
from ..splines.basis import Basis
from ..splines.scattered import fit_points
from ..splines.surface import SplineSurface
from .maps import SheetMap
from .site_map import Rasters, SiteMap

#: On a curved frame, spans are halved until the B-spline is this near to the fitted surface, in metres.
CAD_TOLERANCE = 1e-5
MOST_CAD_POINTS = 400_000


@dataclass(frozen=True, eq=False)
class SheetExport:
    surface: SheetSurface
    map: SheetMap

    @property
    def raster(self) -> Raster:
        """Ground as heights in the input's units; anything else as offsets in metres, unrolled."""
        frame, grid = self.surface.frame, self.map.grid
        if not frame.ground:
            return self.map.raster({"offset": np.where(self.map.covered, self.surface.spline.in_cells(grid), np.nan)})
        raster = self.map.raster({"height": np.where(self.map.covered, self.map.world[..., 2], np.nan)})
        heights = raster.bands["height"].astype(float)
        row, column = np.nonzero(np.isfinite(heights))
        plan = (
            np.array([raster.left + (column + 0.5) * raster.pixel, raster.top - (row + 0.5) * raster.pixel])
            * frame.reference.horizontal_unit
        )
        z = plumb(frame, self.surface.spline, plan, 1e-6, heights[row, column])[2]
        heights[row, column] = np.where(np.isfinite(z), z, heights[row, column]) / frame.reference.vertical_unit
        return Raster({"height": heights.astype(np.float32)}, raster.left, raster.top, raster.pixel, raster.wkt)

    @property
    def mesh(self) -> tuple[Array, Array]:
        """World points in metres, and triangles that face the positive side. Gaps stay open."""
        return self.map.world[self.map.covered], triangles(
            self.map.covered, self.map.grid.periodic, self.surface.frame.mirrored
        )

    @cached_property
    def spline(self) -> tuple[SplineSurface, float]:
        """The surface as a clamped bicubic B-spline in world metres, and its largest distance from the fit.

        On a flat frame that is the fit itself. Offsets from a curved base are no B-spline, so there it interpolates.
        """
        frame, shape = self.surface.frame, self.surface.spline
        along_u, along_v = (Basis.on(each.breaks) for each in shape.bases)

        def points(u: Array, v: Array) -> Array:
            foot, _, _, normal = frame.base.geometry_on_grid(u, v)
            return foot + shape.on_grid(u, v)[..., None] * normal

        while True:
            control = points(along_u.greville, along_v.greville)
            for basis in (along_u, along_v):
                rows = control.reshape(basis.size, -1)
                solved = fit_points((basis,), basis.design(basis.greville), rows, stiffness=0)[0]
                control = solved.reshape(control.shape).swapaxes(0, 1)
            middles = [(each.breaks[1:] + each.breaks[:-1]) / 2 for each in (along_u, along_v)]
            misses = np.linalg.norm(
                SplineSurface((along_u, along_v), control).on_grid(middles[0], middles[1]) - points(*middles), axis=2
            )
            seen = self.surface.cells.covered[
                np.ix_(*(frame.grid.locate(each, axis)[0] for axis, each in enumerate(middles)))
            ]
            error = float(misses[seen].max(initial=0))
            enough = error < CAD_TOLERANCE and misses.size >= 1000
            if isinstance(frame.base, PlaneBase) or enough or 4 * misses.size > MOST_CAD_POINTS:
                return SplineSurface((along_u, along_v), control + frame.origin), error
            along_u, along_v = (
                Basis.on(np.sort(np.append(each.breaks, more))) for each, more in zip((along_u, along_v), middles)
            )


@dataclass(frozen=True, eq=False)
class Export(OfSheets[SheetExport]):
    """The sheets of a fitted epoch."""

    surface: Surface
    map: SiteMap
    sheets: dict[str, SheetExport]

    @classmethod
    def of(cls, surface: Surface, cell_size: float | None) -> Export:
        view = SiteMap.of(surface, list(surface.sheets), cell_size)
        return cls(surface, view, {name: SheetExport(each.surface, each) for name, each in view.sheets.items()})

    @cached_property
    def rasters(self) -> Rasters:
        return self.map.joined({name: each.raster for name, each in self.sheets.items()})

    @property
    def raster(self) -> Raster:
        return self.rasters.main

    @property
    def mesh(self) -> tuple[Array, Array]:
        return joined_meshes([each.mesh for each in self.sheets.values()])


def joined_meshes(meshes: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The vertices and the triangles of several meshes as those of one."""
    vertices, faces = zip(*meshes)
    starts = np.cumsum([0, *map(len, vertices)])
    return np.concatenate(vertices), np.concatenate([each + start for each, start in zip(faces, starts)])


def triangles(known: Array, periodic: bool, mirrored: bool) -> Array:
    """Two for each square of four known cells, as indices into the known cells."""
    index = np.where(known, np.cumsum(known).reshape(known.shape) - 1, -1)
    index = np.column_stack([index, index[:, 0]]) if periodic else index
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.concatenate([np.stack(each, axis=-1).reshape(-1, 3) for each in ((a, b, c), (a, c, d))])
    return faces[(faces >= 0).all(axis=1)][:, :: -1 if mirrored else 1]
