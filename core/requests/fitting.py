"""How a site is found in a cloud, and how a cloud is fitted on it."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.cloud import GROUND_POINTS, Cloud
from ..base.errors import SplineDeformError
from ..base.progress import Progress
from ..epochs.shape import lattice_spans
from ..epochs.surface import Surface, fit_surface
from ..frames.frame import KINDS
from ..io.clouds import (
    choose_points,
)
from ..io.crs import require_same_system
from ..io.reader import SELECTIONS
from ..io.saved import load
from ..selection.criteria import Criterion, criterion_named
from ..sites.finding import find_site
from ..sites.site import Site
from .aligning import Aligning
from .kinds import PathLike
from .options import FrameLike, Viewpoints
from .reading import CloudReader
from .settings import Settings


@dataclass(frozen=True, eq=False)
class Framing:
    """A saved site, or how to find one. `viewpoints` has shape (n, 3), in the cloud's units."""

    saved: Site | None
    kind: str
    viewpoints: Array

    @classmethod
    def of(cls, settings: Settings) -> Framing:
        frame, vertical, points = settings.frame, settings.direction == "vertical", _viewpoints(settings.viewpoint)
        if isinstance(frame, str) and frame in KINDS:
            saved, kind = None, frame
        else:
            saved = _saved_frame(frame)
            kind = saved.frames[0].kind if saved.is_only(saved.frames[0].name) else "site's"
            if len(points) and kind in KINDS:
                saved.frames[0].require_facing(points * saved.reference.units)
        if vertical and kind not in ("auto", "horizontal"):
            raise SplineDeformError(f"The direction 'vertical' needs the horizontal frame, not the {kind} frame.")
        return cls(saved, "horizontal" if vertical else kind, points)

    def __call__(self, cloud: Cloud, progress: Progress) -> Site:
        if self.saved:
            progress(1)
            return self.saved
        return find_site(cloud, self.kind, self.viewpoints * cloud.reference.units, progress)

    @property
    def takes_ground(self) -> bool:
        """Whether classified ground is used by default: not on a frame that was made from all points."""
        return not self.saved or self.saved.selection in (GROUND_POINTS, SELECTIONS["dem"])


@dataclass(frozen=True, eq=False)
class Fitting:
    """Which sheets of an epoch to fit, and how. The `viewpoints` count for a file that has none of its own."""

    sheets: list[str] | None
    criterion: Criterion
    control_points: tuple[int, int] | None
    viewpoints: Array

    @classmethod
    def of(cls, settings: Settings) -> Fitting:
        lattice = None
        if (counts := settings.control_points) is not None:
            if len(counts) != 2:
                raise SplineDeformError("The control points must be two numbers: along u and along v.")
            lattice = int(counts[0]), int(counts[1])
            lattice_spans(lattice, periodic=False)
        return cls(settings.sheets, criterion_named(settings.criterion), lattice, _viewpoints(settings.viewpoint))

    def __call__(
        self, cloud: Cloud, site: Site, progress: Progress, pose: Array | None = None, executor: Executor | None = None
    ) -> Surface:
        require_same_system(site.reference, cloud.reference, "the frame", cloud.source.name)
        surface = fit_surface(
            cloud, site, site.named(self.sheets), self.criterion, self.control_points, progress, pose, executor=executor
        )
        return surface if len(cloud.viewpoints) else replace(surface, viewpoints=self.viewpoints * site.reference.units)


def fitted_on(
    site: Site,
    reading: CloudReader,
    aligning: Aligning,
    fitting: Fitting,
    cloud: PathLike,
    progress: Progress,
    executor: Executor | None = None,
) -> Surface:
    """Read a cloud, place it on a site that was found in another, and fit it."""
    (decoding, solving), ground = progress.split(1, 3), Framing.of(Settings(frame=site)).takes_ground
    read = reading.loosely if aligning.align else reading
    points = choose_points([read(cloud, decoding, reading.window(site))], ground)[0]
    points, pose = aligning(points, site, solving, reading.again(cloud, points, solving))
    return fitting(points, site, solving, pose, executor)


def _saved_frame(frame: FrameLike) -> Site:
    if not isinstance(frame, (Site, Surface)):
        if not Path(frame).exists():
            raise SplineDeformError(f"The frame '{frame}' is neither an existing file nor one of {', '.join(KINDS)}.")
        loaded = load(Path(frame))
        return loaded if isinstance(loaded, Site) else loaded.site
    return frame if isinstance(frame, Site) else frame.site


def _viewpoints(viewpoint: Viewpoints) -> Array:
    try:
        points = np.zeros((0, 3)) if viewpoint is None else np.array(viewpoint, dtype=float, ndmin=2)
    except (TypeError, ValueError):
        points = np.zeros(0)
    if points.shape[1:] != (3,) or not np.isfinite(points).all():
        raise SplineDeformError("A viewpoint must be three numbers: x, y and z.")
    return points
