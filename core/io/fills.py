"""The value with which a raster fills the pixels that have no height, where its file does not say so.

A fill is one exact value that meets the ground in a cliff. Still water is one exact value too, but its shore slopes.
Ground that is exactly level behind a wall, as in a design, is neither 0 nor far from all round it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..base.arrays import Array

#: Programs fill with these, although they may be heights. Any other value must be so many metres off the ground.
USUAL, FAR = (0.0, -1.0), 50.0
#: A cliff is so many times as high as the steps between the pixels beyond it, along at least so many runs of pixels.
CLIFF, FEWEST_RUNS = 10.0, 12
#: Resampling blends a fill into up to so many pixels. A run has those and three more.
RIM = 2
RUN, MOST_RUNS = RIM + 3, 2000


@dataclass(frozen=True)
class Fill:
    """A stored `value` that is no height, and the `rim` of pixels into which it has been blended."""

    value: float
    rim: int = 0

    def pixels(self, values: Array) -> Array:
        return ndimage.maximum_filter(values == self.value, 2 * self.rim + 1)


def fills_in(strips: Iterable[Array], metres: float, least_step: float, has_nodata: bool) -> list[Fill]:
    """The fills among strips of stored values, which have so many `metres` to their unit and NaN for a void.

    If the file `has_nodata`, its writer knew how to mark a hole. Then a usual value must also reach the edge.
    """
    runs: dict[float, list[Array]] = defaultdict(list)
    outermost: set[float] = set()
    for values in strips:
        for value in _candidates(values):
            runs[value] += [_runs_from(value, each) for each in (values, values[:, ::-1], values.T, values.T[:, ::-1])]
            own = np.pad(values == value, ((0, 0), (1, 1)))
            if (ndimage.binary_dilation(own) & np.pad(np.isnan(values), ((0, 0), (1, 1)), constant_values=True)).any():
                outermost.add(value)
    found = []
    for value, own_runs in runs.items():
        if len(ground := np.concatenate(own_runs)) < FEWEST_RUNS:
            continue
        heights, steps = np.abs(ground[:, RIM] - value), np.abs(np.diff(ground, axis=1))
        if np.median(heights - CLIFF * np.maximum(steps[:, RIM:].mean(axis=1), least_step)) <= 0:
            continue
        usual = value in USUAL and np.ptp(ground[:, RIM:]) > 0 and (value in outermost or not has_nodata)
        if usual or np.median(heights) * metres > FAR:
            typical = np.quantile(steps, 0.75, axis=0)
            found.append(Fill(value, int(np.count_nonzero(typical[:RIM] > CLIFF / 2 * max(typical[-1], least_step)))))
    return found


def _candidates(values: Array) -> set[float]:
    """The usual values, the extremes, and the two that are most frequent."""
    known = values[np.isfinite(values)]
    if not len(known):
        return set()
    sample, counts = np.unique(known[:: len(known) // 20_000 + 1], return_counts=True)
    return {
        *(each for each in USUAL if (known == each).any()),
        known.min(),
        known.max(),
        *sample[counts.argsort()[-2:]],
    }


def _runs_from(value: float, values: Array) -> Array:
    """The values of the pixels that follow each one with this value along its row, if they are all ground."""
    own = values[:, : max(values.shape[1] - RUN + 1, 1)] == value
    row, column = np.nonzero(own[:, :-1] & ~own[:, 1:])
    skip = len(row) // MOST_RUNS + 1
    runs = values[row[::skip, None], column[::skip, None] + 1 + np.arange(RUN)]
    return runs[(np.isfinite(runs) & (runs != value)).all(axis=1)]
