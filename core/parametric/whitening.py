"""Linear maps that turn correlated noise into independent noise of equal variance."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from ..base.arguments import finite_array
from ..base.errors import SplineDeformError


@dataclass(frozen=True, eq=False)
class Whitening:
    """The matrix W with W C W' = I for the points' covariance C, and ln det C. No matrix means no change.

    All coordinates of the points share C and are independent of each other.
    """

    matrix: Any = None
    log_determinant: float = 0.0
    correlation: float | None = None

    @classmethod
    def of(cls, count: int, correlation: object = None, covariance: ArrayLike | None = None) -> Whitening:
        """For `count` points, from an AR(1) correlation, a covariance, or neither."""
        if covariance is None:
            return cls() if correlation is None else cls._autoregressive(count, correlation)
        if correlation is not None:
            raise SplineDeformError("Pass either `correlation` or `covariance`, not both.")
        shapes = f"({count},) for variances or ({count}, {count})"
        covariance = finite_array(covariance, "covariance", shapes, 1, 2)
        if set(covariance.shape) != {count}:
            raise SplineDeformError(f"`covariance` has shape {covariance.shape}, but needs {shapes}.")
        if covariance.ndim == 1:
            if covariance.min() <= 0:
                raise SplineDeformError("The variances in `covariance` must all be positive.")
            return cls(sparse.diags(covariance**-0.5, format="csr"), float(np.log(covariance).sum()))
        if np.abs(covariance - covariance.T).max() > 1e-8 * np.abs(covariance).max():
            raise SplineDeformError("`covariance` must be symmetric.")
        try:
            factor = linalg.cholesky(covariance, lower=True)
        except np.linalg.LinAlgError:
            raise SplineDeformError("`covariance` must be positive definite.") from None
        return cls(linalg.lapack.dtrtri(factor, lower=True)[0], 2 * float(np.log(factor.diagonal()).sum()))

    @classmethod
    def _autoregressive(cls, count: int, correlation: object) -> Whitening:
        """C[i, j] = rho^|i - j|, for which W takes (x[i] - rho x[i - 1]) / sqrt(1 - rho^2) and keeps x[0]."""
        if not isinstance(correlation, Real) or not -1 < float(correlation) < 1:
            raise SplineDeformError(f"`correlation` must be a number between -1 and 1, not {correlation!r}.")
        rho = float(correlation)
        scale = np.full(count, (1 - rho**2) ** -0.5)
        scale[0] = 1
        matrix = sparse.diags([scale, -rho * scale[1:]], [0, -1], format="csr")
        return cls(matrix, (count - 1) * math.log(1 - rho**2), rho)

    def __call__(self, rows: Any) -> Any:
        """Whiten an array or a sparse design matrix with one row for each point."""
        if self.matrix is None:
            return rows
        return sparse.csr_matrix(self.matrix @ rows) if sparse.issparse(rows) else self.matrix @ rows


def whiten(values: ArrayLike, *, correlation: float | None = None, covariance: ArrayLike | None = None) -> Any:
    """Decorrelate the rows of `values`, shape (points,) or (points, columns).

    Whitening both a design matrix and its observations turns generalised least squares into ordinary.

    Parameters
    ----------
    correlation
        The correlation of consecutive rows under AR(1) noise. The noise keeps its standard deviation.
    covariance
        Variances, shape (points,), or a full matrix. The noise's standard deviation becomes 1.
    """
    values = finite_array(values, "values", "(points,) or (points, columns)", 1, 2)
    return Whitening.of(len(values), correlation, covariance)(values)
