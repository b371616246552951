"""Monitoring points, sections and the convergence of a tunnel."""

from __future__ import annotations

from typing import TypedDict, final

from .findings import Finding
from .site import SiteFigures, SiteSheet


class _PointExtras(TypedDict, total=False):
    """The rates and the present state are those of a series, and the vector is that of a tracking."""

    rate_m_per_year: float | None
    rate_lod95_m_per_year: float | None
    dx_m: float | None
    dy_m: float | None
    dz_m: float | None
    lod95_x_m: float | None
    lod95_y_m: float | None
    lod95_z_m: float | None
    present_state: str
    rate_limit_reached: str
    reached_by: str


class _Sampled(TypedDict):
    """A place that may lie off the surface, with its change."""

    x: float | None
    y: float | None
    z: float | None
    u: float | None
    v: float | None
    chainage_m: float | None
    deformation_m: float | None
    lod95_m: float | None


class PointRow(_Sampled, _PointExtras):
    name: str
    sheet: str
    state: str
    limit_reached: str
    counted_m: float | None
    against_rest_m: float | None
    offset_decides: bool


class AgreementFigures(TypedDict):
    readings: int
    compared: int
    agreeing: int
    mean_difference_m: float
    rms_difference_m: float


class _WithReadings(TypedDict, total=False):
    agreement: AgreementFigures


@final
class SamplesSummary(SiteFigures, _WithReadings):
    sheets: list[SiteSheet]
    epochs: list[str]
    points: list[PointRow]
    limit_reached: str
    present_state: str
    rate_period: str
    measured_points: int
    largest_change_m: float


class SectionValue(_Sampled):
    place: str


class _OfRing(TypedDict, total=False):
    reached_by: str


class SectionRow(_OfRing):
    name: str
    title: str
    sheet: str
    length_m: float
    from_m: float
    to_m: float
    has_gaps: bool
    control_points: int | None
    regular: bool
    largest_change_m: float | None
    largest_change_lod95_m: float | None
    against_rest_m: float | None
    offset_decides: bool
    limit_reached: str
    values: list[SectionValue]


class ConvergenceRow(TypedDict):
    chainage_m: float
    width_change_m: float | None
    width_change_lod95_m: float | None
    height_change_m: float | None
    height_change_lod95_m: float | None
    crown_settlement_m: float | None
    crown_settlement_lod95_m: float | None
    ovality_change: float | None
    ovality_change_lod95: float | None
    width_m: float
    height_m: float
    fitted: str
    width_shown_by: str
    height_shown_by: str
    limit_reached: str
    epoch: str


class ClosureFigures(TypedDict):
    """The `rows` of a tunnel's convergence, and the largest confirmed change of its `width` and of its `height`."""

    width: Finding | None
    height: Finding | None
    rows: list[ConvergenceRow]


@final
class ProfilesSummary(SiteFigures):
    sheets: list[SiteSheet]
    source: str
    sections: list[SectionRow]
    convergence: list[ConvergenceRow]
    limit_reached: str
    present_state: str


class AnnexFigures(_WithReadings, total=False):
    """The monitoring points and the sections that are a part of a result, if they were asked for."""

    points: list[PointRow]
    measured_points: int
    largest_change_m: float
    sections: list[SectionRow]
    convergence: list[ConvergenceRow]
