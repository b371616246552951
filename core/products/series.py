"""A series of epochs, as it is delivered."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property
from typing import Any

import numpy as np

from ..accounting.account import Account
from ..base.arrays import Array
from ..base.dates import parse_date
from ..base.errors import SplineDeformError
from ..base.geodata import Points, Raster
from ..base.progress import Progress
from ..deformation.change import Change
from ..history.areas import Area
from ..history.assessment import Assessment
from ..history.course import Campaign, Course
from ..history.datum import Values
from ..history.drivers import years
from ..history.events import scars
from ..history.outlining import MOST_AREAS
from ..history.pairs import Pair
from ..history.stack import Combination
from ..monitoring.brief import Brief
from ..monitoring.closures import Closures
from ..monitoring.counted import Counted
from ..monitoring.judgement import judge
from ..monitoring.limits import peak_index
from ..monitoring.points import Samples
from ..monitoring.record import Record, SheetRecord
from ..sites.site import Site
from .comparison import Comparison, Presentation
from .events import event_table
from .sections import Profiles
from .site_map import Bands, MapLayers, Rasters, SiteMap


@dataclass(frozen=True, eq=False)
class Series:
    """A monitoring campaign. `baseline[k]` and `previous[k]` compare epoch k + 1 with epoch 0 and with epoch k.

    A `previous` pair that does not overlap is None. `rate` is a comparison whose deformation is the
    mean irreversible rate, in metres a year. `settings` are what is stored beside the surfaces, as plain data.
    """

    campaign: Campaign
    course: Course
    assessment: Assessment
    presentation: Presentation
    settings: dict[str, Any]
    samples: Samples | None = None
    profiles: Profiles | None = None

    @property
    def dates(self) -> list[datetime]:
        return self.campaign.dates

    @cached_property
    def baseline(self) -> list[Pair]:
        return [each.baseline for each in self.campaign.steps]

    @cached_property
    def previous(self) -> list[Pair | None]:
        return [each.previous for each in self.campaign.steps]

    @cached_property
    def every_area(self) -> list[Area]:
        """The areas that moved, the worst first."""
        return self.assessment.ranked(self.course.areas)

    @property
    def areas(self) -> list[Area]:
        """The worst of those, which are listed."""
        return self.every_area[:MOST_AREAS]

    def point_states(self, sheets: Array, uv: Array) -> list[tuple[str, str]]:
        """For monitoring points: the state that the shift gives each, and that of its latest rate."""
        brief, states = self.presentation.brief, []
        for name, place in zip(sheets, uv.T):
            frame, by_shift, by_rate = self.site.sheets.get(name), "none", "none"
            if frame:
                cell = frame.grid.cell(*place[:, None])
                by_shift = brief.limits_at(frame, int(cell[0])).state(0, self.assessment.shift_taken_out(-1), 0)
                if brief.rate_limits.given:
                    by_rate = judge(
                        self.assessment.rate_counts, self.site.sheets, {name: cell}, brief.rate_limits
                    ).reached
            states.append((by_shift, by_rate))
        return states

    @cached_property
    def closures(self) -> Closures | None:
        """Those of a tunnel in the last epoch."""
        if not any(each.frame.is_tunnel for each in self.rate.sheets.values()):
            return None
        return Closures.of(self.record, self.presentation.brief, self.profiles.convergence if self.profiles else {})

    def movement(self, values: Values) -> Values:
        """Maps without the scars of events, unless nothing else has moved."""
        if all(each.scar for each in self.course.areas):
            return values
        return {name: (np.where(self._scars[name], np.nan, each[0]), each[1]) for name, each in values.items()}

    @cached_property
    def _scars(self) -> dict[str, Array]:
        return scars(self.course.events, self.site.sheets)

    @cached_property
    def fullest(self) -> int:
        """The epoch whose peak is the largest movement."""

        def largest(value: Array, lod95: Array) -> float:
            return abs(float(np.nan_to_num(value.flat[peak_index(value.ravel(), lod95.ravel())])))

        peaks = [max(largest(*each) for each in self.movement(x).values()) for x in self.course.changes]
        return 1 + int(np.argmax(peaks))

    @property
    def site(self) -> Site:
        return self.campaign.first.site

    frame = site

    @property
    def account(self) -> Account:
        """What only the baseline or only the last epoch shows."""
        return self.baseline[-1].account

    @property
    def verdict(self) -> str:
        """As that of a comparison: moved if an area has, and offset if an epoch differs only as a whole."""
        if self.areas or self.course.events or self.account.moved:
            return "moved"
        offsets = self.course.datum.offsets
        drifts = offsets is not None and offsets.timeline.behaviour != "none"
        differs = any(each.summary["verdict"] == "offset" for each in self.baseline)
        return "offset" if drifts or differs or self.course.datum.flagged.any() else "none"

    @property
    def behaviour(self) -> str:
        """That of the worst area: none, reversible, steady, accelerating, slowing, step or irregular."""
        return self.areas[0].timeline.behaviour if self.areas else "none"

    @cached_property
    def is_load_test(self) -> bool:
        """Unless a load is named as one, a short campaign in which something falls or runs to failure is a watch."""
        fails = self.course.events or any(each.failure.earliest is not None for each in self.course.areas)
        return self.campaign.is_staged and (self.campaign.names_a_load or not fails)

    @property
    def unexpected(self) -> bool | None:
        """Whether the last epoch departs from what the earlier ones predict. None if they are too few to say."""
        if self.is_load_test:
            return None
        if self.unexpected_places or self.course.datum.flagged[-1]:
            return True
        return self._lost_a_part_last if self.course.departure else None

    @property
    def _lost_a_part_last(self) -> bool:
        """Whether a part has gone or was displaced since the epoch before, which no map shows."""
        if not (self.account.moved and (last := self.previous[-1])):
            return False
        gone = any(x["state"] == "gone" and not x["dismissed"] for x in last.summary["missing"])
        return gone or any(not (x["portable"] or x["dismissed"]) for x in last.summary["displaced"])

    @cached_property
    def unexpected_places(self) -> list[Area]:
        return [x for x in self.course.unexpected if not self.presentation.brief.reason_to_dismiss(x.sheet, x.cells)]

    @cached_property
    def rate(self) -> Comparison:
        return self._presented(self.course.rate, Brief(chainage=self.presentation.brief.chainage))

    @property
    def map(self) -> SiteMap:
        return self.rate.map

    @cached_property
    def bands(self) -> Bands:
        """Those of the main map: the rate or, in a load test, the deformation at the fullest stage."""
        if self.is_load_test:
            return self.map.bands("deformation", self.course.changes[self.fullest - 1])
        return self.rate.bands("rate")

    @cached_property
    def rasters(self) -> Rasters:
        return self.map.rasters(self.bands)

    @property
    def raster(self) -> Raster:
        return self.rasters.main

    @property
    def points(self) -> Points:
        return self.map.points(self.bands)

    def pair_raster(self, kind: str, at: int, unrolled: bool) -> Raster:
        """The main or the unrolled map of the pair `at` among those of a `kind`, "baseline" or "previous"."""
        pair = getattr(self, kind)[at]
        rasters = self.map.rasters(self.map.bands("deformation", pair.values if pair else {}))
        return (unrolled and rasters.unrolled) or rasters.main

    @cached_property
    def events(self) -> dict[str, Array]:
        """One row for each event: the columns of events.csv."""
        return event_table(self.course, self.dates, self.presentation.brief)

    @cached_property
    def event_layers(self) -> MapLayers:
        events = [(each.sheet, each.cells) for each in self.course.events if each.sheet in self.map.sheets]
        mapped = np.isin(self.events["sheet"], list(self.map.sheets))
        fields = {name: each[mapped] for name, each in self.events.items()}
        return self.map.patches(events, fields) if events else MapLayers(None, None)

    @property
    def record(self) -> Record:
        """In the datum. An epoch that does not show a sheet has the baseline's shape there, and no change."""
        sheets, steps = {}, self.campaign.steps
        for name, rate in self.rate.sheets.items():
            splines = [rate.earlier.spline, *(each.shapes.get(name, rate.earlier.spline) for each in steps)]
            changes, counted = np.full((2, len(steps), 2, *rate.frame.grid.shape), np.nan, dtype=np.float32)
            for k, (values, counts) in enumerate(zip(self.course.changes, self.assessment.counts)):
                changes[k] = values.get(name, np.nan)
                counted[k] = counts[name].layers if name in counts else Counted.of_offset(*changes[k]).layers
            rates = None if self.is_load_test else np.array([rate.deformation, rate.lod95])
            sheets[name] = SheetRecord(rate.frame, splines, changes, counted, rates)
        names = [self.campaign.first.source.name, *(each.summary["later"]["file"] for each in self.baseline)]
        verdicts = [each.summary["verdict"] for each in self.baseline]
        return Record(self.site, names, self.dates, sheets, verdicts, self.presentation.brief.settings)

    def at(self, date: date | str) -> Comparison:
        """The modelled change from the baseline to any date of the campaign, drawing on all epochs.

        Between the two epochs that enclose a step, its date is not known, so the error bars include its size.
        """
        date = parse_date(date)
        if not self.dates[0] < date <= self.dates[-1]:
            raise SplineDeformError(f"{date} is not after the first epoch and up to the last; nothing is extrapolated.")
        model, drivers, (_, time) = self.course.model, self.campaign.drivers, years([self.dates[0], date])
        times, datum = drivers.times, self.course.datum

        def mapped(wanted: Array) -> Change:
            return datum.change(Combination(model.design(drivers), wanted, datum.used), Progress())

        start, end = model.design(drivers.at(np.array([0, time])))
        change, after = mapped(end - start), np.searchsorted(times, time)
        for term, step in enumerate(model.steps, model.smooth_terms):
            if time < times[after] and times[after - 1] < step < times[after]:
                sizes = mapped(np.eye(len(end))[term]).sheets
                widened = {
                    name: replace(each, lod95=each.lod95 + np.abs(sizes[name].deformation))
                    for name, each in change.sheets.items()
                    if name in sizes
                }
                change = replace(change, sheets=widened)
        return self._presented(change, self.presentation.brief)

    def _presented(self, change: Change, brief: Brief) -> Comparison:
        presentation = replace(self.presentation, brief=brief)
        return Comparison(self.campaign.first, self.campaign.last, change, Account(), presentation)
