"""The client's warning and alarm limits, and the states that a place can have against them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array

#: The limit that is reached. A state's place in this list is its rank.
STATES = "none", "warning", "alarm"
INCONCLUSIVE, NOT_MEASURED, DISMISSED = "inconclusive", "not measured", "dismissed"
#: All states, the gravest last.
GRAVITY = DISMISSED, "none", NOT_MEASURED, INCONCLUSIVE, "warning", "alarm"
#: How often each period of a rate occurs in a year.
PERIODS = {"year": 1.0, "month": 12.0, "week": 365.25 / 7, "day": 365.25}


@dataclass(frozen=True)
class Limits:
    """Sizes of change in metres, or of a rate in metres a year."""

    warning: float | None = None
    alarm: float | None = None

    @property
    def given(self) -> dict[str, float]:
        return {name: limit for name, limit in (("warning", self.warning), ("alarm", self.alarm)) if limit}

    @property
    def lowest(self) -> float:
        return min(self.given.values(), default=math.inf)

    def reached(self, change: float) -> str:
        """The highest limit that a change reaches: "alarm", "warning" or "none"."""
        return STATES[int(ranks(change, self.warning or math.inf, self.alarm or math.inf))]

    def state(self, counted: float, value: float, lod95: float) -> str:
        """That of one value, of which so much is `counted`. It is inconclusive if its error bar reaches a limit."""
        reached = self.reached(counted)
        return INCONCLUSIVE if reached == "none" and abs(value) + lod95 >= self.lowest else reached


def ranks(change: Array | float, warning: Array | float, alarm: Array | float) -> Array:
    """The rank of the limit that each change reaches. What was not measured reaches none."""
    size = np.abs(change)
    return np.maximum(size >= warning, np.int8(2) * (size >= alarm)).astype(np.int8)


def gravest(states: Iterable[str]) -> str:
    return max(states, key=GRAVITY.index, default="none")


def highest_reached(states: Iterable[str]) -> str:
    """One of `STATES`."""
    return gravest(each for each in states if each in STATES)


def peak_index(value: Array, lod95: Array) -> int:
    """Which of some cells holds the largest certain change. The plain maximum would be the noisiest cell."""
    return int(np.argmax(np.nan_to_num(np.abs(value) - lod95, nan=-np.inf)))
