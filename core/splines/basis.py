"""B-spline bases along one parameter."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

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

    @cached_property
    def breaks(self) -> Array:
        """The ends of the spans."""
        return self.knots[self.degree : len(self.knots) - self.degree]

    @cached_property
    def spans(self) -> int:
        return len(self.breaks) - 1

    @cached_property
    def size(self) -> int:
        """The number of control points."""
        return self.spans if self.periodic else self.spans + self.degree

    @cached_property
    def length(self) -> float:
        return float(self.breaks[-1] - self.breaks[0])

    @cached_property
    def greville(self) -> Array:
        """The parameter at which each control point acts."""
        return np.convolve(self.knots[1:-1], np.ones(self.degree) / self.degree, "valid")[: self.size]

    @cached_property
    def integrals(self) -> Array:
        """The area under each function."""
        order = self.degree + 1
        return (self.knots[order:] - self.knots[:-order])[: self.size] / order

    def members(self, span: Array) -> Array:
        """The control points that act on each span, shape (n, degree + 1)."""
        return self._members.take(span, axis=0)

    @cached_property
    def _members(self) -> Array:
        return (np.arange(self.spans)[:, None] + np.arange(self.degree + 1)) % self.size

    def locate(self, x: Array) -> tuple[Array, Array]:
        """The span of each parameter, and its distance from that span's start."""
        breaks = self.breaks
        if self.periodic:
            x = x - self.length * np.floor((x - breaks[0]) / self.length)
        if self._slots is None:
            span = np.clip(np.searchsorted(breaks, x, side="right") - 1, 0, self.spans - 1)
        else:  # a table and one correction are several times faster than a search
            first, ends = self._slots
            slot = ((x - breaks[0]) * (len(first) / self.length)).astype(np.intp)
            span = first.take(slot, mode="clip")
            span += x >= ends.take(slot, mode="clip")
        return span, x - breaks.take(span)

    @cached_property
    def _slots(self) -> tuple[Array, Array] | None:
        """For even slots that hold one break at most: the span just before each slot, and the end of that span."""
        breaks, count = self.breaks, 4 * self.spans
        if np.diff(breaks).min() < 1.5 * self.length / count:
            return None
        first = np.searchsorted(breaks[1:-1], breaks[0] + (np.arange(count) - 0.25) * (self.length / count))
        return first, np.append(breaks[1:-1], np.inf).take(first)

    def taylor(self, x: Array) -> Array:
        """Taylor coefficients at `x` of the functions that act there, shape (n, function, power)."""
        span = np.clip(np.searchsorted(self.breaks, x, side="right") - 1, 0, self.spans - 1)
        knots = self.knots[span[:, None] + np.arange(1, 2 * self.degree + 1)] - x[:, None]
        terms = np.zeros((len(x), 1, self.degree + 1))
        terms[:, 0, 0] = 1
        for degree in range(1, self.degree + 1):  # Cox and de Boor's recursion, on polynomials in the distance from x
            low, high = (knots[:, start : start + degree, None] for start in (self.degree - degree, self.degree))
            scaled = np.divide(terms, high - low, out=np.zeros(terms.shape), where=high > low)
            raised = np.zeros(scaled.shape)
            raised[:, :, 1:] = scaled[:, :, :-1]
            terms = np.zeros((len(x), degree + 1, self.degree + 1))
            terms[:, :-1] = high * scaled - raised
            terms[:, 1:] += raised - low * scaled
        return terms

    @cached_property
    def pieces(self) -> Array:
        """Each span's functions as polynomials in the distance from its start: (span, function, power)."""
        return self.taylor(self.breaks[:-1])

    def values(self, x: Array, derivative: int = 0) -> tuple[Array, Array]:
        """The control points that act at `x` and their functions' values, both (n, degree + 1)."""
        members, values = self.transposed_values(x, [derivative])
        return np.ascontiguousarray(members.T), np.ascontiguousarray(values[derivative].T)

    def transposed_values(self, x: Array, derivatives: Iterable[int]) -> tuple[Array, dict[int, Array]]:
        """The same in the shape (degree + 1, n), which is faster to compute with, and for several derivatives."""
        span, distance = self.locate(np.asarray(x, dtype=float))
        pieces, values = self.pieces.T.take(span, axis=2), {}
        for order in derivatives:
            values[order] = np.zeros(pieces.shape[1:])
            for power in range(self.degree, order - 1, -1):
                values[order] *= distance
                values[order] += math.perm(power, order) * pieces[power] if order else pieces[power]
        return self._members.T.take(span, axis=1), values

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
        return rows_to_matrix(*self.difference_terms[order], self.size)

    @cached_property
    def difference_terms(self) -> list[tuple[Array, Array]]:
        """For each order up to 3, the control points in those differences and their factors, both (n, order + 1)."""
        orders = [np.ones((self.size, 1))]
        for step in range(3):
            last = orders[-1]
            first = np.arange(len(last) if self.periodic else len(last) - 1)
            factors = np.zeros((len(first), step + 2))
            factors[:, 1:] = last[(first + 1) % len(last)]
            factors[:, :-1] -= last[first]
            if step == 0:
                gaps = (self.knots[first + self.degree + 1] - self.knots[first + 1]) / self.degree
                factors *= (self.length / self.spans / gaps)[:, None]
            orders.append(factors)
        return [((np.arange(len(x))[:, None] + np.arange(x.shape[1])) % self.size, x) for x in orders]


def rows_to_matrix(columns: Array, values: Array, width: int) -> sparse.csr_matrix:
    """A sparse matrix from the same number of entries in every row."""
    count, each = columns.shape
    return sparse.csr_matrix((values.ravel(), columns.ravel(), np.arange(count + 1) * each), (count, width))
