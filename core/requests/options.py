"""The options of the verbs, described once for the command line, Processing and the checks of Python calls."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

from ..base.errors import SplineDeformError
from ..frames.frame import KINDS
from ..selection.criteria import CRITERIA, DEFAULT_CRITERION
from .lengths import as_density, as_number, in_metres


@dataclass(frozen=True)
class Option:
    """`name` is the Python keyword; the flag has dashes for its underscores, and the Processing id capitals.

    `kind` says what a value is, and so which control a front end shows for it. A length may be 0 only if
    `zero` says so. A dialog shows the options that are `prominent` on its first page.
    """

    name: str
    kind: str
    label: str
    help: str
    default: Any = None
    choices: tuple[str, ...] = ()
    zero: bool = False
    prominent: bool = False

    def checked(self, value: Any) -> Any:
        """The value, if it is one of the choices. A length or a rate comes back in metres."""
        if self.kind == "choice" and value not in self.choices:
            raise SplineDeformError(f"There is no {self.name} {value!r}. Choose from {', '.join(self.choices)}.")
        if self.kind in ("level", "density") and value is not None:
            return as_density(value) if self.kind == "density" else as_number(value, self.label.lower())
        if self.kind not in ("length", "rate", "chainage") or value is None:
            return value
        metres = in_metres(value, self.label.lower(), self.kind == "rate")
        if not (math.isfinite(metres) and (metres > 0 or (self.zero and metres == 0) or self.kind == "chainage")):
            raise SplineDeformError(f"The {self.label.lower()} must be a positive number of metres, not {value}.")
        return metres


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
    prominent=True,
)
DIRECTION = Option(
    "direction",
    "choice",
    "Direction of measurement",
    "normal measures at right angles to the surface; vertical measures change in height.",
    "normal",
    ("normal", "vertical"),
    prominent=True,
)
CLASSES = Option(
    "classes",
    "classes",
    "Point classes",
    "The LAS classes to use, such as 2,6, or all. By default: the ground if every scan has it classified, and "
    "otherwise all points. Noise classes and withheld points are left out.",
)
CROP = Option(
    "crop",
    "polygons",
    "Crop polygons",
    "Use only what lies inside these polygons, drawn in plan or on the unrolled map.",
)
EXCLUDE = Option(
    "exclude",
    "polygons",
    "Exclusion polygons",
    "Leave out what lies inside these polygons, such as ivy or scaffolding. Draw them in plan or on the unrolled map.",
    prominent=True,
)
CRS = Option(
    "crs",
    "crs",
    "Coordinate system",
    "The system that the clouds are really in, such as EPSG:25833. It transforms nothing. Unless it names heights "
    "too, each file keeps its own height datum and unit.",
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
    "How the number of spline control points is chosen. bic suits nearly all scans.",
    DEFAULT_CRITERION,
    tuple(CRITERIA),
)
CONTROL_POINTS = Option(
    "control_points",
    "lattice",
    "Spline control points",
    "The number of spline control points along and across the surface. By default the criterion selects them.",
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
    "misfit that the stable part of the site shows, up to a few times the noise of one point.",
    zero=True,
    prominent=True,
)
STABLE = Option(
    "stable",
    "stable",
    "Stable area",
    "Polygons around ground that did not move, drawn in plan or on the unrolled map, or auto for the largest part "
    "that a plausible error of registration explains. The bias and spread found there widen the error bars.",
    prominent=True,
)
ALIGN = Option(
    "align",
    "flag",
    "Align on the stable area",
    "Adjust the stations to each other, and move the later scan onto the earlier on the stable area, which by default "
    "is found from the scans. That narrows the error bars, and also removes any real movement of that area. A "
    "direction that the area does not fix is left as registered. Scans that were never registered may have any "
    "heading and origin, if they are level to a few degrees.",
    False,
    prominent=True,
)
ALIGN_ON_FRAME = replace(
    ALIGN,
    label="Align on the saved frame",
    help="Move the scan onto the saved frame before it is fitted. It may have any heading and origin, if it is level "
    "to a few degrees. Its difference from another surface is then aligned too.",
    prominent=False,
)
DISTORTION = Option(
    "distortion",
    "choice",
    "Distortion to remove with the alignment",
    "scale also removes an error of scale, as long-range scans have. dome removes that and the bowl or dome of a drone "
    "survey. A dome can swallow real subsidence, so draw a stable area that surrounds the site if you can.",
    "none",
    ("none", "scale", "dome"),
)
WARNING = Option(
    "warning",
    "length",
    "Warning limit",
    "The size of change that calls for attention, whatever its sign. In a tunnel it also applies to the width and "
    "the height.",
    prominent=True,
)
ALARM = Option(
    "alarm", "length", "Alarm limit", "The size of change that calls for action, whatever its sign.", prominent=True
)

DATES = Option(
    "dates",
    "dates",
    "Dates",
    "One date for each epoch, in the same order, such as 2024-03-01 or 2024-03-01T14:30. By default they are "
    "read from the file names.",
    prominent=True,
)
READINGS = Option(
    "readings",
    "table",
    "Prism or levelling readings",
    "A CSV file with the columns name and date, and change_mm, dz_mm, height, or x, y and z; optionally sigma_mm.",
    prominent=True,
)
LINE = Option("line", "lines", "Section lines", "Where to cut, drawn in plan or on the unrolled map.", prominent=True)
STATIONS = Option(
    "stations",
    "numbers",
    "Sections at chainages",
    "The chainages at which to cut across a wall, a road or a tunnel.",
    prominent=True,
)
WIDTH = Option(
    "width",
    "length",
    "Slice width",
    "The width of the slice that is taken from a raw cloud. By default, about six point spacings.",
)

EXAGGERATION = Option(
    "exaggeration",
    "factor",
    "Exaggeration",
    "How many times larger the change is drawn. By default, enough to see it.",
    prominent=True,
)
NET = Option(
    "net",
    "flag",
    "Show the net of spline control points",
    "Draw the control net on a result too. A fitted surface always has it.",
    False,
)

SITE = Option(
    "site",
    "switch",
    "Make a whole site",
    "Make a yard with two walls, the ground, a lamp post and a van, in place of the embankment.",
    False,
    prominent=True,
)

EVERY = Option(
    "every",
    "length",
    "Interval of sections",
    "Cut a section at every multiple of this chainage. A tunnel or a shaft also gets its convergence there.",
    prominent=True,
)
POINTS = Option(
    "points",
    "points",
    "Monitoring points",
    "A point layer, or a CSV file with name, x, y and z. They join the report.",
    prominent=True,
)
PROJECT = Option(
    "project",
    "project",
    "Project file",
    "A text file with lines such as 'client = County Roads' that head the report. The keys are title, client, "
    "structure, report number, revision, issue date, surveyor, checked by, approved by, instrument, control, height "
    "datum, comments, conclusions and logo.",
    prominent=True,
)
CENTRELINE = Option(
    "centreline",
    "lines",
    "Centreline",
    "The line in plan along which chainage is counted. Without one, chainage runs along each wall from left to right "
    "as seen from its open side, and along a tunnel towards the east.",
    prominent=True,
)
START_CHAINAGE = Option(
    "start_chainage",
    "chainage",
    "Start chainage",
    "The chainage of the centreline's first vertex, or of the start of the wall or tunnel. By default 0.",
    prominent=True,
)
AREAS = Option(
    "areas",
    "polygons",
    "Named areas",
    "Polygons, drawn in plan or on the unrolled map, that each get their own figures: peak, mean, cut, fill and limit "
    "state. The field name names them, and the fields warning and alarm give them limits of their own.",
    prominent=True,
)
RATE_WARNING = Option(
    "rate_warning",
    "rate",
    "Warning limit on the rate",
    "The rate between the last two epochs that calls for attention, such as 2mm/month.",
    prominent=True,
)
RATE_ALARM = Option(
    "rate_alarm",
    "rate",
    "Alarm limit on the rate",
    "The rate between the last two epochs that calls for action, such as 5mm/month.",
    prominent=True,
)
LOADS = Option(
    "loads",
    "table",
    "Loads",
    "A CSV file with a column date, and one for each load, such as a water level, a temperature or a test load. It "
    "needs a row for the day of each scan. The movement that follows the loads is then kept out of the rate.",
    prominent=True,
)
COLOUR_RANGE = Option(
    "colour_range",
    "length",
    "Colour range",
    "The change at each end of the colour scale. Fix it so that one report compares with the next. By default the "
    "scale reaches the largest change and the limits.",
)
STRAIGHTEDGE = Option(
    "straightedge",
    "length",
    "Straightedge",
    "For the forms plane and level: the length of the straightedge under which the largest gap is found. By default "
    "2 m.",
    prominent=True,
)
LEVEL = Option(
    "level",
    "level",
    "Level",
    "For the form level: the level of the plane, in the scan's height datum and unit. By default it is fitted.",
    prominent=True,
)
DENSITY = Option(
    "density",
    "density",
    "Density",
    "The bulk density in tonnes a cubic metre, such as 1.6, which turns volumes into tonnes. A field density gives a "
    "named area its own.",
)
DISMISS = Option(
    "dismiss",
    "polygons",
    "Dismissed findings",
    "Polygons round findings that you have inspected and set aside, each with its reason in a field called reason. "
    "A finding within one reaches no limit, and the report prints it with the reason.",
)
PDF = Option("pdf", "switch", "PDF", "Also write the report as a PDF. That needs the Python package weasyprint.", False)

READING = (CLASSES, CROP, EXCLUDE, CRS)
FRAMING = (FRAME, VIEWPOINT, DIRECTION, *READING)
REGISTERING = (REGISTRATION_ERROR, STABLE, ALIGN, DISTORTION)
LIMITS, CHAINAGE, CUTTING = (WARNING, ALARM), (CENTRELINE, START_CHAINAGE), (LINE, STATIONS, EVERY)
#: The client's terms. A result keeps them for the points and sections that are taken from it later.
BRIEF = (*LIMITS, PROJECT, AREAS, *CHAINAGE, COLOUR_RANGE, DISMISS, DENSITY)
#: What else may be a part of the one signed report.
ANNEXES = (POINTS, READINGS, *CUTTING)
JUDGING = (CELL_SIZE, *REGISTERING, *BRIEF, *ANNEXES, PDF)
#: These are often meant in millimetres, so a bare number must make sense as metres.
SMALL_LENGTHS = (REGISTRATION_ERROR, *LIMITS, RATE_WARNING, RATE_ALARM)

#: The options of each verb, besides its inputs and outputs.
OPTIONS: dict[str, tuple[Option, ...]] = {
    "demo": (SITE,),
    "parameterize": FRAMING,
    "fit": (*FRAMING, SHEETS, CRITERION, CONTROL_POINTS, ALIGN_ON_FRAME, DISTORTION, PROJECT, PDF),
    "difference": (DATES, EXCLUDE, SHEETS, CRITERION, *JUDGING),
    "compare": (DATES, *FRAMING, SHEETS, CRITERION, CONTROL_POINTS, *JUDGING, STRAIGHTEDGE, LEVEL),
    "track": (DATES, *FRAMING, SHEETS, CRITERION, CONTROL_POINTS, *JUDGING),
    "series": (DATES, *FRAMING, SHEETS, CRITERION, *JUDGING, RATE_WARNING, RATE_ALARM, LOADS),
    "sample": (SHEETS, READINGS, *LIMITS, PROJECT, *CHAINAGE, PDF),
    "profile": (*CUTTING, *CHAINAGE, *LIMITS, PROJECT, WIDTH, *FRAMING, SHEETS, CRITERION, PDF),
    "export": (SHEETS, CELL_SIZE),
    "preview": (SHEETS, EXAGGERATION, NET),
}
