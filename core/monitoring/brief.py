"""The client's brief: the names, chainage, areas and limits in which a result is reported."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.geodata import Polygons
from ..frames.chainage import Chainage
from ..frames.frame import SheetFrame
from .counted import MOSTLY
from .limits import Limits


@dataclass(frozen=True)
class Project:
    """What heads a report. The `logo` is a data URL."""

    title: str = ""
    client: str = ""
    structure: str = ""
    report_number: str = ""
    revision: str = ""
    issue_date: str = ""
    surveyor: str = ""
    checked_by: str = ""
    approved_by: str = ""
    instrument: str = ""
    control: str = ""
    height_datum: str = ""
    comments: str = ""
    conclusions: str = ""
    logo: str = ""


@dataclass(frozen=True, eq=False)
class NamedArea:
    """One of the client's areas, drawn as `outline` in plan or on the `unrolled` map.

    For each sheet that it touches, `cells` are flat indices and `shares` the part of each that lies inside.
    `drawn` is the outline's own area in square metres, and `density` that of its material in tonnes a cubic metre.
    """

    name: str
    outline: Polygons
    unrolled: bool
    drawn: float
    cells: dict[str, Array]
    shares: dict[str, Array]
    limits: Limits
    density: float | None = None

    def mostly_inside(self, sheet: str) -> Array:
        """The cells of a sheet that belong to the area.

        One that is smaller than a cell has the cell that it lies in.
        """
        shares = self.shares.get(sheet, np.zeros(0))
        return self.cells.get(sheet, np.zeros(0, dtype=int))[shares >= min(shares.max(initial=0), 0.5)]


@dataclass(frozen=True, eq=False)
class Brief:
    """`colour_range` fixes the end of the colour scales, in metres. `settings` is the same brief as plain data.

    Findings within the `dismissals` are set aside, and the name of each is the reason. `rate_periods` has the period in
    which each limit on the rate was given.
    """

    project: Project = field(default_factory=Project)
    chainage: Chainage = field(default_factory=Chainage)
    limits: Limits = field(default_factory=Limits)
    rate_limits: Limits = field(default_factory=Limits)
    areas: tuple[NamedArea, ...] = ()
    colour_range: float | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    dismissals: tuple[NamedArea, ...] = ()
    rate_periods: dict[str, str] = field(default_factory=dict)
    density: float | None = None

    @property
    def all_limits(self) -> list[Limits]:
        return [self.limits, *(each.limits for each in self.areas)]

    @cached_property
    def has_limits(self) -> bool:
        return any(each.given for each in self.all_limits)

    @cached_property
    def on_rates(self) -> Brief:
        """The same with the limits on the rate in the place of all others."""
        areas = tuple(replace(each, limits=self.rate_limits) for each in self.areas)
        return replace(self, limits=self.rate_limits, areas=areas)

    @cached_property
    def _thresholds(self) -> dict[str, dict[str, Array]]:
        return {}

    def thresholds(self, frame: SheetFrame) -> dict[str, Array]:
        """For each limit that is set anywhere, its size in each cell of a sheet; infinite where it is not set.

        An area's limits replace the general ones. Where areas overlap, the stricter holds.
        """
        if frame.name in self._thresholds:
            return self._thresholds[frame.name]
        result = {}
        for name in dict.fromkeys(name for each in self.all_limits for name in each.given):
            sizes = np.full(frame.grid.shape, np.nan)
            for area in self.areas:
                cells = area.mostly_inside(frame.name)
                sizes.flat[cells] = np.fmin(sizes.take(cells), area.limits.given.get(name, np.inf))
            result[name] = np.where(np.isnan(sizes), self.limits.given.get(name, np.inf), sizes)
        return self._thresholds.setdefault(frame.name, result)

    def dismissed_on(self, sheet: str) -> list[Array]:
        """The cells of each of the dismissals."""
        return [each.mostly_inside(sheet) for each in self.dismissals]

    def reason_to_dismiss(self, sheet: str, cells: Array) -> str:
        """The user's, if nearly all of these cells lie where it holds."""
        inside = (each for each in self.dismissals if np.isin(cells, each.mostly_inside(sheet)).mean() >= MOSTLY)
        return next((each.name for each in inside), "")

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
