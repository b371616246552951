"""Shapes and random fields over the metric coordinates (s, t) of a surface."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from .clouds import Array

Field = Callable[[Array, Array], Array]
#: Gives the points, of shape (n, 3), at the coordinates s and t.
Base = Callable[[Array, Array], Array]
Vector = tuple[float, float, float]


def zero(s: Array, t: Array) -> Array:
    return np.zeros_like(s)


def random_field(size: tuple[float, float], length: tuple[float, float], rng: np.random.Generator) -> Field:
    """A unit-variance Gaussian field with exponential covariance."""
    step = [max(each / 12, extent / 2000) for each, extent in zip(length, size)]
    shape = [int(extent / each) + 2 for each, extent in zip(step, size)]
    ks, kt = (2 * np.pi * np.fft.fftfreq(n, d) * r for n, d, r in zip(shape, step, length))
    gain = (1 + ks[:, None] ** 2 + kt[None, :] ** 2) ** -0.75
    grid = np.fft.ifft2(np.fft.fft2(rng.standard_normal(shape)) * gain).real
    grid = (grid - grid.mean()) / grid.std()
    return lambda s, t: ndimage.map_coordinates(grid, [s / step[0], t / step[1]], order=1, mode="nearest")


def bump(s: Array, t: Array, centre: tuple[float, float], radius: tuple[float, float]) -> Array:
    """1 at the centre, falling smoothly to exactly 0 on the ellipse."""
    r = np.hypot((s - centre[0]) / radius[0], (t - centre[1]) / radius[1])
    return np.where(r < 1, np.cos(np.pi * r / 2) ** 2, 0.0)


def box(s: Array, t: Array, s0: float, s1: float, t0: float, t1: float) -> Array:
    """1 inside the rectangle, and 0 outside."""
    return ((s >= s0) & (s < s1) & (t >= t0) & (t < t1)).astype(float)


def plane(azimuth: float, tilt: float) -> Base:
    """A plane through the origin. The angles are in degrees."""
    a, b = np.radians([azimuth, tilt])
    along = np.array([np.cos(a), np.sin(a), 0])
    up = np.array([-np.sin(a) * np.cos(b), np.cos(a) * np.cos(b), np.sin(b)])
    return lambda s, t: s[:, None] * along + t[:, None] * up


def flat(corner: Vector, along: Vector, up: Vector) -> Base:
    """The plane through `corner` in which s runs `along` and t runs `up`."""
    return lambda s, t: corner + np.outer(s, along) + np.outer(t, up)


def rough(size: tuple[float, float], seed: int, *levels: tuple[float, float]) -> Field:
    """Random relief. Each level is a standard deviation and a correlation length."""
    rng = np.random.default_rng(seed)
    fields = [(height, random_field(size, (length, length), rng)) for height, length in levels]
    return lambda s, t: sum(height * field(s, t) for height, field in fields)


def normals_of(base: Base, s: Array, t: Array, step: float = 1e-4) -> Array:
    """Unit normals, on the side of d/ds cross d/dt."""
    point = base(s, t)
    normal = np.cross(base(s + step, t) - point, base(s, t + step) - point)
    return normal / np.linalg.norm(normal, axis=1, keepdims=True)
