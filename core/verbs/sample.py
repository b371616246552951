"""The verb `sample`."""

from __future__ import annotations

from ..base.errors import SplineDeformError
from ..base.geodata import Places
from ..base.progress import Callback, Progress
from ..delivery.destination import Destination
from ..delivery.outputs import SAMPLE_FILES
from ..monitoring.points import Samples
from ..monitoring.record import Record
from ..requests.annexes import monitoring_points, readings_for, sampled
from ..requests.briefing import brief_on
from ..requests.jobs import Job
from ..requests.settings import Length, Lines, PathLike, ProjectLike, from_plain, settled
from ..requests.sources import ResultLike, saved_item
from ..requests.steps import Sheets, limited


def sample(
    result: ResultLike,
    points: PathLike | Places,
    out: PathLike | None = None,
    *,
    sheets: Sheets = None,
    readings: PathLike | None = None,
    centreline: Lines = None,
    start_chainage: Length = None,
    warning: Length = None,
    alarm: Length = None,
    project: ProjectLike = None,
    pdf: bool = False,
    progress: Callback | None = None,
) -> Samples:
    """Read a result at monitoring points: their change, its lod95 and its history.

    `points` is a point layer or a CSV file. `readings` is a CSV file of prism or levelling data to compare with.
    The limits, the chainage and the project are by default those of the result.
    """
    arguments = dict(locals())
    destination = Destination(out, SAMPLE_FILES, Job("sample", arguments))
    record = saved_item(result)
    if not isinstance(record, Record):
        raise SplineDeformError(
            "Sampling needs the result of compare, difference, track or series: its folder or its map."
        )
    settings = settled("sample", arguments, kept := from_plain(record.settings))
    brief = brief_on(kept | settings, record.site, record.shapes)
    marks = monitoring_points(points, record.site)
    samples = sampled(limited(record, sheets), marks, readings_for(readings, record.site), brief)
    destination.write(samples, Progress(progress))
    return samples
