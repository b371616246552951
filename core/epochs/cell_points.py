"""Points in the cells of a frame. A point is located once, and then kept in sixteen bytes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array, first_of_runs
from ..splines.grid import Grid

#: An odd number near 2^32 over the golden ratio, which mixes bits well (Knuth's multiplicative hashing).
_MIXER = np.uint32(2654435761)


@dataclass(frozen=True, eq=False)
class CellPoints:
    """The four rows of `packed` hold each point's cell, its place within that from 0 to 1, and its offset."""

    grid: Grid
    packed: Array

    @classmethod
    def of(cls, grid: Grid, points: Array) -> CellPoints:
        """From the rows u, v and offset."""
        (row, s), (column, t) = grid.locate(points[0], 0), grid.locate(points[1], 1)
        packed = np.empty((4, len(row)), dtype=np.int32)
        places = packed[1:].view(np.float32)
        packed[0], places[0], places[1], places[2] = row * grid.shape[1] + column, s, t, points[2]
        return cls(grid, packed)

    def __len__(self) -> int:
        return self.packed.shape[1]

    def __getitem__(self, chosen: Array) -> CellPoints:
        return self if chosen.all() else CellPoints(self.grid, self.packed.compress(chosen, axis=1))

    @property
    def places(self) -> Array:
        """The rows s, t and offset."""
        return self.packed[1:].view(np.float32)

    @cached_property
    def rows(self) -> range:
        """The rows of the grid that they reach."""
        first, last = (int(each) // self.grid.shape[1] for each in (self.packed[0].min(), self.packed[0].max()))
        return range(first, last + 1)

    @cached_property
    def cell(self) -> Array:
        """The flat index of each one's cell within those `rows`."""
        return (self.packed[0] - self.rows.start * self.grid.shape[1]).astype(np.intp)

    @property
    def coordinates(self) -> Array:
        """The rows u, v and offset."""
        grid, cell, result = self.grid, self.packed[0], self.places.astype(float)
        row = cell // grid.shape[1]
        for axis, index in enumerate((row, cell - row * grid.shape[1])):
            result[axis] += index
            result[axis] *= grid.step[axis]
            result[axis] += grid.origin[axis]
        return result

    def near(self, chosen: Array, cells: int) -> Array:
        """Marks the points within so many cells of the chosen ones."""
        band = replace(self.grid, shape=(len(self.rows), self.grid.shape[1]))
        return band.around(self.cell[chosen], cells).take(self.cell)

    def distinct(self) -> Array:
        """Marks each point once: a copy is no new measurement, and would make the noise look smaller."""
        # Copies fall into the same slot of a hash table, so only the few points that share one need sorting.
        cell, s, t, offset = self.packed.view(np.uint32)
        bits, number = min(len(self).bit_length() + 2, 32), np.arange(len(self), dtype=np.int32)
        mixed = (((cell * _MIXER + s) * _MIXER + t) * _MIXER + offset) * _MIXER
        slot, table = (mixed >> np.uint32(32 - bits)).astype(np.intp), np.empty(2**bits, dtype=np.int32)
        table[slot] = number
        holder = table.take(slot)
        shared = holder != number
        shared[holder[shared]] = True
        suspects, marks = np.flatnonzero(shared), np.ones(len(self), dtype=bool)
        hashes = np.sort(mixed.take(suspects))
        suspects = suspects[np.isin(mixed.take(suspects), hashes[~first_of_runs(hashes)])]
        order = suspects[np.lexsort(self.packed[:, suspects])]
        marks[order[1:][np.all(self.packed[:, order[1:]] == self.packed[:, order[:-1]], axis=0)]] = False
        return marks
