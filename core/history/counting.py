"""What counts against the limits in a series: in each epoch, and in the rate between the last two."""

from __future__ import annotations

import numpy as np

from ..base.arrays import Array
from ..deformation.significance import states
from ..monitoring.brief import Brief
from ..monitoring.counted import Counted, Patches
from ..splines.grid import Grid
from .course import Course
from .datum import Values
from .pairs import Pair

IN_AREA, IN_EVENT = 1, 2


def moving_cells(course: Course) -> dict[str, Array]:
    """For each sheet: `IN_AREA` in the cells of its areas, and `IN_EVENT` in those of its events."""
    masks = {name: np.zeros(each.grid.shape, dtype=np.int8) for name, each in course.datum.stack.frames.items()}
    for area in (*course.areas, *(part for parts in course.named for part in parts)):
        masks[area.sheet].flat[area.cells] = IN_AREA
    for event in course.events:
        masks[event.sheet].flat[event.cells] = IN_EVENT
    return masks


def counts_in(
    values: Values, pair: Pair | None, carried: Array, course: Course, moving: dict[str, Array], brief: Brief
) -> dict[str, Counted]:
    """Only significant values count: the offset of their own `pair`, and the patches that have a witness.

    That is an event, a breadth of three cells in a `moving` area, or a zone of the pair that holds in the datum. One
    pair's zones prove nothing in a series in which nothing has moved. `carried` holds the amounts of a movement of the
    whole site that is in the values.
    """
    counts, stack, has_moved = {}, course.datum.stack, bool(course.areas or course.events)
    for name, (value, lod95) in values.items():
        grid, own = stack.frames[name].grid, pair.sheets.get(name) if pair else None
        state = np.nan_to_num(states(value, lod95))
        broad = np.abs(grid.window_sum(state, 3)) > 8.5
        whole = stack.model.effect(carried, name) if carried.any() else np.float32(0)
        offset, shifted = np.zeros_like(value), (np.abs(whole) > lod95) | (own.offset if own else False)
        patches = Patches.of(grid, state * shifted, shifted & broad, [value], lod95)
        offset.flat[patches.cells] = patches.limited(value)
        zones = own.zones if own and has_moved else np.zeros(grid.shape, dtype=np.int8)
        witnessed = (broad & (moving[name] > 0)) | (moving[name] == IN_EVENT) | _borne_out(zones, state, grid)
        patches = Patches.of(grid, state, witnessed, [value], lod95, outlines=brief.dismissed_on(name))
        counts[name] = Counted.of_offset(value, lod95, offset).with_findings(patches, value - whole)
    return counts


def _borne_out(zones: Array, state: Array, grid: Grid) -> Array:
    """The zones that are mostly significant in the datum too. A pair may have taken another part to be stable."""
    labels = grid.connected(zones != 0)
    shown = np.bincount(labels.ravel(), (zones * state > 0).ravel())
    return (2 * shown > np.bincount(labels.ravel()))[labels] & (zones * state > 0)
