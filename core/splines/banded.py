"""Cholesky factors of the banded matrices that B-splines give."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from ..base.arrays import Array
from .basis import Basis


def band_order(bases: tuple[Basis, Basis]) -> tuple[Array, int]:
    """The place of each control point in the order with the narrowest band, and a width that holds it."""
    n, m = bases[0].size, bases[1].size
    if m > n and not bases[1].periodic:
        return np.arange(n * m).reshape(m, n).T.ravel(), (bases[1].degree + 1) * n
    return np.arange(n * m), (bases[0].degree + 1) * m


@dataclass(frozen=True, eq=False)
class Cholesky:
    """The lower factor in LAPACK's band storage, with unknown i at `place[i]`."""

    factor: Array
    place: Array

    @classmethod
    def of(
        cls, terms: Sequence[sparse.spmatrix], place: Array | None = None, width: int = 1, ridge: float = 0.0
    ) -> Cholesky:
        """Factor the sum of symmetric matrices, with a `ridge` as a share of its diagonal.

        Raises `numpy.linalg.LinAlgError` unless that is positive definite. The band has at least this `width`. Gaps in
        the data can narrow it, and the inverse is known only within it.
        """
        size = terms[0].shape[0]
        place = np.arange(size) if place is None else place
        matrices = [each.tocsr() for each in terms]
        entries = [(place.repeat(np.diff(each.indptr)), place.take(each.indices), each.data) for each in matrices]
        row, column, values = (np.concatenate(each) for each in zip(*entries))
        lower = np.flatnonzero(row >= column)
        column, below = column.take(lower), (row - column).take(lower)
        width = max(int(below.max(initial=0)) + 1, min(width, size))
        band = np.bincount(column * width + below, values.take(lower), size * width)
        band[::width] *= 1 + ridge
        factor = linalg.cholesky_banded(band.reshape(size, width).T, overwrite_ab=True, lower=True, check_finite=False)
        return cls(factor, place)

    def solve(self, right: Array) -> Array:
        ordered = np.empty(right.shape)
        ordered[self.place] = right
        return linalg.cho_solve_banded((self.factor, True), ordered, check_finite=False)[self.place]

    @property
    def log_determinant(self) -> float:
        return 2 * float(np.log(self.factor[0]).sum())

    def inverse(self) -> BandOfInverse:
        """The inverse's entries within the band, by Takahashi's recursion on blocks."""
        width, size = self.factor.shape
        block = max(width - 1, 32)
        count = -(-size // block)
        # Shear the band so that [k, c] holds column c of block k from the block's first row down.
        columns = np.zeros((count * block, 2 * block + 1))
        columns[:size, :width], columns[size:, 0] = self.factor.T, 1
        panels = columns.reshape(count, -1)[:, : 2 * block * block].reshape(count, block, 2 * block)
        inverse, following = np.zeros((count, block, 2 * block)), np.zeros((block, block))
        for k in range(count - 1, -1, -1):
            upper = linalg.lapack.dtrtri(panels[k, :, :block])[0]
            coupling = upper @ panels[k, :, block:]
            beside = -coupling @ following
            following = upper @ upper.T - beside @ coupling.T
            inverse[k, :, :block], inverse[k, :, block:] = following, beside
        return BandOfInverse(inverse.reshape(count * block, 2 * block), self.place)


@dataclass(frozen=True, eq=False)
class BandOfInverse:
    """The entries of an inverse matrix for all pairs of unknowns within the band."""

    rows: Array
    place: Array

    def __call__(self, first: Array, second: Array) -> Array:
        first, second = self.place[first], self.place[second]
        row, block = np.minimum(first, second), self.rows.shape[1] // 2
        return self.rows[row, np.maximum(first, second) - row // block * block]

    def variances(self, design: sparse.csr_matrix) -> Array:
        """The diagonal of design @ inverse @ design.T, for a design with equally many entries in each row."""
        columns = design.indices.reshape(design.shape[0], -1)
        values = design.data.reshape(columns.shape)
        total = np.zeros(len(columns))
        for k in range(columns.shape[1]):
            products = values[:, k:] * self(columns[:, k, None], columns[:, k:])
            total += values[:, k] * (2 * products.sum(axis=1) - products[:, 0])
        return total
