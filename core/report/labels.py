"""Labels on a map that keep clear of each other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .figures import plain

SIZE = 7
#: The directions in which a label may stand off its place, and the distances in points, in the order of preference.
_WAYS = (1, 1), (-1, 1), (1, -1), (-1, -1), (0, 1), (0, -1), (1, 0), (-1, 0)
_DISTANCES = 5, 14, 24, 36


class Labels:
    """Those of one set of axes, whose limits are final."""

    def __init__(self, axes: Axes) -> None:
        axes.apply_aspect()
        self._axes, self._points = axes, 72 / axes.figure.dpi
        self._taken: list[np.ndarray] = []

    def keep_clear(self, place: Sequence[float], reach: float = 3) -> None:
        """Of a symbol that reaches so many points from a place."""
        centre = self._axes.transData.transform(place) * self._points
        self._taken.append(np.array([centre - reach, centre + reach]))

    def add(self, text: str, place: Sequence[float], *, on_it: bool = False, **style: Any) -> None:
        """At the first free spot near a place, or `on_it` if that is free. Where there is none, it is left out."""
        anchor, frame = (
            self._axes.transData.transform(place) * self._points,
            self._axes.bbox.get_points() * self._points,
        )
        half = np.array([0.31 * SIZE * len(text) + 2, 0.5 * SIZE + 2])
        steps = [np.multiply(way, half + distance) for distance in _DISTANCES for way in _WAYS]
        for step in [np.array([0, -half[1] - 1.5])] * on_it + steps:
            box = np.array([anchor + step - half, anchor + step + half])
            inside = np.all(box[0] >= frame[0]) and np.all(box[1] <= frame[1])
            if inside and not any(np.all(box[0] < each[1]) and np.all(box[1] > each[0]) for each in self._taken):
                self._taken.append(box)
                line = (
                    None if on_it and not step[0] else {"arrowstyle": "-", "linewidth": 0.5, "shrinkA": 0, "shrinkB": 0}
                )
                where: dict[str, Any] = {
                    "textcoords": "offset points",
                    "ha": "center",
                    "va": "center",
                    "arrowprops": line,
                }
                self._axes.annotate(plain(text), (place[0], place[1]), tuple(step), fontsize=SIZE, **where, **style)
                return
