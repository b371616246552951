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
from ..history.counting import counts_in, moving_cells
from ..history.course import Campaign, Course
from ..history.datum import Values
from ..history.drivers import years
from ..history.events import scars
from ..history.forecast import Span, limit_span
from ..history.pairs import Pair
from ..history.stack import Combination
from ..monitoring.brief import Brief
from ..monitoring.closures import Closures
from ..monitoring.counted import Counted
from ..monitoring.judgement import Judgement, judge
from ..monitoring.limits import STATES, highest_reached, peak_index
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
    _judged: dict[Area, list[Judgement]] = field(default_factory=dict)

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
        """By a forecast of failure, the present state, any earlier one, an acceleration, no scar, and the peak.

        Those that the user has dismissed come last.
        """

        def gravity(area: Area) -> tuple[float, ...]:
            fails, accelerates = area.failure.likeliest is not None, area.timeline.behaviour == "accelerating"
            now = highest_reached([self.judged(area)[area.epochs[-1] - 1].reached, self.judged_rate(area).reached])
            ranks = STATES.index(now), STATES.index(self.state_of(area))
            peak = float(np.nanmax(np.abs(self.peaks(area)[0])))
            return not self.dismissal(area), fails, *ranks, accelerates, not area.scar, peak

        return sorted(areas, key=gravity, reverse=True)

    def dismissal(self, area: Area) -> str:
        return self.presentation.brief.reason_to_dismiss(area.sheet, area.cells)

    def judged(self, area: Area) -> list[Judgement]:
        """How an area stands in each later epoch."""
        if area not in self._judged:
            own, brief = {area.sheet: area.cells}, self.presentation.brief
            self._judged[area] = [judge(each, self.site.sheets, own, brief) for each in self.counts]
        return self._judged[area]

    def judged_rate(self, area: Area) -> Judgement:
        return judge(self.rate_counts, self.site.sheets, {area.sheet: area.cells}, self.presentation.brief.rate_limits)

    def peaks(self, area: Area) -> tuple[Array, Array, Array]:
        """For each epoch: an area's peak in the datum, its lod95, and its cell. NaN where it was not seen.

        Where nothing counts yet, that is the value which comes nearest to its error bar.
        """
        rows = [(0.0, 0.0, int(area.cells[0]))]
        for counts, judged in zip(self.counts, self.judged(area)):
            if judged.peak or area.sheet not in counts:
                peak = judged.peak
                rows.append((peak.value, peak.lod95, peak.cell) if peak else (np.nan, np.nan, int(area.cells[0])))
            else:
                value, lod95 = (each.take(area.cells) for each in (counts[area.sheet].value, counts[area.sheet].lod95))
                rows.append((value[top := peak_index(value, lod95)], lod95[top], area.cells[top]))
        peaks, bars, cells = np.array(rows, dtype=float).T
        return peaks, bars, cells.astype(int)

    def state_of(self, area: Area) -> str:
        """The highest limit that an area has reached in any epoch, or with its latest rate."""
        return highest_reached(each.reached for each in (*self.judged(area), self.judged_rate(area)))

    def alarm_span(self, area: Area) -> Span:
        """When an area will reach its alarm limit, unless it has. What is left of that is read from its latest map."""
        limits = self.presentation.brief.thresholds(self.site.sheets[area.sheet]).get("alarm")
        latest = self.course.changes[area.epochs[-1] - 1].get(area.sheet)
        if limits is None or latest is None or any(x.reached == "alarm" for x in self.judged(area)):
            return Span()
        sign = np.sign(area.timeline.rate[0])
        left = (limits.take(area.cells) - sign * latest[0].take(area.cells)) / area.pattern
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
        last, count, changes, before = self.previous[-1], len(self.previous), self.course.changes, self._before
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

    @property
    def _before(self) -> int:
        """The epoch from which the latest rate is taken."""
        return int(np.flatnonzero(self.course.datum.used[:-1])[-1])

    @cached_property
    def counts(self) -> list[dict[str, Counted]]:
        """Those of each later epoch. One that is off as a whole has none, unless it is the last."""
        datum, rows = self.course.datum, []
        for k, (values, pair) in enumerate(zip(self.course.changes, self.baseline), 1):
            used, carried = datum.used[k] or k == len(self.baseline), datum.kept[k] - datum.kept[0]
            rows.append(
                counts_in(values, pair, carried, self.course, self._moving, self.presentation.brief) if used else {}
            )
        return rows

    @cached_property
    def rate_counts(self) -> dict[str, Counted]:
        """Those of the latest rate."""
        kept, time = self.course.datum.kept, years([self.dates[self._before], self.dates[-1]])[1]
        pair = self.previous[-1] if self._before == len(self.previous) - 1 else self.baseline[-1]
        carried = (kept[-1] - kept[self._before]) / time
        return counts_in(self.latest_rate, pair, carried, self.course, self._moving, self.presentation.brief)

    @cached_property
    def _moving(self) -> dict[str, Array]:
        return moving_cells(self.course)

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
            changes, counted = np.full((2, len(steps), 2, *rate.frame.grid.shape), np.nan, dtype=np.float32)
            for k, (values, counts) in enumerate(zip(self.course.changes, self.counts)):
                changes[k] = values.get(name, np.nan)
                counted[k] = counts[name].layers if name in counts else Counted.of_offset(*changes[k]).layers
            rates = None if self.is_load_test else np.array([rate.deformation, rate.lod95])
            sheets[name] = SheetRecord(rate.frame, splines, changes, counted, rates)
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
