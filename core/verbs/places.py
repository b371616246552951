"""Where on the surface lie the points, lines and polygons that a user drew in plan or on the unrolled map."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import SITE_WKT, UNROLLED_NAME, Polygons
from ..epochs.shape import Surface
from ..io.crs import is_same_plan, polygons_in, to_site
from ..sites.frame import Frame
from ..sites.plumb import plumb
from ..splines.surface import SplineSurface

#: A prism may stand this many metres off the surface, or three cells if that is more.
FARTHEST_MARK = 1.0


def is_unrolled(xy: Array, wkt: str, frame: Frame) -> bool:
    """Whether places were drawn on the unrolled map: their system says so, or only there do they meet the object."""
    if frame.ground or wkt == SITE_WKT or UNROLLED_NAME in wkt or is_same_plan(wkt, frame.reference.wkt):
        return not frame.ground and UNROLLED_NAME in wkt
    nodes, plan = frame.domain.about(2000), to_site(xy, wkt, frame.reference) * frame.reference.horizontal_unit
    world = frame.origin[:2] + frame.base.geometry_on_grid(nodes.edges(0), nodes.edges(1))[0][..., :2].reshape(-1, 2)
    reach = max(FARTHEST_MARK, *nodes.step)
    on_site = np.all((world >= plan.min(axis=0) - reach) & (world <= plan.max(axis=0) + reach), axis=1).any()
    # GeoJSON claims degrees, and metres read as degrees cover whole countries.
    on_site &= np.ptp(np.nan_to_num(plan, posinf=1e12), axis=0).max() < 1000 * max(frame.domain.extent)
    on_map = np.all(xy.max(axis=0) >= 0) and np.all(xy.min(axis=0) <= frame.domain.extent)
    if on_site and on_map and not frame.reference.wkt:
        raise SplineDeformError(
            "The layer has no usable CRS, and fits both the plan of this local grid and the unrolled map. Save it with "
            "the unrolled map's CRS if it was drawn there, or give points as a CSV file with x, y, z or with u, v."
        )
    return bool(on_map and not on_site)


def cells_within(polygons: Polygons, surface: Surface) -> Array:
    """The frame's cells inside the polygons."""
    frame, grid = surface.frame, surface.frame.grid
    if is_unrolled(np.concatenate([each[0] for each in polygons.rings]), polygons.wkt, frame):
        u, v = np.meshgrid(grid.centres(0), grid.centres(1), indexing="ij")
        return polygons.contain(u.ravel(), v.ravel()).reshape(grid.shape)
    x, y, _ = frame.place_cells(grid, surface.spline).reshape(-1, 3).T / frame.reference.horizontal_unit
    return polygons_in(polygons, frame.reference).contain(x, y).reshape(grid.shape)


def on_surface(coordinates: Array, wkt: str, frame: Frame, shape: SplineSurface) -> Array:
    """(u, v) as two rows, for places of shape (n, 2) or (n, 3). NaN where a place is not on the surface."""
    xy, units = coordinates[:, :2], frame.reference.units
    has_heights = coordinates.shape[1] == 3 and coordinates[:, 2].any()
    if not has_heights and is_unrolled(xy, wkt, frame):
        return xy.T.astype(float)
    plan = to_site(xy, wkt, frame.reference) * units[:2]
    if frame.ground:
        return plumb(frame, shape, plan.T, 1e-6)[:2]
    if not has_heights:
        raise SplineDeformError(
            "A place in plan does not fix a point on a wall or tunnel. Give heights too, or draw on the unrolled map."
        )
    u, v, offset = frame.project(np.array([*plan.T, coordinates[:, 2] * units[2]]))
    near = frame.domain.contains(u, v)
    near[near] = np.abs(offset[near] - shape(u[near], v[near])) <= max(FARTHEST_MARK, 3 * frame.cell)
    return np.where(near, [u, v], np.nan)
