"""The verbs that turn scans into frames, surfaces and comparisons.

Each returns its result, and writes it too if `out` names a folder. `core.options` explains the options.
`progress` is called with the share done and the current step, and may raise `Cancelled`.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from .deformation.comparison import Comparison
from .deformation.epoch import Surface
from .deformation.maps import map_grid
from .frames.frame import Frame
from .io.clouds import choose_points
from .io.crs import require_same_system
from .io.tiles import require_file
from .outputs import COMPARISON_FILES, FRAME_FILES, SURFACE_FILES, Destination, write_parameterized
from .progress import Callback, Progress, side_by_side
from .requests import Area, Classes, Fitting, FrameLike, Framing, Judging, PathLike, Reading, SurfaceLike, as_surface


def parameterize(
    cloud: PathLike,
    out: PathLike | None = None,
    *,
    frame: FrameLike = "auto",
    viewpoint: Sequence[float] | None = None,
    direction: str = "normal",
    classes: Classes = None,
    crop: Area = None,
    exclude: Area = None,
    crs: str | None = None,
    write_cloud: PathLike | bool = False,
    progress: Callback | None = None,
) -> Frame:
    """Fit the frame of a cloud: a smooth base surface on which every point is (u, v, offset).

    `write_cloud` also writes the points with those three: True as parameterized.laz in `out`, or to a path.
    """
    reading, framing = Reading.of(classes, crop, exclude, crs), Framing.of(frame, viewpoint, direction)
    destination = Destination(out, FRAME_FILES, [cloud, frame, crop, exclude])
    extra = destination.extra("parameterized.laz" if write_cloud is True else None, write_cloud)
    decoding, building, writing = Progress(progress).split(2, 2, 3 if write_cloud else 0.1)
    points = choose_points([reading(cloud, decoding)], framing.takes_ground)[0]
    result = framing(points, building)
    destination.write(
        result, writing, {extra: lambda path: write_parameterized(points, result, path, writing)} if extra else {}
    )
    return result


def fit(
    cloud: PathLike,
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
    progress: Callback | None = None,
) -> Surface:
    """Fit a bicubic B-spline surface to a cloud, with as many control points as the criterion selects."""
    reading, framing = Reading.of(classes, crop, exclude, crs), Framing.of(frame, viewpoint, direction)
    fitting = Fitting.of(criterion, control_points)
    destination = Destination(out, SURFACE_FILES, [cloud, frame, crop, exclude])
    decoding, building, solving, writing = Progress(progress).split(2, 1, 6, 1 if out else 0.01)
    points = choose_points([reading(cloud, decoding)], framing.takes_ground)[0]
    result = fitting(points, framing(points, building), solving)
    destination.write(result, writing)
    return result


def difference(
    earlier: SurfaceLike,
    later: SurfaceLike,
    out: PathLike | None = None,
    *,
    criterion: str = "bic",
    cell_size: float | None = None,
    registration_error: float = 0.0,
    stable: Area = None,
    align: bool = False,
    warning: float | None = None,
    alarm: float | None = None,
    progress: Callback | None = None,
) -> Comparison:
    """Map the deformation between two surfaces that were fitted on one frame: later minus earlier."""
    judging = Judging.of(criterion, cell_size, registration_error, stable, align, warning, alarm)
    destination = Destination(out, COMPARISON_FILES, [earlier, later, stable])
    comparing, writing = Progress(progress).split(2, 1 if out else 0.01)
    result = judging(as_surface(earlier), as_surface(later), comparing)
    destination.write(result, writing)
    return result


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
