"""The result, surface or frame that a path or an object stands for."""

from __future__ import annotations

from pathlib import Path
from typing import Union

from ..base.errors import SplineDeformError
from ..deformation.comparison import Comparison
from ..epochs.shape import Surface
from ..io.saved import load, record_beside
from ..monitoring.record import Record
from ..monitoring.series import Series
from ..sites.frame import Frame
from .requests import PathLike

ResultLike = Union[PathLike, Comparison, Series, Record]


def saved_item(source: ResultLike | Surface | Frame) -> Record | Surface | Frame | None:
    """What a result, a saved file or a verb's output folder holds; None for anything else, such as a cloud."""
    if isinstance(source, (Comparison, Series)):
        return source.record
    if isinstance(source, (Record, Surface, Frame)):
        return source
    path = Path(source)
    if not path.exists():
        raise SplineDeformError(f"{path} does not exist.")
    held = [each for name in ("deformation", "rate", "surface") if (each := path / f"{name}.npz").is_file()]
    if len(held) > 1:
        raise SplineDeformError(f"{path} holds both {held[0].name} and {held[1].name}. Name the one to use.")
    if path.suffix.lower() in (".tif", ".tiff"):
        if not record_beside(path).is_file():
            raise SplineDeformError(
                f"{path.name} is not a SplineDeform map with its {record_beside(path).name} beside it."
            )
        return load(record_beside(path))
    return load(held[0] if held else path) if held or path.suffix.lower() == ".npz" else None
