"""A series of epochs, as it is delivered."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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
from ..history.areas import MOST_AREAS, Area
from ..history.course import Campaign, Course
from ..history.datum import Values
from ..history.drivers import years
from ..history.events import scars
from ..history.forecast import Span, limit_span
from ..history.pairs import Pair
from ..history.stack import Combination
from ..monitoring.brief import Brief
from ..monitoring.limits import STATES, peak_index
from ..monitoring.points import Samples
from ..monitoring.record import Record, SheetRecord
from ..sites.site import Site
from .comparison import Comparison, Presentation
from .events import event_table
from .sections import Profiles
from .site_map import Bands, Layers, Rasters, SiteMap

#: An area reaches a limit when this share of its cells does, since its very highest cell is partly noise.
FIRST_CELLS = 0.02


@dataclass(frozen=True, eq=False)
class Series:
    """A monitoring campaign. `baseline[k]` and `previous[k]` compare epoch k + 1 with epoch 0 and with epoch k.

    A `previous` pair that does not overlap is None. `rate` is a comparison whose deformation is the
    mean irreversible rate, in metres a year.
    """

    campaign: Campaign
    course: Course
    presentation: Presentation
    settings: dict[str, Any]
    samples: Samples | None = None
    profiles: Profiles | None = None
    _peaks: dict[Area, Array] = field(default_factory=dict)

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
    def areas(self) -> list[Area]:
        """The areas that moved, the worst first."""
        return self.ranked(self.course.areas)[:MOST_AREAS]

    def ranked(self, areas: Sequence[Area]) -> list[Area]:
        """By a forecast of failure, then the limit state, an acceleration, a movement before a scar, and the peak."""

        def gravity(area: Area) -> tuple[bool, int, bool, bool, float]:
            fails, accelerates = area.failure.likeliest is not None, area.timeline.behaviour == "accelerating"
            peak = float(np.nanmax(np.abs(self.peaks(area)[0])))
            return fails, STATES.index(self.state_of(area)), accelerates, not area.scar, peak

        return sorted(areas, key=gravity, reverse=True)

    def peaks(self, area: Area) -> tuple[Array, Array, Array]:
        """For each epoch: an area's peak in the datum, its lod95, and its cell. NaN where it was not seen."""
        peaks, bars, cells, _ = self._peak_rows(area)
        return peaks, bars, cells.astype(int)

    def _peak_rows(self, area: Area) -> Array:
        """With the rank of the limit state in a fourth row."""
        if area not in self._peaks:
            rows, limits = [(0.0, 0.0, area.cells[0], 0)], self._limits_in(area)
            for values, used in zip(self.course.changes, self.course.datum.used[1:]):
                shown = used and area.sheet in values
                value, lod95 = [x.take(area.cells) for x in values[area.sheet]] if shown else np.full((2, 1), np.nan)
                ranks = np.zeros(len(value), dtype=int)
                for name, sizes in limits.items() if shown else ():
                    ranks = np.maximum(ranks, STATES.index(name) * (np.abs(value) >= sizes))
                top = peak_index(value, lod95, ranks)
                rows.append((value[top], lod95[top], area.cells[top], ranks[top]))
            self._peaks[area] = np.array(rows, dtype=float).T
        return self._peaks[area]

    def _limits_in(self, area: Area) -> dict[str, Array]:
        thresholds = self.presentation.brief.thresholds(self.site.sheets[area.sheet])
        return {name: each.take(area.cells) for name, each in thresholds.items()}

    def state_of(self, area: Area) -> str:
        """The highest limit that an area has reached in any epoch, or with its latest rate."""
        rates = self.latest_rate[area.sheet][0].take(area.cells) if area.sheet in self.latest_rate else np.zeros(1)
        return STATES[max(int(self._peak_rows(area)[3].max()), self.presentation.brief.rate_limits.ranks(rates).max())]

    def alarm_span(self, area: Area) -> Span:
        """When an area will reach its alarm limit, unless it has. What is left of that is read from its latest map."""
        limits, latest = self._limits_in(area).get("alarm"), self.course.changes[area.epochs[-1] - 1].get(area.sheet)
        if limits is None or latest is None or self._peak_rows(area)[3].max() == STATES.index("alarm"):
            return Span()
        sign = np.sign(area.timeline.rate[0])
        left = (limits - sign * latest[0].take(area.cells)) / area.pattern
        if not len(left := left[np.isfinite(left)]):
            return Span()
        now = sign * area.timeline(area.timeline.history.drivers[-1:])[0]
        return limit_span(area.timeline, float(now + np.quantile(left, FIRST_CELLS)), area.failure)

    @cached_property
    def latest_rate(self) -> Values:
        """The rate between the last two epochs and its lod95, in metres a year, on each sheet that both show.

        The map of one pair flattens a faint change. So a cell of a moving area takes its share of that area's fitted
        change, if that is the larger.
        """
        last, count, changes = self.previous[-1], len(self.previous), self.course.changes
        before = int(np.flatnonzero(self.course.datum.used[:-1])[-1])
        values = self.course.datum.values(last, before, count) if last and before == count - 1 else {}
        if before < count - 1:  # an epoch that is off as a whole is passed over
            earlier = changes[before - 1] if before else {name: (0 * x, 0 * x) for name, (x, _) in changes[-1].items()}
            both = ((name, x, earlier[name]) for name, x in changes[-1].items() if name in earlier)
            values = {name: (x[0] - y[0], np.hypot(x[1], y[1])) for name, x, y in both}
        time = np.float32(years([self.dates[before], self.dates[-1]])[1])
        values = {name: (value / time, lod95 / time) for name, (value, lod95) in values.items()}
        moving = (x for x in self.course.areas if x.timeline.behaviour in ("steady", "accelerating", "slowing"))
        for area in (x for x in moving if x.sheet in values and x.epochs[-2:].tolist() == [before, count]):
            (value, lod95), (change, bar) = values[area.sheet], area.last_change / time
            clearer = area.pattern * (abs(change) - bar) > np.abs(value.take(area.cells))
            cells, pattern = area.cells[clearer], area.pattern[clearer]
            value.flat[cells], lod95.flat[cells] = pattern * change, np.hypot(pattern * bar, lod95.take(cells))
        return values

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
            return abs(float(np.nan_to_num(value.flat[peak_index(value.ravel(), lod95.ravel(), np.zeros(1))])))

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
        if self.course.unexpected or self.course.datum.flagged[-1]:
            return True
        return False if self.course.departure else None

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
    def event_layers(self) -> Layers:
        events = [(each.sheet, each.cells) for each in self.course.events if each.sheet in self.map.sheets]
        mapped = np.isin(self.events["sheet"], list(self.map.sheets))
        fields = {name: each[mapped] for name, each in self.events.items()}
        return self.map.patches(events, fields) if events else Layers(None, None)

    @property
    def record(self) -> Record:
        """In the datum. An epoch that does not show a sheet has the baseline's shape there, and no change."""
        sheets, steps = {}, self.campaign.steps
        for name, rate in self.rate.sheets.items():
            splines = [rate.earlier.spline, *(each.shapes.get(name, rate.earlier.spline) for each in steps)]
            changes = np.full((len(steps), 2, *rate.frame.grid.shape), np.nan, dtype=np.float32)
            for change, values in zip(changes, self.course.changes):
                change[:] = values.get(name, np.nan)
            rates = None if self.is_load_test else np.array([rate.deformation, rate.lod95])
            sheets[name] = SheetRecord(rate.frame, splines, changes, rates)
        names = [self.campaign.first.source.name, *(each.summary["later"]["file"] for each in self.baseline)]
        verdicts = [each.summary["verdict"] for each in self.baseline]
        return Record(self.site, names, self.dates, sheets, verdicts, self.presentation.brief.settings)

    def at(self, date: datetime) -> Comparison:
        """The modelled change from the baseline to any date of the campaign, drawing on all epochs.

        Between the two epochs that enclose a step, its date is not known, so the error bars include its size.
        """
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
