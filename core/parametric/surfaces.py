"""The least-squares fit of parametric B-spline surfaces to points in space."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..base import arguments
from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..splines.scattered import fit_points
from ..splines.surface import SplineSurface, surface_design
from .coons import coons_parameters, nearer_feet
from .knots import basis_for

USUAL_CORRECTIONS = 3


@dataclass(frozen=True, eq=False)
class FittedSurface(SplineSurface):
    """A surface with the final `parameters`, shape (points, 2), of the points that it was fitted to.

    `residual_sum` runs over all coordinates. `supported` counts the control points with data.
    """

    parameters: Array
    residual_sum: float
    supported: int

    def __call__(self, u: ArrayLike, v: ArrayLike) -> Array:
        """Points at parameters that broadcast together. Beyond the domain the end spans continue."""
        u, v = np.broadcast_arrays(u, v)
        return super().__call__(u.ravel(), v.ravel()).reshape(u.shape + self.control_points.shape[2:])

    def design(self) -> sparse.csr_matrix:
        """The design matrix of the fit, shape (points, control points)."""
        return surface_design(self.bases, self.parameters[:, 0], self.parameters[:, 1])


@dataclass(frozen=True, eq=False)
class SurfaceProblem:
    """Checked points and settings, to which surfaces of any lattice can be fitted."""

    points: Array
    parameters: Array
    degrees: tuple[int, int]
    knots: str
    corrections: int

    @classmethod
    def of(
        cls,
        points: ArrayLike,
        parameters: ArrayLike | None,
        edges: Sequence[ArrayLike] | None,
        degree: int | tuple[int, int],
        knots: str,
        corrections: int | None,
    ) -> SurfaceProblem:
        given = arguments.finite_array(points, "points", "(rows, columns, 3), (points, 3) or (points,)", 1, 2, 3)
        flat = given.reshape(-1, given.shape[2]) if given.ndim == 3 else given
        along_u, along_v = _pair((degree, degree) if np.isscalar(degree) else degree, "degree")
        degrees = arguments.checked_degree(along_u), arguments.checked_degree(along_v)
        if parameters is None:
            if flat[0].size != 3:
                raise SplineDeformError(f"Without `parameters`, points need 3 coordinates, not {flat[0].size}.")
            parameters, usual = coons_parameters(flat, _edges(given, edges)), USUAL_CORRECTIONS
        elif edges is not None:
            raise SplineDeformError("Pass either `parameters` or `edges`, not both.")
        else:
            parameters, usual = arguments.finite_array(parameters, "parameters", f"({len(flat)}, 2)", 2, 3), 0
            if parameters.shape not in ((len(flat), 2), (*given.shape[:-1], 2)):
                raise SplineDeformError(f"`parameters` has shape {parameters.shape}, but needs ({len(flat)}, 2).")
        corrections = arguments.checked_corrections(corrections, usual, flat, 2)
        return cls(flat, parameters.reshape(-1, 2), degrees, knots, corrections)

    def lattice(self, control_points: object) -> tuple[int, int]:
        """The checked numbers of control points along u and v."""
        n, m = _pair(control_points, "control_points")
        return arguments.checked_size(n, self.degrees[0]), arguments.checked_size(m, self.degrees[1])

    def fit(self, control_points: tuple[int, int]) -> FittedSurface:
        sizes, domains = self.lattice(control_points), [arguments.parameter_range(each) for each in self.parameters.T]
        arguments.require_enough_points(len(self.points), sizes[0] * sizes[1])

        def fitted(parameters: Array) -> FittedSurface:
            u, v = (basis_for(parameters[:, k], domains[k], sizes[k], self.degrees[k], self.knots) for k in (0, 1))
            design = surface_design((u, v), parameters[:, 0], parameters[:, 1])
            net, residual_sum, supported = fit_points((u, v), design, self.points)
            return FittedSurface((u, v), net, parameters, residual_sum, supported)

        surface = fitted(self.parameters)
        for _ in range(self.corrections):
            surface = fitted(nearer_feet(surface, self.points, surface.parameters))
        return surface


def _pair(value: Any, name: str) -> tuple[object, object]:
    try:
        first, second = value
    except (TypeError, ValueError):
        raise SplineDeformError(f"`{name}` must be a pair, for u and v, not {value!r}.") from None
    return first, second


def _edges(points: Array, edges: Sequence[ArrayLike] | None) -> list[Array]:
    """The given edges, or the outer rows and columns of gridded points."""
    if edges is None:
        if points.ndim != 3:
            raise SplineDeformError(
                "Scattered points need `edges` or `parameters`. Points on a grid need shape (rows, columns, 3)."
            )
        return [points[:, 0], points[:, -1], points[0], points[-1]]
    rows = [arguments.finite_array(edge, "edges", "(points, 3) for each edge", 2) for edge in edges]
    if len(rows) != 4 or any(row.shape[1] != 3 for row in rows):
        raise SplineDeformError(f"`edges` needs four arrays of shape (points, 3), not {[row.shape for row in rows]}.")
    return rows


def fit_parametric_surface(
    points: ArrayLike,
    control_points: tuple[int, int],
    *,
    parameters: ArrayLike | None = None,
    edges: Sequence[ArrayLike] | None = None,
    degree: int | tuple[int, int] = 3,
    knots: str = "uniform",
    corrections: int | None = None,
) -> FittedSurface:
    """Fit a clamped tensor-product surface S by minimising the sum of |point - S(u, v)|^2.

    Parameters
    ----------
    points
        Shape (rows, columns, 3), with u from row to row; or (l, 3), with `edges` or `parameters`;
        or (l,), with `parameters`, for a height field.
    control_points
        How many along u and v.
    parameters
        Shape (l, 2); their ranges are the surface's domain. By default they are the points' feet on a
        Coons patch between the edges, from 0 to 1.
    edges
        Four arrays of shape (k, 3): the edges at v = 0 and v = 1, both in order of u, then those at
        u = 0 and u = 1, both in order of v. By default the outer rows and columns of the grid.
    degree
        From 1 to 5, or a pair for u and v.
    knots
        "uniform" or "piegl-tiller", applied to each direction.
    corrections
        How often to move each (u, v) towards its point's foot on the surface, and fit again.
        By default 3 for Coons parameters, and none for given ones.
    """
    return SurfaceProblem.of(points, parameters, edges, degree, knots, corrections).fit(control_points)
