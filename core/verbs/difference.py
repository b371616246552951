"""The verb `difference`."""

from __future__ import annotations

from ..base.blas import one_blas_thread
from ..base.progress import Callback, Progress
from ..products.comparison import Comparison
from .outputs import COMPARISON_FILES, Destination
from .requests import Area, Judging, PathLike, Sheets, SurfaceLike, as_surface, limited


@one_blas_thread
def difference(
    earlier: SurfaceLike,
    later: SurfaceLike,
    out: PathLike | None = None,
    *,
    sheets: Sheets = None,
    criterion: str = "bic",
    cell_size: float | None = None,
    registration_error: float | None = None,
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
    result = judging(limited(as_surface(earlier), sheets), limited(as_surface(later), sheets), comparing)
    destination.write(result, writing)
    return result
