"""The fast forms of plain operations, against SciPy and NumPy."""

import numpy as np
import pytest
from scipy import ndimage

from splinedeform.core.base.arrays import numbered_keys
from splinedeform.core.splines.basis import Basis
from splinedeform.core.splines.grid import Grid, ratio


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (17, 3), (20, 31)])
def test_grown_values_and_masks_are_those_of_a_maximum_filter(shape, periodic):
    grid, values = Grid((0, 0), (1, 1), shape, periodic), np.random.default_rng(0).normal(size=shape)
    for cells in range(7):
        expected = ndimage.maximum_filter(values, 2 * cells + 1, mode=grid.modes, cval=-0.5)
        np.testing.assert_array_equal(grid.grown(values, cells, -0.5), expected)
        np.testing.assert_array_equal(grid.grown(values > 1, cells), expected > 1)
    for axis, mode in enumerate(grid.modes):
        expected = ndimage.correlate1d(1.0 * (values > 1), [1, 1, 0, 1, 1], axis, mode=mode) > 0
        np.testing.assert_array_equal(grid.beside(values > 1, axis), expected)


def test_a_ratio_is_zero_wherever_its_denominator_is_not_positive():
    result = ratio(np.array([1, np.nan, np.inf, -3, 6], dtype=np.float32), np.float32([0, -1, 0, np.nan, 4]))
    assert result.dtype == np.float32
    assert result.tolist() == [0, 0, 0, 0, 1.5]


@pytest.mark.parametrize("seed", range(6))
def test_a_parameter_finds_the_span_that_a_search_would(seed):
    rng = np.random.default_rng(seed)
    breaks = 1000 * seed + np.cumsum(rng.uniform(1 - 0.18 * seed, 1, 30))
    x = np.concatenate([breaks, np.nextafter(breaks, 0), rng.uniform(breaks[0] - 5, breaks[-1] + 5, 2000)])
    np.testing.assert_array_equal(Basis.on(breaks).locate(x)[0], np.searchsorted(breaks[1:-1], x, side="right"))


@pytest.mark.parametrize("run", [1, 7])
def test_keys_are_numbered_as_numpy_would_whether_they_come_in_runs_or_not(run):
    keys = np.random.default_rng(0).integers(300, size=500).repeat(run)
    for ours, theirs in zip(numbered_keys(keys), np.unique(keys, return_inverse=True)):
        np.testing.assert_array_equal(ours, theirs)
