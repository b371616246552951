"""How the epochs and the areas of a series stand against the client's limits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..frames.frame import SheetFrame
from ..monitoring.brief import Brief
from ..monitoring.counted import Counted
from ..monitoring.judgement import Judgement, judge
from ..monitoring.limits import STATES, highest_reached, peak_index
from ..registration.assumption import Mode
from .areas import Area
from .counting import counts_in, moving_cells
from .course import Campaign, Course
from .datum import Values
from .forecast import Span, limit_span
from .latest import epoch_before, latest_rate

#: An area reaches a limit when this share of its cells does, since its very highest cell is partly noise.
FIRST_CELLS = 0.02


@dataclass(frozen=True, eq=False)
class Assessment:
    """What counts in each epoch of a `course` and in its latest rate, and how that stands under the `brief`."""

    campaign: Campaign
    course: Course
    brief: Brief
    _judged: dict[Area, list[Judgement]] = field(default_factory=dict)

    @property
    def _frames(self) -> dict[str, SheetFrame]:
        return self.campaign.first.site.sheets

    def ranked(self, areas: Sequence[Area]) -> list[Area]:
        """By a forecast of failure, the present state, any earlier one, an acceleration, no scar, and the peak.

        Those that the user has dismissed come last.
        """

        def gravity(area: Area) -> tuple[float, ...]:
            fails, accelerates = area.failure.likeliest is not None, area.timeline.behaviour == "accelerating"
            states = [each.reached for each in self.judged(area)]
            by_rate = judge(self.rate_counts, self._frames, {area.sheet: area.cells}, self.brief.rate_limits).reached
            now, ever = highest_reached([states[area.epochs[-1] - 1], by_rate]), highest_reached([*states, by_rate])
            peak = float(np.nanmax(np.abs(self.peaks(area)[0])))
            return (
                not self.dismissal(area),
                fails,
                STATES.index(now),
                STATES.index(ever),
                accelerates,
                not area.scar,
                peak,
            )

        return sorted(areas, key=gravity, reverse=True)

    def dismissal(self, area: Area) -> str:
        """The user's reason, unless a part of the area still counts."""
        peak = self.judged(area)[-1].peak
        counts = peak and peak.against_rest is not None
        return "" if counts else self.brief.reason_to_dismiss(area.sheet, area.cells)

    def judged(self, area: Area) -> list[Judgement]:
        """How an area stands in each later epoch."""
        if area not in self._judged:
            own, brief = {area.sheet: area.cells}, self.brief
            self._judged[area] = [judge(x, self._frames, own, brief, _seen_share(area, x)) for x in self.counts]
        return self._judged[area]

    def peaks(self, area: Area) -> tuple[Array, Array, Array]:
        """For each epoch: an area's peak in the datum, its lod95, and its cell. NaN where it was not seen.

        Where nothing counts yet, that is the value which comes nearest to its error bar.
        """
        rows = [(0.0, 0.0, int(area.cells[0]))]
        for counts, judged in zip(self.counts, self.judged(area)):
            if judged.unseen:
                rows.append((np.nan, np.nan, int(area.cells[0])))
            elif peak := judged.peak:
                rows.append((peak.value, peak.lod95, peak.cell))
            else:
                value, lod95 = (each.take(area.cells) for each in (counts[area.sheet].value, counts[area.sheet].lod95))
                rows.append((value[(top := peak_index(value, lod95))], lod95[top], area.cells[top]))
        peaks, bars, cells = np.array(rows, dtype=float).T
        return peaks, bars, cells.astype(int)

    def alarm_span(self, area: Area) -> Span:
        """When an area will reach its alarm limit, unless it has. What is left of that is read from its latest map."""
        limits = self.brief.thresholds(self._frames[area.sheet]).get("alarm")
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
        return latest_rate(self.campaign, self.course)

    @cached_property
    def shifts(self) -> Array:
        """The size of each epoch's offset that is taken out of the values, but may be a movement of the whole site.

        That is a course of the offsets, or one too large for a registration. There is none if the user has vouched for
        the stable area or asked for an alignment.
        """
        datum, given = self.course.datum, self.campaign.terms.assumption
        if not ((offsets := datum.offsets) and datum.ground) or given.align or given.mode is not Mode.FOUND:
            return np.zeros(len(self.campaign.dates))
        came_back = np.append(offsets.flagged[:-1], False)
        return np.where((offsets.sizes > datum.stack.ceilings.plausible) & ~came_back, offsets.sizes, offsets.lasting)

    @property
    def shift_rate(self) -> float:
        """The latest rate of those shifts, as far as the values do not hold it."""
        before, times = epoch_before(self.course), self.campaign.drivers.times
        return abs(self.shift_taken_out(-1) - self.shift_taken_out(before)) / float(times[-1] - times[before])

    def shift_taken_out(self, at: int) -> float:
        """What the values of an epoch lack of its shift."""
        datum = self.course.datum
        return 0.0 if datum.kept.any() and not datum.flagged[at] else float(self.shifts[at])

    @cached_property
    def counts(self) -> list[dict[str, Counted]]:
        """Those of each later epoch. One that is off as a whole has none, unless it is the last."""
        datum, rows = self.course.datum, []
        for k, (values, step) in enumerate(zip(self.course.changes, self.campaign.steps), 1):
            used, carried = datum.used[k] or k == len(self.campaign.steps), datum.kept[k] - datum.kept[0]
            rows.append(
                counts_in(values, step.baseline, carried, self.course, self._moving, self.brief) if used else {}
            )
        return rows

    @cached_property
    def rate_counts(self) -> dict[str, Counted]:
        """Those of the latest rate."""
        kept, before, times = self.course.datum.kept, epoch_before(self.course), self.campaign.drivers.times
        steps = self.campaign.steps
        pair = steps[-1].previous if before == len(steps) - 1 else steps[-1].baseline
        carried = (kept[-1] - kept[before]) / (times[-1] - times[before])
        return counts_in(self.latest_rate, pair, carried, self.course, self._moving, self.brief)

    @cached_property
    def _moving(self) -> dict[str, Array]:
        return moving_cells(self.course)


def _seen_share(area: Area, counts: Mapping[str, Counted]) -> float:
    """That of an area's movement which lies in measured cells."""
    if area.sheet not in counts:
        return 0.0
    return float(np.average(np.isfinite(counts[area.sheet].value.take(area.cells)), weights=area.pattern))
