import numpy as np
import pytest
from scipy import ndimage

from splinedeform.core.base.arrays import distinct, numbered_keys, weighted_quantile
from splinedeform.core.splines.filters import smoothed
from splinedeform.core.splines.grid import Grid


@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (64, 32), (101, 7)])
@pytest.mark.parametrize("periodic", [False, True])
def test_moving_sums_and_means_are_scipys_even_where_the_window_is_wider_than_the_grid(shape, periodic):
    grid, values = Grid((0, 0), (1, 1), shape, periodic), np.random.default_rng(0).normal(size=shape)
    for size in (3, 25):
        expected = ndimage.uniform_filter(values, size, mode=grid.modes) * size**2
        np.testing.assert_allclose(grid.window_sum(values, size), expected, atol=1e-11)
    for deviation in (0.1, 1.5, 15):
        expected = ndimage.gaussian_filter(values, deviation, mode=grid.modes, truncate=3)
        np.testing.assert_allclose(smoothed(values, deviation, grid.modes), expected, atol=1e-12)


@pytest.mark.parametrize(("count", "scale"), [(0, 1), (500, 1), (500, 2**55)])
def test_keys_are_numbered_as_numpy_numbers_them(count, scale):
    keys = np.random.default_rng(0).integers(200, size=count) * scale
    values, places = np.unique(keys, return_inverse=True)
    for found, expected in zip((distinct(keys), *numbered_keys(keys)), (values, values, places)):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
@pytest.mark.parametrize("outlier", [1, 10**6])
def test_a_weighted_quantile_of_many_values_is_exact_even_if_a_sample_misleads(share, outlier):
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=300_000), rng.integers(1, 4, 300_000)
    weights[1] = outlier
    expected = np.quantile(values.repeat(weights), share, method="averaged_inverted_cdf")
    assert weighted_quantile(values, weights, share) == pytest.approx(expected, abs=1e-4)
