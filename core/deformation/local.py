"""Local refinement: blocks, scars and other changes too sharp for the smooth spline.

They are found by scanning the residuals with windows of every size. There the spline is not
fitted, so it cannot ring. Instead each cell is averaged with ever more distant neighbours, by
dilated linear B-spline weights, but only with those whose value agrees with its own.
"""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from ..arrays import Array
from ..splines.grid import Grid, ratio
from .noise import NoiseModel
from .observations import Observations
from .smooth import P
from .windows import windows

#: The chance that noise alone gives a local feature at one window size.
FALSE_FEATURE = 0.005
#: A single cell counts for no more than this many standard deviations.
CLIP = 3.5
#: Neighbours that differ by this many standard deviations have lost most of their weight.
TOLERANCE = P("TOL", 2.2)


def threshold(tests: Array | float, chance: float = FALSE_FEATURE) -> Array:
    """The z-score that none of so many tests exceeds, except with this chance."""
    return -ndtri(chance / 2 / np.maximum(tests, 1))


def find_features(residuals: Observations, noise: NoiseModel, largest: int) -> Array:
    """The cells in and around windows whose mean residual is not noise.

    Small windows go first and take their cells out, so that a small feature claims no large window.
    """
    grid, cells = residuals.grid, np.count_nonzero(residuals.measured)
    remaining = residuals.clipped(CLIP * np.sqrt(noise.nugget), float(noise.correlated(1)) / noise.nugget)
    found, size = np.zeros(grid.shape, dtype=bool), 2
    while size <= largest:
        for each in windows(remaining, largest, size):
            size = 2 * each.size
            chosen = each.exceeding(noise, float(threshold(4 * cells / each.size**2)))
            if chosen.any():
                found |= grid.grown(each.footprint(chosen, grid.shape), max(2, each.size // 2))
                remaining = remaining.without(found)
                break
    return found & residuals.measured


def sharp_estimate(observations: Observations, noise: NoiseModel, cells: Array, reach: int) -> tuple[Array, Array]:
    """The edge-preserving mean and its variance for the chosen `cells`, averaging over up to `reach` cells."""
    grid = observations.grid
    support = grid.grown(cells, 3) & observations.measured
    row, column = np.nonzero(support)
    index = np.full(grid.shape, len(row), dtype=np.int32)
    index[row, column] = np.arange(len(row))
    # One more entry, without weight, stands for every cell outside the support.
    value = np.append(observations.value[support], np.float32(0))
    weight = np.append(observations.weight[support] / np.float32(noise.nugget), np.float32(0))
    typical = float(np.median(weight[weight > 0])) if weight.any() else 1.0
    steps = [1, *(2**power for power in range(int(np.log2(max(reach, 2)))))]
    for level, step in enumerate(steps):
        variance = 1 / np.maximum(weight, 1e-12 * typical) + np.float32(noise.correlated(4.0**level))
        total, mass, squares = np.zeros((3, len(row)), dtype=np.float32)
        for du in (-1, 0, 1):
            for dv in (-1, 0, 1):
                other = _neighbours(index, grid, row + du * step, column + dv * step, len(row))
                theirs = value.take(other)
                distance = (theirs - value[:-1]) ** 2 / (TOLERANCE**2 * (variance[:-1] + variance.take(other)))
                share = 0.5 ** (abs(du) + abs(dv)) * np.exp(-(np.minimum(distance, 8) ** 2))
                counted = share * weight.take(other)
                total, mass, squares = total + counted * theirs, mass + counted, squares + share * counted
        # After the first pass neighbours share cells, so averaging them gains less.
        overlap = (1.0, 2.8)[level] if level < 2 else 1.9
        squares += (overlap - 1) * (squares - weight[:-1])
        value[:-1], weight[:-1] = ratio(total, mass), np.maximum(ratio(mass, squares) * mass, weight[:-1])
    around = [
        _neighbours(index, grid, row + du, column + dv, len(row)) for du, dv in ((0, 1), (1, 0), (0, -1), (-1, 0))
    ]
    # On an edge a cell may belong to either side.
    jump = np.max(
        [np.where(weight.take(other) > 0, np.abs(value.take(other) - value[:-1]), 0) for other in around], axis=0
    )
    variance = noise.of_mean(weight[:-1] / 2 * noise.nugget, weight[:-1] / typical) + (jump / 3) ** 2
    wanted = cells[support]
    return value[:-1][wanted], variance[wanted]


def _neighbours(index: Array, grid: Grid, row: Array, column: Array, nothing: int) -> Array:
    rows, columns = grid.shape
    column = column % columns if grid.periodic else column
    inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
    return np.where(inside, index.take(row * columns + column, mode="clip"), nothing)
