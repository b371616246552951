"""The sheets' maps joined into those of the site: one in plan, one unrolled, and one cloud."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..accounting.account import Account
from ..accounting.objects import SiteObject
from ..accounting.patches import Patch
from ..base.arrays import Array
from ..base.geodata import UNROLLED_WKT, Features, Points, Raster, multipolygon_wkb, point_wkb
from ..base.sheets import OfSheets
from ..epochs.surface import Surface
from ..frames.chainage import Chainage, round_values
from ..sites.site import Site
from .maps import SheetMap, require_cell_size
from .polygons import around_cells, footprint

#: The sheets' own cells give way to larger ones where a map would have more pixels than this.
MOST_PIXELS = 12_000_000
Bands = Mapping[str, dict[str, Array]]


@dataclass(frozen=True, eq=False)
class Rasters:
    """The map of the sheets that are mapped in plan, and that of the others. At least one is there."""

    plan: Raster | None
    unrolled: Raster | None

    @property
    def main(self) -> Raster:
        return next(each for each in (self.plan, self.unrolled) if each)


@dataclass(frozen=True, eq=False)
class MapLayers:
    """Features on the main map, and those on the unrolled map if there is one."""

    main: Features | None
    unrolled: Features | None


@dataclass(frozen=True, eq=False)
class SiteMap(OfSheets[SheetMap]):
    """The output cells of some sheets. Methods take, for each sheet, named bands over its output cells.

    `findings` holds a few words for the label of each sheet that has moved.
    """

    site: Site
    sheets: dict[str, SheetMap]
    findings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, surface: Surface, names: Sequence[str], cell_size: float | None) -> SiteMap:
        """On one epoch's surface, with each sheet's own cells or with squares of the size asked for."""
        parts = [surface.sheets[name] for name in names]
        require_cell_size([each.frame for each in parts], cell_size)
        grids = [each.frame.squares(cell_size or each.frame.cell) for each in parts]
        return cls(surface.site, {name: SheetMap(*each) for name, each in zip(names, zip(parts, grids))})

    @property
    def cell_size(self) -> float:
        """That of the largest sheet."""
        return next(iter(self.sheets.values())).grid.step[0]

    def bands(self, name: str, values: Mapping[str, tuple[Array, Array]]) -> Bands:
        """A value and its lod95 over each frame's cells, as the bands that are delivered. Other sheets are blank."""
        return {
            sheet: each.bands(name, *values.get(sheet, np.full((2, *each.surface.frame.grid.shape), np.nan)))
            for sheet, each in self.sheets.items()
        }

    def rasters(self, bands: Bands) -> Rasters:
        return self.joined({name: each.raster(bands[name]) for name, each in self.sheets.items()})

    def joined(self, rasters: Mapping[str, Raster]) -> Rasters:
        """The sheets' rasters in plan as one, and the unrolled ones as another."""
        plan, unrolled = (
            [each for name, each in rasters.items() if self.site.sheets[name].ground == ground]
            for ground in (True, False)
        )
        return Rasters(_mosaic(plan) if plan else None, _mosaic(unrolled) if unrolled else None)

    def points(self, bands: Bands) -> Points:
        """One point for each cell that has the first band. Each has the number of its sheet."""
        places, parts = [], []
        for sheet, view in self.sheets.items():
            known = np.isfinite(next(iter(bands[sheet].values())))
            kinds = {name: np.int8 if name == "significant" else np.float32 for name in bands[sheet]}
            parts.append({name: each[known].astype(kinds[name]) for name, each in bands[sheet].items()})
            places.append(view.world[known])
            parts[-1]["sheet"] = np.full(len(places[-1]), self.site.number(sheet), dtype=np.uint16)
        values = {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
        return Points(np.concatenate(places), values, self.site.reference, min(view.surface.source.steps))

    def in_plan(self, points: Array, side: float) -> list[list[Array]]:
        """The polygons, in the input's coordinates, that cover world points which lie about `side` metres apart."""
        unit = self.site.reference.horizontal_unit
        return [[ring / unit for ring in rings] for rings in footprint(points[:, :2], side)]

    @property
    def has_plan(self) -> bool:
        return any(each.surface.frame.ground for each in self.sheets.values())

    def around(self, sheet: str, cells: Array) -> list[list[Array]]:
        """The polygons round cells of a sheet's frame, on that sheet's own map."""
        view = self.sheets[sheet]
        return [[view.coordinates(*ring.T) for ring in rings] for rings in around_cells(cells, view.surface.frame.grid)]

    def patches(self, patches: Sequence[tuple[str, Array]], fields: dict[str, Array]) -> MapLayers:
        """Patches of cells, each with its sheet. In plan, one on a wall is the strip of ground that it stands over."""
        shapes = [self.around(*each) for each in patches]
        upright = np.array([not self.site.sheets[sheet].ground for sheet, _ in patches], dtype=bool)

        def layer(chosen: Array, wkt: str) -> Features:
            geometries = [multipolygon_wkb(shapes[k]) for k in np.flatnonzero(chosen)]
            return Features("MultiPolygon", geometries, {name: each[chosen] for name, each in fields.items()}, wkt)

        unrolled = layer(upright, UNROLLED_WKT)
        for k in np.flatnonzero(upright).tolist() if self.has_plan else ():
            surface = self.sheets[patches[k][0]].surface
            shapes[k] = self.in_plan(surface.place_of(patches[k][1])[:3].T, surface.frame.cell)
        return self._layers(layer(np.ones_like(upright), self.site.reference.wkt), unrolled)

    def around_patch(self, patch: Patch, unrolled: bool) -> list[list[Array]]:
        """The polygons round surface that only one scan shows: in plan, or on the unrolled map of its sheet."""
        points, side = patch.facets.centres, float(np.sqrt(np.median(patch.facets.areas)))
        if not (unrolled and patch.sheet):
            return self.in_plan(points, side)
        places = self.site.sheets[patch.sheet].project(points.T)[:2].T
        return footprint(places[np.isfinite(places[:, 0])], side)

    def missing_on(self, sheet: str, account: Account) -> list[list[Array]]:
        """The polygons round what is missing of one sheet, on that sheet's own map."""
        own = (each for each in account.missing if each.sheet == sheet)
        return [rings for each in own for rings in self.around_patch(each, not self.site.sheets[sheet].ground)]

    def chainage_marks(self, chainage: Chainage) -> MapLayers:
        """Points at round chainages, along the centreline and along the foot of each unrolled sheet."""
        frames, unit, rows = (
            [each.surface.frame for each in self.sheets.values()],
            self.site.reference.horizontal_unit,
            [],
        )
        for frame in frames:
            if along := chainage.along(frame):
                values = round_values(
                    along[0][0], along[0][-1], max(round(12 * frame.domain.extent[0] / self.site.size), 1)
                )
                rows += [(value, np.interp(value, *along), frame.domain.origin[1]) for value in values]
        values, places = chainage.marks_in_plan(frames, 12)

        def layer(table: Array, wkt: str) -> Features:
            return Features("Point", [point_wkb(x, y) for _, x, y in table], {"chainage_m": table[:, 0]}, wkt)

        in_plan = layer(np.column_stack([values, places / unit]), self.site.reference.wkt)
        return self._layers(in_plan, layer(np.reshape(rows, (-1, 3)), UNROLLED_WKT))

    def _layers(self, in_plan: Features, unrolled: Features) -> MapLayers:
        has_unrolled = not all(each.surface.frame.ground for each in self.sheets.values())
        return MapLayers(in_plan if self.has_plan else unrolled, unrolled if has_unrolled else None)

    def outlines(self, objects: Sequence[SiteObject] = ()) -> Features:
        """Each sheet and each object in plan, with its name."""
        shapes = [self.in_plan(each.world[each.covered], each.grid.step[0]) for each in self.sheets.values()]
        shapes += [self.in_plan(each.facets.centres, each.facets.spacing) for each in objects]
        notes = [(f"object {k}", f"In the {each.epoch} scan only.") for k, each in enumerate(objects, 1)]
        return self._named(list(self.sheets), shapes, self.site.reference.wkt, notes)

    @cached_property
    def unrolled_outlines(self) -> Features | None:
        """The rectangle of each sheet on the unrolled map, with its name."""
        names = [name for name in self.sheets if not self.site.sheets[name].ground]
        corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
        domains = (self.site.sheets[name].domain for name in names)
        shapes = [[[each.origin + corners * each.extent]] for each in domains]
        return self._named(names, shapes, UNROLLED_WKT, []) if names else None

    def _named(
        self, names: list[str], shapes: list[list[list[Array]]], wkt: str, more: list[tuple[str, str]]
    ) -> Features:
        name, note = zip(*[(each, self.site.sheets[each].sign) for each in names], *more)
        numbers = np.array([*map(self.site.number, names), *[0] * len(more)], dtype=np.int32)
        fields = {"sheet": numbers, "name": np.array(name, dtype=str), "note": np.array(note, dtype=str)}
        fields["finding"] = np.array([self.findings.get(each, "") for each in name], dtype=str)
        return Features("MultiPolygon", [multipolygon_wkb(each) for each in shapes], fields, wkt)


def _mosaic(rasters: list[Raster]) -> Raster:
    """One raster with the finest pixels among the larger ones. Where they overlap, the first has the say."""
    if len(rasters) == 1:
        return rasters[0]
    bounds, pixels = np.array([each.bounds for each in rasters]), np.array([each.pixel for each in rasters])
    (left, _, bottom, _), (_, right, _, top) = bounds.min(axis=0), bounds.max(axis=0)
    areas = (bounds[:, 1] - bounds[:, 0]) * (bounds[:, 3] - bounds[:, 2])
    pixel = float(pixels[areas >= 0.05 * areas.max()].min())
    if np.ptp(pixels):
        pixel = max(pixel, math.sqrt((right - left) * (top - bottom) / MOST_PIXELS))
    x = left + (np.arange(math.ceil((right - left) / pixel - 1e-6)) + 0.5) * pixel
    y = top - (np.arange(math.ceil((top - bottom) / pixel - 1e-6)) + 0.5) * pixel
    images = np.full((len(rasters[0].bands), len(y), len(x)), np.nan, dtype=np.float32)
    for each in reversed(rasters):
        row, column = (
            np.floor((each.top - y) / each.pixel).astype(int),
            np.floor((x - each.left) / each.pixel).astype(int),
        )
        down, across = (np.flatnonzero((at >= 0) & (at < size)) for at, size in zip((row, column), each.shape))
        values = np.array([band[np.ix_(row[down], column[across])] for band in each.bands.values()])
        where = slice(None), down[:, None], across
        images[where] = np.where(np.isfinite(values[0]), values, images[where])
    return Raster(dict(zip(rasters[0].bands, images)), float(left), float(top), pixel, rasters[0].wkt)
