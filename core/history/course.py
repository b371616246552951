"""The course of a whole site over its dated epochs: what moved and how, at what rate, and what was not expected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.confidence import LEVEL, Z95
from ..base.errors import NoOverlap
from ..base.progress import Progress, side_by_side
from ..deformation.change import Change, Terms
from ..epochs.surface import Surface
from ..monitoring.brief import NamedArea
from ..monitoring.zones import find_zones
from ..splines.grid import ratio
from .areas import MOST_AREAS, Area, Finder, ZoneMap
from .datum import SeriesDatum, Values
from .drivers import Drivers, years
from .events import Event, inventory, scars
from .expectation import predicting
from .pairs import Step, sheet_pairs
from .settling import find_datum
from .stack import Combination, Stack
from .time_model import TimeModel, common_model, fixes

#: The stages of a load test span less than the first time, or less than the second if a load is named as one.
STAGED, STAGED_WITH_A_LOAD = timedelta(days=2), timedelta(days=14)
#: More epochs than this, without such a load, are a watch on something that moves fast.
MOST_STAGES = 12
#: The chance of calling a usual epoch unexpected is the first for the map, and the second for all areas together.
MAP_LEVEL, AREA_LEVEL = 0.04, 0.01


@dataclass(frozen=True, eq=False)
class Campaign:
    """Epochs in order of date, with the value of each of the `loads` at each. `steps[k]` is that of epoch k + 1.

    Only the `first` and the `last` surface are held. All are in their `files`. The first steps, so many, were
    `saved` by an earlier run.
    """

    dates: list[datetime]
    loads: dict[str, Array]
    first: Surface
    last: Surface
    files: list[Path]
    steps: list[Step]
    saved: int
    terms: Terms

    @cached_property
    def drivers(self) -> Drivers:
        return Drivers.of(years(self.dates), self.loads)

    @property
    def is_load_test(self) -> bool:
        count, length = len(self.dates), self.dates[-1] - self.dates[0]
        if any("load" in each.lower() for each in self.loads):
            return length < STAGED_WITH_A_LOAD
        return 2 < count <= MOST_STAGES and length < STAGED


@dataclass(frozen=True, eq=False)
class Course:
    """The areas that moved, a `model` in time that suits them all, and the irreversible `rate` under it.

    `changes[k]` is that of epoch k + 1 in the `datum`. `named` holds the moving parts of each of the client's areas. The
    `departure` is the last epoch less a steady course through the earlier ones, and the `unexpected` places depart
    from their own course too.
    """

    datum: SeriesDatum
    changes: list[Values]
    events: list[Event]
    model: TimeModel
    areas: list[Area]
    named: list[list[Area]]
    rate: Change
    departure: Change | None
    unexpected: list[Area]

    @cached_property
    def precursors(self) -> list[tuple[float, float]]:
        """For each event, how far its place had moved before it and the lod95; NaN if that was not seen."""
        rows, clear = [], {name: np.zeros(each.grid.size, dtype=int) for name, each in self.datum.stack.frames.items()}
        for each in self.events:
            stack, since = self.datum.stack.sheets[each.sheet], clear[each.sheet][each.cells].max()
            shown = (
                stack.weight[since : each.start + 1, each.cells].astype(float)
                * self.datum.used[since : each.start + 1, None]
            )
            ends = since + np.flatnonzero(shown.any(axis=1))
            clear[each.sheet][each.cells] = each.end
            rows.append(_moved(self.datum, each, ends[[0, -1]]) if len(ends) > 1 else (np.nan, np.nan))
        return rows


def _moved(datum: SeriesDatum, event: Event, epochs: Array) -> tuple[float, float]:
    """The mean change of an event's place between two epochs, and its lod95."""
    stack, at = datum.stack.sheets[event.sheet], (epochs[:, None], event.cells)
    weights, (firm, assumed, _) = stack.weight[at].astype(float), datum.errors(event.sheet, event.cells)
    paired = ratio(weights.prod(axis=0), weights.sum(axis=0))
    if not paired.any():
        return np.nan, np.nan
    noise = stack.noises[epochs[1]].of_mean(np.float64(np.inf), len(event.cells)) + 1 / paired.sum()
    change = paired @ np.diff(stack.value[at], axis=0)[0] / paired.sum()
    return float(change), Z95 * float(np.sqrt(noise + firm[epochs].sum() + 2 * assumed))


def find_course(campaign: Campaign, named: Sequence[NamedArea], progress: Progress) -> Course:
    """Find the events, the datum, what moved and how."""
    settling, mapping, outlining, finishing = progress.split(2, 3, 1, 2)
    settling(0, "Finding the datum")
    drivers, steps, staged = campaign.drivers, campaign.steps, campaign.is_load_test
    pairs = [each.baseline for each in steps]
    stack = Stack.of(campaign.first, campaign.last, pairs, campaign.terms.assumption.distortion)
    between = [{k: x.deformation for k, x in each.previous.sheets.items()} if each.previous else {} for each in steps]
    events = inventory(
        [x for each in steps for x in each.events if x.sheet in stack.sheets], between, stack.frames, staged
    )
    scarred = scars(events, stack.frames)
    datum = find_datum(stack, pairs, drivers, campaign.terms, scarred, staged, settling)
    changes = [datum.values(each, 0, k) for k, each in enumerate(pairs, 1)]

    mapping(0, "Fitting the course in time")
    line = common_model([], drivers[datum.used])
    patterns = [replace(each, used=datum.used) for each in datum.patterns.combinations] if len(drivers) > 2 else []
    *shapes, rate = side_by_side(datum.change, [*patterns, _rate(line, drivers, datum)], mapping)
    overall = [_zone_map(each, LEVEL / 2 / (len(shapes) + 1)) for each in (*shapes, rate)]
    singly = [ZoneMap(x.sheets, own, LEVEL / 2 / len(pairs)) for x, own in zip(pairs[::-1], changes[::-1])]
    finder = Finder(
        datum, drivers, overall, singly if len(pairs) > 1 else [replace(singly[0], level=LEVEL)], events, scarred
    )
    outlining(0, "Following the areas")
    areas = finder.areas()
    outlining(0.5)

    first, second = finishing.split(1, 1)
    departure = None if staged else _departure(areas, drivers, datum, events, first)
    places = _confirmed(finder, departure) if departure else []
    if places and departure:
        finder = replace(finder, overall=[*overall, _zone_map(departure, MAP_LEVEL)])
        areas = finder.areas()
    parts = [finder.areas({name: each.mostly_inside(name) for name in each.cells}) if areas else [] for each in named]
    models = [x.timeline.chosen for group in (areas, *parts) for x in sorted(group, key=lambda x: x.scar)]
    if (model := common_model(models, drivers[datum.used])) != line:
        rate = datum.change(_rate(model, drivers, datum), second)
    finishing(1)
    watched = [] if staged else areas[: 2 * MOST_AREAS]
    known = (x for x in watched if not any(x.sheet == y.sheet and np.isin(x.cells, y.cells).any() for y in places))
    places += [x for x in known if x.expectation and x.expectation.chance < AREA_LEVEL / len(watched)]
    _fill_in(changes, areas, stack)
    return Course(datum, changes, events, model, areas, parts, _widened(rate, areas, drivers), departure, places)


def _rate(model: TimeModel, drivers: Drivers, datum: SeriesDatum) -> Combination:
    return Combination(model.design(drivers), model.lasting(drivers), datum.used, drivers.times)


def _zone_map(change: Change, level: float) -> ZoneMap:
    values = {name: (each.against_rest, each.against_rest_lod95) for name, each in change.sheets.items()}
    return ZoneMap(sheet_pairs(change, find_zones(change)), values, level)


def _departure(
    areas: Sequence[Area], drivers: Drivers, datum: SeriesDatum, events: Sequence[Event], progress: Progress
) -> Change | None:
    """The steady course has the reversible terms and the steps of the areas, and begins anew after an event."""
    cut, last = predicting(len(drivers)), np.arange(len(drivers)) == len(drivers) - 1
    earlier = datum.used & (np.arange(len(drivers)) < cut)
    if earlier.sum() < 2 or not datum.used[-1]:
        return None
    end, models = drivers.times[earlier][-1], [each.timeline.chosen for each in areas if not each.scar]
    steady = [replace(x.with_spline(1, drivers.times), steps=tuple(t for t in x.steps if t < end)) for x in models]
    model = common_model(steady, drivers[earlier])
    if model.smooth_terms > 2 or not fixes(model, drivers[earlier]):
        model = common_model([], drivers[earlier])
    design = np.column_stack([model.design(drivers), last])
    since = scars([each for each in events if each.end < cut], datum.stack.frames)
    wanted = Combination(design, np.eye(design.shape[1])[-1], earlier | last, since=since)
    try:
        return datum.change(wanted, progress, passing=True)
    except NoOverlap:
        return None


def _confirmed(finder: Finder, departure: Change) -> list[Area]:
    """The zones of the departure whose own course does not lead to it either."""
    zones = find_zones(departure) if departure.p_value < MAP_LEVEL else []
    found = []
    for zone in sorted(zones, key=lambda each: -abs(each.against_rest))[: MOST_AREAS // 2]:
        area = finder.area(zone.sheet, zone.cells, departure.sheets[zone.sheet].against_rest.take(zone.cells))
        found += [area] if area and area.expectation and area.expectation.chance < AREA_LEVEL else []
    return found


def _fill_in(changes: list[Values], areas: Sequence[Area], stack: Stack) -> None:
    """Give the cells of moving areas that the baseline does not show their share of their area's history, in place."""
    for area in areas:
        sheet, history, lod95 = stack.sheets[area.sheet], area.history, area.lod95
        blind = ~sheet.seen[0, area.cells]
        for k in area.epochs[1:] if blind.any() else ():
            if area.sheet in changes[k - 1]:
                own = blind & sheet.seen[k, area.cells]
                cells, (value, bar) = area.cells[own], (each.copy() for each in changes[k - 1][area.sheet])
                value.flat[cells] = area.pattern[own] * history[k]
                bar.flat[cells] = np.hypot(area.pattern[own] * lod95[k], Z95 * sheet.relief.point_noise)
                changes[k - 1][area.sheet] = value, bar


def _widened(rate: Change, areas: Sequence[Area], drivers: Drivers) -> Change:
    """With the doubt about which part of a movement is irreversible.

    That is all of it if a load cannot be told from time, and otherwise what an area's scatter adds to its own rate.
    """
    sheets = {name: replace(each, lod95=each.lod95.copy()) for name, each in rate.sheets.items()}
    for area in (x for x in areas if x.timeline.restless and x.timeline.chosen.is_reversible and x.sheet in sheets):
        bars = sheets[area.sheet].lod95
        bars.flat[area.cells] = np.hypot(bars.take(area.cells), area.pattern * area.timeline.rate[1])
    for each in sheets.values() if "time" in drivers.left_out.values() else ():
        each.lod95[:] += np.abs(each.deformation)
    return replace(rate, sheets=sheets)
