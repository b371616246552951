"""The areas, lines and points of a vector layer."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from qgis.core import QgsGeometry, QgsProviderRegistry

from ...core.base.arrays import Array
from ...core.base.errors import SplineDeformError
from ...core.base.geodata import ARC_STEPS, Places, Polygons, bounds_an_area, is_label, name_field, polygon_attributes
from .enums import NO_GEOMETRY
from .rasters import gdal_options


def require_one_layer(value: object, source: Any) -> None:
    """Given the bare path of a file with several layers, QGIS would take the first, or all those of a drawing."""
    if not (isinstance(value, str) and (file := Path(value)).is_file()):
        return
    if file.suffix.lower() == ".dxf":
        names = sorted({each["Layer"] for each in source.getFeatures() if not is_label(each["SubClasses"])})
        advice = "Load the drawing, and filter its layer or select what you need."
    else:
        found = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(value)
        names = sorted({each.name() for each in found if each.wkbType() != NO_GEOMETRY})
        advice = f"Choose one of them, as in {file.name}|layername=NAME"
    if len(names) > 1:
        raise SplineDeformError(f"{file.name} holds {len(names)} layers ({', '.join(names[:20])}). {advice}")


def polygons_of(source: Any, wkt: str, title: str) -> Polygons:
    """A closed line is an area too, unless it is merely an outline of a hatch or of its island."""
    found = [(count, feature, part.dimension(), _rings(part)) for count, feature, part in _parts(source, 2)]
    filled = [ring for _, _, dimension, rings in found if dimension == 2 for ring in rings]
    areas = [each for each in found if each[2] == 2 or (each[2] == 1 and bounds_an_area(each[3][0], filled))]
    if not areas:
        raise SplineDeformError(f"{title} has no polygons or closed lines.")
    attributes = [polygon_attributes(feature.attributeMap(), count) for count, feature, _, _ in areas]
    return Polygons([rings for *_, rings in areas], wkt, title, attributes)


def places_of(source: Any, wkt: str, title: str, dimension: int) -> Places:
    """The points (dimension 0) or lines (1), each part on its own."""
    field = name_field(source.fields().names())
    if not (found := [each for each in _parts(source, dimension) if each[2].dimension() == dimension]):
        raise SplineDeformError(f"{title} has no {('points', 'lines')[dimension]}.")
    names = [str(feature[field] if field else count) for count, feature, _ in found]
    return Places(names, [_vertices(part)[:, : 2 + part.is3D()] for *_, part in found], wkt)


def _parts(source: Any, dimension: int) -> list[tuple[int, Any, Any]]:
    """The number of each feature, the feature, and each of its parts. Arcs become short chords, those of a DXF too."""
    step = ARC_STEPS[dimension]
    with gdal_options({"OGR_ARC_STEPSIZE": str(step)}):
        features = list(source.getFeatures())
    return [
        (count, feature, part)
        for count, feature in enumerate(features, 1)
        if not is_label(feature.attributeMap().get("SubClasses"))
        for part in _straight(feature.geometry(), math.radians(step))
    ]


def _straight(geometry: QgsGeometry, step: float) -> Iterator[Any]:
    geometry.convertToStraightSegment(step)
    return (part.clone() for part in geometry.constParts() if not part.isEmpty())


def _rings(part: Any) -> list[Array]:
    if part.dimension() < 2:
        return [_vertices(part)[:, :2]]
    return [
        _vertices(each)[:, :2]
        for each in (part.exteriorRing(), *map(part.interiorRing, range(part.numInteriorRings())))
    ]


def _vertices(part: Any) -> Array:
    return np.array([(each.x(), each.y(), each.z()) for each in part.vertices()])
