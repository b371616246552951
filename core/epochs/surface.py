"""A fitted epoch: its points dealt to the sheets of a site, and each sheet reduced to its surface."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Cloud, Source
from ..base.errors import NoOverlap
from ..base.executors import run_jobs
from ..base.progress import Progress, in_threads, side_by_side, together
from ..base.sheets import OfSheets
from ..base.store import Store
from ..frames.frame import SheetFrame
from ..selection.criteria import Criterion
from ..selection.search import Selection
from ..sites.facets import CloudSample, Facets
from ..sites.outline import NO_SHEET
from ..sites.ownership import Ownership
from ..sites.site import Site
from ..splines.surface import SplineSurface
from .shape import SheetSurface, fit_sheet
from .stations import Stations, adjust_stations
from .strips import FEWEST_POINTS, off_the_site

#: A sheet's points start a new chunk after so many.
POINTS_A_CHUNK = 200_000
#: A sheet with more points than this is not sent to an executor whole.
MOST_POINTS_A_JOB = 500_000

#: The points of one sheet, and its frame.
SheetJob = tuple[Cloud, SheetFrame]


@dataclass(frozen=True, eq=False)
class Surface(OfSheets[SheetSurface]):
    """A fitted epoch: the surface of each sheet that it shows, by name. With one, it has that `spline` too.

    `facets` are the cloud thinned evenly, and `owner` the place of each one's sheet in the site. Of the cloud's
    `points`, those `on_no_sheet` are plants, poles, mixed pixels and objects. `pose` is the 4 x 4 matrix by which
    the cloud was moved before the fit, which is the identity unless an alignment was asked for. `viewpoints` are the
    scanner's positions in metres, shape (n, 3), as far as they are known.
    """

    site: Site
    sheets: dict[str, SheetSurface]
    facets: Facets
    owner: Array
    source: Source
    points: int
    on_no_sheet: int
    stations: Stations
    pose: Array
    viewpoints: Array

    @property
    def frame(self) -> Site:
        return self.site

    @property
    def spline(self) -> SplineSurface:
        return self._only("spline").spline

    @property
    def selection(self) -> Selection:
        return self._only("selection").selection

    @property
    def shapes(self) -> dict[str, SplineSurface]:
        return {name: each.spline for name, each in self.sheets.items()}

    def total(self, count: str) -> int:
        """The sum of one of the sheets' counts: "used", "outside", "repeated" or "rejected"."""
        return sum(getattr(each, count) for each in self.sheets.values())

    @property
    def on_other_sheets(self) -> int:
        """The points of sheets that were not asked for, or that had too few to be fitted."""
        return self.points - self.on_no_sheet - sum(each.points for each in self.sheets.values())

    @property
    def rejected_share(self) -> float:
        return self.total("rejected") / (self.total("used") + self.total("rejected"))

    @property
    def residual_rms(self) -> float:
        """The root mean square distance in metres of the used points from their splines."""
        return math.sqrt(sum(each.residual_rms**2 * each.used for each in self.sheets.values()) / self.total("used"))

    def only(self, names: Sequence[str]) -> Surface:
        """The same epoch without its other sheets."""
        if not any(name in self.sheets for name in names):
            raise NoOverlap(f"{self.source.name} shows nothing of {', '.join(names)}.")
        return replace(self, sheets={name: each for name, each in self.sheets.items() if name in names})


def fit_surface(
    cloud: Cloud,
    site: Site,
    names: Sequence[str],
    criterion: Criterion,
    control_points: tuple[int, int] | None,
    progress: Progress,
    pose: Array | None = None,
    *,
    executor: Executor | None = None,
) -> Surface:
    """Fit the named sheets, each with the lattice that the criterion selects or the one given.

    With an `executor`, each small sheet is one of its jobs, and so is each strip of a large sheet.
    """
    owning, dealing, fitting, adjusting = progress.split(1, 0.5, 10, 1)
    pose = np.eye(4) if pose is None else pose
    cloud = cloud if np.array_equal(pose, np.eye(4)) else cloud.moved(pose)
    owning(0, "Finding each point's sheet")
    ownership = ownership_of(cloud, site, owning)
    owning(1)
    stores = [cloud.points] if ownership.takes_all else _dealt(cloud.points, ownership, len(site.sheets), dealing)
    dealing(1)
    shown = {name: each for name, each in zip(site.sheets, stores) if name in names and each.count >= FEWEST_POINTS}
    fit = partial(_fitted, len(site.surfaces) == 1, criterion, control_points)
    frames = site.sheets | {each.frame.name: each.measuring for each in ownership.members.values()}
    jobs = {name: (replace(cloud, points=each), frames[name]) for name, each in shown.items()}
    surfaces = _run_sheets(fit, jobs, executor, fitting)
    # A surface that comes back from another process has a copy of its frame.
    sheets = {name: replace(each, frame=site.sheets[name]) for name in shown if (each := surfaces[name])}
    if not sheets:
        raise off_the_site(cloud.source.name, _fits_swapped(ownership.facets, site))
    on_no_sheet = cloud.points.count - sum(each.count for each in stores)
    stations = adjust_stations(cloud, ownership, sheets, adjusting)
    adjusting(1)
    counts = cloud.points.count, on_no_sheet
    return Surface(
        site, sheets, ownership.facets, ownership.owner, cloud.source, *counts, stations, pose, cloud.viewpoints
    )


def _fitted(
    alone: bool,
    criterion: Criterion,
    control_points: tuple[int, int] | None,
    job: SheetJob,
    progress: Progress,
    executor: Executor | None = None,
) -> SheetSurface | None:
    try:
        return fit_sheet(*job, alone, criterion, control_points, progress, executor)
    except NoOverlap:
        progress(1)
        return None


def _run_sheets(
    fit: Callable[..., SheetSurface | None], jobs: Mapping[str, SheetJob], executor: Executor | None, progress: Progress
) -> dict[str, SheetSurface | None]:
    """Small sheets are sent to the executor whole. Large ones stay in this process, and send it their strips."""
    points = {name: cloud.points.count for name, (cloud, _) in jobs.items()}
    large = [name for name in jobs if executor and points[name] > MOST_POINTS_A_JOB]
    groups = [each for each in (large, [name for name in jobs if name not in large]) if each]

    def run(names: list[str], part: Progress) -> list[SheetSurface | None]:
        work, runner = (partial(fit, executor=executor), None) if names is large else (fit, executor)
        return run_jobs(work, [jobs[name] for name in names], runner, part, [points[name] for name in names])

    results = side_by_side(run, groups, progress, [sum(points[name] for name in each) for each in groups])
    return {name: surface for names, each in zip(groups, results) for name, surface in zip(names, each)}


def _fits_swapped(facets: Facets, site: Site) -> bool:
    """Whether a cloud would lie over the site in plan with its x and y exchanged, and does not as it is."""
    known = site.facets.centres if site.facets else np.array([each.origin for each in site.frames])
    low, high, plan = known[:, :2].min(axis=0), known[:, :2].max(axis=0), facets.centres[:, :2]
    as_is, swapped = (np.all((each.max(axis=0) >= low) & (each.min(axis=0) <= high)) for each in (plan, plan[:, ::-1]))
    return bool(swapped and not as_is)


def ownership_of(cloud: Cloud, site: Site, progress: Progress | None = None) -> Ownership:
    """Which sheet owns each part of a cloud, from its facets on the site's cubes."""
    progress = (progress or Progress()).polling
    sample = CloudSample.last_use(cloud, progress)
    facets, facet = sample.thinned(site.facets.spacing if site.facets else sample.spacing, progress)
    return Ownership.of(facets, sample.points, facet, site, progress)


def _dealt(points: Store, ownership: Ownership, sheets: int, progress: Progress) -> list[Store]:
    """The points of each sheet, as views of one store."""

    def dealt(chunk: int) -> list[Array]:
        xyz = points[chunk]
        owner = (ownership(xyz) - NO_SHEET).astype(np.uint16)
        return np.split(xyz.take(np.argsort(owner, kind="stable"), axis=1), np.cumsum(np.bincount(owner)), axis=1)[1:]

    together(lambda: ownership.outlines, lambda: ownership.facets.tree)  # once, before every thread asks for them
    store, chunks, filled = Store(), [[k] for k in range(sheets)], [0] * sheets
    for pieces in in_threads(dealt, points.chunks, progress):
        for k, piece in enumerate(pieces[:sheets]):
            if filled[k] > POINTS_A_CHUNK:
                chunks[k].append(chunks[k][-1] + sheets)
                filled[k] = 0
            store.append(chunks[k][-1], piece)
            filled[k] += piece.shape[1]
    return [store.view(each) for each in chunks]
