"""How the clouds of a verb are read."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path

from ..base.arrays import Array
from ..base.cloud import GROUND_POINTS, Cloud
from ..base.errors import CroppedAway, SplineDeformError
from ..base.progress import Progress
from ..io.clouds import (
    CloudFile,
    Filter,
    Scan,
    choose_points,
    is_raster,
    read_scan,
    window_of,
    window_round,
)
from ..io.rasters import Window
from ..sites.site import Site
from .aligning import Rereading
from .kinds import PathLike
from .options import Classes
from .settings import Settings


@dataclass(frozen=True, eq=False)
class CloudReader:
    """How to read clouds."""

    wanted: Filter
    crs: str | None

    @classmethod
    def of(cls, settings: Settings) -> CloudReader:
        wanted = Filter(_classes(settings.classes), settings.classes is None, settings.crop, settings.exclude)
        return cls(wanted, settings.crs)

    def __call__(self, cloud: PathLike, progress: Progress, window: Window | None = None) -> Scan:
        return read_scan(self.file(cloud), self.wanted, progress, window)

    def loosely(self, cloud: PathLike, progress: Progress, window: Window | None = None) -> Scan:
        """The same for a cloud that is to be aligned. If the polygons in plan miss it, they are left out for now."""
        try:
            return self(cloud, progress, window)
        except CroppedAway:
            return self._under(None)(cloud, progress, window)

    def again(self, cloud: PathLike, read: Cloud, progress: Progress) -> Rereading | None:
        """How to read the same points of a cloud once more for an alignment, if it has polygons to apply."""
        if not (self.wanted.crop or self.wanted.exclude) or is_raster(Path(cloud)):
            return None
        ground = read.source.selection == GROUND_POINTS
        return lambda pose: choose_points([self._under(pose)(cloud, progress.polling)], ground)[0]

    def _under(self, pose: Array | None) -> CloudReader:
        unclipped = replace(self.wanted, crop=None, exclude=None)
        return replace(self, wanted=unclipped if pose is None else replace(self.wanted, pose=pose))

    def file(self, cloud: PathLike) -> CloudFile:
        file = cloud if isinstance(cloud, CloudFile) else CloudFile(os.fspath(cloud))
        return replace(file, crs=file.crs or self.crs)

    def window(self, other: Cloud | Site | PathLike | None) -> Window | None:
        """The box round a cloud, a site or a raster, outside which another raster is not needed."""
        if isinstance(other, Cloud):
            return window_round(other.sample(200_000), other.reference, other.source.name)
        if isinstance(other, Site):
            return window_round(other.facets.centres, other.reference, "the frame") if other.facets else None
        return window_of(self.file(other)) if other and is_raster(Path(other)) else None


def _classes(classes: Classes) -> tuple[int, ...] | None:
    if classes is None or (isinstance(classes, str) and classes.strip().lower() == "all"):
        return None
    words = (
        classes.replace(",", " ").replace(";", " ").split()
        if isinstance(classes, str)
        else [str(each) for each in classes]
    )
    if not words or not all(word.isdecimal() and int(word) < 256 for word in words):
        raise SplineDeformError(f"The classes must be numbers from 0 to 255, such as 2,6, or 'all'; not {classes!r}.")
    return tuple(sorted({int(word) for word in words}))
