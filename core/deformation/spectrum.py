"""Noise as variance over wave numbers k, in radians a cell, and what the B-spline levels pass of it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Nodes for integrating over the plane of wave numbers. The last axis runs over the nodes.

    Each has its `squares` |k|^2, its share of the `variance`, and the spectral `density` there. `direction` is 1 for
    waves whose crests run along the noise's own direction, and -1 for those across it.
    """

    squares: Array
    variance: Array
    density: Array
    direction: Array

    @classmethod
    def white(cls) -> Spectrum:
        """That of cells with unit variance, on a disc as large as the grid's square of wave numbers."""
        edges = 4 * math.pi * np.geomspace(1e-10, 1, 200)
        squares = np.sqrt(edges[1:] * edges[:-1])
        return cls(squares, np.diff(edges) / (4 * math.pi), np.ones_like(squares), np.zeros_like(squares))

    @classmethod
    def exponential(cls, along: Array | float, across: Array | float) -> Spectrum:
        """That of the cell means of a unit field with the covariance exp(-|(x / along, y / across)|)."""
        steps = np.geomspace(3e-5, 300, 30)
        p, q = (each.ravel() for each in np.meshgrid(steps, steps))
        shape, a, b = (1 + p**2 + q**2) ** -1.5, np.asarray(along)[..., None], np.asarray(across)[..., None]
        squares = (p / a) ** 2 + (q / b) ** 2
        averaged = np.exp(-squares / 12)
        variance, density = averaged * p * q * shape / np.sum(p * q * shape), averaged * 2 * math.pi * a * b * shape
        return cls(squares, variance, density, 1 - 2 * (p / a) ** 2 / squares)

    def fit(self, spacing: float) -> Array:
        """The share of each wave that a level's fit passes, with a Gaussian standing in for its B-spline."""
        t = np.minimum(self.squares * (spacing**2 / 3.25), 100)  # numbers near underflow are slow
        return np.exp(-t) * (1 + t)

    def bands(self, spacings: Sequence[float]) -> list[Array]:
        """The same for the band of each level, the coarsest first, and at last for what they leave in the cells."""
        left, bands = np.ones_like(self.squares), []
        for spacing in spacings:
            bands.append(left * self.fit(spacing))
            left = left - bands[-1]
        return [*bands, left]

    def passed(self, response: Array) -> Array:
        """The variance that is left after a filter with this response."""
        return np.sum(self.variance * response**2, axis=-1)


WHITE = Spectrum.white()
