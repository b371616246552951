"""What a user passed to a verb, checked and turned into what the computations take."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import date, datetime
from pathlib import Path
from typing import TypeVar, Union, cast

import numpy as np

from ..base.arrays import Array
from ..base.cloud import GROUND_POINTS, Cloud
from ..base.errors import CroppedAway, SplineDeformError
from ..base.geodata import Polygons
from ..base.progress import Progress
from ..deformation.change import Terms
from ..deformation.differencing import change_between
from ..epochs.shape import lattice_spans
from ..epochs.surface import Surface, fit_surface
from ..frames.frame import KINDS
from ..io.clouds import (
    SELECTIONS,
    CloudFile,
    Filter,
    Scan,
    choose_points,
    is_raster,
    read_scan,
    window_of,
    window_round,
)
from ..io.crs import require_same_system
from ..io.dates import date_in, parse_dates
from ..io.rasters import Window
from ..io.saved import glance, load
from ..io.tiles import require_file
from ..monitoring.record import Record
from ..products.comparison import Comparison, Presentation
from ..products.maps import require_cell_size
from ..references.forms import FittedForm
from ..registration.assumption import FOUND_AREA, Assumption, Mode
from ..selection.criteria import CRITERIA, DEFAULT_CRITERION, Criterion, criterion_named
from ..sites.finding import find_site
from ..sites.site import Site
from . import options
from .aligning import Aligning, Rereading
from .briefing import brief_on, limits_of, require_on_site, require_units, with_reasons
from .places import cells_within, masked_cells
from .settings import Area, PathLike, Settings, as_polygons

FrameLike = Union[PathLike, Site, Surface]
SurfaceLike = Union[PathLike, Surface]
Classes = Union[str, Sequence[int], None]
Sheets = Union[str, int, Sequence[Union[str, int]], None]
Viewpoints = Union[Sequence[float], Sequence[Sequence[float]], Array, None]
OnSheets = TypeVar("OnSheets", bound=Union[Surface, Record])


@dataclass(frozen=True, eq=False)
class CloudReader:
    """How to read clouds."""

    wanted: Filter
    crs: str | None

    @classmethod
    def of(cls, classes: Classes, crop: Area, exclude: Area, crs: str | None) -> CloudReader:
        return cls(Filter(_classes(classes), classes is None, as_polygons(crop), as_polygons(exclude)), crs)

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


@dataclass(frozen=True, eq=False)
class Framing:
    """A saved site, or how to find one. `viewpoints` has shape (n, 3), in the cloud's units."""

    saved: Site | None
    kind: str
    viewpoints: Array

    @classmethod
    def of(cls, frame: FrameLike, viewpoint: Viewpoints, direction: str) -> Framing:
        vertical = options.DIRECTION.checked(direction) == "vertical"
        points = _viewpoints(viewpoint)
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
    def of(cls, sheets: Sheets, criterion: str, control_points: Sequence[int] | None, viewpoint: Viewpoints) -> Fitting:
        if control_points is None:
            return cls(sheet_names(sheets), criterion_named(criterion), None, _viewpoints(viewpoint))
        if len(control_points) != 2:
            raise SplineDeformError("The control points must be two numbers: along u and along v.")
        lattice = int(control_points[0]), int(control_points[1])
        lattice_spans(lattice, periodic=False)
        return cls(sheet_names(sheets), criterion_named(criterion), lattice, _viewpoints(viewpoint))

    def __call__(
        self, cloud: Cloud, site: Site, progress: Progress, pose: Array | None = None, executor: Executor | None = None
    ) -> Surface:
        require_same_system(site.reference, cloud.reference, "the frame", cloud.source.name)
        surface = fit_surface(
            cloud, site, site.named(self.sheets), self.criterion, self.control_points, progress, pose, executor=executor
        )
        return surface if len(cloud.viewpoints) else replace(surface, viewpoints=self.viewpoints * site.reference.units)


@dataclass(frozen=True, eq=False)
class Judging:
    """How to compare two surfaces, from a verb's `settings`."""

    criterion: Criterion
    stable: Polygons | str | None
    settings: Settings

    @classmethod
    def of(cls, settings: Settings) -> Judging:
        for prefix in ("", "rate_"):
            limits_of(settings, prefix)
        require_alignment(settings)
        if settings["dismiss"]:
            with_reasons(settings["dismiss"])
        chosen, stable = criterion_named(settings["criterion"]), settings["stable"]
        criterion = CRITERIA[DEFAULT_CRITERION] if chosen.needs_points else chosen
        return cls(criterion, "auto" if settings["align"] and stable is None else stable, settings)

    def terms(self, earlier: Surface) -> Terms:
        """The same with the stable area and the masks as cells of this surface."""
        settings, error = self.settings, self.settings["registration_error"]
        if isinstance(self.stable, Polygons):
            cells = cells_within(self.stable, earlier.site, earlier.shapes)
            assumption = Assumption(Mode.DRAWN, error, settings["align"], self.stable.name, cells)
        else:
            mode = Mode.STATED if error == 0 and not self.stable else Mode.FOUND
            assumption = Assumption(mode, error, settings["align"], FOUND_AREA if self.stable else "")
        assumption = replace(assumption, distortion=settings["distortion"])
        return Terms(self.criterion, assumption, self._masked(earlier))

    def _masked(self, earlier: Surface) -> dict[str, Array] | None:
        masks = self.settings.get("crop"), self.settings["exclude"]
        return masked_cells(*masks, earlier.site, earlier.shapes) if any(masks) else None

    def presentation(self, earlier: Surface) -> Presentation:
        return Presentation(
            self.settings["cell_size"],
            brief_on(self.settings, earlier.site, earlier.shapes),
            self.settings.get("straightedge"),
            self._masked(earlier),
        )

    def following(self, *surfaces: SurfaceLike) -> Judging:
        """A surface that was aligned when it was fitted is compared with an alignment."""
        moved = any(
            not np.array_equal(each.pose, np.eye(4)) if isinstance(each, Surface) else glance(Path(each))[1]
            for each in surfaces
        )
        return Judging.of(self.settings | {"align": True}) if moved else self

    def require_usable(self, site: Site) -> None:
        """Refuse sizes and drawings that do not suit the site, before the long part of the work."""
        require_cell_size(site.frames, self.settings["cell_size"])
        require_units(self.settings, site)
        require_on_site(self.settings, site)

    def __call__(
        self,
        earlier: Surface,
        later: Surface,
        progress: Progress,
        form: FittedForm | None = None,
        executor: Executor | None = None,
        doubt: dict[str, Array] | None = None,
    ) -> Comparison:
        self.require_usable(earlier.site)
        presentation, dates = self.presentation(earlier), survey_dates(self.settings["dates"], earlier, later)
        terms = replace(self.terms(earlier), doubt=doubt)
        change, account = change_between(earlier, later, terms, progress, executor=executor)
        return Comparison(earlier, later, change, account, presentation, dates, form=form)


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
    (decoding, solving), ground = progress.split(1, 3), Framing.of(site, None, "normal").takes_ground
    read = reading.loosely if aligning.align else reading
    points = choose_points([read(cloud, decoding, reading.window(site))], ground)[0]
    points, pose = aligning(points, site, solving, reading.again(cloud, points, solving))
    return fitting(points, site, solving, pose, executor)


def require_alignment(settings: Settings) -> None:
    """Refuse a distortion that is unknown, or that comes without an alignment."""
    if options.DISTORTION.checked(settings["distortion"]) != "none" and not settings["align"]:
        raise SplineDeformError("A distortion is removed as a part of the alignment, so it needs --align too.")


def given_dates(dates: Sequence[str | date] | None, one_survey: bool = False) -> tuple[datetime, datetime] | None:
    """The two dates that the user gave for a pair, if any. Against a design or a form, one stands for both."""
    if not dates:
        return None
    if one_survey and not isinstance(dates, str) and len(dates) == 1:
        dates = [dates[0], dates[0]]
    if isinstance(dates, str) or len(dates) != 2:
        raise SplineDeformError("Give two dates: that of the earlier scan, and that of the later.")
    first, second = parse_dates(dates)
    if first > second:
        raise SplineDeformError(f"The earlier scan's date, {first:%Y-%m-%d}, is after the later scan's.")
    return first, second


def survey_dates(
    dates: Sequence[str | date] | None, earlier: Surface, later: Surface
) -> tuple[datetime, datetime] | None:
    """The dates that the user gave, or else those in the names of the surveys' files."""
    surveys = [each.source.name for each in (earlier, later) if not each.source.exact]
    if dates:
        return given_dates(dates, len(surveys) == 1)
    try:
        return date_in(surveys[0]), date_in(surveys[-1])
    except SplineDeformError:
        return None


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


def sheet_names(sheets: Sheets) -> list[str] | None:
    """The names or numbers one by one. In text, commas and semicolons part them."""
    given = [] if sheets is None else [sheets] if isinstance(sheets, (str, int)) else sheets
    return [name.strip() for each in given for name in re.split("[,;]", str(each)) if name.strip()] or None


def limited(item: OnSheets, sheets: Sheets) -> OnSheets:
    """A surface or a result with only the sheets that the user named, if any."""
    names = sheet_names(sheets)
    return cast(OnSheets, item.only(item.site.named(names))) if names else item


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
