import numpy as np
import pytest
from scipy.interpolate import BSpline

from splinedeform.core.splines.basis import Basis
from splinedeform.core.splines.surface import SplineSurface, surface_design


def random_breaks(rng):
    return np.cumsum(rng.uniform(0.05, 1, rng.integers(7, 14)) ** rng.choice([0.05, 3]))


@pytest.mark.parametrize("seed", range(15))
def test_values_and_derivatives_equal_scipy(seed):
    rng = np.random.default_rng(seed)
    basis = Basis.on(random_breaks(rng), 1 + seed % 5, clamped=bool(seed % 2))
    control, x = rng.normal(size=basis.size), rng.uniform(*basis.breaks[[0, -1]], 200)
    for order in range(basis.degree + 1):
        expected = BSpline(basis.knots, control, basis.degree)(x, order)
        np.testing.assert_allclose(basis.design(x, order) @ control, expected, atol=1e-8 * np.abs(expected).max())


@pytest.mark.parametrize("order", [0, 1, 2])
def test_periodic_basis_has_no_seam(order):
    basis = Basis.on(random_breaks(np.random.default_rng(1)), periodic=True)
    start, end = basis.design(basis.breaks[[0, -1]] + [1e-9, -1e-9], order).toarray()
    np.testing.assert_allclose(start, end, atol=1e-5)


def test_a_line_has_no_second_differences_on_uneven_knots():
    basis = Basis.on(np.array([0, 1, 3, 4, 7.0]))
    np.testing.assert_allclose(basis.differences(2) @ (2 + 3 * basis.greville), 0, atol=1e-12)


@pytest.mark.parametrize("periodic", [False, True])
def test_all_ways_to_evaluate_a_surface_agree(periodic):
    rng = np.random.default_rng(2)
    bases = Basis.on(random_breaks(rng)), Basis.on(random_breaks(rng), periodic=periodic)
    surface = SplineSurface(bases, rng.normal(size=(bases[0].size, bases[1].size)))
    u, v = (rng.uniform(*each.breaks[[0, -1]], 300) for each in bases)
    expected = surface_design(bases, u, v) @ surface.control_points.ravel()
    np.testing.assert_allclose(surface(u, v), expected, atol=1e-10)
    np.testing.assert_allclose(np.diag(surface.on_grid(u, v)), expected, atol=1e-10)
