"""A roughness penalty whose weight is estimated for every neighbourhood and direction.

Each difference of control points has its own weight, its stiffness. Fellner-Schall updates of the
restricted likelihood compare the roughness found with that expected, and
are pooled over a few spans. The normal equations must be weighted by true inverse variances.
"""

from __future__ import annotations

import numpy as np
from scipy import ndimage, sparse

from ..base.arrays import Array
from ..base.progress import Progress
from .banded import BandOfInverse, Cholesky, band_order
from .sums import NormalEquations

#: The orders along u and v of the differences that are penalised. Bending at a steady rate is free.
ORDERS = ((3, 0), (0, 3), (1, 1))
#: The width in spans of the neighbourhood that shares a stiffness.
NEIGHBOURHOOD = 1.5

#: For each of `ORDERS`, the weight of every difference, relative to the data's weight at one control point.
Stiffness = list[Array]


class AdaptivePenalty:
    def __init__(self, equations: NormalEquations) -> None:
        self._equations, bases = equations, equations.bases
        self._place, self._width = band_order(bases)
        self._modes = "nearest", "wrap" if bases[1].periodic else "nearest"
        steps = [[basis.differences(order) for basis, order in zip(bases, orders)] for orders in ORDERS]
        self._shapes = [(along_u.shape[0], along_v.shape[0]) for along_u, along_v in steps]
        self._differences = [sparse.kron(*each, format="csr") for each in steps]
        for each in self._differences:
            each.eliminate_zeros()
        self._rows = sparse.vstack([*self._differences, sparse.identity(len(self._place))], format="csr")
        self._columns = self._rows.T.tocsr()
        self._unit = float(equations.matrix.sum()) / len(equations.right)

    def factor(self, stiffness: Stiffness) -> Cholesky:
        """The factor of the penalised normal matrix."""
        return Cholesky.of([self._equations.matrix, self._penalty(stiffness)], self._place, self._width)

    def uniform_stiffness(self, progress: Progress) -> Stiffness:
        """One estimated stiffness for each direction."""
        stiffness = [np.full(shape, 0.01) for shape in self._shapes]
        for _ in range(3):
            progress()
            stiffness = [
                self._bounded(weight * (expected.sum() + 1e-6) / (found.sum() + 1e-6))
                for weight, (expected, found) in zip(stiffness, self._roughness(stiffness))
            ]
        return stiffness

    def updated(self, stiffness: Stiffness, caution: float) -> Stiffness:
        """One step towards the stiffness at which the roughness is `caution` times that expected, place by place."""
        result = []
        for weight, (expected, found) in zip(stiffness, self._roughness(stiffness)):
            step = np.clip(np.log(caution * self._pooled(expected) / self._pooled(found)), -4, 2)
            result.append(self._bounded(np.exp(ndimage.gaussian_filter(np.log(weight) + step, 0.5, mode=self._modes))))
        return result

    def _pooled(self, values: Array) -> Array:
        near, far = (ndimage.gaussian_filter(values, width * NEIGHBOURHOOD, mode=self._modes) for width in (1, 3))
        return near + 0.1 * far + 1e-9

    def _bounded(self, stiffness: Array) -> Array:
        return np.clip(stiffness, 1e-7, 5e4)

    def _penalty(self, stiffness: Stiffness) -> sparse.csr_matrix:
        rows = self._rows
        weights = np.concatenate([*(each.ravel() for each in stiffness), np.full(len(self._place), 1e-9)])
        weighted = sparse.csr_matrix((rows.data * weights.repeat(np.diff(rows.indptr)), rows.indices, rows.indptr))
        return self._unit * (self._columns @ weighted)

    def _roughness(self, stiffness: Stiffness) -> list[tuple[Array, Array]]:
        """For each difference, its weighted square as expected and as found."""
        matrix, penalty = self._equations.matrix, self._penalty(stiffness)
        factor = Cholesky.of([matrix, penalty], self._place, self._width)
        control, posterior = factor.solve(self._equations.right), factor.inverse()
        # A trace of the data stands in for a flat prior on the polynomials that the penalty leaves free.
        prior = Cholesky.of([1e-4 * matrix, penalty], self._place, self._width).inverse()
        learnt = BandOfInverse(prior.rows - posterior.rows, self._place)
        return [
            (
                self._unit * weight * np.maximum(learnt.variances(each), 0).reshape(weight.shape),
                self._unit * weight * ((each @ control) ** 2).reshape(weight.shape),
            )
            for each, weight in zip(self._differences, stiffness)
        ]
