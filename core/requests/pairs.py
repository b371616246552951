"""From the two inputs of `compare` or `track` to two surfaces on one site."""

from __future__ import annotations

import math
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ..base.cloud import Cloud
from ..base.errors import SplineDeformError
from ..base.progress import Progress, in_background, side_by_side
from ..epochs.surface import Surface
from ..io.clouds import CloudFile, Scan, choose_points, is_raster
from ..io.crs import require_same_system
from ..io.labels import stated_reference
from ..io.meshes import is_mesh, read_mesh
from ..io.tiles import require_file
from ..references.exact import design_surface
from ..references.forms import TOE
from ..references.mesh import Mesh
from ..sites.facets import CloudSample, Facets, cloud_facets
from ..sites.site import Site
from .aligning import NOT_ALIGNED, Aligning
from .annexes import Annexes
from .fitting import Fitting, Framing
from .forms import FormEpoch, form_named, reference_for, shows_heaps
from .judging import Judging, given_dates
from .reading import CloudReader
from .settings import Settings
from .sources import SurfaceLike, as_path, as_surface, is_surface, limited


class Epochs(NamedTuple):
    """Both surfaces, what is to be read from their result, and the ideal form if the earlier is one."""

    earlier: Surface
    later: Surface
    annexes: Annexes
    form: FormEpoch | None


class Pairing:
    """The options of a pair, checked before any work. `exact` is the place of a design or a form, if there is one.

    `slide` is that of `Aligning`.
    """

    def __init__(self, earlier: SurfaceLike, later: SurfaceLike, settings: Settings, slide: float = 0.0) -> None:
        self._inputs, self._settings, self.judging = (earlier, later), settings, Judging.of(settings)
        self._reading, self._fitting = CloudReader.of(settings), Fitting.of(settings)
        self._form = form_named(earlier, later, settings)
        for each in (None if self._form else earlier, later, settings.readings):
            if each and not isinstance(each, Surface):
                require_file(Path(each))
        self.exact = 0 if self._form else _design_among(earlier, later)
        given_dates(settings.dates, self.exact is not None)
        self._known = {k: as_surface(each) for k, each in enumerate(self._inputs) if is_surface(each)}
        self.judging = self.judging.following(*(self._known.values() if self.exact is None else ()))
        self._aligning = Aligning.of(self.judging.settings, slide)
        frame = next(iter(self._known.values())) if self._known and settings.frame == "auto" else settings.frame
        direction = "vertical" if self._form == TOE else settings.direction
        self._framing = Framing.of(replace(settings, frame=frame, direction=direction))

    def __call__(self, progress: Progress, executor: Executor | None) -> Epochs:
        """A saved surface brings its site with it."""
        decoding, building, solving, placing = progress.split(2, 2, 9, 0.01 if self.exact is None else 3)
        todo = [k for k in (0, 1) if k not in self._known and k != self.exact]
        scans = self._decoded(todo, decoding)
        design = None if self.exact is None or self._form else self._design(self.exact, scans)
        levelled = self._settings.level is not None  # a pile may well not be classified as ground
        on_the_ground = design.is_terrain if design else self._form in (None, "plane", "level") and not levelled
        clouds = choose_points(scans, self._framing.takes_ground and (on_the_ground or bool(self._framing.saved)))
        for other in clouds[1:]:
            require_same_system(clouds[0].reference, other.reference, clouds[0].source.name, other.source.name)
        site = self._framing.saved or self._found(clouds, building)
        if (
            levelled
            and self._framing.kind == "auto"
            and not self._fitting.sheets
            and shows_heaps(site, bool(self._settings.areas))
        ):
            site = replace(self._framing, kind="horizontal")(clouds[0], building.polling)
        self.judging.require_usable(site)
        annexes = Annexes.of(self._settings, site)
        for each in self._known.values() if self.exact is None else ():
            self._aligning.require_placed(each)
        own, jobs = None if self._framing.saved else _leading(clouds), list(zip(todo, clouds))

        def fit(job: tuple[int, Cloud], part: Progress) -> Surface:
            (k, cloud), pose = job, None
            if self.exact is None and cloud is not own:
                again = self._reading.again(as_path(self._inputs[k]), cloud, part)
                cloud, pose = self._aligning(cloud, site, part, again, later=bool(k))
            return self._fitting(cloud, site, part, pose, executor)

        fitted = side_by_side(fit, jobs, solving) if jobs else []
        surfaces = {
            k: limited(each, self._fitting.sheets) for k, each in (self._known | dict(zip(todo, fitted))).items()
        }
        for part in (decoding, building, solving):
            part(1)
        form = reference_for(self._form, surfaces[1], self._settings, placing) if self._form else None
        if form:
            surfaces[0] = form.surface
        if design and self.exact is not None:
            surfaces[self.exact] = design_surface(design, surfaces[1 - self.exact], placing)
        placing(1)
        return Epochs(surfaces[0], surfaces[1], annexes, form)

    def _found(self, clouds: list[Cloud], progress: Progress) -> Site:
        """Finding the site leaves a core idle, so the other cloud's facets are made meanwhile."""
        leading = _leading(clouds)
        progress(0, "Finding the sheets")
        spacing = CloudSample.of(leading, progress.polling).spacing

        def thinned(part: Progress) -> list[Facets]:
            return [cloud_facets(each, spacing, part) for each in clouds if each is not leading]

        with in_background(thinned, progress) as finished:
            site = self._framing(leading, progress)
            finished()
        return site

    def later_file(self) -> CloudFile:
        """The file to write again in the earlier's coordinates."""
        if not self._aligning.align:
            raise SplineDeformError(NOT_ALIGNED)
        if 1 in self._known or self.exact == 1:
            raise SplineDeformError("The later epoch is no scan, so it has no points to write aligned.")
        return self._reading.file(as_path(self._inputs[1]))

    def _design(self, place: int, scans: list[Scan]) -> Mesh:
        scan = scans[0].whole if scans else self._known[1 - place]
        system = scan.site.reference if isinstance(scan, Surface) else scan.reference
        file = self._reading.file(as_path(self._inputs[place]))
        return read_mesh(Path(file), system, scan.source.name, stated_reference(file.crs, Path(file).name))

    def _decoded(self, todo: list[int], progress: Progress) -> list[Scan]:
        """Of a raster, only the part round the other epoch is read."""
        paths = {k: as_path(self._inputs[k]) for k in todo}
        clouds = [k for k in todo if not is_raster(Path(paths[k]))]
        first, *parts = progress.split(len(clouds) + 0.01, *(0.3 for k in todo if k not in clouds))
        read = self._reading.loosely if self._aligning.align and self.exact is None else self._reading

        def decoded(k: int, part: Progress) -> Scan:
            return (read if k or self._framing.saved else self._reading)(paths[k], part)

        scans = dict(zip(clouds, side_by_side(decoded, clouds, first) if clouds else []))
        for k, part in zip([k for k in todo if k not in clouds], parts):
            other = scans[1 - k].whole if 1 - k in scans else self._framing.saved or paths.get(1 - k)
            window = self._reading.window(other)
            scans[k] = self._reading(paths[k], part, window)
        return [scans[k] for k in todo]


def _leading(clouds: list[Cloud]) -> Cloud:
    """The cloud in which the site is found: the earlier, or a later DEM that is too coarse for the earlier's cells."""
    first, last = clouds[0], clouds[-1]
    return last if last.source.kind == "dem" and _spacing(last) > 2 * _spacing(first) else first


def _spacing(cloud: Cloud) -> float:
    """About the distance between points, in a measure that serves to compare two clouds."""
    sample = cloud.sample(20_000)
    return float(np.median(cKDTree(sample).query(sample, [8])[0])) * math.sqrt(len(sample) / cloud.points.count)


def _design_among(earlier: SurfaceLike, later: SurfaceLike) -> int | None:
    """Of two meshes the earlier is the design, except that two PLY files are two surveys."""
    paths = {k: Path(each) for k, each in enumerate((earlier, later)) if not isinstance(each, Surface)}
    meshes = [k for k, each in paths.items() if is_mesh(each)]
    return None if [paths[k].suffix.lower() for k in meshes] in ([], [".ply", ".ply"]) else meshes[0]
