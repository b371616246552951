"""The verb `export`."""

from __future__ import annotations

from importlib.util import find_spec

from ..base.progress import Callback, Progress
from ..products.exports import Export
from ..products.maps import Map, map_grid
from . import options
from .outputs import EXPORT_FILES, Destination
from .requests import PathLike, SurfaceLike, as_surface


def export(
    surface: SurfaceLike,
    out: PathLike | None = None,
    *,
    cell_size: float | None = None,
    progress: Callback | None = None,
) -> Export:
    """Write a fitted surface as a raster, a PLY mesh and, if rhino3dm is installed, a B-spline for CAD."""
    files = {name: each for name, each in EXPORT_FILES.items() if name != "surface.3dm" or find_spec("rhino3dm")}
    destination = Destination(out, files, [surface])
    fitted = as_surface(surface)
    result = Export(fitted, Map(fitted, map_grid(fitted.frame, options.CELL_SIZE.checked(cell_size))))
    destination.write(result, Progress(progress))
    return result
