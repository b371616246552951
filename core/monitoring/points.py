"""Virtual monitoring points, and their agreement with prism or levelling readings."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.confidence import Z95
from ..base.errors import SplineDeformError
from ..base.geodata import UNROLLED_WKT, Features, point_wkb
from ..deformation.significance import states
from .brief import Brief
from .judgement import state_at
from .limits import STATES, Limits, gravest
from .record import Record, SheetRecord, interpolated, vector_length

#: A reading belongs to the nearest epoch if it is within this share of the shortest interval, or the same day.
NEAR_IN_TIME = 0.1


@dataclass(frozen=True, eq=False)
class Readings:
    """Measurements by other means, in metres. The columns of `values` are x, y, z and along the normal.

    If `absolute`, they are positions, and need a reading at the baseline; otherwise they are changes.
    `axes` lists those of x, y and z that the file has.
    """

    file: str
    names: list[str]
    dates: list[datetime] | None
    values: Array
    sigmas: Array
    absolute: bool
    axes: list[int]


@dataclass(frozen=True, eq=False)
class Samples:
    """A result read at named places (u, v) on the named `sheets`. A place on no sheet has "" and NaN.

    A series gives each point two states `besides`: that for a shift of the whole site, and that of its latest rate.
    """

    record: Record
    names: list[str]
    sheets: Array
    uv: Array
    readings: Readings | None
    brief: Brief
    besides: Sequence[tuple[str, str]] = ()

    def __post_init__(self) -> None:
        if np.all(self.sheets == ""):
            raise SplineDeformError(
                "None of the points lies on the surface. Check their coordinate system and the order of x and y."
            )
        twice = [name for name, count in Counter(self.names).items() if count > 1]
        if twice and self.readings:
            raise SplineDeformError(f"Two points are named {twice[0]!r}, so their readings cannot be told apart.")

    def _read(self, values: Callable[..., Array]) -> Array:
        """Join `values(sheet's record, u, v)` over the sheets, with the points along the last axis."""
        parts = [(self.sheets == name, each) for name, each in self.record.sheets.items() if name in self.sheets]
        found = [values(each, *self.uv[:, own]) for own, each in parts]
        result = np.full((*found[0].shape[:-1], len(self.names)), np.nan)
        for (own, _), each in zip(parts, found):
            result[..., own] = each
        return result

    @cached_property
    def changes(self) -> Array:
        """Indexed [later epoch, deformation or lod95, point]."""
        return self._layers[:, :2]

    @cached_property
    def _layers(self) -> Array:
        return self._read(SheetRecord.at)

    @cached_property
    def _judged(self) -> Array:
        """The four layers that are held to the limits. Of a vector, they are those of its length."""
        if self.vectors is None:
            return self._layers
        counted = self._read(lambda sheet, u, v: interpolated(sheet.lengths, sheet.frame.grid, u, v))
        return np.array([[*vector_length(*self.vectors), *counted]])

    @cached_property
    def table(self) -> dict[str, Array]:
        """One row for each point, with its change up to the last epoch."""
        value, lod95 = self.changes[-1]
        places = self._read(self._places)
        table = {"name": np.array(self.names, dtype=str), "sheet": self.sheets}
        table |= dict(zip("xyzuv", places)) | {"deformation_m": value, "lod95_m": lod95, "state": self._states[-1]}
        if next(iter(self.record.sheets.values())).rate is not None:
            rates = self._read(lambda sheet, u, v: interpolated(sheet.rate, sheet.frame.grid, u, v))
            table["rate_m_per_year"], table["rate_lod95_m_per_year"] = rates
        if self.vectors is not None:
            table |= dict(
                zip(("dx_m", "dy_m", "dz_m", "lod95_x_m", "lod95_y_m", "lod95_z_m"), self.vectors.reshape(6, -1))
            )
        besides = self.besides or [("none", "none")] * len(self.names)
        now = [gravest([own, *set(more) - {"none"}]) for own, more in zip(self._reached[-1], besides)]
        ever = [gravest([last, *(x for x in each if x in STATES[1:])]) for last, each in zip(now, self._reached.T)]
        table |= {"chainage_m": places[5], "limit_reached": np.array(ever, dtype=str)}
        table |= dict(zip(("counted_m", "against_rest_m"), self._judged[-1, 2:]))
        table |= {"present_state": np.array(now, dtype=str)} if self.record.dates else {}
        return table | ({"rate_limit_reached": np.array(self.besides)[:, 1]} if self.besides else {})

    @cached_property
    def vectors(self) -> Array | None:
        """Of a tracking: indexed [displacement or lod95, x, y or z, point]."""
        if next(iter(self.record.sheets.values())).vectors is None:
            return None
        return self._read(lambda sheet, u, v: interpolated(sheet.vectors, sheet.frame.grid, u, v))

    def _places(self, sheet: SheetRecord, u: Array, v: Array) -> Array:
        world = sheet.frame.place(u, v, sheet.splines[0](u, v))
        return np.array(list(self.brief.place(sheet.frame, np.array([*world, u, v])).values()))

    @cached_property
    def limits(self) -> list[Limits]:
        """Those that hold at each point."""
        frames = (self.record.site.sheets.get(name) for name in self.sheets)
        return [
            self.brief.limits_at(frame, int(frame.grid.cell(*place[:, None])[0])) if frame else Limits()
            for frame, place in zip(frames, self.uv.T)
        ]

    @cached_property
    def _reached(self) -> Array:
        """The limit state, indexed [later epoch, point]."""
        return np.array([[state_at(each, *row) for each, row in zip(self.limits, rows.T)] for rows in self._judged])

    @cached_property
    def _states(self) -> Array:
        """Indexed [later epoch, point]. Only a point within a finding is sure to have moved."""
        value, lod95, counted, against_rest = self._layers.swapaxes(0, 1)
        found = np.isfinite(against_rest)
        state = np.where(found, np.sign(against_rest + 1e-3 * counted), states(value, lod95))
        words = [["no detectable change", f"{how}towards", "not measured", f"{how}away"] for how in ("possibly ", "")]
        return np.array(words)[found.astype(int), np.nan_to_num(state, nan=2).astype(int)]

    @property
    def history(self) -> dict[str, Array]:
        """One row for each point and later epoch."""
        value, lod95 = (each.T.ravel() for each in self.changes.swapaxes(0, 1))
        names, epochs = np.repeat(self.names, len(self.changes)), np.tile(self.record.labels[1:], len(self.names))
        return {
            "name": names,
            "epoch": epochs,
            "deformation_m": value,
            "lod95_m": lod95,
            "state": self._states.T.ravel(),
            "limit_reached": self._reached.T.ravel(),
        }

    @property
    def features(self) -> Features:
        """The points that lie on the surface, where the map has them: on a site of several sheets, in plan."""
        site, inside = self.record.site, self.sheets != ""
        in_plan = site.frames[0].ground or not site.is_only(site.frames[0].name)
        x, y = (self.table[each][inside] for each in ("xy" if in_plan else "uv"))
        fields = {name: each[inside] for name, each in self.table.items()}
        return Features("Point", list(map(point_wkb, x, y)), fields, site.reference.wkt if in_plan else UNROLLED_WKT)

    @cached_property
    def agreement(self) -> dict[str, Array] | None:
        """One row for each reading that has a scanned value at its point and date."""
        readings = self.readings
        if readings is None:
            return None
        normals = np.nan_to_num(self._read(lambda sheet, u, v: sheet.frame.base.geometry(u, v)[3].T).T)
        vectors = self.vectors if readings.axes else None
        if vectors is None and not readings.values[:, [0, 1, 3]].any() and np.abs(normals[:, 2]).max() < 0.2:
            raise SplineDeformError(f"{readings.file} has heights only, which say nothing of movement out of a wall.")
        by_point: dict[int, dict[int, int]] = defaultdict(dict)
        index = {name: at for at, name in enumerate(self.names)}
        for row, epoch in _matched(readings, self.record):
            if readings.names[row] in index and np.isfinite(readings.values[row]).all():
                by_point[index[readings.names[row]]][epoch] = row
        rows = []
        for point, found in sorted(by_point.items()):
            start, start_sigma = (readings.values[found[0]], readings.sigmas[found[0]]) if 0 in found else (0, 0)
            for epoch, row in sorted(found.items()) if 0 in found or not readings.absolute else ():
                moved, sigma = readings.values[row] - start, np.hypot(readings.sigmas[row], start_sigma)
                pairs = [(*self.changes[epoch - 1, :, point], moved @ [*normals[point], 1], "normal")]
                if vectors is not None:
                    pairs = [
                        (*vectors[:, axis, point], moved[axis], ("east", "north", "up")[axis]) for axis in readings.axes
                    ]
                for value, lod95, reading, component in (each for each in pairs if epoch and np.isfinite(each[0])):
                    tolerance, label = np.hypot(lod95, Z95 * sigma), self.record.labels[epoch]
                    verdict = "yes" if abs(value - reading) <= tolerance else "no"
                    rows.append(
                        (self.names[point], label, value, reading, value - reading, tolerance, verdict, component)
                    )
        if not rows:
            raise SplineDeformError(
                f"No reading in {readings.file} matches a measured point by name and an epoch by date"
                f"{', with another at the baseline' if readings.absolute else ''}."
            )
        titles = "name", "epoch", "scanned_m", "reading_m", "difference_m", "tolerance_m", "agrees", "component"
        return {title: np.array(column) for title, column in zip(titles, zip(*rows))}


def _matched(readings: Readings, record: Record) -> list[tuple[int, int]]:
    """Rows with their epochs. Of several for one epoch, the nearest in time comes last."""
    if readings.dates is None:
        if len(record.names) > 2 or readings.absolute:
            raise SplineDeformError(f"{readings.file} needs a column 'date'.")
        return [(row, 1) for row in range(len(readings.names))]
    days = sorted({datetime.combine(each.date(), time(12)) for each in readings.dates})
    dates = record.dates or record.surveyed or (days if len(set(readings.dates)) > 2 else sorted(set(readings.dates)))
    if len(dates) > len(record.names):
        raise SplineDeformError(
            f"{readings.file} has {len(dates)} dates, but the two scans have none. Give the dates of the scans "
            f"(--dates), or keep the readings of those two."
        )
    if len(dates) == 1:
        return [(row, 1) for row in range(len(readings.names))]
    near = max(NEAR_IN_TIME * min(later - earlier for earlier, later in zip(dates, dates[1:])), timedelta(0))
    matches = []
    for row, date in enumerate(readings.dates):
        gap, epoch = min((abs(date - each), epoch) for epoch, each in enumerate(dates))
        if gap <= near or date.date() == dates[epoch].date():
            matches.append((gap, row, epoch))
    return [(row, epoch) for _, row, epoch in sorted(matches, reverse=True)]
