"""A series of epochs, as it is delivered."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np

from ..accounting.account import Account
from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import Points, Raster
from ..base.progress import Progress
from ..deformation.change import Change
from ..epochs.surface import Surface
from ..monitoring.brief import Brief
from ..monitoring.course import MOST_AREAS, Area, Campaign, Course, Pair, years
from ..monitoring.limits import STATES, peak_index, worst
from ..monitoring.points import Samples
from ..monitoring.record import Record, SheetRecord
from ..sites.site import Site
from .comparison import Comparison, Presentation
from .sections import Profiles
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
    samples: Samples | None = None
    profiles: Profiles | None = None

    @property
    def dates(self) -> list[datetime]:
        return self.campaign.dates

    @property
    def surfaces(self) -> list[Surface]:
        return self.campaign.surfaces

    @property
    def baseline(self) -> list[Pair]:
        return self.campaign.baseline

    @cached_property
    def areas(self) -> list[Area]:
        """The areas that moved, the worst first."""
        return self.ranked(self.course.areas)[:MOST_AREAS]

    def ranked(self, areas: Sequence[Area]) -> list[Area]:
        """The worst area has the highest limit state; or else it accelerates; or else it has the largest peak."""

        def gravity(area: Area) -> tuple[int, bool, float]:
            accelerates, peaks = area.timeline.behaviour == "accelerating", self.peaks(area)[0]
            return STATES.index(self.state_of(area)), accelerates, float(np.nanmax(np.abs(peaks)))

        return sorted(areas, key=gravity, reverse=True)

    def peaks(self, area: Area) -> tuple[Array, Array, Array]:
        """For each epoch: an area's peak against the baseline, its lod95, and its cell. NaN where it was not seen."""
        frame, rows = self.site.sheets[area.sheet], [(0.0, 0.0, area.cells[0])]
        for pair in self.baseline:
            value, lod95 = pair.values.get(area.sheet, np.full((2, *frame.grid.shape), np.nan))
            ranks = self.presentation.brief.ranks(frame, value)
            cell = area.cells[peak_index(*(each.take(area.cells) for each in (value, lod95, ranks)))]
            rows.append((value.flat[cell], lod95.flat[cell], cell))
        peaks, bars, cells = np.array(rows, dtype=float).T
        return peaks, bars, cells.astype(int)

    def state_of(self, area: Area) -> str:
        """The highest limit that an area has reached in any epoch, or with its latest rate."""
        brief, frame, (peaks, _, cells) = self.presentation.brief, self.site.sheets[area.sheet], self.peaks(area)
        rates = self.latest_rate[area.sheet][0].take(area.cells) if area.sheet in self.latest_rate else np.zeros(1)
        states = [brief.limits_at(frame, cell).reached(peak) for peak, cell in zip(peaks, cells)]
        return worst([*states, STATES[brief.rate_limits.ranks(rates).max()]])

    @cached_property
    def latest_rate(self) -> dict[str, tuple[Array, Array]]:
        """The rate between the last two epochs and its lod95, in metres a year, on each sheet that both show."""
        last, time = self.previous[-1], np.float32(years(self.dates[-2:])[1])
        return {name: (value / time, lod95 / time) for name, (value, lod95) in last.values.items()} if last else {}

    @property
    def site(self) -> Site:
        return self.surfaces[0].site

    frame = site

    @property
    def account(self) -> Account:
        """What only the baseline or only the last epoch shows."""
        return self.baseline[-1].account

    @property
    def verdict(self) -> str:
        """As that of a comparison: moved if an area has, and offset if an epoch differs only as a whole."""
        offset = "offset" in (self.course.rate.verdict, *(each.summary["verdict"] for each in self.baseline))
        return "moved" if self.areas or self.account.moved else "offset" if offset else "none"

    @property
    def behaviour(self) -> str:
        """That of the worst area: none, steady, accelerating, slowing, step or irregular."""
        return self.areas[0].timeline.behaviour if self.areas else "none"

    @cached_property
    def rate(self) -> Comparison:
        return self._presented(self.course.rate, Brief(chainage=self.presentation.brief.chainage))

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
        rasters = self.map.rasters(self.map.bands("deformation", pair.values if pair else {}))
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
        names, verdicts = (
            [each.source.name for each in self.surfaces],
            [each.summary["verdict"] for each in self.baseline],
        )
        return Record(self.site, names, self.dates, sheets, verdicts, self.presentation.brief.settings)

    def at(self, date: datetime) -> Comparison:
        """The modelled change from the baseline to any date of the campaign, drawing on all epochs.

        Between the two epochs that enclose a step, its date is not known, so the error bars include its size.
        """
        if not self.dates[0] < date <= self.dates[-1]:
            raise SplineDeformError(f"{date} is not after the first epoch and up to the last; nothing is extrapolated.")
        model, times, (_, time) = self.course.model, years(self.dates), years([self.dates[0], date])
        start, end = model.design(np.array([0, time]))
        change, after = self.campaign.change(model, end - start, Progress()), np.searchsorted(times, time)
        for term, step in enumerate(model.steps, model.terms):
            if time < times[after] and times[after - 1] < step < times[after]:
                sizes = self.campaign.change(model, np.eye(len(end))[term], Progress()).sheets
                widened = {
                    name: replace(each, lod95=each.lod95 + np.abs(sizes[name].deformation))
                    for name, each in change.sheets.items()
                    if name in sizes
                }
                change = replace(change, sheets=widened)
        return self._presented(change, self.presentation.brief)

    def _presented(self, change: Change, brief: Brief) -> Comparison:
        return Comparison(
            self.surfaces[0], self.surfaces[-1], change, Account(), replace(self.presentation, brief=brief)
        )
