"""The client's brief: the names, chainage, areas and limits in which a result is reported."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.geodata import Polygons
from ..frames.chainage import Chainage
from ..frames.frame import SheetFrame
from .limits import Limits


@dataclass(frozen=True)
class Project:
    """What heads a report. The `logo` is a data URL."""

    title: str = ""
    client: str = ""
    structure: str = ""
    report_number: str = ""
    surveyor: str = ""
    instrument: str = ""
    control: str = ""
    comments: str = ""
    logo: str = ""


@dataclass(frozen=True, eq=False)
class NamedArea:
    """One of the client's areas, drawn as `outline` in plan or on the `unrolled` map.

    For each sheet that it touches, `cells` are flat indices and `shares` the part of each that lies inside.
    `drawn` is the outline's own area in square metres.
    """

    name: str
    outline: Polygons
    unrolled: bool
    drawn: float
    cells: dict[str, Array]
    shares: dict[str, Array]
    limits: Limits

    def mostly_inside(self, sheet: str) -> Array:
        """The cells of a sheet that belong to the area.

        One that is smaller than a cell has the cell that it lies in.
        """
        shares = self.shares.get(sheet, np.zeros(0))
        return self.cells.get(sheet, np.zeros(0, dtype=int))[shares >= min(shares.max(initial=0), 0.5)]


@dataclass(frozen=True, eq=False)
class Brief:
    """`colour_range` fixes the end of the colour scales, in metres. `settings` is the same brief as plain data."""

    project: Project = field(default_factory=Project)
    chainage: Chainage = field(default_factory=Chainage)
    limits: Limits = field(default_factory=Limits)
    rate_limits: Limits = field(default_factory=Limits)
    areas: tuple[NamedArea, ...] = ()
    colour_range: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def all_limits(self) -> list[Limits]:
        return [self.limits, *(each.limits for each in self.areas)]

    def thresholds(self, frame: SheetFrame) -> dict[str, Array]:
        """For each limit that is set anywhere, its size in each cell of a sheet; infinite where it is not set.

        An area's limits replace the general ones. Where areas overlap, the stricter holds.
        """
        result = {}
        for name in dict.fromkeys(name for each in self.all_limits for name in each.given):
            sizes = np.full(frame.grid.shape, np.nan)
            for area in self.areas:
                cells = area.mostly_inside(frame.name)
                sizes.flat[cells] = np.fmin(sizes.take(cells), area.limits.given.get(name, np.inf))
            result[name] = np.where(np.isnan(sizes), self.limits.given.get(name, np.inf), sizes)
        return result

    def ranks(self, frame: SheetFrame, change: Array) -> Array:
        """The rank of the limit state of each cell of a sheet."""
        ranks = np.zeros(frame.grid.shape, dtype=np.int8)
        for name, sizes in self.thresholds(frame).items():
            np.maximum(ranks, np.int8(1 + (name == "alarm")) * (np.abs(change) >= sizes), out=ranks)
        return ranks

    def limits_at(self, frame: SheetFrame, cell: int) -> Limits:
        """The limits that hold in one cell."""
        own = [each.limits for each in self.areas if cell in each.mostly_inside(frame.name)] or [self.limits]
        warning, alarm = ([each.given[name] for each in own if name in each.given] for name in ("warning", "alarm"))
        return Limits(min(warning, default=None), min(alarm, default=None))

    def place(self, frame: SheetFrame, xyzuv: Array) -> dict[str, Array]:
        """Columns for places given as rows x, y, z, u and v in metres: the input's coordinates, and the chainage."""
        columns = dict(zip("xyzuv", (*xyzuv[:3] / frame.reference.units[:, None], *xyzuv[3:])))
        chainage = self.chainage.at(frame, xyzuv[:2], xyzuv[3])
        return columns | {
            "chainage_m": chainage * np.nan if frame.is_upright and not self.chainage.stated else chainage
        }
