"""From the two inputs of `compare` or `track` to two surfaces on one site."""

from __future__ import annotations

from pathlib import Path

from ..base.progress import Progress, side_by_side
from ..epochs.surface import Surface
from ..io.clouds import choose_points
from ..io.crs import require_same_system
from ..io.tiles import require_file
from .annexes import Annexes
from .requests import (
    Fitting,
    Framing,
    Judging,
    Reading,
    SurfaceLike,
    as_path,
    as_surface,
    given_dates,
    is_surface,
    limited,
)
from .settings import Settings


class Pairing:
    """The options of a pair, checked before any work."""

    def __init__(self, earlier: SurfaceLike, later: SurfaceLike, settings: Settings) -> None:
        self._inputs, self._settings, self.judging = (earlier, later), settings, Judging.of(settings)
        self._reading = Reading.of(*(settings[each] for each in ("classes", "crop", "exclude", "crs")))
        self._fitting = Fitting.of(*(settings[each] for each in ("sheets", "criterion", "control_points")))
        given_dates(settings["dates"])
        for each in (earlier, later, settings["readings"]):
            if each and not isinstance(each, Surface):
                require_file(Path(each))
        self._known = {k: as_surface(each) for k, each in enumerate(self._inputs) if is_surface(each)}
        frame = next(iter(self._known.values())) if self._known and settings["frame"] == "auto" else settings["frame"]
        self._framing = Framing.of(frame, settings["viewpoint"], settings["direction"])

    def __call__(self, progress: Progress) -> tuple[Surface, Surface, Annexes]:
        """Both surfaces, and what is to be read from their result. A saved surface brings its site with it."""
        decoding, building, solving = progress.split(2, 2, 9)
        todo = [k for k in (0, 1) if k not in self._known]
        scans = side_by_side(self._reading, [as_path(self._inputs[k]) for k in todo], decoding) if todo else []
        clouds = choose_points(scans, self._framing.takes_ground)
        for other in clouds[1:]:
            require_same_system(clouds[0].reference, other.reference, clouds[0].source.name, other.source.name)
        site = self._framing.saved or self._framing(clouds[0], building)
        self.judging.require_usable(site)
        annexes = Annexes.of(self._settings, site)
        jobs = [(cloud, self.judging.pose(cloud, site) if k else None) for k, cloud in zip(todo, clouds)]
        fitted = (
            side_by_side(lambda job, part: self._fitting(job[0], site, part, job[1]), jobs, solving) if jobs else []
        )
        surfaces = self._known | dict(zip(todo, fitted))
        for each in (decoding, building, solving):
            each(1)
        return limited(surfaces[0], self._fitting.sheets), limited(surfaces[1], self._fitting.sheets), annexes
