"""The client's warning and alarm limits."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array

#: The limit states. A state's place in this list is its rank.
STATES = "none", "warning", "alarm"


@dataclass(frozen=True)
class Limits:
    """Sizes of change in metres, or of a rate in metres a year, that matter whether or not they are significant."""

    warning: float | None = None
    alarm: float | None = None

    @property
    def given(self) -> dict[str, float]:
        return {name: limit for name, limit in (("warning", self.warning), ("alarm", self.alarm)) if limit}

    def ranks(self, change: Array | float) -> Array:
        """The rank of the state that each change reaches. What was not measured reaches none."""
        size = np.abs(change)
        return np.maximum(size >= (self.warning or np.inf), 2 * (size >= (self.alarm or np.inf))).astype(np.int8)

    def reached(self, change: float) -> str:
        """The highest limit that a change reaches: "alarm", "warning" or "none"."""
        return STATES[int(self.ranks(change))]


def worst(states: Iterable[str]) -> str:
    return max(states, key=STATES.index, default="none")


def peak_index(value: Array, lod95: Array, ranks: Array) -> int:
    """Which of some cells holds their peak: the largest certain change among those in the highest limit state.

    The plain maximum would be the noisiest cell.
    """
    return int(np.argmax(np.where((ranks == ranks.max()) & np.isfinite(value), np.abs(value) - lod95, -np.inf)))
