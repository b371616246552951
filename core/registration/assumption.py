"""What the user says of the registration."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from ..base.arrays import Array

#: What a stable area is called that the user did not draw.
FOUND_AREA = "found from the scans"


class Mode(Enum):
    """Where the offset between two epochs comes from."""

    #: None is estimated. The registration is vouched for, or one epoch is a design and so says nothing of it.
    STATED = "stated"
    #: From the stable part, which is sought.
    FOUND = "found"
    #: From the stable area that the user drew.
    DRAWN = "drawn"
    #: From the best fit of a scan to its design, from which it may deviate by any amount.
    BEST_FIT = "best fit"


@dataclass(frozen=True, eq=False)
class Assumption:
    """`error` is the registration's standard deviation in metres, or None if it is not known.

    `area` names the stable area if the user asked for one, and `cells` marks it on each sheet if it is known:
    one that was drawn, or that a series has found.
    With `align`, the offset is taken out of the map, and with it the `distortion`: none, scale or dome. If a series
    has taken it out already, `left` is the covariance of the amounts that remain.
    """

    mode: Mode
    error: float | None = None
    align: bool = False
    area: str = ""
    cells: dict[str, Array] | None = None
    distortion: str = "none"
    left: Array | None = None
