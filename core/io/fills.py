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
from ..base.errors import SplineDeformError

#: Programs fill with these, although they may be heights. Beyond a cliff of so many metres they are surely a fill, and
#: so is any other value beyond one of the second height.
USUAL, NEAR, FAR = (0.0, -1.0), 10.0, 25.0
#: Resampling blends a fill into up to so many pixels. A run of pixels has those and three more.
RIMS = 2, 8, 20, 40
#: For each pixel of its rim, a cliff is so many times as high as the steps beyond, on at least so many runs.
CLIFF, FEWEST_RUNS = 5.0, 12
MOST_RUNS = 2000
#: A step is part of the rim if it is so many times those beyond, and the rim ends at so many in a row that are not.
BLENDED, ORDINARY = 3.0, 3
#: A blend that has no pure fill beside it shows by steps of this share of the cliff.
STEEP = 0.1
#: A cubic filter overshoots by this share of a step or more, and no bank has more than this slope.
RIPPLE, BANK = 0.01, 3.0


@dataclass(frozen=True)
class Fill:
    """A stored `value` that is no height, the `rim` of pixels into which it has been blended, and its `cliff`."""

    value: float
    rim: int = 0
    cliff: float = 0.0

    def pixels(self, values: Array) -> Array:
        """Where a fill tapers, only its blend is left."""
        own = values == self.value
        if not self.rim:
            return own
        near = ndimage.binary_dilation(own, iterations=self.rim)
        high, low = (np.where(near | np.isnan(values), each, values) for each in (-np.inf, np.inf))
        steep = ndimage.maximum_filter(high, 3) > ndimage.minimum_filter(low, 3) + STEEP * self.cliff
        tapering = ndimage.binary_dilation(near, iterations=RIMS[-1], mask=steep) & ~near
        return near | ndimage.binary_dilation(tapering, iterations=self.rim // 2 + 1)


@dataclass(frozen=True)
class Storage:
    """The `metres` in a unit of the stored values; and in that unit their `least_step` and a `pixel`'s side."""

    metres: float
    least_step: float
    pixel: float
    has_nodata: bool


def fills_in(strips: Iterable[tuple[Array, tuple[bool, bool]]], storage: Storage, name: str) -> list[Fill]:
    """The fills among strips of stored values, each with whether the raster ends above it and below it.

    Near the ground, a usual value is a fill if it reaches the edge or is scattered. A patch amid the ground may be a
    hole or a floor. It is a floor if the file declares a nodata value, since its writer then knew how to mark a hole.
    """
    runs: dict[float, list[Array]] = defaultdict(list)
    outermost: set[float] = set()
    patches: set[float] = set()
    for values, ends in strips:
        for value in _candidates(values):
            runs[value] += [_runs_from(value, each) for each in (values, values[:, ::-1], values.T, values.T[:, ::-1])]
            own = values == value
            void = np.pad(np.isnan(values), 1, constant_values=True)
            void[[0, -1], 1:-1] = np.array(ends)[:, None]
            outermost |= {value} if (ndimage.binary_dilation(np.pad(own, 1)) & void).any() else set()
            patches |= {value} if own.sum() > 8 and ndimage.binary_erosion(own, np.ones((3, 3))).any() else set()
    found: list[Fill] = []
    # Level ground meets a fill in a cliff too, so the likelier fills come first, and are then no ground.
    for value in sorted(runs, key=lambda each: (each != 0, each > 0, -abs(each))):
        beyond = np.concatenate(runs[value])
        beyond[np.isin(beyond, [each.value for each in found])] = np.nan
        height, rim, varied = _cliff(beyond - value, RIMS if value <= 0 else RIMS[:1], storage)
        usual = height and value in USUAL and varied
        far, apart = height * storage.metres > (NEAR if usual else FAR), value in outermost or value not in patches
        if far or (usual and apart):
            found.append(Fill(value, rim, height))
        elif usual and not storage.has_nodata:
            raise SplineDeformError(
                f"{name} has a patch at exactly {value:g} with upright sides, which may be a hole or a level floor. "
                f"Declare a nodata value for the file or its layer: {value:g} for a hole, and any other for a floor."
            )
    return found


def _cliff(runs: Array, rims: tuple[int, ...], storage: Storage) -> tuple[float, int, bool]:
    """From heights above a value: that of its cliff or 0, the width of its rim, and whether the ground varies.

    A wide rim looks like a bank, so it must also ripple to the far side of the value, or be steeper than a bank can be.
    """
    found = 0.0, 0, False
    for width in rims:
        if len(ground := runs[np.isfinite(runs[:, : width + 3]).all(axis=1), : width + 3]) < FEWEST_RUNS:
            break
        heights, steps = np.abs(ground[:, width]), np.abs(np.diff(ground, axis=1))
        typical, height = np.quantile(steps, 0.75, axis=0), float(np.median(heights))
        blended = typical[:width] > BLENDED * max(np.median(typical[(width + 1) // 2 + 1 :]), storage.least_step)
        rim = int(np.convolve(np.pad(blended, (0, ORDINARY)), np.ones(ORDINARY), "valid").argmin())
        ripples = np.mean((ground * np.sign(ground[:, width, None])).min(axis=1) < -RIPPLE * heights) > 0.25
        is_no_bank = width == RIMS[0] or ripples or height > BANK * (rim + 1) * storage.pixel
        beyond = np.maximum(steps[:, width:].mean(axis=1), storage.least_step)
        if is_no_bank and np.median(heights - CLIFF * width * beyond) > 0:
            found = height, rim, bool(np.ptp(ground[:, width:]) > 0)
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
    """The values of the pixels that follow each one with this value along its row. What is no ground is NaN."""
    own = values == value
    row, column = np.nonzero(own[:, :-1] & ~own[:, 1:])
    skip = len(row) // MOST_RUNS + 1
    columns = column[::skip, None] + 1 + np.arange(RIMS[-1] + 3)
    runs = values[row[::skip, None], np.minimum(columns, values.shape[1] - 1)]
    return np.where((runs == value) | (columns >= values.shape[1]), np.nan, runs)
