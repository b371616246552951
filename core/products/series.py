"""A series of epochs, as it is delivered."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np

from ..base.errors import SplineDeformError
from ..base.geodata import Points, Raster
from ..base.progress import Progress
from ..deformation.change import Change
from ..epochs.surface import Surface
from ..monitoring.course import Area, Campaign, Course, Pair, years
from ..monitoring.limits import Limits
from ..monitoring.record import Record, SheetRecord
from ..sites.site import Site
from .comparison import Comparison, Presentation
from .site_map import Rasters, SiteMap


@dataclass(frozen=True, eq=False)
class Series:
    """A monitoring campaign. `baseline[k]` and `previous[k]` compare epoch k + 1 with epoch 0 and with epoch k.

    A `previous` pair that does not overlap is None. `rate` is a comparison whose deformation is the
    mean rate, in metres a year.
    """

    campaign: Campaign
    previous: list[Pair | None]
    course: Course
    presentation: Presentation
    settings: dict[str, Any]

    @property
    def dates(self) -> list[datetime]:
        return self.campaign.dates

    @property
    def surfaces(self) -> list[Surface]:
        return self.campaign.surfaces

    @property
    def baseline(self) -> list[Pair]:
        return self.campaign.baseline

    @property
    def areas(self) -> list[Area]:
        return self.course.areas

    @property
    def site(self) -> Site:
        return self.surfaces[0].site

    frame = site

    @property
    def verdict(self) -> str:
        """As that of a comparison: moved if an area has, and offset if an epoch differs only as a whole."""
        offset = "offset" in (self.course.rate.verdict, *(each.summary["verdict"] for each in self.baseline))
        return "moved" if self.areas else "offset" if offset else "none"

    @property
    def behaviour(self) -> str:
        """That of the area that moved most: none, steady, accelerating, slowing, step or irregular."""
        return self.areas[0].timeline.behaviour if self.areas else "none"

    @cached_property
    def rate(self) -> Comparison:
        return self._presented(self.course.rate)

    @property
    def map(self) -> SiteMap:
        return self.rate.map

    @cached_property
    def rasters(self) -> Rasters:
        return self.map.rasters(self.rate.bands("rate"))

    @property
    def raster(self) -> Raster:
        return self.rasters.main

    @property
    def points(self) -> Points:
        return self.map.points(self.rate.bands("rate"))

    def pair_raster(self, kind: str, at: int, unrolled: bool) -> Raster:
        """The main or the unrolled map of the pair `at` among those of a `kind`, "baseline" or "previous"."""
        pair = getattr(self, kind)[at]
        values = {name: (each.deformation, each.lod95) for name, each in pair.sheets.items()} if pair else {}
        rasters = self.map.rasters(self.map.bands("deformation", values))
        return (unrolled and rasters.unrolled) or rasters.main

    @property
    def record(self) -> Record:
        """An epoch that does not show a sheet has the baseline's shape there, and no change."""
        sheets = {}
        for name, rate in self.rate.sheets.items():
            splines = [each.sheets.get(name, rate.earlier).spline for each in self.surfaces]
            changes = np.full((len(self.baseline), 2, *rate.frame.grid.shape), np.nan, dtype=np.float32)
            for change, pair in zip(changes, self.baseline):
                if name in pair.sheets:
                    change[:] = pair.sheets[name].deformation, pair.sheets[name].lod95
            sheets[name] = SheetRecord(rate.frame, splines, changes, np.array([rate.deformation, rate.lod95]))
        return Record(self.site, [each.source.name for each in self.surfaces], self.dates, sheets)

    def at(self, date: datetime) -> Comparison:
        """The modelled change from the baseline to any date of the campaign, drawing on all epochs."""
        if not self.dates[0] < date <= self.dates[-1]:
            raise SplineDeformError(f"{date} is not after the first epoch and up to the last; nothing is extrapolated.")
        start, end = self.course.model.design(years([self.dates[0], date]))
        return self._presented(self.campaign.change(self.course.model, end - start, Progress()))

    def _presented(self, change: Change) -> Comparison:
        return Comparison(self.surfaces[0], self.surfaces[-1], change, [], replace(self.presentation, limits=Limits()))
