"""The solver's entry for the points themselves: for curves and surfaces of any degree and dimension."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from ..base.arrays import Array
from .banded import Cholesky, band_order
from .basis import Basis
from .solve import bending, factorize

#: The weight, in units of one point's, that ties a control point without data to its neighbours. It is far
#: below a height field's, since a curve's coordinates may bend by many times their noise within a span.
GAP_TIE = 1e-3
#: The most that a tie may weigh on the diagonal for its weight. Even knots of degree 5 come to about 2100.
STIFFEST = 2500
#: A pivot below this share of its diagonal entry is rounding error.
SMALLEST_PIVOT = 1e-11


def fit_points(
    bases: tuple[Basis, ...],
    design: sparse.csr_matrix,
    points: Array,
    whitening: Callable[[Any], Any] = lambda rows: rows,
    stiffness: float | None = None,
) -> tuple[Array, float, int]:
    """The control points, the whitened residual sum, and how many control points the data support.

    `whitening` multiplies rows by the root of their weight matrix. `stiffness` weighs a penalty on the second
    differences of all control points. Without one, this is plain least squares wherever a span has a
    point, and a weak penalty bridges the gaps.
    """
    shape = tuple(basis.size for basis in bases)
    reach = reduce(np.multiply.outer, (_spans_reached(basis) for basis in bases))
    support = np.minimum((design.T @ np.ones(len(points))).reshape(shape) / reach, 1)
    centre = points.mean(axis=0)
    rows, values = whitening(design), whitening(points - centre)
    normal = rows.T @ rows
    unit = float(normal.diagonal().sum() / (design.data @ design.data))
    place = band_order((bases[0], bases[1]))[0] if len(bases) == 2 else None
    if stiffness is not None:
        normal = normal + roughness(bases, np.full(shape, stiffness))
    elif support.min() < 1:
        normal = normal + _ties(bases, GAP_TIE * unit * (1 - support))
    factor = firm_cholesky(normal, place)
    if factor is None:  # many points, but at too few distinct parameters
        typical = np.median(normal.diagonal()) + unit
        normal = normal + _ties(bases, np.full(shape, 1e-8 * typical))
        factor = factorize([normal, 1e-13 * typical * sparse.identity(normal.shape[0])], place)
    flat = factor.solve(rows.T @ values)
    # Exact fits all get the same residual sum, so that a criterion prefers the smallest of them.
    rounding = 1e-22 * np.sum(values**2) + 1e-30 * unit * np.sum(points**2) + 1e-300
    residual_sum = float(max(np.sum((values - rows @ flat) ** 2), rounding))
    return (flat + centre).reshape(*shape, *points.shape[1:]), residual_sum, max(1, round(float(support.sum())))


def _spans_reached(basis: Basis) -> Array:
    """What each function sums to over one point a span: 1, and less towards clamped ends."""
    return np.bincount(basis.members(np.arange(basis.spans)).ravel()) / (basis.degree + 1)


def _ties(bases: tuple[Basis, ...], weight: Array) -> sparse.csr_matrix:
    """The roughness, eased where knots crowd, since differences over tiny spans would drown the data in rounding."""
    stiffness = roughness(bases, np.ones(weight.shape)).diagonal().reshape(weight.shape)
    return roughness(bases, weight / np.maximum(ndimage.maximum_filter(stiffness, 5) / STIFFEST, 1))


def roughness(bases: tuple[Basis, ...], weight: Array) -> sparse.csr_matrix:
    """The weighted sum of squared second differences of the control points. Lines and planes have none."""
    if len(bases) == 2:
        return bending((bases[0], bases[1]), weight)
    differences = bases[0].differences(2)
    strength = abs(differences).sign() @ weight / 3
    return (differences.T @ differences.multiply(strength[:, None])).tocsr()


def firm_cholesky(matrix: sparse.spmatrix, place: Array | None) -> Cholesky | None:
    """The factor, or None if the matrix is singular to within rounding."""
    try:
        factor = Cholesky.of([matrix], place)
    except np.linalg.LinAlgError:
        return None
    return factor if np.all(factor.factor[0, factor.place] ** 2 > SMALLEST_PIVOT * matrix.diagonal()) else None


def narrow_order(matrix: sparse.csr_matrix) -> Array:
    """Places for a symmetric matrix's unknowns: their own or Cuthill and McKee's, whichever has the narrower band."""
    entries = matrix.tocoo()
    orders = np.arange(matrix.shape[0]), np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
    return min(orders, key=lambda place: np.abs(place[entries.row] - place[entries.col]).max(initial=0))
