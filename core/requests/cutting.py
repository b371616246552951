"""From the lines and the chainages that a user asked for to sections through a result."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import SITE_WKT, UNROLLED_WKT, Places
from ..frames.chainage import Chainage
from ..frames.frame import SheetFrame
from ..io.crs import to_site
from ..monitoring.brief import Brief
from ..monitoring.convergence import convergence_table, tunnel_of
from ..monitoring.record import Record
from ..products.sections import Profiles, Section, cut
from .places import is_unrolled, on_sheets
from .settings import TYPED, Settings

MOST_SECTIONS, MOST_SAMPLES = 1000, 20_000
#: For each sheet, the distances along a path and its (u, v) there.
Paths = dict[str, tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class Cutting:
    """Where to cut: along `lines`, at the chainages `stations`, and at `every` multiple of a chainage.

    Chainages cut the tunnel or else the largest sheet, or all sheets if the user `chose_sheets`.
    """

    lines: Places
    stations: list[float]
    every: float | None
    chose_sheets: bool

    @classmethod
    def of(cls, settings: Settings) -> Cutting:
        lines, stations = (
            settings["line"] or Places([], []),
            list(() if settings["stations"] is None else settings["stations"]),
        )
        _require_few(len(lines.names) + len(stations))
        return cls(lines, stations, settings["every"], bool(settings["sheets"]))

    @property
    def wanted(self) -> bool:
        return bool(self.lines.names or self.stations or self.every)

    def __call__(self, record: Record, brief: Brief, covered: Mapping[str, Array] | None = None) -> Profiles:
        """`covered` marks the cells in which each sheet is known; by default those that were measured."""
        covered = covered or {name: each.measured for name, each in record.sheets.items()}
        sections = [
            each
            for line in zip(self.lines.names, self.lines.coordinates)
            for each in self._along(record, covered, *line)
        ]
        chainage, frames = brief.chainage, [each.frame for each in record.sheets.values()]
        with_chainage = [each for each in frames if chainage.span(each)] if chainage.stated or self.every else frames
        main = tunnel_of(record) or record.sheets[(with_chainage or frames)[0].name]
        stations = [*self.stations, *_multiples(self.every, *_span(chainage, main.frame))]
        for count, station in enumerate(stations):
            paths = {
                each.name: _across(station, each, chainage, record)
                for each in (frames if self.chose_sheets else [main.frame])
            }
            name = f"u = {station:g} m" if record.site.is_only(main.frame.name) else f"{station:g} m along"
            name = f"chainage {station:.10g}" if chainage.stated or self.every else name
            found = _cuts(record, covered, name, station, paths)
            sections += _required(found, name) if count < len(self.stations) else found
        table = convergence_table(record, main, chainage, np.array(stations), brief.limits) if len(main.changes) else {}
        source = " to ".join(dict.fromkeys((record.names[0], record.names[-1])))
        labels = record.labels if len(record.names) > 1 else ["surface"]
        return Profiles(record.site, source, labels, _required(sections, "at that interval"), brief, table)

    def _along(self, record: Record, covered: Mapping[str, Array], name: str, vertices: Array) -> list[Section]:
        # Two typed numbers fix a place on a wall only on the unrolled map.
        typed = self.lines.names == [TYPED] and not self.lines.wkt
        unrolled = typed and not any(each.frame.ground for each in record.sheets.values())
        distance, crossed, uv = _sampled_line(vertices, UNROLLED_WKT if unrolled else self.lines.wkt, record)
        paths = {each: (distance, np.where(crossed == each, uv, np.nan)) for each in dict.fromkeys(crossed) if each}
        return _required(_cuts(record, covered, name, None, paths), name)


def _require_few(count: int) -> None:
    if count > MOST_SECTIONS:
        raise SplineDeformError(f"That is more than the limit of {MOST_SECTIONS:,} sections.")


def _required(sections: list[Section], name: str) -> list[Section]:
    if not sections:
        raise SplineDeformError(f"The section '{name}' does not cross the measured surface. Check its coordinates.")
    return sections


def _span(chainage: Chainage, frame: SheetFrame) -> tuple[float, float]:
    """The chainages of a sheet. Ground without a centreline is counted from its western edge."""
    return chainage.span(frame) or (chainage.start, chainage.start + frame.domain.extent[0])


def _multiples(step: float | None, low: float, high: float) -> list[float]:
    if not step:
        return []
    first, last = math.ceil(low / step), math.floor(high / step)
    _require_few(last - first + 1)
    return [round(step * each, 6) for each in range(first, last + 1)]


def _cuts(
    record: Record, covered: Mapping[str, Array], name: str, station: float | None, paths: Paths
) -> list[Section]:
    """A section for each sheet on whose measured part its path runs."""
    found = (cut(record.sheets[sheet], covered[sheet], name, station, *path) for sheet, path in paths.items())
    return [
        each if record.site.is_only(each.frame.name) else replace(each, name=f"{name}: {each.frame.name}")
        for each in found
        if each
    ]


def _sampled_line(vertices: Array, wkt: str, record: Record) -> tuple[Array, Array, Array]:
    """Distances along a line as it was drawn, and the sheet and the (u, v) there."""
    frames, reference, units = [each.frame for each in record.sheets.values()], record.site.reference, np.ones(2)
    if all(each.ground for each in frames) or not vertices[:, 2:].any():
        vertices = vertices[:, :2]
    if vertices.shape[1] == 2 and is_unrolled(vertices, wkt, frames):
        wkt = UNROLLED_WKT
    else:
        vertices = np.column_stack([to_site(vertices[:, :2], wkt, reference), vertices[:, 2:]])
        units, wkt = reference.units[: vertices.shape[1]], SITE_WKT
    ends = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(vertices * units, axis=0), axis=1))])
    if not 0 < ends[-1] < np.inf:
        raise SplineDeformError("A line of a section has no length.")
    distance = np.linspace(0, ends[-1], int(np.clip(2 * ends[-1] / frames[0].cell, 10, MOST_SAMPLES)))
    dense = np.column_stack([np.interp(distance, ends, each) for each in vertices.T])
    return distance, *on_sheets(dense, wkt, record)


def _across(station: float, frame: SheetFrame, chainage: Chainage, record: Record) -> tuple[Array, Array]:
    """The path across a sheet at one chainage. On ground it runs from left to right, square to the centreline."""
    (u, v), (length, width), (low, high) = frame.domain.origin, frame.domain.extent, _span(chainage, frame)
    if not low - 1e-6 <= station <= high + 1e-6:
        raise SplineDeformError(
            f"The chainage {station:g} is off the surface, which runs from {low:.1f} to {high:.1f} m."
        )
    if frame.ground and chainage.centreline is not None:
        (place,), (ahead,) = chainage.on_centreline(np.array([station]))
        right, middle = np.array([ahead[1], -ahead[0]]), frame.middle(np.array([u + length / 2]))[:2, 0]
        offsets = (middle - place) @ right + np.array([-0.5, 0.5]) * math.hypot(length, width)
        ends = (place + offsets[:, None] * right) / frame.reference.horizontal_unit
        distance, _, uv = _sampled_line(ends, SITE_WKT, record.only([frame.name]))
        return distance + offsets[0], uv
    along = chainage.along(frame)
    distance = np.linspace(0, width, int(np.clip(2 * width / frame.cell, 10, MOST_SAMPLES)))
    return distance, np.array(
        [np.full(len(distance), np.interp(station, *along) if along else u + station - low), v + distance]
    )
