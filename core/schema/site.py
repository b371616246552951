"""The summaries of a site, of a surface on it, and of what is read from a saved file."""

from __future__ import annotations

from typing import TypedDict, final


class FrameFigures(TypedDict):
    frame: str
    frame_reason: str
    sign: str
    open_side_guessed: bool
    map: str
    extent_m: list[float]
    frame_cell_size_m: float


class SheetFigures(FrameFigures):
    """Which sheet this is, and where."""

    sheet: int
    name: str
    member: bool
    area_m2: float
    centre: list[float]
    normal: list[float]
    unrolled_corner_m: list[float] | None


@final
class SiteSheet(SheetFigures):
    """A sheet of which nothing more is known."""


class SignWords(TypedDict):
    positive: str
    negative: str


class UnitNames(TypedDict):
    plan: str
    level: str


class Notes(TypedDict):
    """The `notes` have a fact and any advice. The `remarks` are the facts alone, as a report prints them."""

    notes: list[str]
    remarks: list[str]


class SiteFigures(FrameFigures, Notes):
    """What every summary has, besides its sheets."""

    version: str
    crs: str
    words: dict[str, SignWords]
    units: UnitNames


@final
class SiteSummary(SiteFigures):
    sheets: list[SiteSheet]


class LatticeFigures(TypedDict):
    criterion: str
    candidates: int
    control_points: list[int]
    knot_spacing_m: list[float]
    at_limit: bool


class _ScanFigures(TypedDict, total=False):
    """A design or a form has none of these."""

    selection: str
    stored_points: int
    left_out: dict[str, int]
    points: int
    points_used: int
    points_outside: int
    points_repeated: int
    points_rejected: int
    points_on_no_sheet: int
    points_on_other_sheets: int
    rejected_share: float
    stations: int
    station_misfit_m: float
    criterion: str
    candidates: int
    control_points: list[int]
    knot_spacing_m: list[float]
    at_limit: bool
    residual_rms_m: float


class EpochFigures(_ScanFigures):
    file: str
    kind: str
    sha256: str
    covered_area_m2: float


@final
class FittedSheet(SheetFigures, LatticeFigures):
    points_used: int
    residual_rms_m: float


@final
class SurfaceSummary(SiteFigures, EpochFigures):
    sheets: list[FittedSheet]


@final
class ExportSummary(SiteFigures):
    sheets: list[SiteSheet]
    cell_size_m: float
    cad_control_points: list[int]
    cad_error_m: float


class _OfSavedSeries(TypedDict, total=False):
    median_rate_m_per_year: float


@final
class RecordSummary(SiteFigures, _OfSavedSeries):
    sheets: list[SiteSheet]
    files: list[str]
    dates: list[str] | None
    verdict: str | None
    moved: bool | None
    median_deformation_m: float
    median_lod95_m: float
    peak_deformation_m: float
    significant_share: float
    measured_area_m2: float
