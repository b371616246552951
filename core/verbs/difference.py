"""The verb `difference`."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date

from ..base.blas import one_blas_thread
from ..base.geodata import Places
from ..base.progress import Callback, Progress
from ..delivery.destination import Destination
from ..delivery.outputs import COMPARISON_FILES, optional_files
from ..products.comparison import Comparison
from ..requests.aligning import Aligning
from ..requests.annexes import Annexes
from ..requests.jobs import Job
from ..requests.settings import Area, Length, Lines, PathLike, ProjectLike, settled
from ..requests.steps import Judging, Sheets, SurfaceLike, as_surface, limited


@one_blas_thread
def difference(
    earlier: SurfaceLike,
    later: SurfaceLike,
    out: PathLike | None = None,
    *,
    dates: Sequence[str | date] | None = None,
    exclude: Area = None,
    sheets: Sheets = None,
    criterion: str = "bic",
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
    progress: Callback | None = None,
) -> Comparison:
    """Map the deformation between two surfaces that were fitted on one frame: later minus earlier."""
    arguments = dict(locals())
    judging = Judging.of(settled("difference", arguments))
    destination = Destination(
        out, {**COMPARISON_FILES, **optional_files(judging.settings, out)}, Job("difference", arguments)
    )
    comparing, writing = Progress(progress).split(2, 1 if out else 0.01)
    first, second = (limited(as_surface(each), sheets) for each in (earlier, later))
    judging = judging.following(first, second)
    for each in (first, second):
        Aligning.of(judging.settings).require_placed(each)
    result = Annexes.of(judging.settings, first.site).joined(judging(first, second, comparing))
    destination.write(result, writing)
    return result
