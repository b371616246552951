"""The errors of a whole survey that are not rigid: that of its scale, and the dome of a drone survey.

With a = p - centre, a scale s moves the point p by s a, and a dome lifts it by
-(c1 (ax^2 + ay^2) + c2 (ax^2 - ay^2) + 2 c3 ax ay). The last two terms make it oval.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..frames.plane import dot

#: The number of terms of each kind of distortion.
TERMS = {"none": 0, "scale": 1, "dome": 4}
#: Before it is fitted, the scale has this standard deviation, and so has the slope of a dome at the site's radius.
PRIOR = 0.002
#: A difference looks like a dome if a dome leaves less than this share of what a rigid motion leaves.
LEFT_BY_A_DOME = 1 / 3
#: A smaller site, in metres of radius, is not flown by a drone.
SMALLEST_DOME = 10.0


@dataclass(frozen=True, eq=False)
class Distortion:
    """The `values` of s, c1, c2 and c3, as far as they were fitted, about a world point; and their `deviations`.

    The site reaches to the `radius` in plan.
    """

    centre: Array
    radius: float
    values: Array
    deviations: Array

    def at(self, points: Array) -> Array:
        """The displacement of points of shape (..., 3)."""
        return _patterns(points - self.centre, len(self.values)) @ self.values


def _patterns(arms: Array, terms: int) -> Array:
    """What a unit of each term does to the points at the end of these arms, shape (..., 3, terms)."""
    patterns, x, y = np.zeros((*arms.shape, 4), dtype=arms.dtype), arms[..., 0], arms[..., 1]
    patterns[..., 0], patterns[..., 2, 1:] = arms, -np.stack([x * x + y * y, x * x - y * y, 2 * x * y], axis=-1)
    return patterns[..., :terms]


def distortion_responses(arms: Array, facing: Array, terms: int) -> Array:
    """The same for the offset of a surface that is `facing` this way, shape (..., terms)."""
    return np.einsum("...i,...ik->...k", facing, _patterns(arms, terms))


def priors(terms: int, size: float) -> Array:
    """The standard deviation of each term on a site of this root mean square radius."""
    return PRIOR * np.array([1, *[1 / (2 * size)] * 3])[:terms]


def apparent_dome(arms: Array, facing: Array, values: Array) -> float | None:
    """If a map looks like a dome, the height of its middle above its rim. That of a bowl is negative."""
    radius = float(np.quantile(np.linalg.norm(arms[:, :2], axis=1), 0.98))
    if radius < SMALLEST_DOME or np.median(np.abs(facing[:, 2])) < 0.7:
        return None
    rigid = np.column_stack([facing, np.cross(arms, facing) / radius])
    left, _ = _robust_fit(rigid, values)
    rest, amounts = _robust_fit(np.hstack([rigid, distortion_responses(arms / radius, facing, TERMS["dome"])]), values)
    height, oval = amounts[-3], amounts[-2:]
    return float(height) if rest < LEFT_BY_A_DOME * left and math.sqrt(dot(oval, oval)) < 0.8 * abs(height) else None


def _robust_fit(design: Array, values: Array) -> tuple[float, Array]:
    """The residual that two thirds of the values stay within, and the amounts. The weights are Cauchy's."""
    root = np.ones(len(values))
    for _ in range(8):
        amounts = np.linalg.lstsq(design * root[:, None], values * root, rcond=1e-4)[0]
        residuals = values - design @ amounts
        left = float(np.quantile(np.abs(residuals), 0.68))
        root = 1 / np.hypot(1, residuals / (left + 1e-12))
    return left, amounts
