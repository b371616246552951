"""The verb `export`."""

from __future__ import annotations

from importlib.util import find_spec

from ..base.blas import one_blas_thread
from ..base.progress import Callback, Progress
from ..delivery.destination import Destination
from ..delivery.outputs import EXPORT_FILES
from ..products.exports import Export
from ..requests import options
from ..requests.jobs import Job
from ..requests.settings import Length, PathLike
from ..requests.steps import Sheets, SurfaceLike, as_surface, limited


@one_blas_thread
def export(
    surface: SurfaceLike,
    out: PathLike | None = None,
    *,
    sheets: Sheets = None,
    cell_size: Length = None,
    progress: Callback | None = None,
) -> Export:
    """Write a fitted surface as a raster, a PLY mesh and, if rhino3dm is installed, a B-spline for CAD."""
    arguments = dict(locals())
    files = {name: each for name, each in EXPORT_FILES.items() if name != "surface.3dm" or find_spec("rhino3dm")}
    destination = Destination(out, files, Job("export", arguments))
    result = Export.of(limited(as_surface(surface), sheets), options.CELL_SIZE.checked(cell_size))
    destination.write(result, Progress(progress))
    return result
