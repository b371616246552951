"""The user's warning and alarm limits."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """Sizes of change in metres that matter to the client, whether or not they are significant."""

    warning: float | None = None
    alarm: float | None = None

    def reached(self, change: float) -> str:
        """The highest limit that a change reaches: "alarm", "warning" or "none"."""
        reached = (
            name for name, limit in (("alarm", self.alarm), ("warning", self.warning)) if limit and abs(change) >= limit
        )
        return next(reached, "none")
