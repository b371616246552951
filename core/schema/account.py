"""What only one scan shows."""

from __future__ import annotations

from typing import TypedDict, final

from .findings import Position


@final
class PatchRow(Position):
    """Surface that is missing or new. If it is `dismissed`, that holds the reason."""

    patch: int
    sheet: str | None
    area_m2: float
    state: str
    dismissed: str


class ObjectRow(Position):
    object: int
    epoch: str
    size_m: list[float]


@final
class DisplacedRow(Position):
    size_m: list[float]
    shift_m: list[float]
    length_m: float
    length_lod95_m: float
    towards: str | None
    turn_deg: float
    portable: bool
    dismissed: str


class AccountFigures(TypedDict):
    missing: list[PatchRow]
    missing_area_m2: float
    new_surface: list[PatchRow]
    hidden_area_m2: float
    objects: list[ObjectRow]
    displaced: list[DisplacedRow]
