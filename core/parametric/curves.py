"""Parametric B-spline curves, and their least-squares fit to ordered points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..base import arguments
from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..splines.basis import Basis
from ..splines.projection import corrected
from ..splines.scattered import fit_points
from .knots import basis_for
from .whitening import Whitening

USUAL_CORRECTIONS = 10


@dataclass(frozen=True, eq=False)
class SplineCurve:
    """A function, with `control_points` of shape (n,), or a curve in d dimensions, with (n, d)."""

    basis: Basis
    control_points: Array

    def __call__(self, parameters: ArrayLike, derivative: int = 0) -> Array:
        """Points or derivatives, shape (*parameters.shape[, d]). Beyond the domain the end spans continue."""
        at = np.asarray(parameters, dtype=float)
        design = self.basis.design(at.ravel(), arguments.whole_number(derivative, "derivative", 0))
        return (design @ self.control_points).reshape(at.shape + self.control_points.shape[1:])

    def corrected(self, points: Array, parameters: Array) -> Array:
        """The parameters after one Gauss-Newton step towards each point's foot, where that step comes closer."""
        return corrected(self, [self.basis], self(parameters, 1)[:, None], points, parameters[:, None])[:, 0]


@dataclass(frozen=True, eq=False)
class FittedCurve(SplineCurve):
    """A curve with the final `parameters` of the points that it was fitted to.

    `residual_sum` runs over all coordinates, after whitening. `supported` counts the control points with data.
    """

    parameters: Array
    residual_sum: float
    supported: int
    whitening: Whitening

    @property
    def bases(self) -> tuple[Basis]:
        return (self.basis,)

    def design(self) -> sparse.csr_matrix:
        """The whitened design matrix of the fit, shape (points, control points)."""
        return self.whitening(self.basis.design(self.parameters))


def chord_lengths(points: Array) -> Array:
    """The distance along the polygon through the points, shape (l, d), scaled to run from 0 to 1."""
    distances = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))])
    if distances[-1] == 0:
        raise SplineDeformError("All points are at the same place, so they define no curve.")
    return distances / distances[-1]


@dataclass(frozen=True, eq=False)
class CurveProblem:
    """Checked points and settings, to which curves of any number of control points can be fitted."""

    points: Array
    parameters: Array
    degree: int
    knots: str
    corrections: int
    whitening: Whitening

    @classmethod
    def of(
        cls,
        points: ArrayLike,
        parameters: ArrayLike | None,
        degree: int,
        knots: str,
        corrections: int | None,
        correlation: object,
        covariance: ArrayLike | None,
    ) -> CurveProblem:
        points = arguments.finite_array(points, "points", "(points,) or (points, coordinates)", 1, 2)
        if parameters is None:
            if points[0].size < 2:
                raise SplineDeformError("Points with a single coordinate need `parameters`, such as their stations.")
            parameters, usual = chord_lengths(points), USUAL_CORRECTIONS
        else:
            parameters, usual = arguments.finite_array(parameters, "parameters", f"({len(points)},)", 1), 0
        if len(parameters) != len(points):
            raise SplineDeformError(f"There are {len(points)} points, but {len(parameters)} parameters.")
        corrections = arguments.checked_corrections(corrections, usual, points, 1)
        whitening = Whitening.of(len(points), correlation, covariance)
        return cls(points, parameters, arguments.checked_degree(degree), knots, corrections, whitening)

    def fit(self, control_points: int) -> FittedCurve:
        size, domain = arguments.checked_size(control_points, self.degree), arguments.parameter_range(self.parameters)
        arguments.require_enough_points(len(self.points), size)

        def fitted(parameters: Array) -> FittedCurve:
            basis = basis_for(parameters, domain, size, self.degree, self.knots)
            design = basis.design(parameters)
            net, residual_sum, supported = fit_points((basis,), design, self.points, self.whitening)
            return FittedCurve(basis, net, parameters, residual_sum, supported, self.whitening)

        curve = fitted(self.parameters)
        for _ in range(self.corrections):
            curve = fitted(curve.corrected(self.points, curve.parameters))
        return curve


def fit_curve(
    points: ArrayLike,
    control_points: int,
    *,
    parameters: ArrayLike | None = None,
    degree: int = 3,
    knots: str = "uniform",
    corrections: int | None = None,
    correlation: float | None = None,
    covariance: ArrayLike | None = None,
) -> FittedCurve:
    """Fit a clamped B-spline curve C by minimising the sum of |point - C(parameter)|^2.

    Parameters
    ----------
    points
        Shape (l, d), or (l,) for a function of the parameter.
    control_points
        How many, from degree + 1 to l.
    parameters
        Shape (l,), in any order and unit; their range is the curve's domain. By default the points
        must be in order along the curve, and get chord lengths from 0 to 1.
    degree
        From 1 to 5.
    knots
        "uniform" for spans of equal length, or "piegl-tiller" for spans with equally many points.
    corrections
        How often to move each parameter towards its point's foot on the curve, and fit again.
        By default 10 for chord lengths, and none for given parameters.
    correlation, covariance
        The noise along the points, as for `whiten`. The sum is then taken of the whitened residuals.
    """
    return CurveProblem.of(points, parameters, degree, knots, corrections, correlation, covariance).fit(control_points)
