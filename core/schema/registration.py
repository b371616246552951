"""The stable part, the offset, the alignment and the error budget."""

from __future__ import annotations

from typing import Literal, TypedDict, Union, final


class MotionRow(TypedDict):
    name: str
    axis: list[float]
    value: float | None
    lod95: float | None
    unit: str


class RigidFigures(TypedDict):
    centre: list[float]
    motions: list[MotionRow]
    unobservable: list[str]


class RigidWithRest(RigidFigures):
    distortion_rms_m: float


class DomeFigures(TypedDict):
    radius_m: float
    heights_m: list[float]
    lod95_m: list[float]


class DistortionFigures(TypedDict):
    scale_ppm: float | None
    scale_lod95_ppm: float | None
    dome: DomeFigures | None


class ResidualRow(TypedDict):
    sheet: str
    area_m2: float
    mean_m: float
    rms_m: float
    within_95_m: float
    cell_rms_m: float


class AlignmentFigures(DistortionFigures):
    unregistered: bool
    point: list[float]
    point_in_later: list[float]
    shift_m: list[float]
    shift_lod95_m: list[float]
    angles_deg: list[float]
    angles_lod95_deg: list[float]
    left_as_registered: list[str]
    residuals: list[ResidualRow]


@final
class TakenDatum(TypedDict):
    """A registration that was taken as it is, without a look at any stable part."""

    checked: Literal[False]
    aligned: Literal[False]


@final
class FoundDatum(TypedDict):
    """`checked` says that the user asked for a stable area, or for an alignment."""

    checked: bool
    aligned: bool
    stable: str
    stable_share: float
    offset_m: float
    offset: RigidFigures
    station_misfit_m: float
    misfit_m: float
    bias_m: float
    spread_m: float
    added_error_m: float
    alignment: AlignmentFigures | None
    drawn: bool
    removed_m: float
    unfixed_sheets: list[str]


DatumFigures = Union[TakenDatum, FoundDatum]


class DifferenceFigures(TypedDict):
    """The difference as a whole, which is what the verdict "offset" is about. Sizes are root mean squares."""

    size_m: float
    sheet: str
    alone: bool
    rigid: bool
    non_rigid_m: float
    removed_m: float
    removed_too_much: bool
    plausible_m: float


class BudgetRow(TypedDict):
    component: str
    size_m: float
    ceiling_m: float | None
    rests_on: str


class RegistrationFigures(TypedDict):
    datum: DatumFigures
    difference: DifferenceFigures | None
    budget: list[BudgetRow]
