"""The options of the verbs, described once for the command line, Processing and the checks of Python calls."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from ..base.errors import SplineDeformError
from ..selection.criteria import CRITERIA, DEFAULT_CRITERION
from ..sites.frame import KINDS


@dataclass(frozen=True)
class Option:
    """`name` is the Python keyword; the flag has dashes for its underscores, and the Processing id capitals.

    `kind` says what a value is, and so which control a front end shows for it. A length may be 0 only if
    `zero` says so.
    """

    name: str
    kind: str
    label: str
    help: str
    default: Any = None
    choices: tuple[str, ...] = ()
    zero: bool = False

    def checked(self, value: Any) -> Any:
        """The value, if it is one of the choices or a usable length."""
        if self.kind == "choice" and value not in self.choices:
            raise SplineDeformError(f"There is no {self.name} {value!r}. Choose from {', '.join(self.choices)}.")
        if (
            self.kind == "length"
            and value not in (None, 0 if self.zero else None)
            and not (math.isfinite(value) and value > 0)
        ):
            raise SplineDeformError(
                f"The {self.name.replace('_', ' ')} must be a positive number of metres, not {value}."
            )
        return value


FRAME = Option(
    "frame",
    "frame",
    "Frame",
    "The smooth surface that change is measured from. auto finds all sheets of the site, such as its walls and its "
    "ground, and gives each its own. The other kinds take the scan as one sheet: horizontal for level ground, plane "
    "for a flat wall or slope, freeform for a dam, vault or terrain, tube for a tunnel, shaft or tower. A saved frame "
    "or surface puts this scan on the same sheets and cells as earlier ones.",
    "auto",
    KINDS,
)
VIEWPOINT = Option(
    "viewpoint",
    "point",
    "Viewpoint",
    "A point on the open side, such as the scanner's position, in the cloud's coordinates. Movement towards it is "
    "positive. Give one for each station if you have them. Without any, the poses of an E57 file are used, or the "
    "open side is inferred: up for ground, and for a wall the side on which it meets the ground.",
)
DIRECTION = Option(
    "direction",
    "choice",
    "Direction of measurement",
    "normal measures at right angles to the surface; vertical measures change in height.",
    "normal",
    ("normal", "vertical"),
)
CLASSES = Option(
    "classes",
    "classes",
    "Point classes",
    "The LAS classes to use, such as 2,6, or all. By default: the ground if every scan has it classified, and "
    "otherwise all points. Noise classes and withheld points are left out.",
)
CROP = Option("crop", "polygons", "Crop polygons", "Use only the points inside these polygons, drawn in plan.")
EXCLUDE = Option(
    "exclude", "polygons", "Exclusion polygons", "Leave out the points inside these polygons, drawn in plan."
)
CRS = Option(
    "crs",
    "crs",
    "Coordinate system",
    "The system that the clouds are really in, such as EPSG:25833. It transforms nothing.",
)
SHEETS = Option(
    "sheets",
    "names",
    "Sheets",
    "Use only these sheets of the site, by the names or numbers that parameterize and the report give them. By "
    "default, all.",
)
CRITERION = Option(
    "criterion",
    "choice",
    "Selection criterion",
    "How the number of control points is chosen. bic suits nearly all scans.",
    DEFAULT_CRITERION,
    tuple(CRITERIA),
)
CONTROL_POINTS = Option(
    "control_points",
    "lattice",
    "Control points",
    "The shape's control points along u and v. By default the criterion selects them.",
)
CELL_SIZE = Option(
    "cell_size",
    "length",
    "Cell size",
    "The size of the map's cells. It does not change the analysis. By default, about twice the point spacing.",
)
REGISTRATION_ERROR = Option(
    "registration_error",
    "length",
    "Registration error",
    "The standard deviation of one scan's registration relative to the other, from your control network. It widens "
    "every error bar, and 0 vouches for the registration. By default, the error bars allow for the offset and the "
    "misfit that the scans show.",
    zero=True,
)
STABLE = Option(
    "stable",
    "stable",
    "Stable area",
    "Polygons around ground that did not move, drawn in plan or on the unrolled map, or auto for the majority of the "
    "surface. The bias and spread found there widen the error bars.",
)
ALIGN = Option(
    "align",
    "flag",
    "Align on the stable area",
    "Adjust the stations to each other, and move the later scan onto the earlier on the stable area, which by default "
    "is the majority. That narrows the error bars, and also removes any real movement of that area.",
    False,
)
WARNING = Option(
    "warning", "length", "Warning limit", "The size of change that calls for attention, whatever its sign."
)
ALARM = Option("alarm", "length", "Alarm limit", "The size of change that calls for action, whatever its sign.")

DATES = Option(
    "dates",
    "dates",
    "Dates",
    "One date for each epoch, in the same order, such as 2024-03-01 or 2024-03-01T14:30. By default they are "
    "read from the file names.",
)
READINGS = Option(
    "readings",
    "table",
    "Prism or levelling readings",
    "A CSV file with the columns name and date, and change_mm, dz_mm, height, or x, y and z; optionally sigma_mm.",
)
LINE = Option("line", "lines", "Section lines", "Where to cut, drawn in plan or on the unrolled map.")
STATIONS = Option(
    "stations", "numbers", "Stations", "Distances in metres along the wall or tunnel (u) at which to cut across it."
)
WIDTH = Option(
    "width",
    "length",
    "Slice width",
    "The width of the slice that is taken from a raw cloud. By default, about six point spacings.",
)

EXAGGERATION = Option(
    "exaggeration", "factor", "Exaggeration", "How many times larger the change is drawn. By default, enough to see it."
)
NET = Option(
    "net",
    "flag",
    "Show the control net",
    "Draw the control net on a result too. A fitted surface always has it.",
    False,
)

SITE = Option(
    "site",
    "switch",
    "Make a whole site",
    "Make a yard with two walls, the ground, a lamp post and a van, in place of the embankment.",
    False,
)

READING = (CLASSES, CROP, EXCLUDE, CRS)
FRAMING = (FRAME, VIEWPOINT, DIRECTION, *READING)
JUDGING = (CELL_SIZE, REGISTRATION_ERROR, STABLE, ALIGN, WARNING, ALARM)

#: The options of each verb, besides its inputs and outputs.
OPTIONS: dict[str, tuple[Option, ...]] = {
    "demo": (SITE,),
    "parameterize": FRAMING,
    "fit": (*FRAMING, SHEETS, CRITERION, CONTROL_POINTS),
    "difference": (SHEETS, CRITERION, *JUDGING),
    "compare": (*FRAMING, SHEETS, CRITERION, CONTROL_POINTS, *JUDGING),
    "series": (DATES, *FRAMING, SHEETS, CRITERION, *JUDGING),
    "sample": (SHEETS, READINGS),
    "profile": (LINE, STATIONS, WIDTH, *FRAMING, SHEETS, CRITERION),
    "export": (SHEETS, CELL_SIZE),
    "preview": (SHEETS, EXAGGERATION, NET),
}
