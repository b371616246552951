"""The summary of a tracking."""

from __future__ import annotations

from typing import TypedDict, final

from .annexes import ClosureFigures
from .areas import TrackedArea
from .comparison import TwoEpochs
from .findings import Located, Place, SheetStanding
from .reference import TiltFigures
from .site import EpochFigures, SheetFigures


class ShiftFigures(TypedDict):
    """A shift with its intervals, and its level part as a length and a bearing."""

    shift_m: list[float]
    shift_lod95_m: list[float]
    horizontal_m: float
    horizontal_lod95_m: float
    bearing_deg: float
    towards: str


class PlacedVector(Place, ShiftFigures):
    length_m: float
    length_lod95_m: float


class VectorFigures(TypedDict):
    peak_displacement_m: float
    peak: PlacedVector | None
    median_displacement_m: list[float] | None
    median_displacement_lod95_m: list[float] | None
    significant_share: float
    measured_area_m2: float
    worn_area_m2: float


@final
class TrackedSheet(SheetFigures, VectorFigures, SheetStanding):
    moved: bool


class BodyRow(Located, ShiftFigures, TiltFigures):
    body: int
    sheets: list[str]
    sheet: str
    area_m2: float
    centre: list[float]
    spin_mm_per_m: float
    spin_lod95_mm_per_m: float


@final
class TrackingSummary(TwoEpochs, VectorFigures):
    closure: ClosureFigures | None
    earlier: EpochFigures
    sheets: list[TrackedSheet]
    bodies: list[BodyRow]
    named_areas: list[TrackedArea]
