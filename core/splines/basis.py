"""B-spline bases along one parameter."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from ..base.arrays import Array


@dataclass(frozen=True, eq=False)
class Basis:
    """The B-splines of one degree on a full knot vector, as SciPy defines it.

    In a periodic basis the last `degree` functions are the first ones again, so that there are
    as many control points as spans. Outside its interval an open basis continues its end spans.
    """

    knots: Array
    degree: int = 3
    periodic: bool = False

    @classmethod
    def on(cls, breaks: Array, degree: int = 3, *, periodic: bool = False, clamped: bool = True) -> Basis:
        """The basis whose spans lie between `breaks`. Unclamped, the knots run on past both ends."""
        breaks = np.asarray(breaks, dtype=float)
        if clamped and not periodic:
            return cls(np.pad(breaks, degree, mode="edge"), degree)
        turns, within = np.divmod(np.arange(-degree, len(breaks) + degree), len(breaks) - 1)
        return cls(breaks[within] + turns * (breaks[-1] - breaks[0]), degree, periodic)

    @property
    def breaks(self) -> Array:
        """The ends of the spans."""
        return self.knots[self.degree : len(self.knots) - self.degree]

    @property
    def spans(self) -> int:
        return len(self.breaks) - 1

    @property
    def size(self) -> int:
        """The number of control points."""
        return self.spans if self.periodic else self.spans + self.degree

    @property
    def length(self) -> float:
        return float(self.breaks[-1] - self.breaks[0])

    @property
    def greville(self) -> Array:
        """The parameter at which each control point acts."""
        return np.convolve(self.knots[1:-1], np.ones(self.degree) / self.degree, "valid")[: self.size]

    @property
    def integrals(self) -> Array:
        """The area under each function."""
        order = self.degree + 1
        return (self.knots[order:] - self.knots[:-order])[: self.size] / order

    def members(self, span: Array) -> Array:
        """The control points that act on each span, shape (n, degree + 1)."""
        return (span[:, None] + np.arange(self.degree + 1)) % self.size

    def locate(self, x: Array) -> tuple[Array, Array]:
        """The span of each parameter, and its distance from that span's start."""
        breaks = self.breaks
        if self.periodic:
            x = x - self.length * np.floor((x - breaks[0]) / self.length)
        if self._nearly_even:  # a guess and one correction are several times faster than a search
            span = ((x - breaks[0]) * (self.spans / self.length)).astype(np.intp)
            np.clip(span, 0, self.spans - 1, out=span)
            span += x >= breaks.take(span + 1)
            span -= x < breaks.take(span)
        else:
            span = np.searchsorted(breaks, x, side="right") - 1
        np.clip(span, 0, self.spans - 1, out=span)
        return span, x - breaks.take(span)

    @cached_property
    def _nearly_even(self) -> bool:
        even = np.linspace(self.breaks[0], self.breaks[-1], self.spans + 1)
        return bool(np.abs(self.breaks - even).max() < self.length / self.spans)

    def taylor(self, x: Array) -> Array:
        """Taylor coefficients at `x` of the functions that act there, shape (n, function, power)."""
        order = self.degree + 1
        # Only one of every `order` consecutive functions acts at a place, so `order` combs hold them all.
        combs = np.arange(self.spans + self.degree)[:, None] % order == np.arange(order)
        spline = BSpline(self.knots, combs.astype(float), self.degree)
        terms = np.stack([spline(x, power) / math.factorial(power) for power in range(order)], axis=2)
        span = np.clip(np.searchsorted(self.breaks, x, side="right") - 1, 0, self.spans - 1)
        return terms[np.arange(len(x))[:, None], (span[:, None] + np.arange(order)) % order]

    @cached_property
    def pieces(self) -> Array:
        """Each span's functions as polynomials in the distance from its start: (span, function, power)."""
        return self.taylor(self.breaks[:-1])

    def values(self, x: Array, derivative: int = 0) -> tuple[Array, Array]:
        """The control points that act at `x` and their functions' values, both (n, degree + 1)."""
        span, distance = self.locate(np.asarray(x, dtype=float))
        pieces, values = self.pieces[span], np.zeros((len(span), self.degree + 1))
        for power in range(self.degree, derivative - 1, -1):
            values = values * distance[:, None] + math.perm(power, derivative) * pieces[:, :, power]
        return self.members(span), values

    def design(self, x: Array, derivative: int = 0) -> sparse.csr_matrix:
        """The design matrix, shape (n, size)."""
        return rows_to_matrix(*self.values(x, derivative), self.size)

    def gram(self) -> sparse.csr_matrix:
        """The integrals of the products of all pairs of functions."""
        nodes, weights = np.polynomial.legendre.leggauss(self.degree + 1)
        widths = np.diff(self.breaks)[:, None]
        design = self.design((self.breaks[:-1, None] + widths * (nodes + 1) / 2).ravel())
        return (design.T @ sparse.diags((widths * weights / 2).ravel()) @ design).tocsr()

    def differences(self, order: int) -> sparse.csr_matrix:
        """Differences of neighbouring control points, scaled so that those of a line are all equal."""
        matrix = sparse.identity(self.size, format="csr")
        for step in range(order):
            count = matrix.shape[0]
            first = np.arange(count if self.periodic else count - 1)
            matrix = matrix[(first + 1) % count] - matrix[first]
            if step == 0:
                gaps = (self.knots[first + self.degree + 1] - self.knots[first + 1]) / self.degree
                matrix = sparse.diags(self.length / self.spans / gaps) @ matrix
        return matrix.tocsr()


def rows_to_matrix(columns: Array, values: Array, width: int) -> sparse.csr_matrix:
    """A sparse matrix from the same number of entries in every row."""
    count, each = columns.shape
    return sparse.csr_matrix((values.ravel(), columns.ravel(), np.arange(count + 1) * each), (count, width))
