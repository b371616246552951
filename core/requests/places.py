"""Where on the sheets lie the points, lines and polygons that a user drew in plan or on the unrolled map."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import SITE_WKT, UNROLLED_NAME, Polygons
from ..frames.frame import SheetFrame
from ..frames.plumb import plumb
from ..io.crs import is_same_plan, polygons_in, to_site
from ..monitoring.record import Record, SheetRecord, interpolated
from ..sites.site import Site
from ..splines.surface import SplineSurface

#: A prism may stand this many metres off the surface, or three cells if that is more.
FARTHEST_MARK = 1.0
#: Coarse cells are divided until a sheet has about so many places, so that a boundary may cut through them.
PLACES_TESTED = 300_000
#: The shape of each sheet, by its name.
Shapes = Mapping[str, SplineSurface]


def is_unrolled(xy: Array, wkt: str, frames: Sequence[SheetFrame]) -> bool:
    """Whether places were drawn on the unrolled map: their system says so, or only there do they meet the sheets."""
    unrolled, reference = [each.domain for each in frames if not each.ground], frames[0].reference
    if not unrolled or wkt == SITE_WKT or UNROLLED_NAME in wkt or is_same_plan(wkt, reference.wkt):
        return bool(unrolled) and UNROLLED_NAME in wkt
    plan = to_site(xy, wkt, reference) * reference.horizontal_unit
    on_site = any(_near_in_plan(plan, each) for each in frames)
    # GeoJSON claims degrees, and metres read as degrees cover whole countries.
    on_site &= float(np.ptp(np.nan_to_num(plan, posinf=1e12), axis=0).max()) < 1000 * max(frames[0].domain.extent)
    on_map = any(
        np.all(xy.max(axis=0) >= each.origin) and np.all(xy.min(axis=0) <= np.add(each.origin, each.extent))
        for each in unrolled
    )
    if on_site and on_map and not reference.wkt:
        raise SplineDeformError(
            "The places have no usable CRS, and fit both the plan of this local grid and the unrolled map. Save them "
            "with the unrolled map's CRS if they were drawn there, name their sheet (--sheets), or give points as a "
            "CSV file with x, y, z or with u, v."
        )
    return bool(on_map and not on_site)


def _near_in_plan(plan: Array, frame: SheetFrame) -> bool:
    nodes = frame.domain.about(2000)
    world = frame.origin[:2] + frame.base.geometry_on_grid(nodes.edges(0), nodes.edges(1))[0][..., :2].reshape(-1, 2)
    reach = max(FARTHEST_MARK, *nodes.step)
    return bool(np.all((world >= plan.min(axis=0) - reach) & (world <= plan.max(axis=0) + reach), axis=1).any())


def shares_within(
    outlines: Sequence[Polygons], unrolled: bool, site: Site, shapes: Shapes
) -> list[tuple[dict[str, Array], dict[str, Array]]]:
    """For each outline, by sheet: the flat indices of the cells that it touches, and the share of each inside it."""
    found: list[tuple[dict[str, Array], dict[str, Array]]] = [({}, {}) for _ in outlines]
    for name, shape in shapes.items():
        frame = site.sheets[name]
        if unrolled and frame.ground:
            continue
        rows, columns = frame.grid.shape
        parts = int(np.clip(np.sqrt(PLACES_TESTED / frame.grid.size), 1, 8))
        fine = frame.grid.divided((parts * rows, parts * columns))
        if unrolled:
            x, y = (each.ravel() for each in np.meshgrid(fine.centres(0), fine.centres(1), indexing="ij"))
        else:
            x, y, _ = frame.place_cells(fine, shape).reshape(-1, 3).T / site.reference.horizontal_unit
        for outline, (cells, shares) in zip(outlines, found):
            row, column = np.divmod(np.flatnonzero(outline.contain(x, y)), fine.shape[1])
            if len(row):
                cells[name], counts = np.unique(row // parts * columns + column // parts, return_counts=True)
                shares[name] = counts / parts**2
    return found


def cells_within(polygons: Polygons, site: Site, shapes: Shapes, unrolled: bool | None = None) -> dict[str, Array]:
    """For each sheet, whether each of its cells lies mostly inside the polygons."""
    if unrolled is None:
        unrolled = is_unrolled(np.concatenate([each[0] for each in polygons.rings]), polygons.wkt, site.frames)
    ((cells, shares),) = shares_within(
        [polygons if unrolled else polygons_in(polygons, site.reference)], unrolled, site, shapes
    )
    inside = {name: np.zeros(site.sheets[name].grid.shape, dtype=bool) for name in shapes}
    for name, own in cells.items():
        inside[name].flat[own] = shares[name] >= 0.5
    return inside


def masked_cells(crop: Polygons | None, exclude: Polygons | None, site: Site, shapes: Shapes) -> dict[str, Array]:
    """The cells that the polygons leave out. Those in plan also act on the points, but a saved surface has none."""
    masked = {name: np.zeros(site.sheets[name].grid.shape, dtype=bool) for name in shapes}
    for polygons, keeps in ((crop, True), (exclude, False)):
        if polygons:
            for name, inside in cells_within(polygons, site, shapes, _only_unrolled(polygons, site)).items():
                masked[name] |= inside != keeps
    return masked


def _only_unrolled(polygons: Polygons, site: Site) -> bool:
    try:
        return is_unrolled(np.concatenate([each[0] for each in polygons.rings]), polygons.wkt, site.frames)
    except SplineDeformError:  # they fit the plan too, where they have been applied
        return False


def facets_within(polygons: Polygons, site: Site) -> Array:
    """Which of the site's facets lie inside the polygons."""
    centres = site.facets.centres if site.facets else np.zeros((0, 3))
    if not is_unrolled(np.concatenate([each[0] for each in polygons.rings]), polygons.wkt, site.frames):
        return polygons_in(polygons, site.reference).contain(*centres[:, :2].T / site.reference.horizontal_unit)
    inside = np.zeros(len(centres), dtype=bool)
    for k, frame in enumerate(site.frames):
        u, v, _ = frame.project(centres[site.owner == k].T)
        inside[site.owner == k] = polygons.contain(u, v) & (not frame.ground)
    return inside


def on_sheets(coordinates: Array, wkt: str, record: Record) -> tuple[Array, Array]:
    """For places of shape (n, 2) or (n, 3): the name of each one's sheet or "", and (u, v) there as two rows.

    A place with a height is on the nearest sheet, and one without is on the largest that faces up there.
    A sheet that was measured at the place comes before one that was not.
    """
    xy, site, frames = coordinates[:, :2], record.site, [each.frame for each in record.sheets.values()]
    has_heights = coordinates.shape[1] == 3 and coordinates[:, 2].any()
    unrolled = not has_heights and is_unrolled(xy, wkt, frames)
    if not (unrolled or has_heights or any(each.ground for each in frames)):
        raise SplineDeformError(
            "A place in plan does not fix a point on a wall or tunnel. Give heights too, or draw on the unrolled map."
        )
    if not unrolled:
        plan = to_site(xy, wkt, site.reference) * site.reference.horizontal_unit
        heights = coordinates[:, 2] * site.reference.vertical_unit if has_heights else None
    names, uv, least = np.full(len(xy), "", dtype=object), np.full((2, len(xy)), np.nan), np.full(len(xy), np.inf)
    for name, sheet in record.sheets.items():
        found, distance = _on_map(xy, sheet.frame, len(frames) > 1) if unrolled else _in_space(plan, heights, sheet)
        if len(sheet.changes):
            distance += FARTHEST_MARK * np.isnan(interpolated(sheet.changes[:, 0], sheet.frame.grid, *found)).all(
                axis=0
            )
        nearer = sheet.frame.grid.contains(*found) & (distance < least)
        names[nearer], uv[:, nearer], least[nearer] = name, found[:, nearer], distance[nearer]
    return names.astype(str), uv


def _on_map(xy: Array, frame: SheetFrame, several: bool) -> tuple[Array, Array]:
    """Places on the unrolled map. A tube goes on round its seam, unless another sheet may lie there."""
    beside = several & (np.abs(xy[:, 1] - frame.grid.origin[1] - frame.grid.extent[1] / 2) > frame.grid.extent[1] / 2)
    return xy.T.astype(float), np.where(beside | frame.ground, np.inf, 0.0)


def _in_space(plan: Array, heights: Array | None, sheet: SheetRecord) -> tuple[Array, Array]:
    """The feet of world places on a sheet, and their distances from it. Ground takes any place above or below it."""
    frame, shape = sheet.frame, sheet.splines[0]
    if frame.ground:
        u, v, height = plumb(frame, shape, plan.T, 1e-6)
        return np.array([u, v]), np.zeros(len(u)) if heights is None else np.abs(height - heights)
    if heights is None:
        return np.full((2, len(plan)), np.nan), np.full(len(plan), np.inf)
    u, v, offset = frame.project(np.array([*plan.T, heights]))
    distance = np.abs(offset - shape(np.nan_to_num(u), np.nan_to_num(v)))
    return np.array([u, v]), np.where(distance <= max(FARTHEST_MARK, 3 * frame.cell), distance, np.inf)
