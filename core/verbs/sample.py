"""The verb `sample`."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..base.errors import SplineDeformError
from ..base.geodata import Places
from ..base.progress import Callback, Progress
from ..io.geofiles import read_places
from ..io.readings import TABLE_SUFFIXES, read_marks, read_readings
from ..monitoring.points import Samples
from ..monitoring.record import Record
from .outputs import SAMPLE_FILES, Destination
from .places import on_sheets
from .requests import PathLike, Sheets, limited
from .sources import ResultLike, saved_item


def sample(
    result: ResultLike,
    points: PathLike | Places,
    out: PathLike | None = None,
    *,
    sheets: Sheets = None,
    readings: PathLike | None = None,
    progress: Callback | None = None,
) -> Samples:
    """Read a result at monitoring points: their change, its lod95 and its history.

    `points` is a point layer or a CSV file. `readings` is a CSV file of prism or levelling data to compare with.
    """
    # An agreement from an earlier run must not stay beside these points.
    agreeing = readings or (out and (Path(out) / "agreement.csv").exists())
    files = {name: each for name, each in SAMPLE_FILES.items() if agreeing or name != "agreement.csv"}
    destination = Destination(out, files, [points, readings])
    record = saved_item(result)
    if not isinstance(record, Record):
        raise SplineDeformError("Sampling needs the result of compare, difference or series: its folder or its map.")
    units = record.site.reference.units
    if not isinstance(points, Places):
        path = Path(points)
        points = read_marks(path, units) if path.suffix.lower() in TABLE_SUFFIXES else read_places(path, 0)
    axes = min(each.shape[1] for each in points.coordinates)
    record = limited(record, sheets)
    found = on_sheets(np.array([each[0, :axes] for each in points.coordinates]), points.wkt, record)
    samples = Samples(record, points.names, *found, read_readings(Path(readings), units) if readings else None)
    _ = samples.agreement  # refuses readings that match nothing
    destination.write(samples, Progress(progress))
    return samples
