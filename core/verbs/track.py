"""The verb `track`."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from datetime import date
from functools import partial

from ..base.blas import one_blas_thread
from ..base.errors import SplineDeformError
from ..base.geodata import Places
from ..base.progress import Callback, Progress
from ..delivery.destination import Destination
from ..delivery.outputs import TRACK_FILES, optional_files, write_aligned_scan
from ..products.tracking import Tracking
from ..requests.aligning import TRACKED
from ..requests.jobs import Job
from ..requests.pairs import Pairing
from ..requests.settings import Area, Length, Lines, PathLike, ProjectLike, settled
from ..requests.steps import (
    Classes,
    FrameLike,
    Sheets,
    SurfaceLike,
    Viewpoints,
)
from ..tracking.displacement import displacement_between


@one_blas_thread
def track(
    earlier: SurfaceLike,
    later: SurfaceLike,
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
    distortion: str = "none",
    warning: Length = None,
    alarm: Length = None,
    project: ProjectLike = None,
    areas: Area = None,
    centreline: Lines = None,
    start_chainage: Length = None,
    colour_range: Length = None,
    dismiss: Area = None,
    density: float | str | None = None,
    points: PathLike | Places | None = None,
    readings: PathLike | None = None,
    line: Lines = None,
    stations: Sequence[float] | None = None,
    every: Length = None,
    pdf: bool = False,
    write_aligned: PathLike | bool = False,
    executor: Executor | None = None,
    progress: Callback | None = None,
) -> Tracking:
    """Measure displacement vectors between two scans or surfaces, and find the parts that moved as rigid bodies.

    `write_aligned` is that of `compare`.
    """
    arguments = dict(locals())
    pairing = Pairing(earlier, later, settings := settled("track", arguments), TRACKED)
    if pairing.exact is not None:
        raise SplineDeformError("A design or an ideal form has no relief to follow. Use compare for it.")
    destination = Destination(out, {**TRACK_FILES, **optional_files(settings, out)}, Job("track", arguments))
    aligned = destination.optional_file("aligned.laz", write_aligned)
    files = {aligned: pairing.later_file()} if aligned else {}
    fitting, comparing, tracking, writing = Progress(progress).split(13, 4, 8, 3 if out else 0.01)
    first, second, annexes, _ = pairing(fitting, executor)
    compared, terms = pairing.judging(first, second, comparing, executor=executor), pairing.judging.terms(first)
    found = displacement_between(first, compared.change, compared.objects, terms, tracking)
    result = annexes.joined(Tracking(compared, found))
    more = {
        path: partial(write_aligned_scan, each, result.whole_alignment, result.site, writing)
        for path, each in files.items()
    }
    destination.write(result, writing, more)
    return result
