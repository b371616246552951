"""The verb `compare`."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from datetime import date
from functools import partial

from ..base.blas import one_blas_thread
from ..base.geodata import Places
from ..base.progress import Callback, Progress
from ..delivery.destination import Destination
from ..delivery.outputs import COMPARISON_FILES, optional_files, write_aligned_scan
from ..products.comparison import Comparison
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


@one_blas_thread
def compare(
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
    straightedge: Length = None,
    level: float | str | None = None,
    write_aligned: PathLike | bool = False,
    executor: Executor | None = None,
    progress: Callback | None = None,
) -> Comparison:
    """Map the deformation between two scans: `parameterize` the earlier, `fit` both, and `difference` them.

    Either may be a DEM or a design mesh instead, and `earlier` may be "plane", "level", "plumb" or "cylinder".
    With "toe", each of the `areas` is a pile that is measured above a base spanned from its boundary.
    `write_aligned` also writes the later scan in the earlier's coordinates: True as aligned.laz in `out`, or to a path.
    """
    arguments = dict(locals())
    pairing = Pairing(earlier, later, settings := settled("compare", arguments))
    destination = Destination(out, {**COMPARISON_FILES, **optional_files(settings, out)}, Job("compare", arguments))
    aligned = destination.optional_file("aligned.laz", write_aligned)
    files = {aligned: pairing.later_file()} if aligned else {}
    fitting, comparing, writing = Progress(progress).split(13, 4, 3 if out else 0.01)
    first, second, annexes, form = pairing(fitting, executor)
    fitted, doubt = (form.form, form.doubt) if form else (None, None)
    result = annexes.joined(pairing.judging(first, second, comparing, fitted, executor, doubt))
    more = {
        path: partial(write_aligned_scan, each, result.whole_alignment, result.site, writing)
        for path, each in files.items()
    }
    destination.write(result, writing, more)
    return result
