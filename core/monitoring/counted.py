"""The part of a map that counts against the limits: its findings, and an offset that stays in it.

A finding is a connected patch that has passed the test. It counts up to its peak, which is the value that most exceeds
its error bar. A cell whose bar is much wider than the peak's counts for less, by the excess. So a stray cell counts for
nothing by itself, and for little within a finding.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ..base.arrays import Array
from ..splines.grid import Grid

#: A finding is dismissed if this share of it lies where the user has said so. What it has more than so many cells
#: beyond that outline is a finding of its own.
MOSTLY, MARGIN = 0.9, 2
#: A cell's value is lowered by this share of what it has over all its neighbours, before the peak is chosen.
UNSUPPORTED = 0.45
#: A cell counts in full if its error bar is at most so many times that of the peak.
WIDER = 2.0


@dataclass(frozen=True, eq=False)
class Counted:
    """A `value` and its `lod95` over some cells, and how much of it is `counted`.

    That is NaN where a finding was dismissed. `against_rest` is what counts against the stable part, and is NaN outside
    the findings. `peaks` are the flat indices of their peaks.
    """

    value: Array
    lod95: Array
    counted: Array
    against_rest: Array
    peaks: Array

    @classmethod
    def of_offset(cls, value: Array, lod95: Array, offset: Array | float = 0.0) -> Counted:
        """Without findings. An offset counts as far as the map shows it."""
        counted = np.clip(value, np.minimum(offset, 0), np.maximum(offset, 0)).astype(np.float32)
        return cls(value, lod95, counted, np.full(value.shape, np.nan, dtype=np.float32), np.zeros(0, dtype=int))

    def with_findings(self, found: Patches, against_rest: Array) -> Counted:
        dismissed = found.dismissed >= 0
        counted, rest, cells = self.counted.copy(), self.against_rest.copy(), found.cells
        own, offset, kept = found.limited(self.value), counted.take(cells), ~dismissed[found.patch]
        counted.flat[cells] = np.where(kept, np.where(np.abs(offset) > np.abs(own), offset, own), np.nan)
        counted.flat[found.aside] = np.nan
        kept &= np.isfinite(found.discount)
        rest.flat[cells[kept]] = found.limited(against_rest)[kept]
        return Counted(self.value, self.lod95, counted, rest, found.peaks[~dismissed])

    @property
    def layers(self) -> Array:
        """What a saved result keeps beside the value and its lod95."""
        return np.array([self.counted, self.against_rest], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Patches:
    """Some `cells` as flat indices, in the order of the `patch` of each. Each patch has a sign and a peak.

    Each cell counts for so much less as its `discount`, and not at all if that is infinite. A patch that is
    `dismissed` has the number of the outline that says so, and any other has -1. The cells there are set `aside`.
    """

    cells: Array
    patch: Array
    signs: Array
    peaks: Array
    discount: Array
    dismissed: Array
    aside: Array

    @classmethod
    def of(
        cls,
        grid: Grid,
        state: Array,
        passing: Array,
        maps: Sequence[Array],
        lod95: Array,
        trusted: Array | None = None,
        outlines: Sequence[Array] = (),
    ) -> Patches:
        """The connected cells of one `state`, 1 or -1, among which one is `passing`.

        A patch's peak is the `trusted` cell at which any of the `maps` most exceeds the `lod95`. Others do not count.
        The `outlines` are the cells in which the user has dismissed findings.
        """
        labels = _labels(grid, state, passing)
        reasons = _reasons(grid, labels, outlines)
        if (aside := reasons >= 0).any():
            labels = np.where(aside, labels + np.sign(labels) * grid.size, _labels(grid, state * ~aside, passing))
        cells = np.flatnonzero(labels)
        numbers, patch = np.unique(labels.take(cells), return_inverse=True)
        signs = np.sign(numbers)
        score: Array = np.max([_borne_out(each, signs[patch], cells) for each in maps], axis=0) - lod95.take(cells)
        doubtful = np.zeros(len(cells), dtype=bool) if trusted is None else ~trusted.take(cells)
        order = np.lexsort((-score, doubtful, patch))
        cells, patch = cells[order], patch[order]
        peaks = cells[np.searchsorted(patch, np.arange(len(signs)))]
        excess = np.maximum(lod95.take(cells) - np.float32(WIDER) * lod95.take(peaks)[patch], 0)
        return cls(
            cells,
            patch,
            signs,
            peaks,
            np.where(doubtful[order], np.inf, excess),
            reasons.take(peaks),
            np.flatnonzero(aside),
        )

    def limited(self, values: Array) -> Array:
        """Those of the cells, between 0 and the value at the peak. Only the peak itself has that value."""
        signs, peaks = self.signs[self.patch], self.peaks[self.patch]
        top = np.maximum(signs * values.take(peaks), 0).astype(np.float32)
        return signs * np.clip(
            signs * values.take(self.cells) - self.discount, 0, np.where(self.cells == peaks, top, np.nextafter(top, 0))
        )

    def totals(self, values: Array) -> Array:
        """The sum of a map over each patch."""
        return np.bincount(self.patch, values.take(self.cells), len(self.signs))

    def cells_of(self, number: int) -> Array:
        return np.sort(self.cells[slice(*np.searchsorted(self.patch, [number, number + 1]))])


def _labels(grid: Grid, state: Array, passing: Array) -> Array:
    """The number of each patch in its cells, with its sign."""
    labels = np.zeros(grid.shape, dtype=np.int64)
    for sign in (1, -1) if passing.any() else ():
        own = grid.connected(state == sign)
        confirmed = (np.bincount(own[passing], minlength=own.max() + 1) > 0)[own] & (state == sign)
        labels[confirmed] = sign * own[confirmed]
    return labels


def _reasons(grid: Grid, labels: Array, outlines: Sequence[Array]) -> Array:
    """For each cell, the outline about it that holds nearly all of some patch, or -1. Other patches keep -1."""
    reasons = np.full(grid.shape, -1, dtype=np.int16)
    numbers, counts = np.unique(labels, return_counts=True) if outlines else (np.zeros(0), np.zeros(0))
    for k, cells in reversed(list(enumerate(outlines))):
        inside = np.bincount(np.searchsorted(numbers, labels.take(cells)), minlength=len(numbers))
        if len(held := numbers[(inside >= MOSTLY * counts) & (numbers != 0)]):
            reasons[grid.around(cells, MARGIN) & np.isin(labels, [0, *held])] = k
    return reasons


def _borne_out(values: Array, signs: Array, cells: Array) -> Array:
    """The sizes of these cells, less a part of what they have over all their neighbours, as beside a step."""
    padded, width = np.pad(values, 1, "wrap"), values.shape[1] + 2
    middle, signs = cells + 2 * (cells // values.shape[1]) + width + 1, signs.astype(values.dtype)
    steps = (a * width + b for a in (-1, 0, 1) for b in (-1, 0, 1) if a or b)
    around = reduce(np.fmax, (signs * padded.take(middle + each) for each in steps))
    own = signs * values.take(cells)
    return own - UNSUPPORTED * np.fmax(own - around, 0)
