"""The summary of a comparison, and what a tracking and a series share with it."""

from __future__ import annotations

from typing import TypedDict, final

from .account import AccountFigures
from .annexes import AnnexFigures, ClosureFigures
from .areas import ComparedArea, MapVolumes, PileTotals, Tonnes
from .findings import DismissedFinding, Finding, Peaked, SheetStanding, Standing
from .reference import ReferenceFigures
from .registration import RegistrationFigures, RigidWithRest
from .site import EpochFigures, SheetFigures, SiteFigures


class ChainageFigures(TypedDict):
    start_m: float
    x: float
    y: float
    along: str
    stated: bool


class BriefFigures(TypedDict):
    project: dict[str, str]
    chainage: ChainageFigures | None


class ResultFigures(SiteFigures, BriefFigures, AccountFigures, RegistrationFigures, AnnexFigures):
    """What every result with a verdict has."""

    subject: str
    verdict: str
    moved: bool | None
    reference: ReferenceFigures | None
    rate_period: str
    measured_share: float
    cell_size_m: float
    registration_error_m: float | None


class TwoEpochs(ResultFigures, Standing):
    """What a comparison and a tracking both have."""

    dates: list[str] | None
    interval_days: float | None
    alignment: list[list[float]] | None
    sheets_not_measured: list[str]
    dismissed: list[DismissedFinding]
    later: EpochFigures


class ChangeFigures(MapVolumes):
    p_value: float
    median_deformation_m: float
    median_lod95_m: float
    peak_deformation_m: float
    peak_deformation_lod95_m: float | None
    peak_against_rest_m: float
    significant_share: float
    measured_area_m2: float
    gain_volume_m3: float
    gain_volume_lod95_m3: float
    loss_volume_m3: float
    loss_volume_lod95_m3: float


class DetectableChange(TypedDict):
    patch_m: float
    change_m: float


class CorrelatedNoise(TypedDict):
    sd_m: float
    length_m: list[float]
    angle_deg: float


class NoiseFigures(TypedDict):
    point_sd_m: float
    cell_sd_m: float
    correlated: list[CorrelatedNoise]


class LevelRow(TypedDict):
    knot_spacing_m: float
    share: float


class ModelFigures(TypedDict):
    criterion: str
    control_points: list[int]
    knot_spacing_m: list[float]
    at_limit: bool
    refined_control_points: list[int]
    effective_parameters: float
    sharp_share: float
    levels: list[LevelRow]


class EstimateFigures(TypedDict):
    smallest_detectable: list[DetectableChange]
    noise: NoiseFigures
    deformation_model: ModelFigures


@final
class ComparedSheet(SheetFigures, ChangeFigures, EstimateFigures, SheetStanding):
    moved: bool


class ZoneRow(Peaked):
    zone: int
    direction: str
    mean_m: float
    volume_m3: float
    volume_lod95_m3: float
    against_rest_m: float
    against_rest_lod95_m: float
    masked: int
    limit_reached: str
    dismissed: str
    offset_decides: bool


class PairFigures(TwoEpochs, ChangeFigures, EstimateFigures, Tonnes):
    """What a series keeps of the summary of a comparison."""

    peak_rate_m_per_year: float | None
    median_rate_m_per_year: float | None
    peak_rate_lod95_m_per_year: float | None
    piles: PileTotals | None
    sliding: bool
    named_areas: list[ComparedArea]
    rigid: RigidWithRest


class PairSummary(PairFigures):
    """A pair of a series, with the findings that no map shows."""

    closures: list[Finding]
    displacements: list[Finding]


@final
class ComparisonSummary(PairFigures):
    closure: ClosureFigures | None
    sheets: list[ComparedSheet]
    zones: list[ZoneRow]
    earlier: EpochFigures
