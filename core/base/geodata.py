"""Rasters, points and polygons in memory, as core hands them to a front end or takes them from it."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .arrays import Array
from .cloud import Reference

#: The coordinate system of unrolled maps. It has no place on Earth, so that no GIS can give it one.
UNROLLED_NAME = "SplineDeform unrolled surface"
UNROLLED_WKT = (
    f'ENGCRS["{UNROLLED_NAME}",EDATUM["Surface of the scanned object"],CS[Cartesian,2],'
    'AXIS["along (U)",east,ORDER[1]],AXIS["across (V)",north,ORDER[2]],LENGTHUNIT["metre",1]]'
)
#: For places in the cloud's own coordinates, whatever those are.
SITE_WKT = UNROLLED_WKT.replace(UNROLLED_NAME, "Site")
#: For points, lines and areas: the degrees of an arc that one chord stands for. On a line, it strays by 0.1 mm for each
#: kilometre of radius. An area is too small by 0.005 %, and each vertex costs time for every point of a scan.
ARC_STEPS = 1.0, 0.05, 1.0


@dataclass(frozen=True, eq=False)
class Raster:
    """Named bands with row 0 at the top and NaN for no data. `left`, `top` and `pixel` are in the units of `wkt`."""

    bands: dict[str, Array]
    left: float
    top: float
    pixel: float
    wkt: str

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns."""
        return next(iter(self.bands.values())).shape

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, right, bottom and top."""
        return self.left, self.left + self.pixel * self.shape[1], self.top - self.pixel * self.shape[0], self.top


@dataclass(frozen=True, eq=False)
class Points:
    """World points in metres, shape (n, 3), with one value of each attribute for each."""

    xyz: Array
    attributes: dict[str, Array]
    reference: Reference
    resolution: float = 1e-4


@dataclass(frozen=True, eq=False)
class Polygons:
    """Polygons as lists of rings of shape (n, 2), outline first. `wkt` is empty if the system is unknown.

    `attributes`, if given, holds the fields of each polygon, such as its name and its limits.
    """

    rings: list[list[Array]]
    wkt: str = ""
    name: str = "the polygons"
    attributes: list[dict[str, Any]] = field(default_factory=list)

    @property
    def area(self) -> float:
        """In the square of the polygons' own unit."""

        def enclosed(ring: Array) -> float:
            x, y = (ring - ring[0]).T
            return abs(float(x @ np.roll(y, -1) - y @ np.roll(x, -1))) / 2

        return sum(enclosed(outline) - sum(map(enclosed, holes)) for outline, *holes in self.rings)

    def contain(self, x: Array, y: Array) -> Array:
        """Whether each point lies in any of the polygons."""
        from matplotlib.path import Path

        inside = np.zeros(len(x), dtype=bool)
        for outline, *holes in self.rings:
            (left, bottom), (right, top) = outline.min(axis=0), outline.max(axis=0)
            near = np.flatnonzero((x >= left) & (x <= right) & (y >= bottom) & (y <= top))
            points = np.column_stack([x[near], y[near]])
            hit = Path(outline).contains_points(points)
            for hole in holes:
                hit &= ~Path(hole).contains_points(points)
            inside[near[hit]] = True
        return inside


@dataclass(frozen=True, eq=False)
class Features:
    """A vector layer: geometries as WKB of one `kind` ("Point", "LineString" or "MultiPolygon"), and a column for
    each field.
    """

    kind: str
    geometries: list[bytes]
    fields: dict[str, Array]
    wkt: str


def point_wkb(x: float, y: float) -> bytes:
    return struct.pack("<BIdd", 1, 1, x, y)


def line_wkb(vertices: Array) -> bytes:
    return struct.pack("<BII", 1, 2, len(vertices)) + vertices.astype("<f8").tobytes()


def multipolygon_wkb(polygons: list[list[Array]]) -> bytes:
    parts = [struct.pack("<BII", 1, 6, len(polygons))]
    for rings in polygons:
        parts.append(struct.pack("<BII", 1, 3, len(rings)))
        parts.extend(struct.pack("<I", len(ring)) + ring.astype("<f8").tobytes() for ring in rings)
    return b"".join(parts)


@dataclass(frozen=True, eq=False)
class Places:
    """Named points or lines. Each has coordinates of shape (n, 2) or (n, 3), with one row for a point."""

    names: list[str]
    coordinates: list[Array]
    wkt: str = ""


NAME_TITLES = (
    "name",
    "point",
    "id",
    "label",
    "pt",
    "no",
    "nr",
    "number",
    "pointid",
    "ptid",
    "station",
    "mark",
    "punkt",
    "prism",
    "target",
    "bay",
    "area_name",
    "zone",
)


def bounds_an_area(line: Array, filled: Sequence[Array]) -> bool:
    """Whether a line of shape (n, 2) is closed, and is not one of the outlines that are `filled` already."""
    box, size = np.array([line.min(axis=0), line.max(axis=0)]), float(np.ptp(line, axis=0).max())
    if len(line) < 4 or np.abs(line[-1] - line[0]).max() >= 1e-4 * size:
        return False
    area = Polygons([[line]]).area
    alike = (each for each in filled if np.abs([each.min(axis=0), each.max(axis=0)] - box).max() < 1e-3 * size)
    return all(abs(Polygons([[each]]).area - area) > 0.01 * area for each in alike)


def is_label(subclasses: object) -> bool:
    """From the field that GDAL gives to the entities of a DXF: whether this is a text, which it reads as a point."""
    return "Text" in str(subclasses)


def polygon_attributes(fields: Mapping[str, Any], number: int) -> dict[str, Any]:
    """The name, the limits, the density and the reason among the filled fields of a layer's feature `number`."""
    known = {
        key: each for key, each in fields.items() if isinstance(each, (str, int, float)) and each == each and each != ""
    }
    wanted = "warning", "alarm", "density", "reason"
    terms = {key.lower(): each for key, each in known.items() if key.lower().startswith(wanted)}
    title = name_field(list(known))
    return {"name": str(known[title]) if title else f"area {number}", **terms}


def name_field(titles: list[str]) -> str | None:
    """The field that names a layer's features."""
    return next((each for wanted in NAME_TITLES for each in titles if each.lower() == wanted), None)
