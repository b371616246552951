"""The verb `fit`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import Executor

from ..base.blas import one_blas_thread
from ..base.errors import SplineDeformError
from ..base.progress import Callback, Progress
from ..delivery.destination import Destination
from ..delivery.outputs import surface_fit_files
from ..epochs.surface import Surface
from ..io.clouds import choose_points
from ..requests.aligning import Aligning
from ..requests.jobs import Job
from ..requests.settings import Area, PathLike, ProjectLike, settled
from ..requests.steps import (
    Classes,
    CloudReader,
    Fitting,
    FrameLike,
    Framing,
    Sheets,
    Viewpoints,
    fitted_on,
    require_alignment,
)


@one_blas_thread
def fit(
    cloud: PathLike,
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
    align: bool = False,
    distortion: str = "none",
    project: ProjectLike = None,
    executor: Executor | None = None,
    pdf: bool = False,
    progress: Callback | None = None,
) -> Surface:
    """Fit a bicubic B-spline surface to each sheet of a cloud, with as many control points as the criterion selects."""
    arguments = dict(locals())
    settings = settled("fit", arguments)
    reading, framing = (
        CloudReader.of(classes, settings["crop"], settings["exclude"], crs),
        Framing.of(frame, viewpoint, direction),
    )
    fitting = Fitting.of(sheets, criterion, control_points, viewpoint)
    require_alignment(settings)
    if align and not framing.saved:
        raise SplineDeformError("A scan is aligned on the frame of another. Give that saved frame or surface too.")
    aligning = Aligning.of(settings, math.inf)  # whether all of it has slid is for the comparison to say
    destination = Destination(out, surface_fit_files(settings["project"]), Job("fit", arguments))
    decoding, building, solving, writing = Progress(progress).split(2, 1, 6, 1 if out else 0.01)
    if framing.saved:
        result = fitted_on(framing.saved, reading, aligning, fitting, cloud, solving, executor)
    else:
        points = choose_points([reading(cloud, decoding)], framing.takes_ground)[0]
        result = fitting(points, framing(points, building), solving, executor=executor)
    decoding(1)
    building(1)
    destination.write(result, writing)
    return result
