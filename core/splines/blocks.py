"""Design matrices as stacks of small dense blocks, for fast sums over many points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from .banded import BandOfInverse

MOST_ROWS_A_BLOCK = 256


@dataclass(frozen=True, eq=False)
class RowBlocks:
    """The rows of a design, grouped by the columns that they reach, as the points of one patch are.

    `values` has shape (block, row, entry) and is filled up with rows of zeros; `columns` is (block, entry).
    """

    columns: Array
    values: Array
    width: int

    @classmethod
    def of(cls, design: sparse.csr_matrix) -> RowBlocks:
        columns, values = _equal_rows(design)
        # Rows with the same columns share a key. Others rarely do, and then only make for smaller blocks.
        order = np.argsort(np.einsum("re,e->r", columns, np.arange(1, columns.shape[1] + 1) ** 3))
        columns = columns.take(order, axis=0)
        starts = np.flatnonzero(np.concatenate([[True], (columns[1:] != columns[:-1]).any(axis=1)]))
        counts = np.diff(starts, append=len(order))
        rows = int(np.clip(counts.mean() / 2, 1, MOST_ROWS_A_BLOCK))
        blocks = -(-counts // rows)
        stacked = np.zeros((blocks.sum() * rows, columns.shape[1]))
        slots = np.empty(len(order), dtype=np.intp)
        slots[order] = np.arange(len(order)) + ((np.cumsum(blocks) - blocks) * rows - starts).repeat(counts)
        stacked[slots] = values
        return cls(columns[starts.repeat(blocks)], stacked.reshape(-1, rows, columns.shape[1]), design.shape[1])

    def normal_matrix(self, weights: Array | None = None) -> sparse.csr_matrix:
        """The sum of each row's outer product, with optional weights of shape (block, row)."""
        weighted = self.values if weights is None else self.values * weights[:, :, None]
        products = weighted.swapaxes(1, 2) @ self.values
        first, second = np.broadcast_arrays(self.columns[:, :, None], self.columns[:, None, :])
        return sparse.csr_matrix((products.ravel(), (first.ravel(), second.ravel())), (self.width, self.width))

    def leverages(self, inverse: BandOfInverse) -> Array:
        """row @ inverse @ row for each row, shape (block, row)."""
        local = inverse(self.columns[:, :, None], self.columns[:, None, :])
        return np.einsum("bri,bri->br", self.values @ local, self.values)


def _equal_rows(design: sparse.csr_matrix) -> tuple[Array, Array]:
    """The columns and values of the non-zero entries. Short rows repeat their first column, with zeros."""
    if not design.data.all():
        design = design.copy()
        design.eliminate_zeros()
    counts = np.diff(design.indptr)
    if counts.min() == counts.max():
        return design.indices.reshape(len(counts), -1), design.data.reshape(len(counts), -1)
    starts, counts, entries = design.indptr[:-1][counts > 0], counts[counts > 0], np.arange(counts.max())
    present = entries < counts[:, None]
    index = starts[:, None] + entries * present
    return design.indices[index], design.data[index] * present
