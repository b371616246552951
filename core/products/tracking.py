"""Movement in three dimensions, as it is delivered: a cloud of vectors, and arrows for a map."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..accounting.account import Account
from ..base.arrays import Array
from ..base.geodata import UNROLLED_WKT, Features, Points, line_wkb
from ..base.sheets import OfSheets
from ..frames.chainage import round_step
from ..monitoring.counted import Counted, Patches
from ..monitoring.points import Samples
from ..monitoring.record import Record, vector_length
from ..registration.alignment import Alignment
from ..sites.site import Site
from ..tracking.bodies import RigidMotion
from ..tracking.displacement import Displacement
from ..tracking.vectors import SheetDisplacement
from .comparison import MOVED, Comparison, Presentation
from .sections import Profiles
from .site_map import MapLayers, SiteMap

#: A site gets about so many arrows.
ARROWS = 700
COMPONENTS = "dx", "dy", "dz", "lod95_x", "lod95_y", "lod95_z"


@dataclass(frozen=True, eq=False)
class Tracking(OfSheets[SheetDisplacement]):
    """The displacement vectors between two epochs, and the `bodies` that moved rigidly.

    `sheets` holds the vectors of each sheet by its name. With only one, the result has its `vectors` and `lod95`.
    `comparison` is the change along the normal between the same surfaces.
    """

    comparison: Comparison
    displacement: Displacement
    samples: Samples | None = None
    profiles: Profiles | None = None

    @property
    def sheets(self) -> dict[str, SheetDisplacement]:  # type: ignore[override]
        return self.displacement.sheets

    @property
    def vectors(self) -> Array:
        return self._only("vectors").vectors

    @property
    def lod95(self) -> Array:
        return self._only("lod95").lod95

    @property
    def bodies(self) -> list[RigidMotion]:
        return self.displacement.bodies

    @property
    def site(self) -> Site:
        return self.comparison.site

    @property
    def account(self) -> Account:
        return self.comparison.account

    @property
    def whole_alignment(self) -> Alignment | None:
        """All that an alignment did to the later cloud, also along the surface."""
        return self.displacement.alignment

    @property
    def alignment(self) -> Array | None:
        """If the epochs were aligned, the 4 x 4 matrix that takes the later cloud's coordinates to the earlier's."""
        return self.whole_alignment.in_units(self.site.reference.units) if self.whole_alignment else None

    @property
    def presentation(self) -> Presentation:
        return self.comparison.presentation

    @cached_property
    def map(self) -> SiteMap:
        return replace(
            self.comparison.map, findings={name: "moved" for name, each in self.sheets.items() if each.moved}
        )

    @property
    def verdict(self) -> str:
        """As that of a comparison, and moved also where the surface slid along itself."""
        if self.account.moved or any(each.moved for each in self.sheets.values()):
            return "moved"
        doubtful = self.comparison.change.is_doubtful(self.displacement.removed)
        return "offset" if doubtful or self.comparison.verdict == "offset" else "none"

    @property
    def moved(self) -> bool | None:
        return MOVED[self.verdict]

    @cached_property
    def values(self) -> dict[str, tuple[Array, Array]]:
        """The length of each vector, and its lod95."""
        return {name: vector_length(each.vectors, each.lod95) for name, each in self.sheets.items()}

    @cached_property
    def counts(self) -> dict[str, Counted]:
        return {name: self._counted(name) for name in self.sheets}

    def _counted(self, name: str) -> Counted:
        """A vector counts with its length where that is a finding, and otherwise as its part along the normal does.

        It is one in a zone or a body, and where a broad patch of vectors is twice its error bars. Against the rest, a
        vector lacks what the offset along the normal adds to its length.
        """
        own, across, (length, lod95) = self.sheets[name], self.comparison.counts[name], self.values[name]
        grid, brief = self.site.sheets[name].grid, self.presentation.brief
        clear = grid.window_sum(np.any(np.abs(own.vectors) > 2 * own.lod95, axis=0), 3) > 4.5
        sure = (length > lod95) & np.any(np.abs(own.vectors) > own.lod95, axis=0) & np.isfinite(across.counted)
        passing = sure & ((clear & own.moved) | (own.body > 0) | np.isfinite(across.against_rest))
        patches = Patches.of(grid, sure.astype(np.int8), passing, [length], lod95, outlines=brief.dismissed_on(name))
        along = Counted.of_offset(length, lod95).with_findings(patches, length)
        longer = (along.counted > np.abs(across.counted)) | (np.isfinite(length) & np.isnan(along.counted))
        value, bar, counted, rest = (
            np.where(longer, getattr(along, each), np.abs(getattr(across, each)))
            for each in ("value", "lod95", "counted", "against_rest")
        )
        if (datum := self.comparison.datum) and datum.offset and not datum.aligned:
            ahead = np.abs(across.value) - np.abs(self.comparison.sheets[name].against_rest)
            rest = np.where(longer, np.maximum(rest - ahead * np.abs(across.value) / np.maximum(length, 1e-9), 0), rest)
        return Counted(value, bar, counted, rest, np.append(along.peaks, across.peaks))

    @property
    def points(self) -> Points:
        bands = {
            name: dict(zip(COMPONENTS, map(self.map.sheets[name].resampled, (*each.vectors, *each.lod95))))
            for name, each in self.sheets.items()
        }
        return self.map.points(bands)

    @property
    def record(self) -> Record:
        record = self.comparison.record
        sheets = {
            name: replace(
                record.sheets[name], vectors=np.array([each.vectors, each.lod95]), lengths=self.counts[name].layers
            )
            for name, each in self.sheets.items()
        }
        return replace(record, sheets=sheets, verdicts=[self.verdict])

    @cached_property
    def arrow_table(self) -> dict[str, Array]:
        """Evenly spread cells with their vectors. `along_u` and `along_v` are the parts that lie in the sheet."""
        areas = {
            name: np.isfinite(each.vectors[0]).sum() * self.site.sheets[name].cell ** 2
            for name, each in self.sheets.items()
        }
        spacing, parts = math.sqrt(sum(areas.values()) / ARROWS), []
        for name, each in self.sheets.items():
            frame, picked = self.site.sheets[name], np.zeros(each.worn.shape, dtype=bool)
            skip = max(1, round(spacing / frame.cell))
            picked[min(skip, len(picked)) // 2 :: skip, min(skip, picked.shape[1]) // 2 :: skip] = True
            cells = np.flatnonzero(picked & np.isfinite(each.vectors[0]))
            places, (vectors, bars) = (
                self.comparison.earlier.sheets[name].place_of(cells),
                (x.reshape(3, -1)[:, cells].astype(float) for x in (each.vectors, each.lod95)),
            )
            table = {"sheet": np.full(len(cells), name), **self.presentation.brief.place(frame, places)}
            table |= {f"{key}_m": column for key, column in zip(COMPONENTS, (*vectors, *bars))}
            table |= dict(zip(("length_m", "length_lod95_m"), vector_length(vectors, bars)))
            table |= {
                "significant": np.any(np.abs(vectors) > bars, axis=0).astype(np.int32),
                "body": each.body.take(cells).astype(np.int32),
            }
            tangents = frame.base.geometry(*places[3:])[1:3]
            parts.append(
                table | {f"along_{axis}_m": np.sum(way * vectors.T, axis=1) for axis, way in zip("uv", tangents)}
            )
        table = {key: np.concatenate([each[key] for each in parts]) for key in parts[0]}
        sure = table["length_m"][table["significant"] == 1]
        wanted = 1.5 * spacing / max(float(np.quantile(sure, 0.9)) if len(sure) else 0.005, 1e-4)
        return table | {"exaggeration": np.full(len(table["sheet"]), round_step(wanted / 2))}

    @property
    def arrows(self) -> MapLayers:
        """Exaggerated lines from each place: in plan, and for the upright sheets also on the unrolled map."""
        table, unit = self.arrow_table, self.site.reference.horizontal_unit
        upright = np.array([not self.site.sheets[each].ground for each in table["sheet"]], dtype=bool)

        def layer(chosen: Array, start: str, step: tuple[str, str], metres: float, wkt: str) -> Features:
            fields = {key: each[chosen] for key, each in table.items()}
            tails = np.column_stack([fields[axis] for axis in start])
            heads = tails + np.column_stack([fields[key] * fields["exaggeration"] for key in step]) / metres
            return Features("LineString", [line_wkb(np.array(each)) for each in zip(tails, heads)], fields, wkt)

        in_plan = layer(np.ones_like(upright), "xy", ("dx_m", "dy_m"), unit, self.site.reference.wkt)
        return MapLayers(
            in_plan, layer(upright, "uv", ("along_u_m", "along_v_m"), 1, UNROLLED_WKT) if upright.any() else None
        )
