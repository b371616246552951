"""The result, surface or frame that a path or an object stands for."""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar, Union, cast

from ..base.errors import SplineDeformError
from ..epochs.surface import Surface
from ..io.saved import load, record_beside
from ..io.tiles import require_file
from ..monitoring.record import Record
from ..products.comparison import Comparison
from ..products.series import Series
from ..products.tracking import Tracking
from ..sites.site import Site
from .kinds import PathLike

SurfaceLike = Union[PathLike, Surface]
OnSheets = TypeVar("OnSheets", bound=Union[Surface, Record])
ResultLike = Union[PathLike, Comparison, Series, Tracking, Record]


def saved_item(source: ResultLike | Surface | Site) -> Record | Surface | Site | None:
    """What a result, a saved file or a verb's output folder holds; None for anything else, such as a cloud."""
    if isinstance(source, (Comparison, Series, Tracking)):
        return source.record
    if isinstance(source, (Record, Surface, Site)):
        return source
    path = Path(source)
    if not path.exists():
        raise SplineDeformError(f"{path} does not exist.")
    held = [
        each for name in ("deformation", "rate", "displacement", "surface") if (each := path / f"{name}.npz").is_file()
    ]
    if len(held) > 1:
        raise SplineDeformError(f"{path} holds both {held[0].name} and {held[1].name}. Name the one to use.")
    if path.suffix.lower() in (".tif", ".tiff", ".gpkg"):
        # The unrolled map of a site shares the record of its plan.
        stem = path.stem.removesuffix("-unrolled").removesuffix(".unrolled").removeprefix("unrolled-")
        stem = {"unrolled": "deformation", "deflection": "rate"}.get(stem, stem)
        records = [record_beside(path), path.with_name(f"{stem}.npz")]
        if not any(each.is_file() for each in records):
            raise SplineDeformError(f"{path.name} is not a SplineDeform map with its {records[1].name} beside it.")
        return load(next(each for each in records if each.is_file()))
    return load(held[0] if held else path) if held or path.suffix.lower() == ".npz" else None


def is_surface(epoch: SurfaceLike) -> bool:
    return isinstance(epoch, Surface) or Path(epoch).suffix.lower() == ".npz"


def as_path(epoch: SurfaceLike) -> PathLike:
    if isinstance(epoch, Surface):
        raise TypeError("a surface has no file")
    return epoch


def as_surface(surface: SurfaceLike) -> Surface:
    if isinstance(surface, Surface):
        return surface
    path = Path(surface)
    require_file(path)
    if path.suffix.lower() in (".las", ".laz"):
        raise SplineDeformError(f"{path.name} is a point cloud, not a saved surface. Use compare, or fit it first.")
    loaded = load(path)
    if not isinstance(loaded, Surface):
        raise SplineDeformError(
            f"{path.name} is a {'frame' if isinstance(loaded, Site) else 'result'}, not a surface. Make a "
            f"surface with fit."
        )
    return loaded


def limited(item: OnSheets, names: list[str] | None) -> OnSheets:
    """A surface or a result with only the sheets that the user named, if any."""
    return cast(OnSheets, item.only(item.site.named(names))) if names else item
