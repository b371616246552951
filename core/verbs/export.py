"""The verb `export`."""

from __future__ import annotations

from importlib.util import find_spec

from ..base.blas import one_blas_thread
from ..base.progress import Progress
from ..delivery.destination import Destination
from ..delivery.outputs import EXPORT_FILES
from ..products.exports import Export
from ..requests.calls import ExportCall, verb
from ..requests.jobs import Job
from ..requests.settings import Settings
from ..requests.sources import as_surface, limited


@verb(ExportCall)
@one_blas_thread
def export(call: ExportCall) -> Export:
    """Write a fitted surface as a raster, a PLY mesh and, if rhino3dm is installed, a B-spline for CAD."""
    files = {name: each for name, each in EXPORT_FILES.items() if name != "surface.3dm" or find_spec("rhino3dm")}
    destination = Destination(call.out, files, Job.of(call))
    settings = Settings.of(call)
    result = Export.of(limited(as_surface(call.surface), settings.sheets), settings.cell_size)
    destination.write(result, Progress(call.progress))
    return result
