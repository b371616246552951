"""Whether anything moved at all, and how small a change could have been seen."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import ndtr

from ..base.arrays import Array
from .local import threshold
from .noise import MODEL_MARGIN, NoiseModel
from .observations import Observations
from .windows import windows

#: The level of all tests, and the z-score of a two-sided interval at that level.
LEVEL, Z95 = 0.05, 1.96
#: A change counts as detectable if it is found nine times in ten.
Z_POWER = 1.28
#: The share of a square patch that the best-placed window of its size holds: at least 9/16, and usually more than this.
WINDOW_OVERLAP = 0.65


def states(value: Array, lod95: Array) -> Array:
    """1 towards, -1 away, 0 no detectable change and NaN not measured."""
    return np.sign(value) * (np.abs(value) > lod95) + np.float32(0)


def congruency(observations: Observations, noise: NoiseModel, datum_variance: float) -> float:
    """The p-value of "nothing moved".

    The raw differences are averaged in windows of every size and place, and the largest z-score is
    corrected for their number (Bonferroni). The windows are fixed beforehand, so the test owes
    nothing to the selected spline.
    """
    chances = []
    for each in windows(noise.clipped(observations, datum_variance), 2 * max(observations.grid.shape), 4):
        used = each.weight > 0
        plain = each.mean[used] ** 2 * each.weight[used]
        # Correlation is weakest for the fullest window, so only those near the top can be the maximum.
        top = np.argsort(plain)[-20_000:] if len(plain) <= 20_000 else np.argpartition(plain, -20_000)[-20_000:]
        variance = MODEL_MARGIN * noise.of_mean(each.weight[used][top], each.cells[used][top]) + datum_variance
        chances.append(2 * len(plain) * ndtr(-np.sqrt(np.max(each.mean[used][top] ** 2 / variance))))
    return float(min(1.0, min(chances) * len(chances)))


def smallest_detectable(
    observations: Observations, noise: NoiseModel, datum_variance: float
) -> list[tuple[float, float]]:
    """For square patches of growing size, their side and the change that would be found, both in metres.

    It holds where the noise is no worse than on three quarters of the surface.
    """
    cells, table = np.count_nonzero(observations.measured), []
    for each in windows(observations, max(4, int(min(math.sqrt(cells) / 2, min(observations.grid.shape)))), 4):
        full = each.cells >= 0.9 * each.cells.max()
        deviation = math.sqrt(float(noise.of_mean(np.quantile(each.weight[full], 0.25), each.size**2)))
        found = (float(threshold(4 * cells / each.size**2)) + Z_POWER) * deviation / WINDOW_OVERLAP
        if math.isfinite(found):
            table.append(
                (each.size * observations.grid.step[0], math.hypot(found, (Z95 + Z_POWER) * math.sqrt(datum_variance)))
            )
    return table
