"""The verb `compare`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..base.progress import Callback, Progress, side_by_side
from ..deformation.comparison import Comparison
from ..io.clouds import choose_points
from ..io.crs import require_same_system
from ..io.tiles import require_file
from ..products.maps import map_grid
from .outputs import COMPARISON_FILES, Destination
from .requests import Area, Classes, Fitting, FrameLike, Framing, Judging, PathLike, Reading


def compare(
    earlier: PathLike,
    later: PathLike,
    out: PathLike | None = None,
    *,
    frame: FrameLike = "auto",
    viewpoint: Sequence[float] | None = None,
    direction: str = "normal",
    classes: Classes = None,
    crop: Area = None,
    exclude: Area = None,
    crs: str | None = None,
    criterion: str = "bic",
    control_points: Sequence[int] | None = None,
    cell_size: float | None = None,
    registration_error: float = 0.0,
    stable: Area = None,
    align: bool = False,
    warning: float | None = None,
    alarm: float | None = None,
    progress: Callback | None = None,
) -> Comparison:
    """Map the deformation between two scans: `parameterize` the earlier, `fit` both, and `difference` them."""
    reading, framing = Reading.of(classes, crop, exclude, crs), Framing.of(frame, viewpoint, direction)
    fitting = Fitting.of(criterion, control_points)
    judging = Judging.of(criterion, cell_size, registration_error, stable, align, warning, alarm)
    for each in (earlier, later):
        require_file(Path(each))
    destination = Destination(out, COMPARISON_FILES, [earlier, later, frame, crop, exclude, stable])
    decoding, building, solving, comparing, writing = Progress(progress).split(3, 1, 9, 3, 2 if out else 0.01)
    scans = side_by_side(reading, (earlier, later), decoding)
    clouds = choose_points(scans, framing.takes_ground)
    require_same_system(clouds[0].reference, clouds[1].reference, clouds[0].source.name, clouds[1].source.name)
    shared = framing(clouds[0], building)
    map_grid(shared, cell_size)  # refuses a cell size beyond the limit before the long part
    first, second = side_by_side(lambda cloud, part: fitting(cloud, shared, part), clouds, solving)
    del scans, clouds
    result = judging(first, second, comparing)
    destination.write(result, writing)
    return result
