"""Gating: offer too many parameters, then switch off the combinations that are consistent with zero."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse, special

from ..base.arguments import finite_array, positive_number
from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..splines.scattered import roughness
from .candidates import Fitted
from .curves import FittedCurve
from .surfaces import FittedSurface

#: Gating a spline takes a dense eigendecomposition of this order.
MOST_CONTROL_POINTS = 5000


@dataclass(frozen=True, eq=False)
class Gated:
    """A linear model's coefficients and their covariance after gating, and which directions were kept."""

    coefficients: Array
    covariance: Array
    kept: Array


def gate_eigenvectors(design: ArrayLike, values: ArrayLike, sigma: float, *, threshold: float = 4.0) -> Gated:
    """Thacker's gating, along the eigenvectors w of N = J'J / sigma^2, in descending order of eigenvalue e.

    A direction is kept if e (w'a)^2 exceeds the `threshold` c, a squared z-score. Otherwise its
    coefficient becomes 0, and its variance e (w'a)^4 / c^2 in place of 1 / e. Eigenvectors mix needed
    and surplus terms, so the result depends on the datum and on the columns' units.

    `design` has shape (l, K) and full rank, and `values` has shape (l,).
    """
    rows, values, threshold = _standardised(design, values, sigma, threshold)
    left, singular, directions = np.linalg.svd(rows, full_matrices=False)
    scores = left.T @ values
    kept = scores**2 > threshold
    variances = np.minimum(scores**2 / threshold, 1) ** 2 / singular**2
    return Gated(directions.T @ (kept * scores / singular), directions.T * variances @ directions, kept)


def gate_ordered(design: ArrayLike, values: ArrayLike, sigma: float, *, threshold: float = 9.0) -> Gated:
    """Gate what each column adds to those before it. The columns must run from simple to complex.

    With N = R'R, each entry of z = R a has unit variance. Those whose square does not exceed the
    `threshold` become 0. The covariance takes the choice of directions as given.

    `design` has shape (l, K) and full rank, and `values` has shape (l,).
    """
    rows, values, threshold = _standardised(design, values, sigma, threshold)
    orthogonal, triangle = np.linalg.qr(rows)
    scores = orthogonal.T @ values
    kept = scores**2 > threshold
    directions = linalg.solve_triangular(triangle, np.diag(kept.astype(float)))
    return Gated(directions @ scores, directions @ directions.T, kept)


def _standardised(design: ArrayLike, values: ArrayLike, sigma: float, threshold: float) -> tuple[Array, Array, float]:
    dense = sparse.csr_matrix(design).toarray() if sparse.issparse(design) else design
    rows, values = (
        finite_array(dense, "design", "(points, unknowns)", 2),
        finite_array(values, "values", "(points,)", 1),
    )
    if len(rows) != len(values):
        raise SplineDeformError(f"The design has {len(rows)} rows, but there are {len(values)} values.")
    if np.linalg.matrix_rank(rows) < rows.shape[1]:
        raise SplineDeformError(f"The points do not determine all {rows.shape[1]} columns of the design. Offer fewer.")
    sigma = positive_number(sigma, "sigma")
    return rows / sigma, values / sigma, positive_number(threshold, "threshold")


def gate_spline(fit: Fitted, sigma: float, *, threshold: float = 9.0) -> Fitted:
    """Gate a fitted curve or surface along its bending modes, which depend on no datum.

    The modes are uncorrelated in the fit and orthogonal in bending energy. Lines and planes have no
    such energy and are always kept; another mode stays if its squared z-score exceeds the `threshold`.
    With several coordinates the squares are summed, and the threshold raised to the same chance of
    keeping noise, so that the axes do not matter either. In the result `supported` counts the kept modes,
    and `residual_sum` includes the dropped ones, approximately if the fit had gaps to bridge.
    """
    if not isinstance(fit, (FittedCurve, FittedSurface)):
        raise SplineDeformError(f"Only a fitted curve or parametric surface can be gated, not a {type(fit).__name__}.")
    sigma, threshold = positive_number(sigma, "sigma"), positive_number(threshold, "threshold")
    design, shape = fit.design(), tuple(basis.size for basis in fit.bases)
    if design.shape[1] > MOST_CONTROL_POINTS:
        raise SplineDeformError(f"Gating is limited to {MOST_CONTROL_POINTS} control points, not {design.shape[1]}.")
    normal, energy = (design.T @ design).toarray(), roughness(fit.bases, np.ones(shape)).toarray()
    energy *= np.trace(normal) / max(np.trace(energy), 1)
    # Adding the energy changes no mode, and keeps the problem definite where control points have no data.
    try:
        bent, modes = linalg.eigh(energy, normal + energy)
    except np.linalg.LinAlgError:
        raise SplineDeformError("The points' parameters lie on one line, so the surface cannot be gated.") from None
    flat = fit.control_points.reshape(len(normal), -1)
    amplitudes = modes.T @ ((normal + energy) @ (flat - flat.mean(axis=0)))
    squares = np.maximum(1 - bent, 0) * np.sum(amplitudes**2, axis=1)
    dropped = squares <= sigma**2 * special.chdtri(flat.shape[1], special.chdtrc(1, threshold))
    dropped[: len(shape) + 1] = False
    net = (flat - modes[:, dropped] @ amplitudes[dropped]).reshape(fit.control_points.shape)
    residual_sum = fit.residual_sum + float(squares[dropped].sum())
    return replace(fit, control_points=net, residual_sum=residual_sum, supported=int(np.sum(~dropped)))
