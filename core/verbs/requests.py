"""What a user passed to a verb, checked and turned into what the computations take."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Union

import numpy as np

from ..base.arrays import Array
from ..base.cloud import GROUND_POINTS, Cloud
from ..base.errors import SplineDeformError
from ..base.geodata import Polygons
from ..base.progress import Progress
from ..deformation.comparison import Comparison, Terms, compare_surfaces
from ..deformation.datum import DatumRequest
from ..epochs.shape import Surface, fit_surface, lattice_spans
from ..io.clouds import CloudFile, Filter, Scan, read_scan
from ..io.crs import require_same_system
from ..io.geofiles import read_polygons
from ..io.saved import load
from ..io.tiles import require_file
from ..monitoring.zones import Limits
from ..selection.criteria import CRITERIA, DEFAULT_CRITERION, Criterion, criterion_named
from ..sites.frame import KINDS, Frame
from ..sites.framing import build_frame
from . import options
from .places import cells_within

PathLike = Union[str, "os.PathLike[str]"]
FrameLike = Union[PathLike, Frame, Surface]
SurfaceLike = Union[PathLike, Surface]
Area = Union[PathLike, Polygons, None]
Classes = Union[str, Sequence[int], None]


@dataclass(frozen=True, eq=False)
class Reading:
    """How to read clouds."""

    wanted: Filter
    crs: str | None

    @classmethod
    def of(cls, classes: Classes, crop: Area, exclude: Area, crs: str | None) -> Reading:
        return cls(Filter(_classes(classes), classes is None, as_polygons(crop), as_polygons(exclude)), crs)

    def __call__(self, cloud: PathLike, progress: Progress) -> Scan:
        file = cloud if isinstance(cloud, CloudFile) and cloud.crs else CloudFile(os.fspath(cloud), self.crs)
        return read_scan(file, self.wanted, progress)


@dataclass(frozen=True, eq=False)
class Framing:
    """A saved frame, or how to build one."""

    saved: Frame | None
    kind: str
    viewpoint: Array | None

    @classmethod
    def of(cls, frame: FrameLike, viewpoint: Sequence[float] | None, direction: str) -> Framing:
        vertical = options.DIRECTION.checked(direction) == "vertical"
        point = None if viewpoint is None else np.asarray(viewpoint, dtype=float)
        if point is not None and (point.shape != (3,) or not np.isfinite(point).all()):
            raise SplineDeformError("The viewpoint must be three numbers: x, y and z.")
        saved = None if isinstance(frame, str) and frame in KINDS else _saved_frame(frame)
        kind = saved.kind if saved else str(frame)
        if vertical and kind not in ("auto", "horizontal"):
            raise SplineDeformError(f"The direction 'vertical' needs the horizontal frame, not the {kind} frame.")
        if saved and point is not None:
            saved.require_facing(point * saved.reference.units)
        return cls(saved, "horizontal" if vertical else kind, point)

    def __call__(self, cloud: Cloud, progress: Progress) -> Frame:
        if self.saved:
            progress(1)
            return self.saved
        return build_frame(
            cloud, self.kind, None if self.viewpoint is None else self.viewpoint * cloud.reference.units, progress
        )

    @property
    def takes_ground(self) -> bool:
        """Whether classified ground is used by default: not on a frame that was made from all points."""
        return not self.saved or self.saved.selection == GROUND_POINTS


@dataclass(frozen=True, eq=False)
class Fitting:
    """How to fit an epoch's shape."""

    criterion: Criterion
    control_points: tuple[int, int] | None

    @classmethod
    def of(cls, criterion: str, control_points: Sequence[int] | None) -> Fitting:
        if control_points is None:
            return cls(criterion_named(criterion), None)
        if len(control_points) != 2:
            raise SplineDeformError("The control points must be two numbers: along u and along v.")
        lattice = int(control_points[0]), int(control_points[1])
        lattice_spans(lattice, periodic=False)
        return cls(criterion_named(criterion), lattice)

    def __call__(self, cloud: Cloud, frame: Frame, progress: Progress) -> Surface:
        require_same_system(frame.reference, cloud.reference, "the frame", cloud.source.name)
        return fit_surface(cloud, frame, self.criterion, self.control_points, progress)


@dataclass(frozen=True, eq=False)
class Judging:
    """How to compare two surfaces."""

    criterion: Criterion
    cell_size: float | None
    registration_error: float
    stable: Polygons | str | None
    align: bool
    limits: Limits

    @classmethod
    def of(
        cls,
        criterion: str,
        cell_size: float | None,
        registration_error: float,
        stable: Area,
        align: bool,
        warning: float | None,
        alarm: float | None,
    ) -> Judging:
        if align and stable is None:
            raise SplineDeformError(
                "Aligning needs a stable area: give polygons, or 'auto' for the majority (--stable auto)."
            )
        limits = Limits(options.WARNING.checked(warning), options.ALARM.checked(alarm))
        if warning and alarm and warning > alarm:
            raise SplineDeformError(f"The warning limit ({warning} m) is above the alarm limit ({alarm} m).")
        chosen = criterion_named(criterion)
        return cls(
            CRITERIA[DEFAULT_CRITERION] if chosen.needs_points else chosen,
            options.CELL_SIZE.checked(cell_size),
            options.REGISTRATION_ERROR.checked(registration_error),
            "auto" if stable == "auto" else as_polygons(stable),
            align,
            limits,
        )

    def terms(self, earlier: Surface) -> Terms:
        """The same with the stable area as cells of this surface."""
        datum = DatumRequest("the robust majority", None, self.align) if self.stable else None
        if isinstance(self.stable, Polygons):
            datum = DatumRequest(self.stable.name, cells_within(self.stable, earlier), self.align)
        return Terms(self.criterion, self.cell_size, self.registration_error, datum, self.limits)

    def __call__(self, earlier: Surface, later: Surface, progress: Progress) -> Comparison:
        return compare_surfaces(earlier, later, self.terms(earlier), progress)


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
            f"{path.name} is a {'frame' if isinstance(loaded, Frame) else 'result'}, not a surface. Make a "
            f"surface with fit."
        )
    return loaded


def _saved_frame(frame: FrameLike) -> Frame:
    if not isinstance(frame, (Frame, Surface)):
        if not Path(frame).exists():
            raise SplineDeformError(f"The frame '{frame}' is neither an existing file nor one of {', '.join(KINDS)}.")
        loaded = load(Path(frame))
        return loaded if isinstance(loaded, Frame) else loaded.frame
    return frame if isinstance(frame, Frame) else frame.frame


def as_polygons(area: Area) -> Polygons | None:
    return area if area is None or isinstance(area, Polygons) else read_polygons(Path(area))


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
