"""A coordinate system and its units, from the label of a file or from the user."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import pyproj
from pyproj.crs import CompoundCRS, CoordinateOperation, Datum, Ellipsoid, GeographicCRS, ProjectedCRS
from pyproj.database import get_units_map, query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import CRSError

from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from . import geokeys
from .crs import (
    ELLIPSOID,
    datum_name,
    height_datum_of,
    in_python_thread,
    is_same_plan,
    names_heights,
    plain_name,
    plan_and_heights,
)
from .geokeys import Keys

_USER_DEFINED = 32767


class NotProjectedError(SplineDeformError):
    """A file is labelled as degrees or as geocentric. `heights` is what else its label says."""

    heights = Reference()


@in_python_thread
def reference_from_text(text: str, name: str, keys: Keys | None = None) -> Reference:
    """From WKT, an EPSG code or anything else that PROJ reads. Raises `CRSError` if it reads none.

    Where the text says nothing of heights, GeoTIFF `keys` may.
    """
    crs = pyproj.CRS.from_user_input(text)
    horizontal, vertical = plan_and_heights(crs)
    if horizontal is None:
        return Reference("", 1.0, _upwards(crs.axis_info[0]), datum_name(vertical))
    if horizontal.is_geographic or horizontal.is_geocentric:
        heights = Reference("", 1.0, _upwards(vertical.axis_info[0]), datum_name(vertical)) if vertical else None
        raise _not_projected(name, horizontal.is_geographic, heights)
    axes = [*horizontal.axis_info, *(vertical.axis_info if vertical else [])]
    if len(axes) == 2 and keys:
        return _with_heights(horizontal, axes[0].unit_conversion_factor, keys)
    return Reference(crs.to_wkt(), axes[0].unit_conversion_factor, _upwards(axes[-1]))


@in_python_thread
def reference_from_keys(keys: Keys, name: str) -> Reference:
    """From GeoTIFF keys. A unit key outranks the unit that an EPSG code implies, as writers intend it."""
    model, projects = keys.get(geokeys.MODEL_TYPE), {geokeys.PROJECTED, geokeys.PROJECTION, geokeys.METHOD} & set(keys)
    if model in (2, 3) or (geokeys.GEOGRAPHIC in keys and not projects and model is None):
        raise _not_projected(name, model != 3)
    horizontal = _epsg(pyproj.CRS, keys.get(geokeys.PROJECTED))
    if horizontal and horizontal.is_geographic:
        raise _not_projected(name, True)
    horizontal = horizontal if horizontal and horizontal.is_projected else None
    implied = (
        horizontal.axis_info[0].unit_conversion_factor if horizontal else keys.get(geokeys.LINEAR_UNIT_SIZE) or 1.0
    )
    across = _units().get(keys.get(geokeys.LINEAR_UNIT, 0), implied)
    horizontal = horizontal or _user_defined(keys, across)
    return _with_heights(horizontal and _in_unit(horizontal, across), across, keys)


@in_python_thread
def reference_from_both(keys: Keys, text: str, name: str) -> Reference:
    """From GeoTIFF keys, with the WKT `text` only as far as they leave the plan or the heights open."""
    keyed = reference_from_keys(keys, name)
    if not keyed.wkt:
        return reference_from_text(text, name, keys)
    names_heights = {geokeys.VERTICAL, geokeys.VERTICAL_DATUM, geokeys.VERTICAL_UNIT} & set(keys)
    return reference_from_text(text, name) if is_same_plan(keyed.wkt, text) and not names_heights else keyed


def _user_defined(keys: Keys, metres: float) -> pyproj.CRS | None:
    """The projection that the keys spell out, on the datum or the ellipsoid that they name."""
    base, datum = _epsg(pyproj.CRS, keys.get(geokeys.GEOGRAPHIC)), _epsg(Datum, keys.get(geokeys.DATUM))
    ellipsoid, text = _epsg(Ellipsoid, keys.get(geokeys.ELLIPSOID)), geokeys.projection_text(keys, metres)
    axes = {"a": geokeys.SEMI_MAJOR, "rf": geokeys.FLATTENING, "b": geokeys.SEMI_MINOR}
    sizes = [f"+{each}={keys[key]!r}" for each, key in axes.items() if keys.get(key)][:2]
    sizes = [f"+a={ellipsoid.semi_major_metre!r}", f"+b={ellipsoid.semi_minor_metre!r}"] if ellipsoid else sizes
    try:
        base = base or (GeographicCRS(datum.name, datum) if datum else pyproj.CRS(" ".join(["+proj=longlat", *sizes])))
        conversion = _epsg(CoordinateOperation, keys.get(geokeys.PROJECTION))
        conversion = conversion or (text and pyproj.CRS(f"{text} +ellps=GRS80").coordinate_operation)
        if not (conversion and base.is_geographic and (sizes or datum or base.name != "unknown")):
            return None
        return pyproj.CRS(
            ProjectedCRS(conversion, f"{base.name} / {conversion.method_name}", geodetic_crs=base).to_wkt()
        )
    except CRSError:
        return None


def _with_heights(horizontal: pyproj.CRS | None, across: float, keys: Keys) -> Reference:
    """Heights are in the plan's unit unless the keys say otherwise."""
    code = keys.get(geokeys.VERTICAL)
    named = None if code in (*geokeys.OLD_DATUMS, *geokeys.ELLIPSOIDAL) else _epsg(pyproj.CRS, code)
    vertical = named if named and named.is_vertical and not named.is_compound else None
    implied = vertical.axis_info[0].unit_conversion_factor if vertical else across
    up = _units().get(keys.get(geokeys.VERTICAL_UNIT, 0), implied)
    datum = _epsg(Datum, code if code in geokeys.OLD_DATUMS else keys.get(geokeys.VERTICAL_DATUM))
    if code in geokeys.ELLIPSOIDAL or (named and named.is_geographic):
        vertical = _heights_on(ELLIPSOID)
    elif datum and not vertical:
        vertical = _heights_on(datum.name if "Vertical" in datum.type_name else ELLIPSOID)
    if horizontal is None:
        downwards = vertical and _upwards(vertical.axis_info[0]) < 0
        return Reference("", across, -up if downwards else up, datum_name(vertical))
    if vertical is None and math.isclose(up, across):
        return Reference(horizontal.to_wkt(), across, up)
    return _compound(horizontal, _in_unit(vertical or _heights_on("unknown"), up))


def _upwards(axis: Any) -> float:
    """The metres by which a unit along an axis rises. They are negative for depths."""
    return axis.unit_conversion_factor * (-1 if axis.direction == "down" else 1)


def _heights_on(datum: str, way: str = "up") -> pyproj.CRS:
    axis = f'CS[vertical,1],AXIS["{way}",{way}],LENGTHUNIT["metre",1]'
    return pyproj.CRS(f'VERTCRS["{datum} {"height" if way == "up" else "depth"}",VDATUM["{datum}"],{axis}]')


@in_python_thread
def on_named_datum(reference: Reference, name: str) -> Reference:
    """With the height datum that has this name or abbreviation, such as NAVD 88, if it has none and EPSG knows one."""
    if not plain_name(name) or height_datum_of(reference):
        return reference
    datum = _height_datums().get(plain_name(name).removesuffix("height"))
    if datum and reference.wkt:
        return _compound(pyproj.CRS(reference.wkt), _in_unit(_heights_on(datum), reference.vertical_unit))
    return replace(reference, height_datum=datum or "")


@cache
def _height_datums() -> dict[str, str]:
    systems = [pyproj.CRS.from_epsg(each.code) for each in query_crs_info("EPSG", PJType.VERTICAL_CRS)]
    names = ((re.sub(" (height|depth).*", "", each.name), datum_name(each)) for each in systems)
    return {plain_name(spelling): datum for short, datum in names for spelling in (short, datum)}


@in_python_thread
def in_force(stated: Reference | None, declared: Callable[[], Reference]) -> Reference:
    """The system that the user `stated`, if any, with the file's own heights if the user said nothing of heights."""
    if stated is None or names_heights(stated):
        return stated or declared()
    try:
        label = declared()
    except NotProjectedError as error:  # the user has corrected that, but not the heights
        label = error.heights
    own = plan_and_heights(pyproj.CRS(label.wkt))[1] if label.wkt else None
    if own is None and (label.vertical_unit != label.horizontal_unit or height_datum_of(label)):
        way = "up" if label.vertical_unit > 0 else "down"
        own = _in_unit(_heights_on(height_datum_of(label) or "unknown", way), abs(label.vertical_unit))
    if own is None:
        return stated
    if not stated.wkt:
        return replace(stated, vertical_unit=_upwards(own.axis_info[0]), height_datum=datum_name(own))
    return _compound(pyproj.CRS(stated.wkt), own)


def stated_reference(crs: str | None, name: str) -> Reference | None:
    """The system that the user gave for a file, if any."""
    try:
        return (Reference() if crs.lower() == "local" else reference_from_text(crs, name)) if crs else None
    except CRSError as error:
        raise SplineDeformError(
            f"{str(crs)[:60]!r} is not a coordinate system. Give a code such as EPSG:25833, WKT, or 'local'."
        ) from error


def _compound(horizontal: pyproj.CRS, vertical: pyproj.CRS) -> Reference:
    crs = CompoundCRS(f"{horizontal.name} + {vertical.name}", [horizontal, vertical])
    return Reference(crs.to_wkt(), horizontal.axis_info[0].unit_conversion_factor, _upwards(vertical.axis_info[0]))


def _not_projected(name: str, degrees: bool, heights: Reference | None = None) -> NotProjectedError:
    error = NotProjectedError(
        f"{name} is in {'degrees' if degrees else 'geocentric coordinates'}. Project it to a system in metres or feet "
        "first, such as its UTM zone; or, if the label is wrong, state the right system with --crs."
    )
    error.heights = heights or error.heights
    return error


def _epsg(kind: Any, code: float | None) -> Any:
    """The system, datum, ellipsoid or projection with this code, or None."""
    try:
        return kind.from_epsg(int(code)) if code and code != _USER_DEFINED else None
    except CRSError:
        return None


@cache
def _units() -> dict[float, float]:
    return {int(each.code): each.conv_factor for each in get_units_map("EPSG", "linear").values()}


def _in_unit(crs: pyproj.CRS, metres: float) -> pyproj.CRS:
    if math.isclose(crs.axis_info[0].unit_conversion_factor, metres, rel_tol=1e-9):
        return crs
    units = get_units_map("EPSG", "linear").values()
    unit = next((each.name for each in units if math.isclose(each.conv_factor, metres)), f"{metres:g} m")
    definition = crs.to_json_dict()
    definition.pop("id", None)
    definition["name"] += f" ({unit})"
    for axis in definition["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": unit, "conversion_factor": metres}
    return pyproj.CRS.from_json_dict(definition)
