"""Checks of the arrays and numbers that users pass to the spline functions."""

from __future__ import annotations

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import SplineDeformError

HIGHEST_DEGREE = 5


def finite_array(values: ArrayLike, name: str, shapes: str, *dimensions: int) -> Array:
    """A float64 copy with one of these numbers of dimensions. `shapes` describes them in the message."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise SplineDeformError(f"`{name}` must be an array of numbers with shape {shapes}.") from None
    if array.ndim not in dimensions or not array.size:
        raise SplineDeformError(f"`{name}` has shape {array.shape}, but needs {shapes} and must not be empty.")
    if not np.isfinite(array).all():
        raise SplineDeformError(f"`{name}` holds values that are NaN or infinite. Leave those out.")
    return array


def whole_number(value: object, name: str, least: int, most: float = math.inf) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise SplineDeformError(f"`{name}` must be a whole number {limits}, not {value!r}.")
    return int(value)


def positive_number(value: object, name: str) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise SplineDeformError(f"`{name}` must be a positive number, not {value!r}.")
    return float(value)


def checked_degree(degree: object) -> int:
    return whole_number(degree, "degree", 1, HIGHEST_DEGREE)


def checked_size(control_points: object, degree: int) -> int:
    """The number of control points along one parameter."""
    size = whole_number(control_points, "control_points", 1)
    if size <= degree:
        raise SplineDeformError(f"A spline of degree {degree} needs at least {degree + 1} control points, not {size}.")
    return size


def checked_corrections(corrections: object, default: int, points: Array, parameters: int) -> int:
    """The number of parameter corrections, for a spline with this many parameters."""
    count = default if corrections is None else whole_number(corrections, "corrections", 0)
    if count and points[0].size <= parameters:
        raise SplineDeformError(
            f"Points need at least {parameters + 1} coordinates for their parameters to be estimated or corrected, "
            f"and these have {points[0].size}. Pass `parameters`, and no `corrections`."
        )
    return count


def require_enough_points(points: int, control_points: int) -> None:
    if points < control_points:
        raise SplineDeformError(f"{control_points} control points need at least as many points, not {points}.")


def parameter_range(parameters: Array) -> tuple[float, float]:
    low, high = float(parameters.min()), float(parameters.max())
    if low == high:
        raise SplineDeformError(f"All points have the same parameter, {low:g}, so they define no spline.")
    return low, high
