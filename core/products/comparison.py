"""The comparison of two epochs, as it is delivered."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from ..accounting.account import Account
from ..accounting.objects import SiteObject
from ..base.arrays import Array
from ..base.geodata import Points, Raster
from ..base.sheets import OfSheets
from ..deformation.change import Change, SheetChange
from ..epochs.surface import Surface
from ..monitoring.brief import Brief
from ..monitoring.closures import Closures
from ..monitoring.counted import Counted
from ..monitoring.points import Samples
from ..monitoring.record import Record, SheetRecord
from ..monitoring.zones import Findings, Zone
from ..references.forms import FittedForm
from ..registration.alignment import Alignment
from ..registration.offset import Datum
from ..registration.rigid import RigidFit
from ..sites.site import Site
from .sections import Profiles
from .site_map import Bands, MapLayers, Rasters, SiteMap

MOVED = {"moved": True, "offset": None, "none": False}


@dataclass(frozen=True, eq=False)
class Presentation:
    """How a change is delivered: the size of the output's cells, the client's terms, and a straightedge's length.

    The user has `left_out` some cells of each sheet. A pair `in_series` has no report of its own.
    """

    cell_size: float | None
    brief: Brief
    straightedge: float | None = None
    left_out: Mapping[str, Array] | None = None
    in_series: bool = False


@dataclass(frozen=True, eq=False)
class Comparison(OfSheets[SheetChange]):
    """What moved between two epochs: the estimated change with its zones, maps and layers.

    `sheets` holds the change of each measured sheet by its name. With only one, the comparison has its maps too.
    The `account` has what only one scan shows. `samples` and `profiles` are the monitoring points and the sections
    that were asked for with it. `form` is the ideal form, if the earlier epoch is one.
    """

    earlier: Surface
    later: Surface
    change: Change
    account: Account
    presentation: Presentation
    dates: tuple[datetime, datetime] | None = None
    samples: Samples | None = None
    profiles: Profiles | None = None
    form: FittedForm | None = None

    @property
    def sheets(self) -> dict[str, SheetChange]:  # type: ignore[override]
        return self.change.sheets

    @property
    def site(self) -> Site:
        return self.earlier.site

    frame = site

    @property
    def deformation(self) -> Array:
        return self._only("deformation").deformation

    @property
    def lod95(self) -> Array:
        return self._only("lod95").lod95

    @property
    def significant(self) -> Array:
        return self._only("significant").significant

    @property
    def distortion(self) -> Array:
        return self._only("distortion").distortion

    @property
    def p_value(self) -> float:
        return self.change.p_value

    @property
    def verdict(self) -> str:
        return "moved" if self.account.moved else self.change.verdict

    @property
    def objects(self) -> list[SiteObject]:
        return self.account.objects

    @property
    def moved(self) -> bool | None:
        """The verdict of the global test at the 5 % level. None is for an offset, which may be either."""
        return MOVED[self.verdict]

    @property
    def alignment(self) -> Array | None:
        """If the epochs were aligned, the 4 x 4 matrix that takes the later cloud's coordinates to the earlier's."""
        return self.whole_alignment.in_units(self.site.reference.units) if self.whole_alignment else None

    @property
    def whole_alignment(self) -> Alignment | None:
        """All that an alignment did to the later cloud."""
        return self.datum.alignment if self.datum else None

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
        zones = sorted((each for each in self.zones if not each.dismissed), key=lambda each: not each.masked)
        findings = {
            x.sheet: "moved against the rest; align the scans to map it" if x.masked else "moved" for x in zones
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
                each.frame,
                [each.earlier.spline, each.later.spline],
                np.array([[each.deformation, each.lod95]]),
                self.counts[name].layers[None],
            )
            for name, each in self.sheets.items()
        }
        names = [self.earlier.source.name, self.later.source.name]
        surveyed = list(self.dates) if self.dates and self.dates[0] < self.dates[1] else None
        return Record(self.site, names, None, sheets, [self.verdict], self.presentation.brief.settings, surveyed)

    @cached_property
    def closures(self) -> Closures | None:
        """Those of a tunnel, between two scans."""
        brief, exact = self.presentation.brief, self.earlier.source.exact or self.later.source.exact
        wanted = brief.limits.given or not self.presentation.in_series
        if exact or not (wanted and any(each.frame.is_tunnel for each in self.sheets.values())):
            return None
        return Closures.of(self.record, brief, self.profiles.convergence if self.profiles else {})

    @cached_property
    def findings(self) -> Findings:
        return Findings.of(self.change, self.presentation.brief)

    @property
    def zones(self) -> list[Zone]:
        return self.findings.zones

    @property
    def counts(self) -> dict[str, Counted]:
        return self.findings.counts

    @cached_property
    def zone_table(self) -> dict[str, Array]:
        """One row for each zone. x, y and z place its peak, in the input's coordinates."""
        zones, brief = self.zones, self.presentation.brief
        surfaces = (self.earlier.sheets[each.sheet] for each in zones)
        places = [
            brief.place(own.frame, own.place_of(np.array([each.peak_cell]))) for own, each in zip(surfaces, zones)
        ]
        numbers = {"area_m2": "area", "peak_m": "peak", "peak_lod95_m": "peak_lod95", "mean_m": "mean"}
        numbers |= {"volume_m3": "volume", "volume_lod95_m3": "volume_lod95"}
        return {
            "zone": np.arange(1, len(zones) + 1, dtype=np.int32),
            "sheet": np.array([each.sheet for each in zones], dtype=str),
            "direction": np.array([each.direction for each in zones], dtype=str),
            **{
                name: np.array([getattr(each, field) for each in zones], dtype=float) for name, field in numbers.items()
            },
            "against_rest_m": np.array([each.against_rest for each in zones], dtype=float),
            "against_rest_lod95_m": np.array([each.against_rest_lod95 for each in zones], dtype=float),
            "masked": np.array([each.masked for each in zones], dtype=np.int32),
            "limit_reached": np.array([each.limit_reached for each in zones], dtype=str),
            "dismissed": np.array([each.dismissed for each in zones], dtype=str),
            **{key: np.array([each[key][0] for each in places], dtype=float) for key in (*"xyzuv", "chainage_m")},
        }

    @cached_property
    def zone_layers(self) -> MapLayers:
        return self.map.patches([(each.sheet, each.cells) for each in self.zones], self.zone_table)
