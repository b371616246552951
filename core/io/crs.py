"""Coordinate systems and their units, and whether two clouds can be compared as they are."""

from __future__ import annotations

import math
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np
import pyproj
from pyproj.crs import CompoundCRS, CoordinateOperation, Datum, Ellipsoid, GeographicCRS, ProjectedCRS
from pyproj.database import get_units_map, query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import CRSError

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from ..base.geodata import Polygons
from . import geokeys
from .geokeys import Keys

_USER_DEFINED = 32767
ELLIPSOID = "the ellipsoid"


class NotProjectedError(SplineDeformError):
    """A file is labelled as degrees or as geocentric. `heights` is what else its label says."""

    heights = Reference()


Function = TypeVar("Function", bound=Callable[..., Any])


def in_python_thread(function: Function) -> Function:
    """Keep pyproj out of threads that Python did not start, such as the pool in which QGIS runs algorithms.

    There it frees its context when a run ends, and crashes the program when the next run uses the same thread.
    """

    @wraps(function)
    def guarded(*arguments: Any) -> Any:
        if type(threading.current_thread()).__name__ != "_DummyThread":
            return function(*arguments)
        with ThreadPoolExecutor(1) as own:
            return own.submit(function, *arguments).result()

    return cast(Function, guarded)


@in_python_thread
def reference_from_text(text: str, name: str, keys: Keys | None = None) -> Reference:
    """From WKT, an EPSG code or anything else that PROJ reads. Raises `CRSError` if it reads none.

    Where the text says nothing of heights, GeoTIFF `keys` may.
    """
    crs = pyproj.CRS.from_user_input(text)
    horizontal, vertical = plan_and_heights(crs)
    if horizontal is None:
        return Reference("", 1.0, _upwards(crs.axis_info[0]), _datum_name(vertical))
    if horizontal.is_geographic or horizontal.is_geocentric:
        heights = Reference("", 1.0, _upwards(vertical.axis_info[0]), _datum_name(vertical)) if vertical else None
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
        return Reference("", across, -up if downwards else up, _datum_name(vertical))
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
    if not _plain(name) or _height_datum(reference):
        return reference
    datum = _height_datums().get(_plain(name).removesuffix("height"))
    if datum and reference.wkt:
        return _compound(pyproj.CRS(reference.wkt), _in_unit(_heights_on(datum), reference.vertical_unit))
    return replace(reference, height_datum=datum or "")


@cache
def _height_datums() -> dict[str, str]:
    systems = [pyproj.CRS.from_epsg(each.code) for each in query_crs_info("EPSG", PJType.VERTICAL_CRS)]
    names = ((re.sub(" (height|depth).*", "", each.name), _datum_name(each)) for each in systems)
    return {_plain(spelling): datum for short, datum in names for spelling in (short, datum)}


def _datum_name(vertical: pyproj.CRS | None) -> str:
    name = vertical.datum.name if vertical and vertical.datum else ""
    return "" if "unknown" in name.lower() else ELLIPSOID if "ellipsoid" in name.lower() else name


def _height_datum(reference: Reference) -> str:
    """The name of the surface from which heights are counted, or nothing if it is not known."""
    if not reference.wkt:
        return reference.height_datum
    horizontal, vertical = plan_and_heights(pyproj.CRS(reference.wkt))
    is_3d = horizontal and horizontal.is_projected and len(horizontal.axis_info) == 3
    return ELLIPSOID if is_3d else _datum_name(vertical)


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
    if own is None and (label.vertical_unit != label.horizontal_unit or _height_datum(label)):
        way = "up" if label.vertical_unit > 0 else "down"
        own = _in_unit(_heights_on(_height_datum(label) or "unknown", way), abs(label.vertical_unit))
    if own is None:
        return stated
    if not stated.wkt:
        return replace(stated, vertical_unit=_upwards(own.axis_info[0]), height_datum=_datum_name(own))
    return _compound(pyproj.CRS(stated.wkt), own)


@in_python_thread
def names_heights(reference: Reference) -> bool:
    """Whether a system has a vertical axis of its own."""
    return len(pyproj.CRS(reference.wkt).axis_info) == 3 if reference.wkt else reference != Reference()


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


@in_python_thread
def describe(reference: Reference) -> str:
    """The system's name, for reports."""
    return pyproj.CRS(reference.wkt).name if reference.wkt else "local grid (no CRS)"


@in_python_thread
def plan_code(reference: Reference) -> int | None:
    """The EPSG code of the horizontal system, if it has one."""
    return pyproj.CRS(reference.wkt).to_2d().to_epsg() if reference.wkt else None


@in_python_thread
def las_wkt(reference: Reference) -> str:
    """The first version of WKT, which LAS 1.4 asks for, wherever it can express the system."""
    try:
        return pyproj.CRS(reference.wkt).to_wkt("WKT1_GDAL") or reference.wkt
    except CRSError:
        return reference.wkt


@in_python_thread
def require_same_system(first: Reference, second: Reference, first_name: str, second_name: str) -> None:
    """Refuse to transform: a guessed transformation would show up as deformation."""
    datums = _height_datum(first), _height_datum(second)
    if all(datums) and _plain(datums[0]) != _plain(datums[1]):
        raise SplineDeformError(
            f"{first_name} has heights on {datums[0]}, but {second_name} on {datums[1]}. Convert one to the other's "
            "height datum first; or, if a label is wrong, state the right system with --crs."
        )
    depths, unsure = sorted(((first, first_name), (second, second_name)), key=lambda each: each[0].vertical_unit)
    if depths[0].vertical_unit < 0 < unsure[0].vertical_unit and not names_heights(unsure[0]):
        raise SplineDeformError(
            f"{depths[1]} holds depths, but {unsure[1]} does not say whether it holds depths or heights. If both hold "
            "depths, state their system with --crs, such as EPSG:25832+5715. Otherwise label its heights."
        )
    if not (first.wkt and second.wkt):
        bare, other, name = (first, second, first_name) if not first.wkt else (second, first, second_name)
        if bare == Reference() and not np.allclose(other.units, 1):
            raise SplineDeformError(
                f"{name} has no coordinate system, and the other scan is not in metres, so its units are unknown. "
                "State the system with --crs, or set it on the layer in QGIS."
            )
        return
    across, other_across = plan_and_heights(pyproj.CRS(first.wkt))[0], plan_and_heights(pyproj.CRS(second.wkt))[0]
    if across and other_across and not _same_plan(across, other_across):
        raise SplineDeformError(
            f"{first_name} is in {across.name}, but {second_name} is in {other_across.name}. Transform one into the "
            "other's system first, with a transformation that you trust; or, if a label is wrong, state the right "
            "system with --crs."
        )


@in_python_thread
def to_site(xy: Array, wkt: str, reference: Reference) -> Array:
    """Places of shape (n, 2) in the cloud's plan coordinates: transformed if both systems are known and differ."""
    transformer = _transformer(wkt, reference.wkt)
    # GeoJSON claims degrees whatever it holds.
    if transformer is None or (
        transformer.source_crs and transformer.source_crs.is_geographic and np.abs(xy).max() > 360
    ):
        return xy
    return np.column_stack(transformer.transform(*xy.T))


@cache
def _transformer(source_wkt: str, target_wkt: str) -> pyproj.Transformer | None:
    source, target = (plan_and_heights(pyproj.CRS(each))[0] if each else None for each in (source_wkt, target_wkt))
    if not source or not target or source.is_engineering or target.is_engineering or _same_plan(source, target):
        return None
    return pyproj.Transformer.from_crs(source, target, always_xy=True)


@in_python_thread
def polygons_in(polygons: Polygons, reference: Reference) -> Polygons:
    rings = [[to_site(ring, polygons.wkt, reference) for ring in each] for each in polygons.rings]
    return Polygons(rings, reference.wkt, polygons.name)


@in_python_thread
def is_same_plan(first_wkt: str, second_wkt: str) -> bool:
    """Whether both are known and give a place the same x and y."""
    first, second = (plan_and_heights(pyproj.CRS(each))[0] if each else None for each in (first_wkt, second_wkt))
    return bool(first and second and _same_plan(first, second))


def plan_and_heights(crs: pyproj.CRS) -> tuple[pyproj.CRS | None, pyproj.CRS | None]:
    def unbound(each: pyproj.CRS) -> pyproj.CRS:
        return each.source_crs if each.is_bound and each.source_crs else each

    parts = [unbound(each) for each in unbound(crs).sub_crs_list or [crs]]
    vertical = [each for each in parts if each.is_vertical]
    horizontal = [each for each in parts if not each.is_vertical]
    return horizontal[0] if horizontal else None, vertical[0] if vertical else None


def _same_plan(first: pyproj.CRS, second: pyproj.CRS) -> bool:
    """Writers spell one system in many ways, so compare the datum and what the projection does to a point."""
    first, second = first.to_2d(), second.to_2d()
    if first.equals(second, ignore_axis_order=True):
        return True
    if not (first.is_projected and second.is_projected and first.datum and second.datum):
        return first.is_engineering and second.is_engineering
    if _plain(first.datum.name) != _plain(second.datum.name):
        return False
    place = pyproj.Proj(first)(300_000, 400_000, inverse=True)
    return bool(np.allclose(pyproj.Proj(second)(*place), (300_000, 400_000), rtol=0, atol=1e-3))


def _plain(datum: str) -> str:
    return "".join(filter(str.isalnum, datum.lower().removeprefix("d_").removesuffix(" ensemble")))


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
