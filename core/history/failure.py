"""Creep that runs to failure (Fukuzono 1985; Voight 1988).

From its onset the acceleration is A v^alpha, so that the velocity is v = c (t_f - t)^(-1 / (alpha - 1)). With
alpha = 2, the inverse velocity falls on a straight line to zero at the time of failure, t_f. The curve is fitted to the
displacements, since velocities from differences are noisy and correlated. Before the onset, the creep is steady.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import boxcox

from ..base.arrays import Array

#: So many epochs must show the acceleration, and so many onsets are tried.
FEWEST_EPOCHS, ONSETS = 5, 24
#: The times left that are tried run from this share of the last interval to so many times the campaign's length.
SOONEST, FURTHEST = 0.05, 20.0


@dataclass(frozen=True)
class Failure:
    """The `time` of failure, and the `onset` of the acceleration unless it was there from the start."""

    time: float
    onset: float | None

    @property
    def terms(self) -> int:
        return 2 if self.onset is None else 3

    def design(self, times: Array) -> Array:
        return np.column_stack([_before(times, self.onset), _curves(self._left(times), 2)])

    def sensitivity(self, times: Array) -> Array:
        """How the curve changes with the time of failure, apart from a factor."""
        return 1 / self._left(times)

    def _left(self, times: Array) -> Array:
        return np.maximum(self.time - np.maximum(times, self.onset or 0), 1e-9)


def trials(
    times: Array, values: Array, root: Array, others: Array, count: int, exponent: float = 2
) -> tuple[list[float | None], Array, Array]:
    """The onsets, `count` times of failure, and the sum of squares that each pair leaves, indexed [onset, time].

    `root` holds the square roots of the weights, and `others` the columns of the model's further terms.
    """
    left = np.geomspace(SOONEST * (times[-1] - times[-2]), FURTHEST * np.ptp(times), count)
    firsts = np.unique(len(times) - np.geomspace(FEWEST_EPOCHS, len(times), ONSETS).round().astype(int))
    onsets = [float(times[each]) if each else None for each in firsts]
    curves, sums = _curves((times[-1] - times[:, None] + left) / left, exponent), []
    for first, onset in zip(firsts, onsets):
        basis = np.linalg.qr(root[:, None] * np.hstack([_before(times, onset), others]))[0]
        rest = root * values - basis @ (basis.T @ (root * values))
        own = root[first:, None] * (curves[first:] - curves[first])
        sizes = np.sum(own**2, axis=0) - np.sum((basis[first:].T @ own) ** 2, axis=0)
        sums.append(rest @ rest - (rest[first:] @ own) ** 2 / np.maximum(sizes, 1e-30))
    return onsets, times[-1] + left, np.maximum(sums, 0)


def _before(times: Array, onset: float | None) -> Array:
    return np.column_stack([np.ones(len(times)), *([] if onset is None else [np.minimum(times - onset, 0)])])


def _curves(left: Array, exponent: float) -> Array:
    return -boxcox(left, 1 - 1 / (exponent - 1))
