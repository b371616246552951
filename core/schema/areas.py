"""Volumes, and the rows of the client's areas."""

from __future__ import annotations

from typing import TypedDict, final

from .findings import StateFigures


class Volumes(TypedDict):
    fill_volume_m3: float
    fill_volume_lod95_m3: float
    cut_volume_m3: float
    cut_volume_lod95_m3: float
    net_volume_m3: float
    net_volume_lod95_m3: float


class MapVolumes(Volumes):
    net_volume_noise_lod95_m3: float


class AreaVolumes(TypedDict):
    """All are None where nothing was measured."""

    fill_volume_m3: float | None
    fill_volume_lod95_m3: float | None
    cut_volume_m3: float | None
    cut_volume_lod95_m3: float | None
    net_volume_m3: float | None
    net_volume_lod95_m3: float | None


class Tonnes(TypedDict, total=False):
    """A row has these only if it has a density."""

    density_t_per_m3: float
    fill_tonnes: float | None
    fill_tonnes_lod95: float | None
    cut_tonnes: float | None
    cut_tonnes_lod95: float | None
    net_tonnes: float | None
    net_tonnes_lod95: float | None


class AreaState(StateFigures):
    warning_m: float | None
    alarm_m: float | None


class NamedState(AreaState):
    name: str
    measured_share: float


class _AgainstExact(TypedDict, total=False):
    gap_volume_m3: float | None


class AreaSizes(AreaVolumes, _AgainstExact):
    mean_m: float | None
    mean_lod95_m: float | None
    net_volume_noise_lod95_m3: float | None


class AreaFigures(NamedState, AreaSizes, Tonnes):
    measured_area_m2: float


class OnSurface(TypedDict):
    """What the part of an area on one of several surfaces has besides. A `main` part may leave the area in doubt."""

    surface: str
    surface_area_m2: float
    main: int


class ComparedPart(AreaFigures, OnSurface):
    pass


@final
class ComparedArea(AreaFigures):
    surfaces: list[ComparedPart]


class TrackedFigures(NamedState):
    """The vector is that of the peak."""

    dx_m: float | None
    dy_m: float | None
    dz_m: float | None


class TrackedPart(TrackedFigures, OnSurface):
    pass


@final
class TrackedArea(TrackedFigures):
    surfaces: list[TrackedPart]


class DatedPart(ComparedPart):
    date: str


class DatedArea(AreaFigures):
    """An area at one epoch of a series."""

    date: str
    surfaces: list[DatedPart]


class PileTotals(TypedDict):
    volume_m3: float
    volume_lod95_m3: float
    tonnes: float | None
    tonnes_lod95: float | None
