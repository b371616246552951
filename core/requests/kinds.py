"""The kinds of option: what a user may pass for each, and how that is checked and read."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Literal, Optional, TypeVar, Union

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import SITE_WKT, Places, Polygons
from ..io.drawings import read_places, read_polygons
from ..io.project import project_entries, read_project
from .groups import Option
from .lengths import as_density, as_number, in_metres

Value = TypeVar("Value")
PathLike = Union[str, "os.PathLike[str]"]
_Number = Union[float, str, None]
_Area = Union[PathLike, Polygons, None]
_Lines = Union[PathLike, Places, Sequence[Sequence[float]], Array, None]
_Project = Union[PathLike, Mapping[str, str], None]
_Sheets = Union[str, int, Sequence[Union[str, int]], None]

#: An option that is passed on as it was given, to be checked where it is used.
AsGiven = Option[Value, Value]
Flag = Option[bool, bool]
Choice = Option[str, str]
#: Lengths are read as metres, and rates as metres a year.
Length = Option[_Number, Optional[float]]
Rate = Length
Number = Length
Area = Option[_Area, Optional[Polygons]]
AreaOrAuto = Option[_Area, Union[Polygons, Literal["auto"], None]]
Lines = Option[_Lines, Optional[Places]]
ProjectEntries = Option[_Project, Optional[dict[str, str]]]
Dates = Option[Union[Sequence[Union[str, date]], Array, None], Optional[Sequence[Union[str, date]]]]
SheetNames = Option[_Sheets, Optional[list[str]]]

#: The name of a line that was typed as numbers, and so has no coordinate system.
TYPED = "line"


def as_given(_: object, value: Value) -> Value:
    return value


def one_of(option: Choice, value: str) -> str:
    if value not in option.choices:
        raise SplineDeformError(f"There is no {option.name} {value!r}. Choose from {', '.join(option.choices)}.")
    return value


def metres(option: Length, value: _Number) -> float | None:
    """A length, a rate or a chainage. Only the last may be negative."""
    if value is None:
        return None
    size = in_metres(value, option.label.lower(), option.kind == "rate")
    if not (math.isfinite(size) and (size > 0 or (option.zero and size == 0) or option.kind == "chainage")):
        raise SplineDeformError(f"The {option.label.lower()} must be a positive number of metres, not {value}.")
    return size


def plain_number(option: Number, value: _Number) -> float | None:
    return None if value is None else as_number(value, option.label.lower())


def tonnes_a_cubic_metre(_: object, value: _Number) -> float | None:
    return None if value is None else as_density(value)


def listed_dates(_: object, dates: Sequence[str | date] | Array | None) -> Sequence[str | date] | None:
    if not isinstance(dates, np.ndarray):
        return dates
    return (dates.astype("datetime64[s]") if dates.dtype.kind == "M" else dates).tolist()


def polygons(_: object, area: _Area) -> Polygons | None:
    found = area if area is None or isinstance(area, Polygons) else read_polygons(Path(area))
    if found and not all(np.isfinite(ring).all() for each in found.rings for ring in each):
        raise SplineDeformError(f"A vertex of {found.name} has a coordinate that is not a number.")
    return found


def polygons_or_auto(option: object, area: _Area) -> Polygons | Literal["auto"] | None:
    return "auto" if area == "auto" else polygons(option, area)


def lines(_: object, line: _Lines) -> Places | None:
    if line is None:
        return None
    if isinstance(line, (str, os.PathLike, Places)):
        found = line if isinstance(line, Places) else read_places(Path(line), 1)
        if not all(np.isfinite(each[:, :2]).all() for each in found.coordinates):
            raise SplineDeformError("A vertex of a line has a coordinate that is not a number.")
        return found
    vertices = np.asarray(line, dtype=float)
    if vertices.ndim != 2 or len(vertices) < 2 or vertices.shape[1] not in (2, 3) or not np.isfinite(vertices).all():
        raise SplineDeformError("A line needs at least two vertices, each with x and y.")
    return Places([TYPED], [vertices], "" if vertices.shape[1] == 2 else SITE_WKT)


def entries(_: object, project: _Project) -> dict[str, str] | None:
    if isinstance(project, Mapping):
        return project_entries(dict(project), "The project", Path())
    return None if project is None else read_project(Path(project))


def sheet_names(_: object, sheets: _Sheets) -> list[str] | None:
    """The names or numbers one by one. In text, commas and semicolons part them."""
    given = [] if sheets is None else [sheets] if isinstance(sheets, (str, int)) else sheets
    return [name.strip() for each in given for name in re.split("[,;]", str(each)) if name.strip()] or None
