"""The verb `compare`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..base.blas import one_blas_thread
from ..base.progress import Callback, Progress, side_by_side
from ..io.clouds import choose_points
from ..io.crs import require_same_system
from ..io.tiles import require_file
from ..products.comparison import Comparison
from .outputs import COMPARISON_FILES, Destination
from .requests import Area, Classes, Fitting, FrameLike, Framing, Judging, PathLike, Reading, Sheets, Viewpoints


@one_blas_thread
def compare(
    earlier: PathLike,
    later: PathLike,
    out: PathLike | None = None,
    *,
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
    cell_size: float | None = None,
    registration_error: float | None = None,
    stable: Area = None,
    align: bool = False,
    warning: float | None = None,
    alarm: float | None = None,
    progress: Callback | None = None,
) -> Comparison:
    """Map the deformation between two scans: `parameterize` the earlier, `fit` both, and `difference` them."""
    reading, framing = Reading.of(classes, crop, exclude, crs), Framing.of(frame, viewpoint, direction)
    fitting = Fitting.of(sheets, criterion, control_points)
    judging = Judging.of(criterion, cell_size, registration_error, stable, align, warning, alarm)
    for each in (earlier, later):
        require_file(Path(each))
    destination = Destination(out, COMPARISON_FILES, [earlier, later, frame, crop, exclude, stable])
    decoding, building, solving, comparing, writing = Progress(progress).split(2, 2, 9, 4, 3 if out else 0.01)
    scans = side_by_side(reading, (earlier, later), decoding)
    clouds = choose_points(scans, framing.takes_ground)
    require_same_system(clouds[0].reference, clouds[1].reference, clouds[0].source.name, clouds[1].source.name)
    site = framing(clouds[0], building)
    judging.require_usable(site)
    jobs = (clouds[0], None), (clouds[1], judging.pose(clouds[1], site))
    first, second = side_by_side(lambda job, part: fitting(job[0], site, part, job[1]), jobs, solving)
    del scans, clouds, jobs
    result = judging(first, second, comparing)
    destination.write(result, writing)
    return result
