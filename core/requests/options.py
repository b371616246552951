"""The options of the verbs, described once for Python, the command line and Processing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Union

from ..base.arrays import Array
from ..base.geodata import Places
from ..epochs.surface import Surface
from ..frames.frame import KINDS
from ..selection.criteria import CRITERIA, DEFAULT_CRITERION
from ..sites.site import Site
from .groups import Group, Option
from .kinds import (
    Area,
    AreaOrAuto,
    AsGiven,
    Choice,
    Dates,
    Flag,
    Length,
    Lines,
    Number,
    PathLike,
    ProjectEntries,
    Rate,
    SheetNames,
    as_given,
    entries,
    lines,
    listed_dates,
    metres,
    one_of,
    plain_number,
    polygons,
    polygons_or_auto,
    sheet_names,
    tonnes_a_cubic_metre,
)

FrameLike = Union[PathLike, Site, Surface]
Classes = Union[str, Sequence[int], None]
Viewpoints = Union[Sequence[float], Sequence[Sequence[float]], Array, None]


class DateOptions(Group):
    dates: Dates = Option(
        "dates",
        "Dates",
        "One date for each epoch, in the same order, such as 2024-03-01 or 2024-03-01T14:30. By default they are read "
        "from the file names.",
        listed_dates,
        None,
        prominent=True,
    )


class FrameOptions(Group):
    """How a cloud is read, and how its site is found."""

    frame: AsGiven[FrameLike] = Option(
        "frame",
        "Frame",
        "The smooth surface that change is measured from. auto finds all sheets of the site, such as its walls and its "
        "ground, and gives each its own. The other kinds take the scan as one sheet: horizontal for level ground, "
        "plane for a flat wall or slope, freeform for a dam, vault or terrain, tube for a tunnel, shaft or tower. A "
        "saved frame or surface puts this scan on the same sheets and cells as earlier ones.",
        as_given,
        "auto",
        KINDS,
    )
    viewpoint: AsGiven[Viewpoints] = Option(
        "point",
        "Viewpoint",
        "A point on the open side, such as the scanner's position, in the cloud's coordinates. Movement towards it is "
        "positive. Give one for each station if you have them. Without any, the poses of an E57 file are used, or the "
        "open side is inferred: up for ground, and for a wall the side on which it meets the ground.",
        as_given,
        None,
        prominent=True,
    )
    direction: Choice = Option(
        "choice",
        "Direction of measurement",
        "normal measures at right angles to the surface; vertical measures change in height.",
        one_of,
        "normal",
        ("normal", "vertical"),
        prominent=True,
    )
    classes: AsGiven[Classes] = Option(
        "classes",
        "Point classes",
        "The LAS classes to use, such as 2,6, or all. By default: the ground if every scan has it classified, and "
        "otherwise all points. Noise classes and withheld points are left out.",
        as_given,
        None,
    )
    crop: Area = Option(
        "polygons",
        "Crop polygons",
        "Use only what lies inside these polygons, drawn in plan or on the unrolled map.",
        polygons,
        None,
    )
    exclude: Area = Option(
        "polygons",
        "Exclusion polygons",
        "Leave out what lies inside these polygons, such as ivy or scaffolding. Draw them in plan or on the unrolled "
        "map.",
        polygons,
        None,
        prominent=True,
    )
    crs: AsGiven[str | None] = Option(
        "crs",
        "Coordinate system",
        "The system that the clouds are really in, such as EPSG:25833. It transforms nothing. Unless it names heights "
        "too, each file keeps its own height datum and unit.",
        as_given,
        None,
    )


class MaskOptions(Group):
    """What is left of those for surfaces that are already fitted."""

    exclude: Area = FrameOptions.exclude


class SheetOptions(Group):
    sheets: SheetNames = Option(
        "names",
        "Sheets",
        "Use only these sheets of the site, by the names or numbers that parameterize and the report give them. By "
        "default, all.",
        sheet_names,
        None,
    )


class CriterionOptions(Group):
    criterion: Choice = Option(
        "choice",
        "Selection criterion",
        "How the number of spline control points is chosen. bic suits nearly all scans.",
        as_given,
        DEFAULT_CRITERION,
        tuple(CRITERIA),
    )


class LatticeOptions(Group):
    control_points: AsGiven[Sequence[int] | None] = Option(
        "lattice",
        "Spline control points",
        "The number of spline control points along and across the surface. By default the criterion selects them.",
        as_given,
        None,
    )


class CellOptions(Group):
    cell_size: Length = Option(
        "length",
        "Cell size",
        "The size of the map's cells. It does not change the analysis. By default, about twice the point spacing.",
        metres,
        None,
    )


class RegistrationOptions(Group):
    registration_error: Length = Option(
        "length",
        "Registration error",
        "The standard deviation of one scan's registration relative to the other, from your control network. It widens "
        "every error bar, and 0 vouches for the registration. By default, the error bars allow for the offset and the "
        "misfit that the stable part of the site shows, up to a few times the noise of one point.",
        metres,
        None,
        zero=True,
        small=True,
        prominent=True,
    )
    stable: AreaOrAuto = Option(
        "stable",
        "Stable area",
        "Polygons around ground that did not move, drawn in plan or on the unrolled map, or auto for the largest part "
        "that a plausible error of registration explains. The bias and spread found there widen the error bars.",
        polygons_or_auto,
        None,
        prominent=True,
    )
    align: Flag = Option(
        "flag",
        "Align on the stable area",
        "Adjust the stations to each other, and move the later scan onto the earlier on the stable area, which by "
        "default is found from the scans. That narrows the error bars, and also removes any real movement of that "
        "area. A direction that the area does not fix is left as registered. Scans that were never registered may have "
        "any heading and origin, if they are level to a few degrees.",
        as_given,
        False,
        prominent=True,
    )
    distortion: Choice = Option(
        "choice",
        "Distortion to remove with the alignment",
        "scale also removes an error of scale, as long-range scans have. dome removes that and the bowl or dome of a "
        "drone survey. A dome can swallow real subsidence, so draw a stable area that surrounds the site if you can.",
        one_of,
        "none",
        ("none", "scale", "dome"),
    )


class PlacingOptions(Group):
    """The alignment of one scan, which has no stable area."""

    align: Flag = Option(
        "flag",
        "Align on the saved frame",
        "Move the scan onto the saved frame before it is fitted. It may have any heading and origin, if it is level to "
        "a few degrees. Its difference from another surface is then aligned too.",
        as_given,
        False,
    )
    distortion: Choice = RegistrationOptions.distortion


class LimitOptions(Group):
    warning: Length = Option(
        "length",
        "Warning limit",
        "The size of change that calls for attention, whatever its sign. In a tunnel it also applies to the width and "
        "the height.",
        metres,
        None,
        small=True,
        prominent=True,
    )
    alarm: Length = Option(
        "length",
        "Alarm limit",
        "The size of change that calls for action, whatever its sign.",
        metres,
        None,
        small=True,
        prominent=True,
    )


class ProjectOptions(Group):
    project: ProjectEntries = Option(
        "project",
        "Project file",
        "A text file with lines such as 'client = County Roads' that head the report. The keys are title, client, "
        "structure, report number, revision, issue date, surveyor, checked by, approved by, instrument, control, "
        "height datum, comments, conclusions and logo.",
        entries,
        None,
        prominent=True,
    )


class AreaOptions(Group):
    areas: Area = Option(
        "polygons",
        "Named areas",
        "Polygons, drawn in plan or on the unrolled map, that each get their own figures: peak, mean, cut, fill and "
        "limit state. The field name names them, and the fields warning and alarm give them limits of their own.",
        polygons,
        None,
        prominent=True,
    )


class ChainageOptions(Group):
    centreline: Lines = Option(
        "lines",
        "Centreline",
        "The line in plan along which chainage is counted. Without one, chainage runs along each wall from left to "
        "right as seen from its open side, and along a tunnel towards the east.",
        lines,
        None,
        prominent=True,
    )
    start_chainage: Length = Option(
        "chainage",
        "Start chainage",
        "The chainage of the centreline's first vertex, or of the start of the wall or tunnel. By default 0.",
        metres,
        None,
        prominent=True,
    )


class BriefOptions(LimitOptions, ProjectOptions, AreaOptions, ChainageOptions):
    """The client's terms. A result keeps them for the points and sections that are taken from it later."""

    colour_range: Length = Option(
        "length",
        "Colour range",
        "The change at each end of the colour scale. Fix it so that one report compares with the next. By default the "
        "scale reaches the largest change and the limits.",
        metres,
        None,
    )
    dismiss: Area = Option(
        "polygons",
        "Dismissed findings",
        "Polygons round findings that you have inspected and set aside, each with its reason in a field called reason. "
        "A finding within one reaches no limit, and the report prints it with the reason.",
        polygons,
        None,
    )
    density: Number = Option(
        "density",
        "Density",
        "The bulk density in tonnes a cubic metre, such as 1.6, which turns volumes into tonnes. A field density gives "
        "a named area its own.",
        tonnes_a_cubic_metre,
        None,
    )


class PointOptions(Group):
    points: AsGiven[PathLike | Places | None] = Option(
        "points",
        "Monitoring points",
        "A point layer, or a CSV file with name, x, y and z. They join the report.",
        as_given,
        None,
        prominent=True,
    )


class ReadingOptions(Group):
    readings: AsGiven[PathLike | None] = Option(
        "table",
        "Prism or levelling readings",
        "A CSV file with the columns name and date, and change_mm, dz_mm, height, or x, y and z; optionally sigma_mm.",
        as_given,
        None,
        prominent=True,
    )


class CuttingOptions(Group):
    line: Lines = Option(
        "lines", "Section lines", "Where to cut, drawn in plan or on the unrolled map.", lines, None, prominent=True
    )
    stations: AsGiven[Sequence[float] | None] = Option(
        "numbers",
        "Sections at chainages",
        "The chainages at which to cut across a wall, a road or a tunnel.",
        as_given,
        None,
        prominent=True,
    )
    every: Length = Option(
        "length",
        "Interval of sections",
        "Cut a section at every multiple of this chainage. A tunnel or a shaft also gets its convergence there.",
        metres,
        None,
        prominent=True,
    )


class PdfOptions(Group):
    pdf: Flag = Option(
        "switch", "PDF", "Also write the report as a PDF. That needs the Python package weasyprint.", as_given, False
    )


class JudgingOptions(
    CellOptions, RegistrationOptions, BriefOptions, PointOptions, ReadingOptions, CuttingOptions, PdfOptions
):
    """How a change is estimated, and all that may be a part of its one signed report."""


class FormOptions(Group):
    straightedge: Length = Option(
        "length",
        "Straightedge",
        "For the forms plane and level: the length of the straightedge under which the largest gap is found. By "
        "default 2 m.",
        metres,
        None,
        prominent=True,
    )
    level: Number = Option(
        "level",
        "Level",
        "For the form level: the level of the plane, in the scan's height datum and unit. By default it is fitted.",
        plain_number,
        None,
        prominent=True,
    )


class SeriesOptions(Group):
    rate_warning: Rate = Option(
        "rate",
        "Warning limit on the rate",
        "The rate between the last two epochs that calls for attention, such as 2mm/month.",
        metres,
        None,
        small=True,
        prominent=True,
    )
    rate_alarm: Rate = Option(
        "rate",
        "Alarm limit on the rate",
        "The rate between the last two epochs that calls for action, such as 5mm/month.",
        metres,
        None,
        small=True,
        prominent=True,
    )
    loads: AsGiven[PathLike | None] = Option(
        "table",
        "Loads",
        "A CSV file with a column date, and one for each load, such as a water level, a temperature or a test load. It "
        "needs a row for the day of each scan. The movement that follows the loads is then kept out of the rate.",
        as_given,
        None,
        prominent=True,
    )


class SliceOptions(Group):
    width: Length = Option(
        "length",
        "Slice width",
        "The width of the slice that is taken from a raw cloud. By default, about six point spacings.",
        metres,
        None,
    )


class ViewOptions(Group):
    exaggeration: AsGiven[float | None] = Option(
        "factor",
        "Exaggeration",
        "How many times larger the change is drawn. By default, enough to see it.",
        as_given,
        None,
        prominent=True,
    )
    net: Flag = Option(
        "flag",
        "Show the net of spline control points",
        "Draw the control net on a result too. A fitted surface always has it.",
        as_given,
        False,
    )


class DemoOptions(Group):
    site: Flag = Option(
        "switch",
        "Make a whole site",
        "Make a yard with two walls, the ground, a lamp post and a van, in place of the embankment.",
        as_given,
        False,
        prominent=True,
    )
