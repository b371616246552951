"""The verb `compare`."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from ..base.blas import one_blas_thread
from ..base.geodata import Places
from ..base.progress import Callback, Progress, side_by_side
from ..io.clouds import choose_points
from ..io.crs import require_same_system
from ..io.tiles import require_file
from ..products.comparison import Comparison
from .annexes import Annexes
from .outputs import COMPARISON_FILES, Destination, optional_files
from .requests import Classes, Fitting, FrameLike, Framing, Judging, Reading, Sheets, Viewpoints, given_dates
from .settings import Area, Length, Lines, PathLike, ProjectLike, input_files, settled


@one_blas_thread
def compare(
    earlier: PathLike,
    later: PathLike,
    out: PathLike | None = None,
    *,
    dates: Sequence[str | date] | None = None,
    frame: FrameLike = "auto",
    viewpoint: Viewpoints = None,
    direction: str = "normal",
    classes: Classes = None,
    crop: Area = None,
    exclude: Area = None,
    crs: str | None = None,
    sheets: Sheets = None,
    criterion: str = "bic",
    control_points: Sequence[int] | None = None,
    cell_size: Length = None,
    registration_error: Length = None,
    stable: Area = None,
    align: bool = False,
    warning: Length = None,
    alarm: Length = None,
    project: ProjectLike = None,
    areas: Area = None,
    centreline: Lines = None,
    start_chainage: Length = None,
    colour_range: Length = None,
    points: PathLike | Places | None = None,
    readings: PathLike | None = None,
    line: Lines = None,
    stations: Sequence[float] | None = None,
    every: Length = None,
    progress: Callback | None = None,
) -> Comparison:
    """Map the deformation between two scans: `parameterize` the earlier, `fit` both, and `difference` them."""
    arguments = dict(locals())
    settings = settled("compare", arguments)
    reading, framing = (
        Reading.of(classes, settings["crop"], settings["exclude"], crs),
        Framing.of(frame, viewpoint, direction),
    )
    fitting, judging = Fitting.of(sheets, criterion, control_points), Judging.of(settings)
    given_dates(dates)
    for each in (earlier, later, *([readings] if readings else [])):
        require_file(Path(each))
    destination = Destination(out, {**COMPARISON_FILES, **optional_files(settings, out)}, input_files(arguments))
    decoding, building, solving, comparing, writing = Progress(progress).split(2, 2, 9, 4, 3 if out else 0.01)
    scans = side_by_side(reading, (earlier, later), decoding)
    clouds = choose_points(scans, framing.takes_ground)
    require_same_system(clouds[0].reference, clouds[1].reference, clouds[0].source.name, clouds[1].source.name)
    site = framing(clouds[0], building)
    judging.require_usable(site)
    annexes = Annexes.of(settings, site)
    jobs = (clouds[0], None), (clouds[1], judging.pose(clouds[1], site))
    first, second = side_by_side(lambda job, part: fitting(job[0], site, part, job[1]), jobs, solving)
    del scans, clouds, jobs
    result = annexes.joined(judging(first, second, comparing))
    destination.write(result, writing)
    return result
