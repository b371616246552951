"""The empirical VC dimension of a B-spline classifier, by the method of Vapnik, Levin and Le Cun."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..base.arguments import checked_degree, checked_size, whole_number
from ..base.arrays import Array
from ..splines.basis import Basis

#: The sizes of one half of a sample. They grow in proportion above this many control points.
HALF_SIZES, SCALED_ABOVE = np.arange(5, 101, 5), 10
#: The entries of the design matrices that are solved together.
BATCH = 2_000_000


@dataclass(frozen=True, eq=False)
class VcEstimate:
    """The mean `deviations` between the error rates of two halves of these `sizes`, and the `dimension` they imply.

    Taking both halves as the sample size would give twice the dimension.
    """

    dimension: float
    sizes: Array
    deviations: Array


def deviation_bound(ratio: ArrayLike) -> Array:
    """The expected largest deviation between two halves' error rates, by half size over VC dimension."""
    ratio = np.asarray(ratio, dtype=float)
    tau = np.maximum(ratio, 0.5)
    capacity = (np.log(2 * tau) + 1) / (tau - 0.14928)
    return np.where(ratio < 0.5, 1.0, 0.16 * capacity * (1 + np.sqrt(1 + 1.2 / capacity)))


def estimate_vc_dimension(control_points: int, *, degree: int = 3, repeats: int = 600, seed: int = 0) -> VcEstimate:
    """Measure how well a spline on uniform knots learns random labels, and fit `deviation_bound` to that.

    The true dimension is the number of control points. Least squares does not minimise the number of
    errors, so the estimate is about 0.8 of it.
    """
    degree = checked_degree(degree)
    size, repeats = checked_size(control_points, degree), whole_number(repeats, "repeats", 1)
    basis = Basis.on(np.linspace(0, 1, size - degree + 1), degree)
    rng = np.random.default_rng(whole_number(seed, "seed", 0))
    sizes = np.rint(HALF_SIZES * max(1, size / SCALED_ABOVE)).astype(int)
    deviations = np.array([_mean_deviation(basis, half, repeats, rng) for half in sizes])
    trials = size * np.geomspace(0.05, 5, 5000)
    misfits = np.sum((deviations - deviation_bound(sizes / trials[:, None])) ** 2, axis=1)
    return VcEstimate(float(trials[misfits.argmin()]), sizes, deviations)


def _mean_deviation(basis: Basis, half: int, repeats: int, rng: np.random.Generator) -> float:
    """Training on inverted labels in the second half drives the two halves' error rates apart."""
    total, together = 0.0, max(1, BATCH // (2 * half * basis.size))
    for done in range(0, repeats, together):
        shape = min(together, repeats - done), 2 * half
        design = basis.design(rng.random(shape).ravel()).toarray().reshape(*shape, -1)
        labels = rng.random(shape) < 0.5
        taught = labels ^ (np.arange(2 * half) >= half)
        wrong = ((design @ (np.linalg.pinv(design) @ taught[:, :, None]))[:, :, 0] > 0.5) != labels
        total += np.abs(wrong[:, :half].mean(axis=1) - wrong[:, half:].mean(axis=1)).sum()
    return total / repeats
