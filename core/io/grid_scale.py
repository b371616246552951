"""The scale of a map projection at the site. Lengths, areas and volumes are those of the grid."""

from __future__ import annotations

import numpy as np
import pyproj

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from .crs import describe, in_python_thread, plan_and_heights

#: A grid is refused if it changes areas by more than the first share, or any length by more than the second.
AREAS, LENGTHS = 0.02, 0.03
#: The report says so if it changes areas by more than this. Within its zone, UTM does by up to 0.002.
NOTABLE = 0.003
#: A system may be used so many degrees beyond the area that it was made for.
MARGIN = 15.0


@in_python_thread
def grid_scales(reference: Reference, place: Array) -> Array:
    """The largest and the smallest length on the grid of a metre on the ellipsoid, at a world point in metres.

    Coordinates far from where their system is used are those of a local grid under a wrong label, and have no scale.
    """
    plan = plan_and_heights(pyproj.CRS(reference.wkt))[0] if reference.wkt else None
    if not (plan and plan.is_projected and plan.geodetic_crs and (ellipsoid := plan.get_geod())):
        return np.ones(2)
    try:
        back = pyproj.Transformer.from_crs(plan.to_2d(), plan.geodetic_crs.to_2d(), always_xy=True)
    except pyproj.exceptions.ProjError:  # PROJ lacks the method
        return np.ones(2)
    places = (place[:2] + np.array([[0, 0], [1, 0], [0, 1]])) / reference.horizontal_unit
    angles = np.array(back.transform(*places.T), dtype=float) * plan.geodetic_crs.axis_info[0].unit_conversion_factor
    east, north = np.degrees(angles)
    bearings, _, lengths = ellipsoid.inv(east[[0, 0]], north[[0, 0]], east[1:], north[1:])
    steps = lengths * np.array([np.sin(np.radians(bearings)), np.cos(np.radians(bearings))])
    if not (np.isfinite(steps).all() and np.linalg.det(steps)):
        return np.ones(2)
    scales = 1 / np.linalg.svd(steps, compute_uv=False)[::-1]
    return scales if np.abs(scales - 1).max() < NOTABLE / 2 or _is_used_at(plan, east[0], north[0]) else np.ones(2)


def _is_used_at(plan: pyproj.CRS, longitude: float, latitude: float) -> bool:
    area = plan.area_of_use or ((code := plan.to_epsg()) and pyproj.CRS.from_epsg(code).area_of_use)
    if not area:
        return True
    width = (area.east - area.west) % 360 or 360
    along = (longitude - area.west + MARGIN) % 360 < width + 2 * MARGIN
    return bool(along and area.south - MARGIN < latitude < area.north + MARGIN)


def require_true_scale(reference: Reference, place: Array, name: str) -> None:
    scales = grid_scales(reference, place)
    if abs(scales.prod() - 1) > AREAS or np.abs(scales - 1).max() > LENGTHS:
        worst = scales[np.abs(scales - 1).argmax()]
        raise SplineDeformError(
            f"{name} is in {describe(reference)}, whose scale at the site is {worst:.3f}. "
            f"Lengths and slopes would be wrong, and areas and volumes {scales.prod():.2f} times their true size. "
            "Project it to a survey grid first, such as its UTM zone; or, if the label is wrong, state the right "
            "system with --crs, which may be 'local'."
        )
