"""A verb's options with their files read and their units applied, and the same as plain data that can be kept."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Union

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import SITE_WKT, Places, Polygons
from ..io.drawings import read_places, read_polygons
from ..io.project import project_entries, read_project
from ..monitoring.limits import PERIODS
from .lengths import WithUnit
from .options import OPTIONS, Option

PathLike = Union[str, "os.PathLike[str]"]
Area = Union[PathLike, Polygons, None]
Lines = Union[PathLike, Places, Sequence[Sequence[float]], Array, None]
Length = Union[float, str, None]
ProjectLike = Union[PathLike, Mapping[str, str], None]
Settings = dict[str, Any]


def settled(verb: str, arguments: Mapping[str, Any], kept: Mapping[str, Any] | None = None) -> Settings:
    """The options among a verb's `arguments`, checked. Those left at their default take a value that was `kept`."""
    settings = {}
    for option in OPTIONS[verb]:
        value = _read(option, arguments[option.name])
        unset = value is None or (isinstance(value, (str, bool)) and value == option.default)
        settings[option.name] = (kept or {}).get(option.name, value) if unset else value
    return settings


def _read(option: Option, value: Any) -> Any:
    if value is None or (option.kind == "stable" and value == "auto"):
        return value
    if option.kind in ("polygons", "stable"):
        return as_polygons(value)
    if option.kind == "lines":
        return _lines(value)
    if option.kind == "project":
        return (
            project_entries(dict(value), "The project", Path())
            if isinstance(value, Mapping)
            else read_project(Path(value))
        )
    return option.checked(value) if option.kind in ("length", "rate", "chainage", "level", "density") else value


def as_polygons(area: Area) -> Polygons | None:
    polygons = area if area is None or isinstance(area, Polygons) else read_polygons(Path(area))
    if polygons and not all(np.isfinite(ring).all() for each in polygons.rings for ring in each):
        raise SplineDeformError(f"A vertex of {polygons.name} has a coordinate that is not a number.")
    return polygons


#: The name of a line that was typed as numbers, and so has no coordinate system.
TYPED = "line"


def _lines(line: Any) -> Places:
    if isinstance(line, (str, os.PathLike, Places)):
        lines = line if isinstance(line, Places) else read_places(Path(line), 1)
        if not all(np.isfinite(each[:, :2]).all() for each in lines.coordinates):
            raise SplineDeformError("A vertex of a line has a coordinate that is not a number.")
        return lines
    vertices = np.asarray(line, dtype=float)
    if vertices.ndim != 2 or len(vertices) < 2 or vertices.shape[1] not in (2, 3) or not np.isfinite(vertices).all():
        raise SplineDeformError("A line needs at least two vertices, each with x and y.")
    return Places([TYPED], [vertices], "" if vertices.shape[1] == 2 else SITE_WKT)


def to_plain(settings: Mapping[str, Any], options: Iterable[Option]) -> Settings:
    """These options as data that JSON can hold."""

    def plain(value: Any) -> Any:
        return vars(value) if isinstance(value, (Polygons, Places)) else value.tolist()

    def as_typed(value: Any) -> Any:
        period = value.period if isinstance(value, WithUnit) else None
        return f"{value / PERIODS[period]:.12g}m/{period}" if period else value

    return json.loads(json.dumps({each.name: as_typed(settings.get(each.name)) for each in options}, default=plain))


def from_plain(plain: Mapping[str, Any]) -> Settings:
    """The reverse. A length that was kept has been checked, so it counts as one with a unit."""

    def restored(value: Any) -> Any:
        if isinstance(value, dict) and "rings" in value:
            rings = [[np.array(ring) for ring in each] for each in value["rings"]]
            return Polygons(rings, value["wkt"], value["name"], value.get("attributes", []))
        if isinstance(value, dict) and "coordinates" in value:
            return Places(value["names"], [np.array(each) for each in value["coordinates"]], value["wkt"])
        return WithUnit(value) if type(value) in (int, float) else value

    rates = {each.name: each for each in OPTIONS["series"] if each.kind == "rate"}
    return {name: rates[name].checked(restored(x)) if name in rates else restored(x) for name, x in plain.items()}
