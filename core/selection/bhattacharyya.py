"""Thacker's B score: how little a fit's leave-one-out prediction overlaps the data's own distribution.

For a design J with rows j, N = J'J, leverages h = j' N^-1 j and M = mean of j j' / (1 - h), the
prediction's variances in units of the noise are v = 1 + the eigenvalues of N^-1 (N + M), and

    B = chi^2 / 8 + sum of ln((1 + v) / (2 sqrt(v))) / 2.

The sum is a combination of three determinants of banded matrices, so no n x n matrix is formed.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..base.arguments import finite_array, positive_number
from ..base.errors import SplineDeformError
from ..splines.banded import Cholesky
from ..splines.blocks import RowBlocks
from ..splines.scattered import firm_cholesky, narrow_order
from ..splines.solve import TIE

Designs = Callable[[], Iterable[sparse.csr_matrix]]

#: A leverage this close to 1 is 1: nothing predicts that point once it is left out.
LEVERAGE_ROUNDING = 1e-9


def overlap_penalty(designs: Designs, supported: int | None = None) -> float:
    """B - chi^2 / 8 for one coordinate, in two passes over the design's chunks. Infinite if a leverage is 1.

    Directions that no point constrains cost nothing. If fewer than all control points are `supported`,
    the fit has tied the weak ones to their neighbours. A prior of the ties' weight stands in for that
    here, or the lone points along a ragged outline would rule out every fine lattice.
    """
    normal: Any = 0
    count = 0
    for design in designs():
        count += design.shape[0]
        if design.data.any():
            normal = normal + RowBlocks.of(design).normal_matrix()
    size, diagonal, place = normal.shape[0], normal.diagonal(), narrow_order(normal)
    held = normal
    if supported is not None and supported < size:
        tie = TIE * diagonal.sum() / count
        held = normal + sparse.diags(np.maximum(tie - diagonal, 0))
    factor = firm_cholesky(held, place)
    if factor is None:
        held = held + sparse.diags(np.where(diagonal > 0, 1e-10 * diagonal, 1))
        factor = Cholesky.of([held], place)
    inverse, spread = factor.inverse(), normal
    for blocks in (RowBlocks.of(design) for design in designs() if design.data.any()):
        freedom = 1 - blocks.leverages(inverse)
        if freedom.min() < LEVERAGE_ROUNDING:
            return math.inf
        spread = spread + blocks.normal_matrix(1 / (count * freedom))
    both, prediction = (Cholesky.of([times * held, spread], place).log_determinant for times in (2, 1))
    return both / 2 - prediction / 4 - factor.log_determinant / 4 - size * math.log(2) / 2


def b_score(design: ArrayLike | sparse.spmatrix, residuals: ArrayLike, sigma: float) -> float:
    """The plain B of any linear least-squares fit. Lower is better.

    Parameters
    ----------
    design
        Shape (l, K), dense or sparse. Whiten it and the residuals first if the noise is correlated.
    residuals
        Shape (l,), or (l, d) for d coordinates that share the design.
    sigma
        The noise's standard deviation, known beforehand.
    """
    if not sparse.issparse(design):
        design = finite_array(design, "design", "(points, unknowns)", 2)
    rows = sparse.csr_matrix(design, dtype=float)
    if not (rows.data.any() and np.isfinite(rows.data).all()):
        raise SplineDeformError("`design` must be finite, and not all zero.")
    residuals = finite_array(residuals, "residuals", "(points,) or (points, coordinates)", 1, 2)
    if len(residuals) != rows.shape[0]:
        raise SplineDeformError(f"The design has {rows.shape[0]} rows, but there are {len(residuals)} residuals.")
    chi_squared = float(np.sum(residuals**2)) / positive_number(sigma, "sigma") ** 2
    return chi_squared / 8 + residuals[0].size * overlap_penalty(lambda: [rows])
