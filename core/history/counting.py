"""What counts against the limits in a series: in each epoch, and in the rate between the last two."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..deformation.significance import states
from ..monitoring.brief import Brief
from ..monitoring.counted import Counted, Patches
from .areas import Area
from .course import Course
from .datum import Values
from .events import Event
from .pairs import Pair


def moving_cells(course: Course) -> dict[str, Array]:
    """For each sheet, a mask of its areas and its events."""
    masks = {name: np.zeros(each.grid.shape, dtype=bool) for name, each in course.datum.stack.frames.items()}
    found: list[Area | Event] = [*course.areas, *(part for parts in course.named for part in parts), *course.events]
    for each in found:
        masks[each.sheet].flat[each.cells] = True
    return masks


def counts_in(
    values: Values, pair: Pair | None, carried: Array, course: Course, moving: dict[str, Array], brief: Brief
) -> dict[str, Counted]:
    """Only significant values count, of the `moving` cells and of the zones and the offset of their own `pair`.

    One pair's zones prove nothing in a series in which nothing has moved. `carried` holds the amounts of a movement of
    the whole site that is in the values.
    """
    counts, stack, has_moved = {}, course.datum.stack, bool(course.areas or course.events)
    for name, (value, lod95) in values.items():
        grid, own, state = stack.frames[name].grid, pair.sheets.get(name) if pair else None, states(value, lod95)
        whole = stack.model.effect(carried, name) if carried.any() else np.float32(0)
        offset, shifted = np.zeros_like(value), (np.abs(whole) > lod95) | (own.offset if own else False)
        patches = Patches.of(grid, state * shifted, shifted, [value], lod95)
        offset.flat[patches.cells] = patches.limited(value)
        found = moving[name] | (own.zones != 0 if own and has_moved else False)
        patches = Patches.of(grid, state * found, found, [value], lod95)
        dismissed = patches.within([each.mostly_inside(name) for each in brief.dismissals]) >= 0
        counts[name] = Counted.of_offset(value, lod95, offset).with_findings(patches, value - whole, dismissed)
    return counts
