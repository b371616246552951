import numpy as np
import pytest
from scipy import sparse
from scipy.interpolate import LSQBivariateSpline
from scipy.sparse.linalg import spsolve

from splinedeform.core.splines.banded import Cholesky, band_order
from splinedeform.core.splines.grid import Grid, pooled
from splinedeform.core.splines.solve import least_squares
from splinedeform.core.splines.sums import CellSums
from splinedeform.core.splines.surface import surface_design


def scatter(count, seed=0):
    rng = np.random.default_rng(seed)
    u, v = rng.uniform(0, [[6], [3]], (2, count))
    return u, v, np.sin(u) * np.cos(2 * np.pi * v / 3) + rng.normal(0, 0.01, count), rng.uniform(0.5, 2, count)


def grid(shape=(24, 24), periodic=False):
    return Grid((0, 0), (6, 3), (1, 1), periodic).divided(shape)


@pytest.mark.parametrize("spans", [(1, 1), (2, 4), (7, 5), (11, 3)])
def test_fit_equals_scipy_on_the_same_knots(spans):
    u, v, height, weight = scatter(20_000)
    bases = grid().bases(spans)
    fit = least_squares(CellSums.of(grid(), u, v, height, weight).normal_equations(bases))
    reference = LSQBivariateSpline(u, v, height, *(each.breaks[1:-1] for each in bases), np.sqrt(weight), [0, 6, 0, 3])
    np.testing.assert_allclose(fit.surface.control_points.ravel(), reference.get_coeffs(), atol=1e-8)
    assert fit.residual_sum == pytest.approx(reference.get_residual(), rel=1e-9)


@pytest.mark.parametrize("spans", [(3, 4), (5, 6), (4, 12)])
def test_periodic_fit_equals_dense_least_squares(spans):
    u, v, height, _ = scatter(8000)
    cells = grid(periodic=True)
    fit = least_squares(CellSums.of(cells, u, v, height).normal_equations(cells.bases(spans)))
    dense = np.linalg.lstsq(surface_design(cells.bases(spans), u, v).toarray(), height, rcond=None)[0]
    np.testing.assert_allclose(fit.surface.control_points.ravel(), dense, atol=1e-8)


def test_iterative_solution_of_a_large_lattice_equals_a_direct_one():
    u, v, height, _ = scatter(400_000)
    cells = grid((96, 96))
    equations = CellSums.of(cells, u, v, height).normal_equations(cells.bases((96, 96)))
    direct = spsolve(equations.matrix.tocsc(), equations.right)
    fit = least_squares(equations)
    assert np.std(fit.surface(u, v) - surface_design(equations.bases, u, v) @ direct) < 1e-6


@pytest.mark.parametrize("seed", range(4))
def test_sums_add_up_over_any_split(seed):
    u, v, height, weight = scatter(3000, seed)
    part = (u + np.random.default_rng(seed).uniform(0, 2, len(u))).astype(int)
    parts = (CellSums.of(grid(), *(x[part == k] for x in (u, v, height, weight))) for k in np.unique(part))
    joined, whole = CellSums.total(grid(), parts), CellSums.of(grid(), u, v, height, weight)
    np.testing.assert_allclose(joined.monomials, whole.monomials, atol=1e-10)
    np.testing.assert_allclose(joined.heights, whole.heights, atol=1e-10)
    assert joined.count == whole.count


def test_holes_are_bridged_and_their_control_points_not_counted():
    u, v, height, _ = scatter(40_000)
    seen = (np.hypot(u - 3, v - 1.5) > 1) & (u + v > 2)
    fit = least_squares(CellSums.of(grid(), u[seen], v[seen], height[seen]).normal_equations(grid().bases((24, 24))))
    assert np.std(fit.surface(u[seen], v[seen]) - height[seen]) < 0.0101
    assert np.abs(fit.surface(u, v)).max() < 4
    assert fit.supported < 0.93 * 27**2


@pytest.mark.parametrize(("spans", "periodic"), [((9, 4), False), ((3, 20), False), ((12, 8), True)])
def test_band_of_the_inverse_equals_the_dense_inverse(spans, periodic):
    u, v, _, _ = scatter(2000)
    bases = grid(periodic=periodic).bases(spans)
    design = surface_design(bases, u, v)
    matrix = design.T @ design + sparse.identity(design.shape[1])
    factor, dense = Cholesky.of([matrix], band_order(bases)[0]), design.toarray()
    expected = np.sum(dense @ np.linalg.inv(matrix.toarray()) * dense, axis=1)
    np.testing.assert_allclose(factor.inverse().variances(design), expected, rtol=1e-9)
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(matrix.toarray())[1])


def test_the_band_of_the_inverse_reaches_across_a_seam_without_data():
    u, v, _, _ = scatter(4000)
    bases, middle = grid(periodic=True).bases((8, 40)), np.abs(v - v.mean()) < 0.3 * np.ptp(v)
    seen, everywhere = surface_design(bases, u[middle], v[middle]), surface_design(bases, u[:300], v[:300])
    matrix, dense = seen.T @ seen + sparse.identity(seen.shape[1]), everywhere.toarray()
    expected = np.sum(dense @ np.linalg.inv(matrix.toarray()) * dense, axis=1)
    np.testing.assert_allclose(
        Cholesky.of([matrix], *band_order(bases)).inverse().variances(everywhere), expected, 1e-9
    )


def test_pooling_keeps_incomplete_blocks():
    np.testing.assert_array_equal(pooled(np.ones((3, 5), dtype=bool)), [[4, 4, 2], [2, 2, 1]])
