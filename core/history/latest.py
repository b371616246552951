"""The rate between the last two epochs that show each place."""

from __future__ import annotations

import numpy as np

from .course import Campaign, Course
from .datum import Values


def epoch_before(course: Course) -> int:
    """The last but one. An epoch that is off as a whole is passed over."""
    return int(np.flatnonzero(course.datum.used[:-1])[-1])


def latest_rate(campaign: Campaign, course: Course) -> Values:
    """In metres a year, with its lod95. A place that the epoch before does not show goes back to one that does.

    The map of one pair flattens a faint change. So a cell of a moving area takes its share of that area's fitted
    change, if that is the larger.
    """
    last, count, before = campaign.steps[-1].previous, len(campaign.steps), epoch_before(course)
    spans = (campaign.drivers.times[-1] - campaign.drivers.times).astype(np.float32)
    both = course.changes[-2:] if before else ()
    paired = course.datum.values(last, before, count, both) if last and before == count - 1 else {}
    values = {name: (value / spans[before], lod95 / spans[before]) for name, (value, lod95) in paired.items()}
    for name, (now, bar) in course.changes[-1].items():
        value, lod95 = values.setdefault(name, (np.full_like(now, np.nan), np.full_like(now, np.nan)))
        for k in np.flatnonzero(course.datum.used[:-1])[::-1]:
            then = course.changes[k - 1].get(name) if k else (np.zeros_like(now), np.zeros_like(now))
            if then and (lacking := np.isnan(value) & np.isfinite(now - then[0])).any():
                value[lacking], lod95[lacking] = (
                    x[lacking] / spans[k] for x in (now - then[0], np.hypot(bar, then[1]))
                )
    moving = (x for x in course.areas if x.timeline.behaviour in ("steady", "accelerating", "slowing"))
    for area in (x for x in moving if x.sheet in values and x.epochs[-2:].tolist() == [before, count]):
        (value, lod95), (change, bar) = values[area.sheet], area.last_change / spans[before]
        clearer = area.pattern * (abs(change) - bar) > np.abs(value.take(area.cells))
        cells, pattern = area.cells[clearer], area.pattern[clearer]
        value.flat[cells], lod95.flat[cells] = pattern * change, np.hypot(pattern * bar, lod95.take(cells))
    return values
