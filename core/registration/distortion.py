"""The errors of a whole survey that are not rigid: that of its scale, and the dome of a drone survey.

With a = p - centre, a scale s moves the point p by s a, and a dome lifts it by
-(c1 (ax^2 + ay^2) + c2 (ax^2 - ay^2) + 2 c3 ax ay). The last two terms make it oval.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array

#: The number of terms of each kind of distortion.
TERMS = {"none": 0, "scale": 1, "dome": 4}
#: Before they are fitted, the scale has this standard deviation, and the slope of a dome at the site's radius that.
SCALE_PRIOR, DOME_PRIOR = 0.002, 0.01
#: A difference looks like a dome if a dome leaves less than this share of what a rigid motion leaves.
LEFT_BY_A_DOME = 1 / 3
#: A smaller site, in metres of radius, is not flown by a drone, and no dome is higher than this share of its radius.
SMALLEST_DOME, HIGHEST_DOME = 10.0, 0.03


@dataclass(frozen=True, eq=False)
class Distortion:
    """The `values` of s, c1, c2 and c3, as far as they were fitted, about a world point; and their `deviations`.

    A term is `fixed` if the stable part has told much about it. The site reaches to the `radius` in plan.
    """

    centre: Array
    radius: float
    values: Array
    deviations: Array
    fixed: Array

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
    return np.array([SCALE_PRIOR, *[DOME_PRIOR / (2 * size)] * 3])[:terms]


def apparent_dome(arms: Array, facing: Array, values: Array, radius: float, noise: float) -> float | None:
    """If a map looks like a dome, the height of its middle above its rim at the `radius`. That of a bowl is negative.

    One that is lower than the `noise` of a point is no concern.
    """
    if np.median(np.abs(facing[:, 2])) < 0.7:
        return None
    rigid = np.column_stack([facing, np.cross(arms, facing) / radius])
    left, _ = _robust_fit(rigid, values)
    rest, amounts = _robust_fit(np.hstack([rigid, distortion_responses(arms / radius, facing, TERMS["dome"])]), values)
    height, oval = amounts[-3], amounts[-2:]
    is_round, sized = np.linalg.norm(oval) < 0.8 * abs(height), noise < abs(height) < HIGHEST_DOME * radius
    return float(height) if rest < LEFT_BY_A_DOME * left and is_round and sized else None


def without_dome(arms: Array, normals: Array, gaps: Array, heard: Array) -> Array:
    """The gaps along some normals, less the dome, the tilt and the lift that those which are `heard` show."""
    design = np.column_stack(
        [normals[:, 2:] * arms[:, :2], normals[:, 2], distortion_responses(arms, normals, 4)[:, 1:]]
    )
    return gaps - design @ _robust_fit(design[heard], gaps[heard])[1] if heard.any() else gaps


def _robust_fit(design: Array, values: Array) -> tuple[float, Array]:
    """The residual that two thirds of the values stay within, and the amounts. The weights are Cauchy's."""
    root = np.ones(len(values))
    for _ in range(8):
        amounts = np.linalg.lstsq(design * root[:, None], values * root, rcond=1e-4)[0]
        residuals = values - design @ amounts
        left = float(np.quantile(np.abs(residuals), 0.68))
        root = 1 / np.hypot(1, residuals / (left + 1e-12))
    return left, amounts
