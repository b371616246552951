"""The course of a whole site over its dated epochs: what moved and how, at what rate, and what was not expected."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from ..base.arrays import Array
from ..base.confidence import SIGNIFICANCE, Z95
from ..base.errors import NoOverlap
from ..base.progress import Progress, side_by_side
from ..deformation.change import Change, Terms
from ..epochs.surface import Surface
from ..monitoring.brief import NamedArea
from ..monitoring.zones import find_zones
from .areas import Area
from .datum import SeriesDatum, Values
from .departure import MAP_LEVEL, confirmed, departing, find_departure
from .drivers import Drivers, years
from .events import Event, in_order, inventory, scars
from .outlining import Finder, ZoneMap
from .pairs import Pair, Step, sheet_pairs
from .settling import find_datum
from .stack import TOO_FEW_OVERLAP, Combination, Stack
from .time_model import TimeModel, common_model

#: The stages of a load test span less than the first time, or less than the second if a load is named as one.
STAGED, STAGED_WITH_A_LOAD = timedelta(days=2), timedelta(days=14)
#: More epochs than this, without such a load, are a watch on something that moves fast.
MOST_STAGES = 12
#: A pattern needs no map of its own if its course has this correlation with time.
LIKE_THE_RATE = 0.97


class Shelved(Protocol):
    """The file of each epoch's surface, and that of each step."""

    surfaces: list[Path]
    steps: list[Path]


@dataclass(frozen=True, eq=False)
class Campaign:
    """Epochs in order of date, with the value of each of the `loads` at each. `steps[k]` is that of epoch k + 1.

    Only the `first` and the `last` surface are held. All are in their `files`.
    """

    dates: list[datetime]
    loads: dict[str, Array]
    first: Surface
    last: Surface
    files: Shelved
    steps: list[Step]
    terms: Terms

    @cached_property
    def drivers(self) -> Drivers:
        return Drivers.of(years(self.dates), self.loads)

    @property
    def names_a_load(self) -> bool:
        return any("load" in each.lower() for each in self.loads)

    @property
    def is_staged(self) -> bool:
        """Whether the dates may be those of a load test."""
        count, length = len(self.dates), self.dates[-1] - self.dates[0]
        if self.names_a_load:
            return length < STAGED_WITH_A_LOAD
        return 2 < count <= MOST_STAGES and length < STAGED


@dataclass(frozen=True, eq=False)
class Course:
    """The areas that moved, a `model` in time that suits them all, and the irreversible `rate` under it.

    `changes[k]` is that of epoch k + 1 in the `datum`. `named` holds the moving parts of each of the client's areas.
    The `departure` is the last epoch less a steady course through the earlier ones, and the `unexpected` places
    depart from their own course too.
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


def find_course(campaign: Campaign, named: Sequence[NamedArea], progress: Progress) -> Course:
    """Find the events, the datum, what moved and how."""
    settling, mapping, outlining, finishing = progress.split(2, 3, 1, 2)
    settling(0, "Finding the datum")
    drivers, steps, staged = campaign.drivers, campaign.steps, campaign.is_staged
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
    rate, overall = _overall_maps(line, drivers, datum, mapping)
    finder = Finder(datum, drivers, overall, _pair_maps(pairs, changes), events, scarred)
    outlining(0, "Following the areas")
    areas = finder.areas()
    outlining(0.5)

    first, second = finishing.split(1, 1)
    departure = find_departure(areas, drivers, datum, events, first)
    places = confirmed(finder, departure) if departure else []
    if places and departure:
        finder = replace(finder, overall=[*overall, _zone_map(departure, MAP_LEVEL)])
        areas = finder.areas()
    while small := list(filter(None, map(finder.as_event, areas))):
        events = in_order([*events, *small])
        finder = replace(finder, events=events, scarred=scars(events, stack.frames))
        areas = finder.areas()
    parts = [finder.areas({name: each.mostly_inside(name) for name in each.cells}) if areas else [] for each in named]
    models = [x.timeline.chosen for group in (areas, *parts) for x in sorted(group, key=lambda x: x.scar)]
    if (model := common_model(models, drivers[datum.used])) != line:
        rate = datum.change(_rate(model, drivers, datum), second)
    finishing(1)
    places += departing(areas, places)
    _fill_in(changes, areas, stack)
    return Course(datum, changes, events, model, areas, parts, _widened(rate, areas, drivers), departure, places)


def _rate(model: TimeModel, drivers: Drivers, datum: SeriesDatum) -> Combination:
    return Combination(model.design(drivers), model.lasting(drivers), datum.used, drivers.times)


def _overall_maps(
    line: TimeModel, drivers: Drivers, datum: SeriesDatum, progress: Progress
) -> tuple[Change, list[ZoneMap]]:
    """The rate of a straight line; and its zones and those of the patterns unlike it, the clearest map first."""
    likeness = (abs(np.corrcoef(each.shares, drivers.times)[0, 1]) for each in datum.patterns.combinations)
    patterns = [each for each, like in zip(datum.pattern_maps(), likeness) if like < LIKE_THE_RATE]
    changes = side_by_side(datum.change_if_shown, [*patterns, _rate(line, drivers, datum)], progress)
    if (rate := changes[-1]) is None:
        raise NoOverlap(TOO_FEW_OVERLAP)
    maps = [_zone_map(each, SIGNIFICANCE / 2 / len(changes)) for each in changes if each]
    return rate, sorted(maps, key=lambda each: -each.clarity)


def _pair_maps(pairs: Sequence[Pair], changes: Sequence[Values]) -> list[ZoneMap]:
    """The latest first. They share half of the chance of a false alarm, but a lone pair is tested as a comparison."""
    level = SIGNIFICANCE / 2 / len(pairs) if len(pairs) > 1 else SIGNIFICANCE
    return [ZoneMap(pair.sheets, values, level) for pair, values in zip(pairs, changes)][::-1]


def _zone_map(change: Change, level: float) -> ZoneMap:
    values = {name: (each.against_rest, each.against_rest_lod95) for name, each in change.sheets.items()}
    return ZoneMap(sheet_pairs(change, find_zones(change)), values, level)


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
