"""Moving sums and means over a grid, as products of small matrices, which are several times faster than SciPy's."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..base.arrays import Array

#: One product gives so many rows or columns of the result.
TILE = 32


def filtered(values: Array, kernel: Array, modes: tuple[str, str]) -> Array:
    """Finite values weighted by a symmetric kernel of odd length along both axes. `modes` are those of `Grid`."""
    (rows, columns), reach, kind = values.shape, len(kernel) // 2, np.result_type(values, np.float32)
    down, across = -(-rows // TILE), -(-columns // TILE)
    weights = np.zeros((TILE, TILE + 2 * reach), dtype=kind)
    weights[np.arange(TILE)[:, None], np.arange(TILE)[:, None] + np.arange(len(kernel))] = kernel
    padded = np.zeros((down * TILE + 2 * reach, across * TILE + 2 * reach), dtype=kind)
    padded[reach : reach + rows, reach : reach + columns] = values
    if modes[1] == "wrap":
        beyond = np.r_[-reach:0, columns : columns + reach]
        padded[reach : reach + rows, reach + beyond] = values[:, beyond % columns]
    tiles = sliding_window_view(padded, TILE + 2 * reach, axis=0)[::TILE].swapaxes(1, 2)
    tiles = sliding_window_view((weights @ tiles).reshape(down, TILE, -1), TILE + 2 * reach, axis=2)[:, :, ::TILE]
    result = np.empty((down, TILE, across, TILE), dtype=kind)
    np.matmul(tiles.swapaxes(1, 2), np.ascontiguousarray(weights.T), out=result.swapaxes(1, 2))
    return np.ascontiguousarray(result.reshape(down * TILE, -1)[:rows, :columns])


def smoothed(values: Array, deviation: float, modes: tuple[str, str]) -> Array:
    """The Gaussian mean with this standard deviation in cells, cut off at three times that."""
    reach = int(3 * deviation + 0.5)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / deviation) ** 2)
    return filtered(values, kernel / kernel.sum(), modes)
