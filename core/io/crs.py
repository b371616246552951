"""The parts of a coordinate system, and whether two clouds can be compared as they are."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np
import pyproj
from pyproj.exceptions import CRSError

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from ..base.geodata import Polygons

ELLIPSOID = "the ellipsoid"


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


def datum_name(vertical: pyproj.CRS | None) -> str:
    name = vertical.datum.name if vertical and vertical.datum else ""
    return "" if "unknown" in name.lower() else ELLIPSOID if "ellipsoid" in name.lower() else name


def height_datum_of(reference: Reference) -> str:
    """The name of the surface from which heights are counted, or nothing if it is not known."""
    if not reference.wkt:
        return reference.height_datum
    horizontal, vertical = plan_and_heights(pyproj.CRS(reference.wkt))
    is_3d = horizontal and horizontal.is_projected and len(horizontal.axis_info) == 3
    return ELLIPSOID if is_3d else datum_name(vertical)


@in_python_thread
def names_heights(reference: Reference) -> bool:
    """Whether a system has a vertical axis of its own."""
    return len(pyproj.CRS(reference.wkt).axis_info) == 3 if reference.wkt else reference != Reference()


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
    datums = height_datum_of(first), height_datum_of(second)
    if all(datums) and plain_name(datums[0]) != plain_name(datums[1]):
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
    if plain_name(first.datum.name) != plain_name(second.datum.name):
        return False
    place = pyproj.Proj(first)(300_000, 400_000, inverse=True)
    return bool(np.allclose(pyproj.Proj(second)(*place), (300_000, 400_000), rtol=0, atol=1e-3))


def plain_name(datum: str) -> str:
    return "".join(filter(str.isalnum, datum.lower().removeprefix("d_").removesuffix(" ensemble")))
