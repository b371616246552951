"""The project's chainage: along the client's centreline, or else along each wall or tunnel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from .frame import SheetFrame
from .plane import dot, unit


@dataclass(frozen=True, eq=False)
class Chainage:
    """`centreline` has vertices in plan, in metres, and shape (n, 2). Its first vertex has the chainage `start`.

    Without one, each unrolled sheet starts at its own left edge, and ground has no chainage. `stated` says whether
    the user gave either.
    """

    centreline: Array | None = None
    start: float = 0.0
    stated: bool = False

    def at(self, frame: SheetFrame, plan: Array, u: Array) -> Array:
        """The chainage of places on a sheet, from their plan coordinates, shape (2, n), or their u. NaN for none."""
        if self.centreline is None:
            return np.full(len(u), np.nan) if frame.ground else self.start + u - frame.domain.origin[0]
        ends, ahead = self._segments
        lengths = np.diff(ends)
        offsets = plan.T[:, None] - self.centreline[:-1]
        along = dot(offsets, ahead)
        gaps = np.linalg.norm(offsets - np.clip(along, 0, lengths)[..., None] * ahead, axis=2)
        nearest = np.nan_to_num(gaps).argmin(axis=1)
        # Before its first vertex and beyond its last, the line runs straight on.
        low, high = np.where(nearest == 0, -np.inf, 0), np.where(nearest == len(ahead) - 1, np.inf, lengths[nearest])
        return ends[nearest] + np.clip(along[np.arange(len(nearest)), nearest], low, high)

    @property
    def _segments(self) -> tuple[Array, Array]:
        """The chainage of each vertex, and the direction of each segment."""
        steps = np.diff(np.zeros((2, 2)) if self.centreline is None else self.centreline, axis=0)
        return self.start + np.concatenate([[0], np.cumsum(np.linalg.norm(steps, axis=1))]), unit(steps)

    def on_centreline(self, chainages: Array) -> tuple[Array, Array]:
        """The plan points of the centreline at these chainages, and its directions there. Both have shape (n, 2)."""
        (ends, ahead), vertices = self._segments, np.zeros((1, 2)) if self.centreline is None else self.centreline
        segment = np.clip(np.searchsorted(ends, chainages) - 1, 0, len(ahead) - 1)
        return vertices[segment] + (chainages - ends[segment])[:, None] * ahead[segment], ahead[segment]

    def along(self, frame: SheetFrame) -> tuple[Array, Array] | None:
        """Rising chainages along the middle of an unrolled sheet, and the u of each; None if it runs across them."""
        u = frame.domain.origin[0] + np.linspace(0, frame.domain.extent[0], 400)
        chainages = self.at(frame, frame.middle(u)[:2], u)
        steps = np.diff(chainages) / np.diff(u)
        if frame.ground or not (np.all(steps > -1e-9) or np.all(steps < 1e-9)) or abs(steps.mean()) < 0.3:
            return None
        return (chainages, u) if steps.mean() > 0 else (chainages[::-1], u[::-1])

    def span(self, frame: SheetFrame) -> tuple[float, float] | None:
        """The least and the greatest chainage on a sheet, if it has chainages."""
        if frame.ground and self.centreline is not None:
            nodes = frame.domain.about(1000)
            places = frame.origin + frame.base.geometry_on_grid(nodes.edges(0), nodes.edges(1))[0].reshape(-1, 3)
            chainages = self.at(frame, places.T[:2], np.zeros(0))
            return float(chainages.min()), float(chainages.max())
        along = self.along(frame)
        return None if along is None else (float(along[0][0]), float(along[0][-1]))

    def marks_in_plan(self, frames: Sequence[SheetFrame], about: int) -> tuple[Array, Array]:
        """Round chainages and their places in plan, shape (n, 2): on the centreline, or along the largest wall."""
        spans = [(each, span) for each in frames if (span := self.span(each))]
        if not spans:
            return np.zeros(0), np.zeros((0, 2))
        if self.centreline is not None:
            values = round_values(min(each[0] for _, each in spans), max(each[1] for _, each in spans), about)
            return values, self.on_centreline(values)[0]
        frame, values = spans[0][0], round_values(*spans[0][1], about)
        places = frame.middle(values - self.start + frame.domain.origin[0])[:2].T
        is_shaft = np.ptp(places, axis=0).max() < 0.3 * np.ptp(values)
        return (values[:0], places[:0]) if is_shaft else (values, places)


def round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, 20 and so on that is at least so large."""
    decade = 10 ** np.floor(np.log10(least))
    return float(decade * next(each for each in (1, 2, 5, 10) if each * decade >= least))


def round_values(low: float, high: float, about: int = 8) -> Array:
    """Evenly spaced round numbers between two values, for ticks."""
    step = round_step(max(high - low, 1e-9) / about)
    return step * np.arange(np.ceil(low / step - 1e-6), np.floor(high / step + 1e-6) + 1) + 0.0
