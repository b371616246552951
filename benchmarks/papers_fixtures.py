"""What the experiments of `papers.py` share: a curve, a surface, random streams and the form of a target.

Harmening and Neuner give the numbers of control points of the curve and the surface, but not their values.
"""

from __future__ import annotations

import math
import zlib
from dataclasses import dataclass

import numpy as np

from splinedeform import FittedCurve, FittedSurface, SplineCurve
from splinedeform.core.base.arrays import Array
from splinedeform.core.parametric.coons import nearer_feet
from splinedeform.core.splines.basis import Basis
from splinedeform.core.splines.surface import SplineSurface


@dataclass(frozen=True)
class Check:
    """A measured figure and its inclusive limits."""

    claim: str
    measured: float
    least: float | None = None
    most: float | None = None

    @property
    def met(self) -> bool:
        return (self.least is None or self.measured >= self.least) and (self.most is None or self.measured <= self.most)

    @property
    def required(self) -> str:
        limits = (">=", self.least), ("<=", self.most)
        return ", ".join(f"{sign} {limit:g}" for sign, limit in limits if limit is not None)


def stream(name: str, *numbers: int) -> np.random.Generator:
    """A stream of its own for each trial, so that more repeats or other experiments leave it unchanged."""
    return np.random.default_rng([zlib.crc32(name.encode()), *numbers])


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
        u, v = nearer_feet(fit, truth, fit.parameters).T
        feet, along_u, along_v = fit.derivatives(u, v, [(0, 0), (1, 0), (0, 1)])
        normals = np.cross(along_u, along_v)
    return math.sqrt(np.mean(np.sum((truth - feet) * normals, axis=1) ** 2 / np.sum(normals**2, axis=1)))
