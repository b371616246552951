"""From the lines and the chainages that a user asked for to sections through a result."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import SITE_WKT, UNROLLED_WKT, Places
from ..base.sheets import is_member
from ..frames.chainage import Chainage
from ..frames.frame import SheetFrame
from ..io.crs import to_site
from ..monitoring.brief import Brief
from ..monitoring.convergence import convergence_table, tunnel_of
from ..monitoring.judgement import judge_all
from ..monitoring.record import Record, SheetRecord
from ..products.sections import Profiles, Section, cut
from .kinds import TYPED
from .places import is_unrolled, on_sheets
from .settings import Settings

MOST_SECTIONS, MOST_SAMPLES = 1000, 20_000
#: A main surface has at least this share of the area of the largest.
MAIN = 0.1
#: So many sections are added through the worst places.
WORST = 3
#: For each sheet, the distances along a path and its (u, v) there.
Paths = dict[str, tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class Cutting:
    """Where to cut: along `lines`, at the chainages `stations`, and at `every` multiple of a chainage.

    Chainages cut the main surfaces and those that moved, or all sheets if the user `chose_sheets`.
    """

    lines: Places
    stations: list[float]
    every: float | None
    chose_sheets: bool

    @classmethod
    def of(cls, settings: Settings) -> Cutting:
        lines, stations = (
            settings.line or Places([], []),
            list(() if settings.stations is None else settings.stations),
        )
        _require_few(len(lines.names) + len(stations))
        return cls(lines, stations, settings.every, bool(settings.sheets))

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
        chainage, frames = brief.chainage, self._crossed(record, brief.chainage, covered)
        spans, main = {each.name: _span(chainage, each) for each in frames}, record.sheets[frames[0].name]
        regular = sorted({each for span in spans.values() for each in _multiples(self.every, *span)} - {*self.stations})
        _require_few(len(regular))
        for station in self.stations:
            on = [each for each in frames if _within(station, *spans[each.name])]
            if not on:
                low, high = min(each[0] for each in spans.values()), max(each[1] for each in spans.values())
                raise SplineDeformError(
                    f"The chainage {station:g} is off the surface, which runs from {low:.1f} to {high:.1f} m."
                )
            sections += _required(self._at(station, on, record, chainage, covered), f"{station:g}")
        for station in regular:
            on = [each for each in frames if _within(station, *spans[each.name])]
            found = self._at(station, on, record, chainage, covered)
            sections += [replace(each, regular=True) for each in found if np.isfinite(each.offsets[-1]).sum() > 1]
        if (self.stations or self.every) and len(main.changes):
            for station, frame in self._worst_stations(sections, record, brief).items():
                sections += self._at(station, [frame], record, chainage, covered)
        if self.every:
            sections.sort(key=lambda each: -math.inf if each.chainage is None else each.chainage)
        added = {x.chainage for x in sections if x.frame is main.frame and x.chainage is not None} - {
            *self.stations,
            *regular,
        }
        stations = np.array([*self.stations, *sorted([*regular, *added])])
        stations = (
            stations[[_within(each, *spans[main.frame.name]) for each in stations]] if len(stations) else stations
        )
        table = convergence_table(record, main, chainage, stations, brief.limits) if len(main.changes) else {}
        source = " to ".join(dict.fromkeys((record.names[0], record.names[-1])))
        labels = record.labels if len(record.names) > 1 else ["surface"]
        return Profiles(record.site, source, labels, _required(sections, "at that interval"), brief, table)

    def _crossed(self, record: Record, chainage: Chainage, covered: Mapping[str, Array]) -> list[SheetFrame]:
        """The sheets that chainages cut. The first is the tunnel if there is one, and otherwise the largest."""
        frames, tunnel = [each.frame for each in record.sheets.values()], tunnel_of(record)
        if not self.chose_sheets:
            moved = {name for name, each in record.sheets.items() if np.isfinite(each.counted[-1:, 1]).any()}
            areas = {each.name: np.count_nonzero(covered[each.name]) * each.cell**2 for each in frames}
            along = [x for x in frames if chainage.span(x)] if chainage.stated or self.every else []
            mains = [x for x in along or frames if not is_member(x.name)] or frames[:1]
            mains = [tunnel.frame] if tunnel else [x for x in mains if areas[x.name] >= MAIN * areas[mains[0].name]]
            frames = mains + [x for x in along or frames if x.name in moved and x not in mains]
        return sorted(frames, key=lambda each: (not (tunnel and each is tunnel.frame), not chainage.span(each)))

    def _at(
        self, station: float, frames: list[SheetFrame], record: Record, chainage: Chainage, covered: Mapping[str, Array]
    ) -> list[Section]:
        name = f"u = {station:g} m" if record.site.is_only(frames[0].name) else f"{station:g} m along"
        name = f"chainage {station:.10g}" if chainage.stated or self.every else name
        return _cuts(record, covered, name, station, {x.name: _across(station, x, chainage, record) for x in frames})

    def _worst_stations(self, sections: list[Section], record: Record, brief: Brief) -> dict[float, SheetFrame]:
        """Where to cut besides: on each sheet that reaches a limit which none of its sections shows.

        If regular sections miss every finding, that is also the sheet with the worst one.
        """
        judged = (judge_all({name: x.counts}, record.site.sheets, brief).worst for name, x in record.sheets.items())
        found = sorted((x for x in judged if x and x.against_rest is not None), key=lambda x: x.gravity, reverse=True)
        shown = {(x.sheet, x.reached) for each in sections if (x := each.judged(brief).worst) and x.against_rest}
        wanted = [x for x in found if x.reached != "none" and (x.sheet, x.reached) not in shown]
        wanted = wanted or (found[:1] if self.every and not shown else [])
        return {
            _station_of(x.cell, record.sheets[x.sheet], brief.chainage): record.site.sheets[x.sheet]
            for x in wanted[:WORST]
        }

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


def _station_of(cell: int, sheet: SheetRecord, chainage: Chainage) -> float:
    """The chainage whose section runs through a cell."""
    frame, (row, column) = sheet.frame, divmod(cell, sheet.frame.grid.shape[1])
    u, v = frame.grid.centres(0)[row : row + 1], frame.grid.centres(1)[column : column + 1]
    if along := chainage.along(frame):
        station = np.interp(u, np.sort(along[1]), along[0][np.argsort(along[1])])
    elif chainage.span(frame):
        station = chainage.at(frame, frame.place(u, v, sheet.splines[0](u, v))[:2], u)
    else:
        station = chainage.start + u - frame.domain.origin[0]
    return round(float(station[0]), 2)


def _within(station: float, low: float, high: float) -> bool:
    return low - 1e-6 <= station <= high + 1e-6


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
    (u, v), (length, width), (low, _) = frame.domain.origin, frame.domain.extent, _span(chainage, frame)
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
