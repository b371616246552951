"""A TIN surface of LandXML, with its units and its coordinate system."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pyproj.exceptions import CRSError

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from .faces import triangles_of
from .labels import on_named_datum, reference_from_text
from .layers import chosen_layer, file_and_layer
from .precision import require_exact
from .reader import optional_library
from .units import metres_per

#: A declaration of UTF-16 that can be read as ASCII is wrong. Python has another name for the other.
_ENCODINGS = {"utf-16": "utf-8", "windows-31j": "cp932"}


class LandXml:
    """The file that a path gives, and the surface that it may name."""

    def __init__(self, path: Path) -> None:
        data = file_and_layer(path)[0].read_bytes()
        # The parser knows no encoding with several bytes to a letter, other than Unicode's.
        declared = re.match(rb"""<\?xml[^>]*encoding=["']([\w.-]+)""", data)
        encoding = declared and declared[1].decode().lower()
        text = data.decode(_ENCODINGS.get(encoding, encoding), "replace") if encoding else data
        self._path = path
        self._root = optional_library("defusedxml.ElementTree", f"Reading {path.name}").fromstring(text)

    def triangles(self) -> Array:
        """The visible faces, in the file's units. A point is written as northing, easting and height."""
        surfaces = [each for each in self._root.iterfind(".//{*}Surface") if each.find(".//{*}F") is not None]
        if not surfaces:
            return np.zeros((0, 3, 3))
        surface = surfaces[chosen_layer(self._path, [each.get("name", "unnamed") for each in surfaces], "surfaces")]
        named = {each.get("name"): each for each in self._root.iterfind(".//{*}CgPoint")}
        points = surface.findall(".//{*}Pnts/{*}P")
        places = {each.get("id").strip(): k for k, each in enumerate(points)}
        faces = (each.text.split() for each in surface.iterfind(".//{*}F") if each.get("i") not in ("1", "true"))
        vertices = np.array([self._coordinates(each, named) for each in points], dtype=float)[:, [1, 0, 2]]
        corners = triangles_of(vertices, ([places[each] for each in face] for face in faces))
        require_exact(corners, self._path.name)
        return corners

    def _coordinates(self, point: Any, named: dict[str, Any]) -> list[str]:
        """Its own, or else those of the point to which it refers."""
        label = point.get("id")
        for _ in range(10):
            if not (point.text or "").strip() and point.get("pntRef") in named:
                point = named[point.get("pntRef")]
        if len(words := (point.text or "").split()) != 3:
            raise SplineDeformError(f"{self._path.name}: the point {label} lacks a northing, an easting or a height.")
        return words

    def reference(self) -> Reference:
        """A code that is not known, such as that of a site grid, is none."""
        system = self._root.find("{*}CoordinateSystem")
        if system is None:
            return Reference()
        reference, code = Reference(), system.get("epsgCode", "").upper().replace("EPSG:", "").strip()
        for label in (f"EPSG:{code}", system.get("ogcWktCode", "")):
            with suppress(CRSError):
                reference = reference_from_text(label, self._path.name)
                break
        return on_named_datum(reference, system.get("verticalDatum") or system.get("verticalCoordinateSystemName", ""))

    def units(self, grid: Reference) -> Array:
        """Metres in a unit of x, y and z, on this grid. Without a unit of their own, heights have that of the plan."""
        units = self._root.find("{*}Units/*")
        if units is None or not (across := units.get("linearUnit")):
            return np.abs(grid.units)
        names = across, across, units.get("elevationUnit", across)
        metres = [metres_per(name, unit) for name, unit in zip(names, grid.units)]
        if None in metres:
            raise SplineDeformError(
                f"{self._path.name} has the unit {names[metres.index(None)]!r}, which is not known."
            )
        return np.array(metres)
