"""What a scan was compared with, if that is no scan."""

from __future__ import annotations

from typing import TypedDict

from .findings import Finding, Position


class TiltFigures(TypedDict):
    tilt_mm_per_m: float
    tilt_lod95_mm_per_m: float
    tilt_bearing_deg: float
    tilt_bearing_lod95_deg: float
    tilt_towards: str


class RingRow(Position):
    radius_m: float
    largest_outward_m: float
    largest_inward_m: float
    out_of_roundness_m: float
    out_of_roundness_lod95_m: float


class LeanRow(Position):
    chainage_m: float | None
    height_m: float
    lean_mm_per_m: float
    lean_lod95_mm_per_m: float


class GapFinding(Finding):
    length_m: float


class FormFigures(TypedDict, total=False):
    """A cylinder has a radius and `rings`, a plumb wall has `leans`, and a floor has a `straightedge`."""

    form: str
    level: float
    sheets: list[str]
    centre: list[float]
    axis: list[float]
    tilt_kind: str
    tilt_mm_per_m: float
    tilt_lod95_mm_per_m: float
    tilt_bearing_deg: float
    tilt_bearing_lod95_deg: float
    tilt_towards: str
    radius_m: float
    radius_lod95_m: float
    rings: list[RingRow]
    leans: list[LeanRow]
    straightedge: GapFinding


class ReferenceFigures(FormFigures):
    kind: str
    file: str
