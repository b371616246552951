"""Local refinement: blocks, scars and other changes too sharp for the smooth spline.

They are found by scanning the residuals with windows of every size. There the spline is not
fitted, so it cannot ring. Instead each cell is averaged with ever more distant neighbours, by
dilated linear B-spline weights, but only with those whose value agrees with its own.
"""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from ..base.arrays import Array
from ..base.progress import Progress
from ..splines.grid import Grid, ratio
from .noise import DIRECTIONS, NoiseModel
from .observations import Observations
from .smooth import SmoothField
from .windows import Windows, windows

#: The chance that noise alone gives a local feature at one window size.
FALSE_FEATURE = 0.005
#: For each pass, the standard deviations by which neighbours may differ before they lose most of their weight.
TOLERANCES = (2.6, 2.9, 3.2, 3.5)
#: After the first pass neighbours share cells. This is how much that raises their part of the variance.
OVERLAPS = (1.0, 6.0, 3.2, 3.2)
#: To overrule the spline, an estimate needs this many like cells among the 25 around, or the weight of this many.
WITNESSES, WELL_AVERAGED = 6, 8


def threshold(tests: Array | float, chance: float = FALSE_FEATURE) -> Array:
    """The z-score that none of so many tests exceeds, except with this chance."""
    return -ndtri(chance / 2 / np.maximum(tests, 1))


def find_steps(observations: Observations, noise: NoiseModel, margin: int) -> Array:
    """The cells within `margin` of a step so plain that no fit is needed to see it."""
    grid, each = observations.grid, next(windows(observations, 4, 4))
    strength = _step_scores(each, noise) / threshold(np.count_nonzero(observations.measured) / 4)
    # The spline needs more room to climb a step that is huge beside the noise.
    near, far = (each.footprint(strength > least, grid.shape) for least in (2, 10))
    return grid.grown(near, margin) | grid.grown(far, 2 * margin)


def find_features(
    residuals: Observations, noise: NoiseModel, largest: int, span: int, margin: int
) -> tuple[Array, Array]:
    """Steps in the residuals and patches whose mean is not noise, in windows of up to `largest` cells.

    Returns the cells within `margin` of those that are too sharp for knots `span` cells apart; and,
    for each cell, the size of a wider patch there that the spline was too stiff to follow, or 0.
    Small windows go first and take their cells out, so that a small feature claims no large window.
    """
    grid, cells = residuals.grid, np.count_nonzero(residuals.measured)
    sharp, wide = np.zeros(grid.shape, dtype=bool), np.zeros(grid.shape, dtype=np.int32)
    size, residuals = 4, noise.clipped(residuals)
    while size <= max(largest, 4):
        for each in windows(residuals, max(largest, 4), size):
            size, score = 2 * each.size, float(threshold(4 * cells / each.size**2))
            narrow, chosen = each.size <= max(4, 1.2 * span), noise.exceeded(each, score)
            if narrow:
                chosen |= _step_scores(each, noise) > score
            if chosen.any():
                found = grid.grown(each.footprint(chosen, grid.shape), max(margin, each.size // 2))
                if narrow:
                    sharp |= found
                else:
                    wide[found & (wide == 0)] = each.size
                residuals = residuals.without(found)
                break
    return sharp, wide


def _step_scores(each: Windows, noise: NoiseModel) -> Array:
    """The z-score of a step through each window. Third differences see a step, but no slope or bend."""
    scores = np.zeros(each.mean.shape, dtype=np.float32)
    for du, dv in DIRECTIONS[:2]:
        value, white = each.differences(3, (du, dv))
        middle = scores[3 * du : 3 * du + value.shape[0], 3 * dv : 3 * dv + value.shape[1]]
        np.maximum(middle, np.abs(value) / np.sqrt(noise.of_differences(white, each.size, 3, (du, dv))), out=middle)
    return scores


def refined(
    observations: Observations, noise: NoiseModel, smooth: SmoothField, cells: Array, reach: int, progress: Progress
) -> Array:
    """For the chosen cells, the rows: value, variance, and the local estimate's share in the value."""
    spline, doubt = smooth.value[cells], smooth.variance[cells]
    # On a slope the residuals average best; where the spline climbs a step, the raw differences do.
    raw, residual = (
        _sharp_estimate(each, noise, cells, reach, progress)
        for each in (observations, observations.minus(smooth.value))
    )
    residual[0] += spline
    local, variance, edge, support = np.where(residual[1] < raw[1], residual, raw)
    # The spline was fitted without these cells, so the two estimates are independent and can be
    # averaged. But it loses its say as soon as the local data contradict it.
    gap = (local - spline) ** 2
    borne_out = _borne_out(observations.minus(smooth.value), noise, cells, local - spline) | (support > WELL_AVERAGED)
    doubt = doubt + borne_out * gap * np.clip(gap / variance - 3, 0, 8) ** 2 / 4
    share = doubt / (doubt + variance)
    unsure = share * ((1 - share) * gap + edge) + ~borne_out * np.maximum(gap - 2 * variance, 0) / 2
    return np.array([spline + share * (local - spline), doubt * (1 - share) + unsure, share])


def _borne_out(residuals: Observations, noise: NoiseModel, cells: Array, change: Array) -> Array:
    """Whether several cells around each chosen one depart from the spline as it does."""
    scores = residuals.value * np.sqrt(residuals.weight / noise.nugget)
    above, below = (residuals.grid.window_sum(each, 5)[cells] for each in (scores > 1.5, scores < -1.5))
    return np.where(change > 0, above, below) > WITNESSES - 0.5


def _sharp_estimate(
    observations: Observations, noise: NoiseModel, cells: Array, reach: int, progress: Progress
) -> Array:
    """The rows: edge-preserving mean over up to `reach` cells, its variance, more on an edge, its worth in cells."""
    grid = observations.grid
    support = grid.grown(cells, 3) & observations.measured
    row, column = np.nonzero(support)
    index = np.full(grid.shape, len(row), dtype=np.int32)
    index[row, column] = np.arange(len(row))
    # One more entry, without weight, stands for every cell outside the support.
    value: Array = np.append(observations.value[support], np.float32(0))
    weight: Array = np.append(observations.weight[support] / np.float32(noise.nugget), np.float32(0))
    typical = float(np.median(weight[weight > 0])) if weight.any() else 1.0
    steps = [1, *(2**power for power in range(int(np.log2(max(reach, 2)))))]
    for level, step in enumerate(steps):
        progress()
        variance = 1 / np.maximum(weight, 1e-12 * typical) + np.float32(noise.correlated(4.0**level))
        total, mass, squares = np.zeros((3, len(row)), dtype=np.float32)
        for du in (-1, 0, 1):
            for dv in (-1, 0, 1):
                other = _neighbours(index, grid, row + du * step, column + dv * step, len(row))
                theirs = value.take(other)
                distance = (theirs - value[:-1]) ** 2 / (
                    TOLERANCES[min(level, 3)] ** 2 * (variance[:-1] + variance.take(other))
                )
                share = 0.5 ** (abs(du) + abs(dv)) * np.exp(-(np.minimum(distance, 8) ** 2))
                counted = share * weight.take(other)
                total += counted * theirs
                mass += counted
                squares += share * counted
        overlap = OVERLAPS[min(level, 3)]
        squares += (overlap - 1) * (squares - weight[:-1])
        value[:-1], weight[:-1] = ratio(total, mass), np.maximum(ratio(mass, squares) * mass, weight[:-1])
    around = [
        _neighbours(index, grid, row + du, column + dv, len(row)) for du, dv in ((0, 1), (1, 0), (0, -1), (-1, 0))
    ]
    # On an edge a cell may belong to either side.
    jump = np.max(
        [np.where(weight.take(other) > 0, np.abs(value.take(other) - value[:-1]), 0) for other in around], axis=0
    )
    variance = noise.of_mean(weight[:-1] / 2 * noise.nugget, weight[:-1] / typical)
    return np.array([value[:-1], variance, (jump / 3) ** 2, weight[:-1] / typical], dtype=float)[:, cells[support]]


def _neighbours(index: Array, grid: Grid, row: Array, column: Array, nothing: int) -> Array:
    rows, columns = grid.shape
    column = column % columns if grid.periodic else column
    inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
    return np.where(inside, index.take(row * columns + column, mode="clip"), nothing)
