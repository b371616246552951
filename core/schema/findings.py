"""Places, the findings at them, and how those stand against the limits."""

from __future__ import annotations

from typing import TypedDict


class Position(TypedDict):
    """In the input's coordinates."""

    x: float
    y: float
    z: float


class Located(Position):
    """With its place on its sheet, in metres."""

    u: float | None
    v: float | None
    chainage_m: float | None


class _Within(TypedDict):
    sheet: str
    named_area: str | None


class Place(_Within, Located):
    """With its sheet, and the client's area if it lies in one."""


class Peaked(Place):
    """A part of a sheet, at the place of its peak."""

    area_m2: float
    peak_m: float
    peak_lod95_m: float


class Quantified(Place):
    quantity: str
    value_m: float
    lod95_m: float


class Finding(Quantified):
    """A value against the limit that it reaches, or else against the next.

    It has no `against_rest_m` if it is only an offset. If the `offset_decides`, those two reach different limits.
    """

    against_rest_m: float | None
    offset_decides: bool
    limit_reached: str
    limit_m: float | None


class DatedFinding(Finding):
    date: str


class DismissedFinding(Finding):
    reason: str


class Doubt(TypedDict):
    """Why the place of this `name` is inconclusive for a `quantity`. It `decides` if that makes the whole site so."""

    name: str
    quantity: str
    reason: str
    measured_share: float
    finding: Finding | None
    decides: bool


class LimitExtent(TypedDict):
    """The area on which a limit is reached, that on which this is certain, and that on which it is possible."""

    limit_m: float | None
    reached: bool
    by_area: bool
    area_m2: float
    certain_area_m2: float
    possible_area_m2: float


class Standing(TypedDict):
    """`limit_reached` is the highest limit that is reached. `present_state` is the same, or else inconclusive."""

    limit_reached: str
    present_state: str
    limits: dict[str, LimitExtent]
    worst_place: Finding | None
    inconclusive: list[Doubt]


class PeakState(TypedDict):
    """The peak is None if nothing was measured. It is 0, without an error bar, if nothing counts."""

    peak_m: float | None
    peak_lod95_m: float | None
    against_rest_m: float | None
    limit_reached: str


class SheetStanding(PeakState):
    limits: dict[str, LimitExtent]
    worst_place: Finding | None
    offset_decides: bool


class StateFigures(PeakState):
    """What every row of a table has. The place is that of the peak."""

    offset_decides: int
    inconclusive: str
    sheet: str | None
    x: float | None
    y: float | None
    z: float | None
    chainage_m: float | None
