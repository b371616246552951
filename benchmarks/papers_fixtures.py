"""The simulated curve and surface. The paper gives their numbers of control points, but not their values."""

from __future__ import annotations

import math

import numpy as np

from splinedeform import FittedCurve, FittedSurface, SplineCurve
from splinedeform.core.base.arrays import Array
from splinedeform.core.parametric.coons import corrected
from splinedeform.core.splines.basis import Basis
from splinedeform.core.splines.surface import SplineSurface


def _cubic(size: int) -> Basis:
    return Basis.on(np.linspace(0, 1, size - 2))


def _surface() -> SplineSurface:
    bases, (i, j) = (_cubic(5), _cubic(7)), np.mgrid[:5, :7]
    x, y = bases[0].greville[i] + 0.02 * np.sin(j), bases[1].greville[j] + 0.02 * np.sin(2 * i)
    return SplineSurface(bases, np.stack([x, y, 0.05 * np.sin(1.7 * i + 0.5) * np.cos(1.3 * j)], axis=2))


CURVE = SplineCurve(_cubic(6), np.array([(0, 0), (1, 2), (3, 3), (5, 0), (7, 1), (8, 3)], dtype=float))
SURFACE = _surface()


def on_curve(count: int) -> tuple[Array, Array]:
    """Even parameters and their points."""
    parameters = np.linspace(0, 1, count)
    return parameters, CURVE(parameters)


def on_surface(count: int) -> tuple[Array, Array]:
    """A square grid of parameters, shape (count, 2), and its points, shape (rows, columns, 3)."""
    ticks = np.linspace(0, 1, math.isqrt(count))
    return np.stack(np.meshgrid(ticks, ticks, indexing="ij"), axis=2).reshape(-1, 2), SURFACE.on_grid(ticks, ticks)


def normal_error(fit: FittedCurve | FittedSurface, truth: Array) -> float:
    """The root mean square distance of the noise-free points from the fit, along its normals."""
    truth = truth.reshape(len(fit.parameters), -1)
    if isinstance(fit, FittedCurve):
        at = fit.corrected(truth, fit.parameters)
        feet, normals = fit(at), fit(at, 1)[:, ::-1] * [1, -1]
    else:
        u, v = corrected(fit, truth, fit.parameters).T
        feet, along_u, along_v = fit.derivatives(u, v, [(0, 0), (1, 0), (0, 1)])
        normals = np.cross(along_u, along_v)
    return math.sqrt(np.mean(np.sum((truth - feet) * normals, axis=1) ** 2 / np.sum(normals**2, axis=1)))
