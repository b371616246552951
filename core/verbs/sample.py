"""The verb `sample`."""

from __future__ import annotations

from ..base.errors import SplineDeformError
from ..base.progress import Progress
from ..delivery.destination import Destination
from ..delivery.outputs import SAMPLE_FILES
from ..monitoring.points import Samples
from ..monitoring.record import Record
from ..requests.annexes import monitoring_points, readings_for, sampled
from ..requests.briefing import brief_on
from ..requests.calls import SampleCall, verb
from ..requests.jobs import Job
from ..requests.settings import Settings
from ..requests.sources import limited, saved_item


@verb(SampleCall)
def sample(call: SampleCall) -> Samples:
    """Read a result at monitoring points: their change, its lod95 and its history.

    `points` is a point layer or a CSV file. `readings` is a CSV file of prism or levelling data to compare with.
    The limits, the chainage and the project are by default those of the result.
    """
    destination = Destination(call.out, SAMPLE_FILES, Job.of(call))
    record = saved_item(call.result)
    if not isinstance(record, Record):
        raise SplineDeformError(
            "Sampling needs the result of compare, difference, track or series: its folder or its map."
        )
    settings = Settings.of(call).over(record.settings)
    brief = brief_on(settings, record.site, record.shapes)
    marks = monitoring_points(call.points, record.site)
    samples = sampled(limited(record, settings.sheets), marks, readings_for(settings.readings, record.site), brief)
    destination.write(samples, Progress(call.progress))
    return samples
