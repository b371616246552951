"""The feet of points on a spline curve or surface."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..base.arrays import Array
from .basis import Basis


def step_to_feet(tangents: Array, misses: Array) -> Array:
    """The Gauss-Newton step of each point's parameters, (T T')^-1 T r, shape (points, parameters).

    The `tangents` T have shape (points, parameters, coordinates). The `misses` r run from the spline to the points.
    """
    metric = tangents @ tangents.swapaxes(1, 2)
    ridge = (1e-12 * np.trace(metric, axis1=1, axis2=2) + 1e-300)[:, None, None] * np.eye(metric.shape[1])
    return np.linalg.solve(metric + ridge, tangents @ misses[:, :, None])[:, :, 0]


def corrected(
    place: Callable[..., Array], bases: Sequence[Basis], tangents: Array, points: Array, parameters: Array
) -> Array:
    """The parameters after one step towards each point's foot within the domain, where that step comes closer.

    `place` takes one array for each parameter, and returns the spline's points there.
    """
    misses = points - place(*parameters.T)
    low, high = np.transpose([basis.breaks[[0, -1]] for basis in bases])
    moved = np.clip(parameters + step_to_feet(tangents, misses), low, high)
    # The margin keeps rounding from deciding on the last, tiny steps.
    closer = np.sum((points - place(*moved.T)) ** 2, axis=1) <= 1.001 * np.sum(misses**2, axis=1)
    return np.where(closer[:, None], moved, parameters)
