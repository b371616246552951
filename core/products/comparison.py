"""The comparison of two epochs, as it is delivered."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.geodata import UNROLLED_WKT, Features, Points, Raster, multipolygon_wkb
from ..base.sheets import OfSheets
from ..deformation.change import Change, SheetChange
from ..deformation.occlusion import SiteObject
from ..deformation.registration import Datum
from ..deformation.rigid import RigidFit
from ..epochs.surface import Surface
from ..monitoring.limits import Limits
from ..monitoring.record import Record, SheetRecord
from ..monitoring.zones import Zone, find_zones
from ..sites.site import Site
from .polygons import around_cells
from .site_map import Bands, Rasters, SiteMap

MOVED = {"moved": True, "offset": None, "none": False}


@dataclass(frozen=True)
class Presentation:
    """How a change is delivered: the size of the output's cells, and the limits to judge it by."""

    cell_size: float | None
    limits: Limits


@dataclass(frozen=True, eq=False)
class Comparison(OfSheets[SheetChange]):
    """What moved between two epochs: the estimated change with its zones, maps and layers.

    `sheets` holds the change of each measured sheet by its name. With only one, the comparison also stands for it.
    """

    earlier: Surface
    later: Surface
    change: Change
    objects: list[SiteObject]
    presentation: Presentation

    @property
    def sheets(self) -> dict[str, SheetChange]:  # type: ignore[override]
        return self.change.sheets

    @property
    def site(self) -> Site:
        return self.earlier.site

    frame = site

    @property
    def p_value(self) -> float:
        return self.change.p_value

    @property
    def verdict(self) -> str:
        return self.change.verdict

    @property
    def moved(self) -> bool | None:
        """The verdict of the global test at the 5 % level. None is for an offset, which may be either."""
        return MOVED[self.verdict]

    @property
    def alignment(self) -> Array | None:
        """If the epochs were aligned, the 4 x 4 matrix that takes the later cloud's coordinates to the earlier's."""
        if not (self.datum and self.datum.aligned):
            return None
        to_metres = np.diag([*self.site.reference.units, 1])
        return np.linalg.solve(self.earlier.pose @ to_metres, self.datum.matrix @ self.later.pose @ to_metres)

    @property
    def rigid(self) -> RigidFit:
        return self.change.rigid

    @property
    def datum(self) -> Datum | None:
        return self.change.datum

    @property
    def measured_share(self) -> float:
        """The share of the earlier scan's distinct points that lie on measured cells."""
        counts = (
            each.earlier.cells.count[each.observations.measured].sum(dtype=float) for each in self.sheets.values()
        )
        return float(sum(counts) / (self.earlier.points - self.earlier.total("repeated")))

    @cached_property
    def map(self) -> SiteMap:
        zoned = {each.sheet for each in self.zones if not each.masked}
        findings = {
            name: "moved" if name in zoned else "moved against the rest; align the scans to map it"
            for name, each in self.sheets.items()
            if each.moved
        }
        return replace(SiteMap.of(self.earlier, list(self.sheets), self.presentation.cell_size), findings=findings)

    @property
    def values(self) -> dict[str, tuple[Array, Array]]:
        """The deformation and the lod95 of each sheet."""
        return {sheet: (each.deformation, each.lod95) for sheet, each in self.sheets.items()}

    def bands(self, name: str = "deformation") -> Bands:
        return self.map.bands(name, self.values)

    @cached_property
    def rasters(self) -> Rasters:
        return self.map.rasters(self.bands())

    @property
    def raster(self) -> Raster:
        """The map in plan or, if no sheet is mapped in plan, the unrolled one."""
        return self.rasters.main

    @property
    def points(self) -> Points:
        return self.map.points(self.bands())

    @property
    def record(self) -> Record:
        sheets = {
            name: SheetRecord(
                each.frame, [each.earlier.spline, each.later.spline], np.array([[each.deformation, each.lod95]]), None
            )
            for name, each in self.sheets.items()
        }
        return Record(self.site, [self.earlier.source.name, self.later.source.name], None, sheets)

    @cached_property
    def zones(self) -> list[Zone]:
        return find_zones(self.change)

    @cached_property
    def zone_outlines(self) -> list[list[list[Array]]]:
        """For each zone, its polygons on its sheet's map."""
        return [
            [
                [self.map.sheets[zone.sheet].coordinates(*ring.T) for ring in rings]
                for rings in around_cells(zone.cells, self.site.sheets[zone.sheet].grid)
            ]
            for zone in self.zones
        ]

    @cached_property
    def zone_table(self) -> dict[str, Array]:
        """One row for each zone. x, y and z place its peak, in the input's coordinates."""
        zones, limits = self.zones, self.presentation.limits
        peaks = [self.earlier.sheets[each.sheet].place_of(np.array([each.peak_cell])) for each in zones]
        places = np.concatenate([np.zeros((5, 0)), *peaks], axis=1)
        places[:3] /= self.site.reference.units[:, None]
        numbers = {"area_m2": "area", "peak_m": "peak", "peak_lod95_m": "peak_lod95", "mean_m": "mean"}
        numbers |= {"volume_m3": "volume", "volume_lod95_m3": "volume_lod95"}
        return {
            "zone": np.arange(1, len(zones) + 1, dtype=np.int32),
            **({"sheet": np.array([each.sheet for each in zones], dtype=str)} if self.site.several else {}),
            "direction": np.array([each.direction for each in zones], dtype=str),
            **{
                name: np.array([getattr(each, field) for each in zones], dtype=float) for name, field in numbers.items()
            },
            "against_rest_m": np.array([each.against_rest for each in zones], dtype=float),
            "masked": np.array([each.masked for each in zones], dtype=np.int32),
            "limit_reached": np.array([limits.reached(each.peak) for each in zones], dtype=str),
            **dict(zip("xyzuv", places)),
        }

    @property
    def zone_features(self) -> Features:
        """All zones on the main map. In plan, a zone on a wall is the strip of ground that it stands over."""
        if not self.rasters.plan:
            return self._features(np.ones(len(self.zones), dtype=bool), self.zone_outlines, UNROLLED_WKT)
        shapes = list(self.zone_outlines)
        for k in np.flatnonzero(self._unrolled):
            surface = self.earlier.sheets[self.zones[k].sheet]
            shapes[k] = self.map.in_plan(surface.place_of(self.zones[k].cells)[:3].T, surface.frame.cell)
        return self._features(np.ones(len(shapes), dtype=bool), shapes, self.site.reference.wkt)

    @property
    def unrolled_zone_features(self) -> Features | None:
        """On a site of several sheets, the zones of the unrolled map."""
        wanted = self.site.several and self.rasters.unrolled
        return self._features(self._unrolled, self.zone_outlines, UNROLLED_WKT) if wanted else None

    @property
    def _unrolled(self) -> Array:
        return np.array([not self.site.sheets[each.sheet].ground for each in self.zones], dtype=bool)

    def _features(self, chosen: Array, shapes: list[list[list[Array]]], wkt: str) -> Features:
        fields = {name: each[chosen] for name, each in self.zone_table.items()}
        return Features("MultiPolygon", [multipolygon_wkb(shapes[k]) for k in np.flatnonzero(chosen)], fields, wkt)
