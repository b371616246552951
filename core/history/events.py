"""Material that was lost or gained between two epochs, as apart from movement.

A scan shows only the surface, so the two are told apart by their shapes. Movement bends a surface gently, or carries a
thin slab along, or goes on from one epoch to the next. An event is deep beside the roughness, and steep for its
width.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import ndimage
from scipy.special import ndtr

from ..base.arrays import Array, rms
from ..base.confidence import SIGNIFICANCE, Z95
from ..deformation.change import Change, SheetChange
from ..deformation.significance import states
from ..frames.frame import SheetFrame
from ..sites.regions import groups
from ..splines.grid import Grid, ratio

MOST_EVENTS_A_STEP, FEWEST_CELLS = 1000, 3
#: An event is deeper than so many times a point's noise, and than this share of its half-width.
DEEP, STEEP = 3.0, 0.02
#: No movement is taken to be as steep as the first. Below that, a patch whose warp is less than the second share of its
#: depth is a slab that moved.
BLOCK, WARP = 0.1, 0.1
#: Two steps show the same pattern if the cosine between them is above this, and one is a third of the other or more.
SAME = 0.95


@dataclass(frozen=True, eq=False)
class Event:
    """Between the epochs `start` and `end`, the `cells` of a `sheet` changed by `depths` from their `offsets`.

    `own` and `shared` are the standard deviations of the `volume`, from its noise and from the registration.
    """

    sheet: str
    start: int
    end: int
    cells: Array
    offsets: Array
    depths: Array
    volume: float
    own: float
    shared: float

    @property
    def lod95(self) -> float:
        return Z95 * math.hypot(self.own, self.shared)

    def is_block(self, grid: Grid) -> bool:
        """Whether it is too steep for any movement."""
        return _steepness(grid, _distances(grid, self.cells), self.depths) >= BLOCK

    def geometry(self, frame: SheetFrame) -> tuple[Array, list[float]]:
        """The x, y, z, u and v of its middle on the earlier surface; and its length, width and depth."""
        row, column = np.divmod(self.cells, frame.grid.shape[1])
        u, v = frame.grid.centres(0)[row], frame.grid.centres(1)[column]
        points, weights = frame.place(u, v, self.offsets.astype(float)), np.abs(self.depths) + 1e-12
        centre = np.average(points, axis=1, weights=weights)
        arms = points - centre[:, None]
        along = np.linalg.eigh(arms @ arms.T)[1][:, 1:].T @ arms
        sides, nearest = sorted(np.ptp(along, axis=1) + frame.cell, reverse=True), np.sum(arms**2, axis=0).argmin()
        return np.array([*centre, u[nearest], v[nearest]]), [*map(float, sides), float(weights.max())]


def find_events(change: Change, start: int, end: int, within: Mapping[str, Array] | None = None) -> list[Event]:
    """Those of one pair of epochs, or their parts `within` some cells of each sheet. The largest comes first."""
    events = []
    for name, each in change.sheets.items():
        if each.moved and (within is None or name in within):
            events += _events_on(each, start, end, within[name] if within else each.observations.measured)
    return sorted(events, key=lambda each: -abs(each.volume))[:MOST_EVENTS_A_STEP]


def _events_on(change: SheetChange, start: int, end: int, within: Array) -> list[Event]:
    """The map gives the outlines. It rounds off a small scar, so the volumes are those of the plain differences.

    They are taken against the stable part. Their intervals allow for the offset, which may in truth be a thin change.
    """
    grid, observed, value = change.frame.grid, change.observations, np.nan_to_num(change.against_rest)
    plain = np.where(observed.weight > 0, observed.value - np.nan_to_num(change.deformation) + value, value)
    state, seeds, events = states(value, change.against_rest_lod95), _discoveries(change), []
    offsets = change.earlier.spline.in_cells(grid)
    for sign in (1, -1):
        labels = grid.connected(state == sign)
        labels *= (np.bincount(labels[seeds], minlength=labels.max() + 1) > 0)[labels]
        rims = np.where(observed.measured & (state != -sign), grid.grown(labels, 1), 0)
        for cells in groups(np.where(labels > 0, labels, rims).ravel() - 1, 1):
            core = cells[labels.take(cells) > 0]
            own, part = cells[within.take(cells)], core[within.take(core)]
            if len(part) and np.count_nonzero(observed.weight.take(core)) >= FEWEST_CELLS:
                volume = float(change.areas.take(own).astype(float) @ plain.take(own))
                if sign * volume > 0 and is_material(grid, core, value.take(core), observed.point_noise):
                    maps = offsets.take(part).astype(np.float32), value.take(part)
                    events.append(Event(change.frame.name, start, end, part, *maps, volume, *change.volume(own)[1:]))
    return events


def _discoveries(change: SheetChange) -> Array:
    """The cells of the zones, and those of which at most one in twenty is false (Benjamini and Hochberg 1995).

    Where much has changed, a lesser patch is far likelier to be real than it would be on a quiet face.
    """
    chances = 2 * ndtr(-Z95 * ratio(np.abs(np.nan_to_num(change.against_rest)), change.against_rest_lod95))
    ordered = np.sort(chances[change.observations.measured])
    passing = ordered[ordered <= SIGNIFICANCE * np.arange(1, len(ordered) + 1) / len(ordered)]
    return (change.chance < SIGNIFICANCE) | (
        (chances < passing.max(initial=0)) & (change.observations.step_variance == 0)
    )


def is_material(grid: Grid, cells: Array, values: Array, noise: float) -> bool:
    """Whether a sudden change of some cells has the shape of an event. `noise` is that of one point."""
    distances = _distances(grid, cells)
    steepness = _steepness(grid, distances, values)
    inner = distances > min(2, distances.max() / 2)
    plane = np.column_stack([np.ones(len(cells)), *np.divmod(cells, grid.shape[1])])[inner]
    warp = rms(values[inner] - plane @ np.linalg.lstsq(plane, values[inner], rcond=None)[0])
    is_slab = steepness < BLOCK and distances.max() > 4 and warp < WARP * abs(values[inner].mean())
    return bool(np.abs(values).max() > DEEP * noise and steepness > STEEP and not is_slab)


def _distances(grid: Grid, cells: Array) -> Array:
    """From each cell of a patch to the nearest outside it, in cells."""
    row, column = (each - each.min() + 1 for each in np.divmod(cells, grid.shape[1]))
    inside = np.zeros((row.max() + 2, column.max() + 2), dtype=bool)
    inside[row, column] = True
    return ndimage.distance_transform_edt(inside)[row, column]


def _steepness(grid: Grid, distances: Array, values: Array) -> float:
    """The depth of a patch over its half-width."""
    return float(np.abs(values).max() / (distances.max() * grid.step[0]))


def inventory(
    found: Sequence[Event], steps: Sequence[Mapping[str, Array]], frames: Mapping[str, SheetFrame], staged: bool
) -> list[Event]:
    """The events in order of date, without what is movement and with the parts of each one joined.

    `steps[k]` holds the change of each sheet from epoch k to the next. Under `staged` loads, what comes back is
    movement too.
    """
    events = [each for each in found if each.end == each.start + 1]
    events = [each for each in events if not _goes_on(each, frames[each.sheet].grid, steps, staged)]
    for part in (each for each in found if each.end > each.start + 1):
        near = frames[part.sheet].grid.around(part.cells, 2)
        rest = [
            each
            for each in events
            if each.sheet == part.sheet and part.start <= each.start and each.end <= part.end
            if near.take(each.cells).any()
        ]
        if len({each.end for each in rest}) == 1 and all(each.volume * part.volume > 0 for each in rest):
            events = [*(each for each in events if each not in rest), reduce(_joined, [*rest, part])]
        elif abs(part.volume) > part.lod95 and not _goes_on(part, frames[part.sheet].grid, steps, staged):
            events.append(part)
    return in_order(events)


def in_order(events: Sequence[Event]) -> list[Event]:
    return sorted(events, key=lambda each: (each.end, each.start, -abs(each.volume)))


def _goes_on(event: Event, grid: Grid, steps: Sequence[Mapping[str, Array]], either_way: bool) -> bool:
    """Whether the step before or after has much the same change there, and it is gentle enough for a movement."""
    for step in (steps[k] for k in (event.start - 1, event.end) if 0 <= k < len(steps) and event.sheet in steps[k]):
        other = np.nan_to_num(step[event.sheet].take(event.cells))
        shared, sizes = float(other @ event.depths), (rms(other), rms(event.depths))
        if (abs(shared) if either_way else shared) > SAME * len(other) * math.prod(sizes) and 3 * sizes[0] > sizes[1]:
            return not event.is_block(grid)
    return False


def _joined(seen: Event, hidden: Event) -> Event:
    """The part that was seen gives the dates."""
    cells, offsets, depths = (np.append(getattr(seen, x), getattr(hidden, x)) for x in ("cells", "offsets", "depths"))
    errors = math.hypot(seen.own, hidden.own), seen.shared + hidden.shared
    return Event(seen.sheet, seen.start, seen.end, cells, offsets, depths, seen.volume + hidden.volume, *errors)


def total(events: Sequence[Event]) -> tuple[float, float]:
    """The net volume of some events of one step, and its lod95. They share the error of the registration."""
    own, shared = sum(each.own**2 for each in events), sum(each.shared for each in events)
    return float(sum(each.volume for each in events)), Z95 * math.sqrt(own + shared**2)


def scars(events: Sequence[Event], frames: Mapping[str, SheetFrame]) -> dict[str, Array]:
    """For each cell, the epoch that first showed the last event on or beside it; 0 if there was none."""
    ends = {name: np.zeros(frame.grid.shape, dtype=np.int32) for name, frame in frames.items()}
    for each in events:
        ends[each.sheet].flat[each.cells] = each.end
    return {name: frames[name].grid.grown(each, 2) for name, each in ends.items()}
