"""Where the last epoch is not as expected: a map finds the places, and each place's own history confirms it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..base.progress import Progress
from ..deformation.change import Change
from ..monitoring.zones import find_zones
from .areas import Area
from .datum import SeriesDatum
from .drivers import Drivers
from .events import Event, scars
from .expectation import predicting
from .outlining import MOST_AREAS, Finder
from .stack import Combination
from .time_model import common_model, fixes

#: The chance of calling a usual epoch unexpected is the first for the map, and the second for all areas together.
MAP_LEVEL, AREA_LEVEL = 0.04, 0.01


def find_departure(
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
    design = np.column_stack([model.design(drivers.known_from(earlier)), last])
    since = scars([each for each in events if each.end < cut], datum.stack.frames)
    wanted = Combination(design, np.eye(design.shape[1])[-1], earlier | last, since=since)
    return datum.change_if_shown(wanted, progress, passing=True)


def confirmed(finder: Finder, departure: Change) -> list[Area]:
    """The zones of the departure whose own course does not lead to it either."""
    zones = find_zones(departure) if departure.p_value < MAP_LEVEL else []
    found = []
    for zone in sorted(zones, key=lambda each: -abs(each.against_rest))[: MOST_AREAS // 2]:
        area = finder.area(zone.sheet, zone.cells, departure.sheets[zone.sheet].against_rest.take(zone.cells))
        found += [area] if area and area.expectation and area.expectation.chance < AREA_LEVEL else []
    return found


def departing(areas: Sequence[Area], known: Sequence[Area]) -> list[Area]:
    """The areas that depart from their own course, apart from those that hold a `known` place."""
    watched = areas[: 2 * MOST_AREAS]
    others = (each for each in watched if not any(map(each.overlaps, known)))
    return [each for each in others if each.expectation and each.expectation.chance < AREA_LEVEL / len(watched)]
