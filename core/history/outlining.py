"""Outlining the areas that moved in a series, from its maps and its events."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..base.arrays import Array
from ..sites.regions import groups
from ..splines.grid import Grid
from .areas import Area
from .datum import SeriesDatum, Values
from .drivers import Drivers
from .events import Event, is_material
from .pairs import SheetPair
from .timeline import History, select_timeline

MOST_AREAS = 12
#: So many of the largest events are also followed as areas.
MOST_SCARS = 3
#: A zone within an area is tried as one of its own if it is less than this share of that.
PART = 1 / 3
#: A zone that has less than this share of its cells beside the events is only their rim.
RIM = 0.25
#: The least share of an area's mean movement that any of its cells is taken to have.
FAINTEST = 0.05
#: The standard deviation of the volume that the outline of a small area leaves out, as a share of its own.
RIM_VOLUME = 0.25


@dataclass(frozen=True, eq=False)
class ZoneMap:
    """The zones of one map, with its values in the datum. They count if its p-value is below the `level`."""

    sheets: Mapping[str, SheetPair]
    values: Values
    level: float

    @property
    def clarity(self) -> float:
        """How far its zones stand out of their error bars."""
        scores = ((value / lod95)[self.sheets[name].zones != 0] for name, (value, lod95) in self.values.items())
        return float(sum(np.sum(each**2) for each in scores))

    def zones(self, name: str, grid: Grid, offered: Array, scarred: Array) -> Iterator[tuple[Array, Array]]:
        """The cells and the values of those among the `offered` cells, without the scars. The gravest come first."""
        own, found = self.sheets[name], []
        value = np.nan_to_num(self.values[name][0])
        for sign in (1, -1):
            for whole in groups(grid.connected((own.zones == sign) & offered & (value != 0)).ravel() - 1, 1):
                cells = whole[scarred.take(whole) == 0]
                if len(cells) > RIM * len(whole):
                    found.append((cells, value.take(cells)))
        # A small area that has moved far must not give way to large ones that have hardly moved.
        yield from sorted(found, key=lambda each: -np.sum(each[1].astype(float) ** 4))[:MOST_AREAS]


@dataclass(frozen=True, eq=False)
class Finder:
    """Outlines areas from the `overall` maps, which combine the epochs, then from the `pairs` and the `events`."""

    datum: SeriesDatum
    drivers: Drivers
    overall: Sequence[ZoneMap]
    pairs: Sequence[ZoneMap]
    events: Sequence[Event]
    scarred: Mapping[str, Array]
    known: dict[tuple[str, bytes, bool], Area | None] = field(default_factory=dict)

    def areas(self, within: Mapping[str, Array] | None = None) -> list[Area]:
        """Those that moved, or their parts `within` some cells of each sheet, by the volume that moved."""
        areas, inside = [], {}
        for name, frame in self.datum.stack.frames.items():
            inside[name] = np.full(frame.grid.shape, within is None)
            inside[name].flat[(within or {}).get(name, [])] = True
            areas += self._on_sheet(name, inside[name]) if inside[name].any() else []
        areas += self._scars(inside)
        return sorted(areas, key=lambda each: -each.area * np.nanmax(np.abs(each.history)))

    def area(self, sheet: str, cells: Array, values: Array, scar: bool = False) -> Area | None:
        """None unless two or more epochs show it, and it has moved against the stable part."""
        if (key := (sheet, cells.tobytes(), scar)) not in self.known:
            pattern = np.maximum(values / (values.mean(dtype=float) or 1), FAINTEST)
            self.known[key] = self._area(sheet, cells, pattern / pattern.mean(dtype=float), scar)
        return self.known[key]

    def _area(self, sheet: str, cells: Array, pattern: Array, scar: bool, alone: bool = True) -> Area | None:
        """If it need not have moved `alone`, it may have been carried with the whole site."""
        stack, criterion = self.datum.stack.sheets[sheet], self.datum.terms.criterion
        epochs, means, variances = stack.history(cells, pattern, self.datum.used)
        if len(epochs) < 2:
            return None
        (firm, assumed, common), carried = self.datum.errors(sheet, cells), self.datum.carried(sheet, cells)[epochs]
        errors = variances + firm[epochs], np.full(len(epochs), assumed)
        falls = self._falls(sheet, cells) if scar else ()
        history = History(self.drivers[epochs], means, *errors, len(cells), common[epochs], falls)
        timeline = select_timeline(history, criterion)
        if carried.any() and not (alone and timeline.behaviour == "none"):
            timeline = select_timeline(replace(history, values=means + carried - carried[0]), criterion)
        # Without a stable part or a third epoch, the history knows no more than the map, which has found the zone.
        if timeline.behaviour == "none" and (len(self.drivers) == 2 or (self.datum.doubt and not self.datum.share)):
            timeline = replace(timeline, restless=True)
        size = float(stack.frame.cell_areas.take(cells).sum(dtype=float))
        area = Area(sheet, cells, pattern, size, epochs, len(self.drivers), timeline, criterion, scar)
        return None if timeline.behaviour == "none" else area

    def _falls(self, sheet: str, cells: Array) -> tuple[float, ...]:
        """The times of the epochs that first showed a block lost or gained on most of these cells."""
        grid = self.datum.stack.frames[sheet].grid
        own = (x for x in self.events if x.sheet == sheet and np.isin(cells, x.cells).mean() > 0.5)
        return tuple(float(self.drivers.times[each.end]) for each in own if each.is_block(grid))

    def _carried(self, name: str, free: Array) -> list[Area]:
        """A movement of the whole site beyond a stated error of the registration is no offset, and has areas too."""
        kept, stack = self.datum.kept, self.datum.stack
        if not (kept.any() and self.datum.terms.assumption.error):
            return []
        effect = stack.responses(name) @ kept[np.linalg.norm(kept, axis=1).argmax()]
        offered = free.ravel() & stack.sheets[name].seen[0] & (np.abs(effect) > stack.ceilings.plausible)
        parts = (each for sign in (1, -1) if len(each := np.flatnonzero(offered & (sign * effect > 0))))
        found = (self._area(name, each, effect[each] / effect[each].mean(), False, alone=False) for each in parts)
        return list(filter(None, found))

    def as_event(self, area: Area) -> Event | None:
        """A fall that is too small for one pair to prove still shows as a step in the history of its place."""
        timeline, stack = area.timeline, self.datum.stack.sheets[area.sheet]
        if (
            area.scar
            or self.scarred[area.sheet].take(area.cells).any()
            or timeline.chosen.smooth_terms > 1
            or len(timeline.chosen.steps) != 1
        ):
            return None
        after, values = timeline.history.drivers.times > timeline.chosen.steps[0], timeline.history.values
        shares = after / after.sum() - ~after / (~after).sum()
        depths, deviation = area.pattern * (shares @ values), float(np.sqrt(shares**2 @ timeline.variances))
        if timeline.chosen.is_reversible or not is_material(
            stack.frame.grid, area.cells, depths, stack.relief.point_noise
        ):
            return None
        offsets, epochs = stack.surfaces[0].mean_places(area.cells)[2], area.epochs[after.argmax() - 1 :][:2].tolist()
        volume = float(depths.mean()) * area.area
        errors = math.hypot(deviation * area.area, RIM_VOLUME * volume), 0.0
        return Event(area.sheet, epochs[0], epochs[1], area.cells, offsets, depths, volume, *errors)

    def _on_sheet(self, name: str, inside: Array) -> list[Area]:
        """Each zone takes the cells that are still free. One within an area stands apart if its course is another."""
        grid, tried = self.datum.stack.frames[name].grid, 0
        taken, examined = np.zeros_like(inside), self.scarred[name] > 0
        areas: list[Area] = []
        for each in (*self.overall, *self.pairs):
            if name not in each.values or each.sheets[name].p_value >= each.level or tried >= 2 * MOST_AREAS:
                continue
            overall = each in self.overall
            if not (overall or np.any((each.sheets[name].zones != 0) & inside & ~examined)):
                continue
            for cells, values in each.zones(name, grid, inside, self.scarred[name]):
                if (free := ~(taken if overall else examined).take(cells)).mean() > 0.5:
                    around = grid.around(cells, 2)
                    found, examined, tried = self.area(name, cells[free], values[free]), examined | around, tried + 1
                    areas, taken = ([*areas, found], taken | around) if found else (areas, taken)
                elif overall:
                    areas = self._parted(areas, name, cells, values)
        return areas + self._carried(name, inside & ~taken)

    def _parted(self, areas: list[Area], name: str, cells: Array, values: Array) -> list[Area]:
        whole = max(areas, key=lambda each: np.isin(cells, each.cells).sum())
        if len(cells) < PART * len(whole.cells) and np.isin(cells, whole.cells).any():
            others = ~np.isin(whole.cells, cells)
            part, rest = self.area(name, cells, values), self.area(name, whole.cells[others], whole.pattern[others])
            if part and not (rest and rest.timeline.behaviour == part.timeline.behaviour):
                return [*(x for x in areas if x is not whole), *filter(None, [rest, part])]
        return areas

    def _scars(self, inside: Mapping[str, Array]) -> list[Area]:
        areas: list[Area] = []
        for each in sorted(self.events, key=lambda each: -np.abs(each.depths).max()):
            own = inside[each.sheet].take(each.cells)
            if own.any() and not any(x.overlaps(each) for x in areas):
                areas += filter(None, [self.area(each.sheet, each.cells[own], each.depths[own], scar=True)])
            if len(areas) == MOST_SCARS:
                break
        return areas
